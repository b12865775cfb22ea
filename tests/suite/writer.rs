//! Writes a fixture's home as a client might, and as an import might catch it.
//!
//! The files come in any order. They grow by appends that end at any byte, start again as torn rewrites, and
//! gain rows in batches. The same seed gives the same steps.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use rusqlite::Connection;
use serde_json::Value;

use crate::fixture::{Content, Fixture};

pub(crate) struct Writer<'a> {
    drafts: Vec<Draft<'a>>,
    random: Rng,
}

/// A file on its way to the fixture's content.
struct Draft<'a> {
    path: PathBuf,
    content: &'a Content,
    /// How many of its bytes or statements are written.
    written: usize,
}

impl<'a> Writer<'a> {
    pub(crate) fn new(fixture: &'a Fixture, home: &Path, seed: u64) -> Self {
        let drafts =
            fixture.files.iter().map(|(path, content)| Draft { path: home.join(path), content, written: 0 });
        Self { drafts: drafts.collect(), random: Rng::with_seed(seed) }
    }

    /// Takes `steps` steps and then finishes, with a call of `look` after each, such as an import.
    pub(crate) fn replay(mut self, steps: usize, mut look: impl FnMut()) {
        for _ in 0..steps {
            self.step();
            look();
        }
        self.finish();
        look();
    }

    /// Changes about half of the files.
    pub(crate) fn step(&mut self) {
        for draft in &mut self.drafts {
            let (written, whole) = (draft.written, draft.size());
            match self.random.u8(..12) {
                0 | 1 => draft.write_up_to(self.random.usize(written..=whole)),
                2 => draft.write_up_to(draft.end_of_line(self.random.usize(written..=whole))),
                3 => draft.write_up_to(whole),
                4 if written == whole || draft.is_json() => draft.tear(self.random.usize(..=whole)),
                5 => draft.write_earlier_document(&mut self.random),
                _ => {}
            }
        }
    }

    /// Makes every file whole.
    pub(crate) fn finish(&mut self) {
        self.drafts.iter_mut().for_each(|draft| draft.write_up_to(draft.size()));
    }
}

impl Draft<'_> {
    fn size(&self) -> usize {
        match self.content {
            Content::Bytes(bytes) => bytes.len(),
            Content::Database(statements) => statements.len(),
        }
    }

    /// Nothing shows that free text was unfinished, so only whole texts are torn: any other would be lost history.
    fn is_json(&self) -> bool {
        self.path.extension().is_some_and(|it| it == "json" || it == "jsonl")
    }

    fn end_of_line(&self, at: usize) -> usize {
        let Content::Bytes(bytes) = self.content else { return at };
        bytes[at..].iter().position(|&byte| byte == b'\n').map_or(bytes.len(), |newline| at + newline + 1)
    }

    fn write_up_to(&mut self, end: usize) {
        fs::create_dir_all(self.path.parent().unwrap()).unwrap();
        let start = std::mem::replace(&mut self.written, end);
        match self.content {
            Content::Bytes(bytes) if start == 0 => fs::write(&self.path, &bytes[..end]).unwrap(),
            Content::Bytes(bytes) => {
                fs::File::options()
                    .append(true)
                    .open(&self.path)
                    .unwrap()
                    .write_all(&bytes[start..end])
                    .unwrap();
            }
            Content::Database(statements) => {
                let batch =
                    format!("PRAGMA synchronous = OFF; BEGIN; {} COMMIT", statements[start..end].concat());
                Connection::open(&self.path).unwrap().execute_batch(&batch).unwrap();
            }
        }
    }

    /// Writes the file again from its start, but only as far as `end`. A database is never torn.
    fn tear(&mut self, end: usize) {
        if let Content::Bytes(_) = self.content {
            self.written = 0;
            self.write_up_to(end);
        }
    }

    /// Writes a JSON document whole, as it was before its list had all its items.
    fn write_earlier_document(&mut self, random: &mut Rng) {
        let Content::Bytes(bytes) = self.content else { return };
        let Ok(mut document) = serde_json::from_slice::<Value>(bytes) else { return };
        let list = match &mut document {
            Value::Object(fields) => fields.values_mut().find_map(Value::as_array_mut),
            other => other.as_array_mut(),
        };
        if let Some(list) = list.filter(|_| self.path.extension().is_some_and(|it| it == "json")) {
            list.truncate(random.usize(..=list.len()));
            self.tear(0);
            fs::write(&self.path, serde_json::to_vec_pretty(&document).unwrap()).unwrap();
        }
    }
}
