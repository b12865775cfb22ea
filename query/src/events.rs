//! The log's entries, for people who want to see the facts behind a view.

use std::collections::BTreeMap;

use annals_model::event::Record;
use annals_rebuild::assemble::sources::Loader;
use annals_rebuild::entry::Entry;
use annals_rebuild::views::lookup;
use annals_rebuild::{Error, Result};
use annals_store::{FileId, Hash, Tombstone};
use serde::Serialize;

use crate::{FileVersion, Queries};

#[derive(Debug, Serialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
pub enum LogEntry {
    Capture(FileVersion),
    /// Records of a file, whose offsets count in the version with this hash.
    Events {
        path: String,
        hash: Hash,
        parser: u32,
        group: String,
        records: Vec<Record>,
    },
    Erasure(Tombstone),
}

impl Queries {
    /// The captures and current events of the files that a conversation is made from.
    pub fn events_of(&self, name: &str) -> Result<Vec<LogEntry>> {
        self.archive.read(|snapshot| {
            let row = lookup::find(&snapshot.views, name)?;
            let client = self.archive.client(&row.conversation.source)?;
            let mut sources = Loader::new(&snapshot.views, &snapshot.log(&self.archive.store)?)
                .load(client, &row.group())?;
            let mut entries = Vec::new();
            for source in sources.all.drain(..sources.own) {
                let history = &source.file.stored.history;
                let is_resumable = annals_rebuild::assemble::units::is_resumable(&source.kind);
                let of_unit = |it: &&annals_store::Version| {
                    if is_resumable { it.run == source.version.run } else { it.id == source.unit }
                };
                entries.extend(
                    history
                        .versions()
                        .iter()
                        .filter(of_unit)
                        .map(|it| LogEntry::Capture(FileVersion::new(&history.file, &it.capture))),
                );
                let parser = source.file.parsed.get(&source.unit).map_or(0, |parsed| parsed.parser);
                let (path, hash) = (path_of(&history.file), source.version.capture.hash);
                entries.push(LogEntry::Events {
                    path,
                    hash,
                    parser,
                    group: row.group.clone(),
                    records: source.records,
                });
            }
            Ok(entries)
        })
    }

    /// Passes every entry of the log to `each`, oldest first, superseded ones too.
    pub fn read_log<E: From<Error>>(&self, mut each: impl FnMut(LogEntry) -> Result<(), E>) -> Result<(), E> {
        if !self.exists() {
            return Ok(());
        }
        let (log, size) =
            self.archive.read(|snapshot| Ok((snapshot.log(&self.archive.store)?, snapshot.mark.log_size)))?;
        let (mut files, mut hashes, mut events) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for record in log.scan(0).map_err(Error::from)? {
            let (at, sealed) = record.map_err(Error::from)?;
            if at.offset >= size {
                break;
            }
            match Entry::open(&sealed).ok_or_else(|| Error::from(log.damaged(at.offset)))? {
                Entry::Pack(pack) => {
                    for it in pack.manifest.files {
                        for capture in &it.captures {
                            if hashes.insert(capture.id(it.file.key()), capture.hash).is_none() {
                                each(LogEntry::Capture(FileVersion::new(&it.file, capture)))?;
                            }
                        }
                        files.insert(it.file.key(), path_of(&it.file));
                    }
                    pack.manifest
                        .tombstones
                        .into_iter()
                        .try_for_each(|it| each(LogEntry::Erasure(it.into_tombstone())))?;
                }
                Entry::Events(batch) => events.push(batch),
                Entry::Parsed(parsed) => {
                    let Some((path, &hash)) = files.get(&parsed.file).zip(hashes.get(&parsed.last)) else {
                        continue;
                    };
                    for batch in events.drain(..) {
                        each(LogEntry::Events {
                            path: path.clone(),
                            hash,
                            parser: parsed.parser,
                            group: batch.group,
                            records: batch.records,
                        })?;
                    }
                }
            }
        }
        Ok(())
    }
}

fn path_of(file: &FileId) -> String {
    file.full_path().to_string_lossy().into_owned()
}
