//! Embeds what is pending, the newest first. It takes no writer's lock, so no import waits for it.

use std::cmp::Reverse;
use std::fs::File;

use annals_meaning::Model;
use annals_model::event::Key;
use annals_rebuild::Progress;
use annals_rebuild::views::editions::{Edition, Subject};
use annals_rebuild::views::vectors::VectorFiles;
use annals_search::{Hide, Rules};
use annals_store::{IoContext, disk};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::choice::Choice;
use super::embedded::{Embedded, EmbeddedPassage};
use super::error::Error;
use super::passages::passages;
use crate::{Branches, Queries, Transcript};

const LOCK: &str = "meaning.lock";
/// This many conversations are read and written together. An interruption loses no more.
const BATCH: usize = 16;

#[derive(Debug, Default, Serialize)]
pub struct EmbedReport {
    /// The conversations that were new or had changed.
    pub conversations: usize,
    /// The passages that went through the model.
    pub passages: usize,
    /// The conversations that damage kept from being read.
    pub unreadable: usize,
}

struct Embedder<'a> {
    queries: &'a Queries,
    files: VectorFiles,
    model: Model,
    rules: Rules,
}

impl Queries {
    /// Stops early if `choice` is no longer the archive's. `progress` is told the work done, and all of it.
    pub fn embed(
        &self,
        choice: &Choice,
        rules: Rules,
        progress: impl Fn(u64, u64),
    ) -> Result<EmbedReport, Error> {
        let (_lock, files) = (self.lock_for_embedding()?, VectorFiles::current(&self.archive.store));
        let mut subjects = self.archive.read(|snapshot| {
            let subjects = Subject::all(&snapshot.views)?;
            files.retain(&snapshot, subjects.iter().map(|it| it.edition.conversation)).map(|()| subjects)
        })?;
        subjects.retain(|it| Embedded::is_pending(&files, it.edition, choice.fingerprint));
        subjects.sort_unstable_by_key(|it| Reverse(it.ended_at));
        let mut report = EmbedReport::default();
        if subjects.is_empty() {
            return Ok(report);
        }

        let embedder = Embedder { queries: self, files, model: choice.load()?, rules };
        let work = |subjects: &[Subject]| subjects.iter().map(|it| u64::from(it.prompts) + 1).sum::<u64>();
        let (mut done, total) = (0, work(&subjects));
        for batch in subjects.chunks(BATCH) {
            progress(done, total);
            let made = embedder.batch(batch, &mut report)?;
            let is_still_chosen = self.archive.read(|snapshot| {
                let is_chosen = self.meaning_choice().is_ok_and(|it| it.as_ref() == Some(choice));
                if is_chosen {
                    embedder.files.write(&snapshot, &made)?;
                }
                Ok(is_chosen)
            })?;
            if !is_still_chosen {
                break;
            }
            done += work(batch);
        }
        Ok(report)
    }

    /// Keeps the watcher and a command from doing the same work.
    fn lock_for_embedding(&self) -> Result<File, Error> {
        let path = self.folder().join(LOCK);
        let lock = disk::open_private(&path)?;
        if lock.try_lock().is_err() {
            self.report(Progress::Waiting { holder: "another `annals index meaning`" });
            lock.lock().context("lock", &path)?;
        }
        Ok(lock)
    }
}

impl Embedder<'_> {
    /// The content of each one's file.
    fn batch(&self, batch: &[Subject], report: &mut EmbedReport) -> Result<Vec<(Edition, Vec<u8>)>, Error> {
        let editions = FxHashMap::from_iter(batch.iter().map(|it| (it.edition.conversation, it.edition)));
        let transcripts =
            self.queries.transcripts(&Vec::from_iter(editions.keys().copied()), Branches::Active)?;
        let Some(mask) = self.queries.mask(self.rules)? else { return Ok(Vec::new()) };
        let outcomes = transcripts.par_iter().map(|transcript| {
            let edition = editions[&transcript.conversation.id];
            (edition, self.conversation(edition, transcript, mask.hider()))
        });
        let mut made = Vec::new();
        for (edition, outcome) in outcomes.collect::<Vec<_>>() {
            match outcome {
                Ok((embedded, new)) => {
                    (report.conversations, report.passages) =
                        (report.conversations + 1, report.passages + new);
                    let bytes = postcard::to_stdvec(&embedded).map_err(std::io::Error::other);
                    made.push((edition, bytes.context("write to", self.queries.folder())?));
                }
                Err(Error::Archive(error)) if error.is_in_raw() => report.unreadable += 1,
                Err(error) => return Err(error),
            }
        }
        Ok(made)
    }

    /// Its vectors, and how many of them are new.
    fn conversation(
        &self,
        edition: Edition,
        transcript: &Transcript,
        hider: &dyn Hide,
    ) -> Result<(Embedded, usize), Error> {
        let earlier = Embedded::read(&self.files, edition, self.model.fingerprint());
        let known = earlier.into_iter().flat_map(|(it, _)| it.passages).map(|it| (it.digest, it.vector));
        let mut vectors = FxHashMap::from_iter(known);
        let passages = passages(transcript, hider)?;
        let texts = passages.iter().map(|(_, text)| (Key::of(text), text));
        let new = FxHashMap::from_iter(texts.filter(|(digest, _)| !vectors.contains_key(digest)));
        let made = new.par_iter().map(|(&digest, text)| Ok((digest, self.model.embed(text)?)));
        vectors.extend(made.collect::<Result<Vec<_>, Error>>()?);
        let passages = passages.iter().map(|(message, text)| {
            let digest = Key::of(text);
            EmbeddedPassage { message: *message, digest, vector: vectors[&digest].clone() }
        });
        Ok((Embedded::new(passages.collect(), self.model.fingerprint()), new.len()))
    }
}
