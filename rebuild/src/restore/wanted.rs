//! Finds the files, and the rows in them, that conversations consist of.

use std::collections::BTreeSet;

use annals_clients::read::is_mentions_group;
use annals_clients::{Encoding, Grouping};
use annals_model::event::{Event, Record};
use annals_model::thread::Thread;
use annals_store::{CaptureId, FileKey, StoredFile, Version};

use crate::assemble::sources::{Loader, Source, Sources};
use crate::views::lookup;
use crate::views::rows::{Child, ConversationRow};
use crate::views::snapshot::Snapshot;
use crate::{Archive, Result};

/// A file to restore.
pub(super) struct Wanted {
    pub key: FileKey,
    /// The version, where it is not the file's current one.
    pub version: Option<CaptureId>,
    /// The session that it is wanted for, if that has messages in it.
    pub session: Option<String>,
    /// Whether the session would be missing without this version, though other files may go to its path.
    pub is_vital: bool,
    /// In a database's journal: the offset of each of the session's lines, and whether it is essential.
    pub rows: Vec<(u64, bool)>,
}

impl Wanted {
    pub(super) fn current(key: FileKey) -> Self {
        Self { key, version: None, session: None, is_vital: false, rows: Vec::new() }
    }

    pub(super) fn version<'a>(&self, file: &'a StoredFile) -> Option<&'a Version> {
        let named =
            self.version.and_then(|id| file.history.versions().iter().find(|version| version.id == id));
        named.or_else(|| file.history.current())
    }
}

pub(super) fn files_of(archive: &Archive, snapshot: &Snapshot, names: &[String]) -> Result<Vec<Wanted>> {
    let views = &snapshot.views;
    let mut rows = names.iter().map(|name| lookup::find(views, name)).collect::<Result<Vec<_>>>()?;
    let (mut seen, mut groups) = (BTreeSet::new(), BTreeSet::new());
    while let Some(row) = rows.pop() {
        if seen.insert(row.conversation.id) {
            for child in views.all::<Child>(&row.conversation.id.key())? {
                rows.push(views.require::<ConversationRow>(child.id.key())?);
            }
            groups.insert(row.group());
        }
    }
    let log = snapshot.log(&archive.store)?;
    let loader = Loader::new(views, &log);
    let mut wanted = Vec::new();
    for group in groups {
        wanted.extend(files_of_group(&loader.load(archive.client(&group.source)?, &group)?, &group.name));
    }
    Ok(wanted)
}

fn files_of_group(sources: &Sources, group: &str) -> Vec<Wanted> {
    let source = |handle: u32| &sources.all[handle as usize];
    let has_messages = |it: &Source| it.records.iter().any(|record| record.messages().next().is_some());
    let is_database = |it: &Source| matches!(it.kind.encoding, Encoding::Rows(_));
    let is_shared = |it: &Source| it.kind.grouping == Grouping::PerRecord;
    let mentions = sources.versions.iter().filter(|(name, _)| is_mentions_group(name));
    let mentions = Vec::from_iter(mentions.flat_map(|(_, files)| files).flatten().map(|&it| source(it)));
    // Another session's file that only lends a title, or only names this one, is not needed.
    let is_needed = |it: &Source| {
        !mentions.iter().any(|&other| std::ptr::eq(other, it))
            && (has_messages(it)
                || !matches!(&it.kind.grouping, Grouping::Path(own) if !sources.versions.contains_key(own)))
    };
    let has_own_file = sources.own().iter().any(|it| has_messages(it) && !is_shared(it));
    let threads = if sources.all.iter().any(is_database) { sources.assemble().threads } else { Vec::new() };

    // Of a transcript that was emptied or copied, the version that the conversation shows is the one to resume.
    let shown = sources.versions.values().flatten().filter_map(|handles| handles.first().copied());
    let shown: Vec<_> = shown.filter(|&handle| is_needed(source(handle))).collect();
    let session = |it: &Source| has_messages(it).then(|| group.to_owned());
    let want = |&handle: &u32| {
        let it = source(handle);
        let is_vital = (handle as usize) < sources.own && has_messages(it) && is_shared(it) && !has_own_file;
        Wanted {
            key: it.id().key(),
            version: (is_vital || !is_shared(it)).then_some(it.version.id),
            session: session(it),
            is_vital,
            rows: if is_database(it) { rows_of(it, handle, &threads) } else { Vec::new() },
        }
    };
    let is_unparsed =
        |it: &&Source| is_needed(it) && shown.iter().all(|&shown| source(shown).kind.name != it.kind.name);
    let unparsed = sources.all.iter().filter(is_unparsed);
    let unparsed = unparsed.map(|it| Wanted { session: session(it), ..Wanted::current(it.id().key()) });
    unparsed.chain(shown.iter().map(want)).collect()
}

/// Essential are the rows that start and name the session, and those of its active turns, or else of all its turns.
fn rows_of(source: &Source, handle: u32, threads: &[Thread<'_>]) -> Vec<(u64, bool)> {
    let turns = || threads.iter().flat_map(|thread| &thread.turns);
    let has_active = turns().any(|turn| !turn.abandoned);
    let pieces = turns().filter(|turn| !turn.abandoned || !has_active).flat_map(|turn| &turn.pieces);
    let mut essential: BTreeSet<_> =
        pieces.filter(|it| it.file == handle).map(|it| it.record.offset).collect();
    let starts = |record: &&Record| record.events.iter().any(|event| matches!(event, Event::Session(_)));
    let names = |record: &&Record| record.events.iter().any(|event| matches!(event, Event::Title(_)));
    let records = || source.records.iter();
    essential.extend(records().find(starts).into_iter().chain(records().filter(names)).map(|it| it.offset));
    records().map(|record| (record.offset, essential.contains(&record.offset))).collect()
}
