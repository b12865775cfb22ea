//! Loads transcripts: from a stored layout, or by assembling each group once.

use std::collections::BTreeMap;
use std::sync::Arc;

use annals_model::event::Key;
use annals_model::thread::Thread;
use annals_model::{Conversation, ConversationId};
use annals_rebuild::archive::Snapshot;
use annals_rebuild::assemble::layout::sheets;
use annals_rebuild::assemble::placement::message_ids;
use annals_rebuild::assemble::sources::{Loader, Sources};
use annals_rebuild::views::layout::Layout;
use annals_rebuild::views::rows::{Child, ConversationRow, GroupShares};
use annals_rebuild::views::{Views, lookup};
use annals_rebuild::{Archive, Error, Result};
use annals_store::Frames;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::Queries;
use crate::transcript::{Branches, Started, Transcript};

/// How many groups [`Queries::read_threads`] holds in memory at a time.
const GROUPS_AT_ONCE: usize = 32;

impl Queries {
    /// The conversation that `name` stands for.
    pub fn transcript(&self, name: &str, branches: Branches) -> Result<Transcript> {
        self.archive.read(|snapshot| {
            let row = lookup::find(&snapshot.views, name)?;
            if let Some(transcript) = self.stored_transcript(&snapshot, &row, branches)? {
                return Ok(transcript);
            }
            let mut assembled = self.assemble_transcripts(snapshot, vec![row], branches)?;
            assembled.pop().ok_or_else(|| Error::NoConversation(name.to_owned()))
        })
    }

    /// The transcripts of those of `ids` that the archive holds, group by group. These have their events too.
    pub fn transcripts(&self, ids: &[ConversationId], branches: Branches) -> Result<Vec<Transcript>> {
        self.archive.read(|snapshot| {
            let rows = rows_of(&snapshot.views, ids)?;
            self.assemble_transcripts(snapshot, rows, branches)
        })
    }

    /// What `look` makes of each of `ids` that the archive holds, in their order. Each group is assembled once.
    ///
    /// The transcripts have all branches, so a thread's turns are at the positions of the outline.
    pub(crate) fn read_threads<T: Send>(
        &self,
        frames: &Arc<Frames>,
        ids: &[ConversationId],
        look: impl Fn(&Transcript, &Thread<'_>) -> Result<T> + Sync,
    ) -> Result<Vec<(ConversationId, T)>> {
        let read = |group: &Group| -> Result<Vec<(ConversationId, T)>> {
            let threads = group.sources.assemble().threads;
            let read_member = |member: &Member| -> Result<(ConversationId, T)> {
                let thread = thread_of(&self.archive, &threads, &member.row.conversation)?;
                let transcript = self.transcript_of(&group.sources, member, thread, Branches::All, frames);
                Ok((member.row.conversation.id, look(&transcript, thread)?))
            };
            group.members.par_iter().map(read_member).collect()
        };
        let mut all: Vec<(ConversationId, T)> = Vec::new();
        for batch in self.archive.read(|snapshot| by_group(&snapshot.views, ids))?.chunks(GROUPS_AT_ONCE) {
            let groups = self.archive.read(|snapshot| {
                let rows = rows_of(&snapshot.views, &batch.concat())?;
                self.load_groups(snapshot, rows)?.par_iter().map(&read).collect::<Result<Vec<_>>>()
            })?;
            all.extend(groups.into_iter().flatten());
        }
        let places: FxHashMap<ConversationId, usize> = ids.iter().copied().zip(0..).collect();
        all.sort_by_key(|(id, _)| places.get(id).copied());
        Ok(all)
    }

    /// Only a long conversation has a stored layout.
    fn stored_transcript(
        &self,
        snapshot: &Snapshot,
        row: &ConversationRow,
        branches: Branches,
    ) -> Result<Option<Transcript>> {
        let (views, id, store) = (&snapshot.views, row.conversation.id, &self.archive.store);
        let Some(layout) = views.get::<Layout>(id.key())? else { return Ok(None) };
        let (client, log) = (self.archive.client(&row.conversation.source)?, snapshot.log(store)?);
        let Some(sources) = Loader::new(views, &log).without_records(client, &layout)? else {
            return Ok(None);
        };
        let started = started(&children(views, row)?, &layout.spawned);
        let mut transcript = Transcript::empty(&self.archive, row, Arc::new(sources), self.frames());
        for sheet in layout.sheets(views, id) {
            transcript.add(sheet?, branches, &started);
        }
        Ok(Some(transcript))
    }

    /// Loads and assembles each group once.
    fn assemble_transcripts(
        &self,
        snapshot: Snapshot,
        rows: Vec<ConversationRow>,
        branches: Branches,
    ) -> Result<Vec<Transcript>> {
        let (frames, mut transcripts) = (self.frames(), Vec::new());
        for Group { sources, members } in self.load_groups(snapshot, rows)? {
            let threads = sources.assemble().threads;
            for member in &members {
                let thread = thread_of(&self.archive, &threads, &member.row.conversation)?;
                transcripts.push(self.transcript_of(&sources, member, thread, branches, &frames));
            }
        }
        Ok(transcripts)
    }

    /// Consumes the snapshot, so that other processes need not wait for an assembly.
    fn load_groups(&self, snapshot: Snapshot, mut rows: Vec<ConversationRow>) -> Result<Vec<Group>> {
        rows.sort_by_cached_key(ConversationRow::group);
        let log = snapshot.log(&self.archive.store)?;
        let loader = Loader::new(&snapshot.views, &log);
        let mut groups: Vec<Group> = Vec::new();
        for row in rows {
            let name = row.group();
            let member = Member { children: children(&snapshot.views, &row)?, row };
            if let Some(group) = groups.last_mut().filter(|it| it.members[0].row.group() == name) {
                group.members.push(member);
            } else {
                let sources = Arc::new(loader.load(self.archive.client(&name.source)?, &name)?);
                groups.push(Group { sources, members: vec![member] });
            }
        }
        Ok(groups)
    }

    fn transcript_of(
        &self,
        sources: &Arc<Sources>,
        member: &Member,
        thread: &Thread<'_>,
        branches: Branches,
        frames: &Arc<Frames>,
    ) -> Transcript {
        let started = started(&member.children, &sources.spawned(thread));
        let mut transcript = Transcript::empty(&self.archive, &member.row, sources.clone(), frames.clone());
        sheets(thread, &message_ids(thread)).for_each(|sheet| transcript.add(sheet, branches, &started));
        transcript
    }
}

/// The events of a group, with those of its conversations that are wanted.
struct Group {
    sources: Arc<Sources>,
    members: Vec<Member>,
}

struct Member {
    row: ConversationRow,
    children: Vec<Child>,
}

fn rows_of(views: &Views, ids: &[ConversationId]) -> Result<Vec<ConversationRow>> {
    ids.iter().filter_map(|id| views.get(id.key()).transpose()).collect()
}

/// The `ids` of each group, in the order of the log, which keeps neighbours in `raw/` together.
fn by_group(views: &Views, ids: &[ConversationId]) -> Result<Vec<Vec<ConversationId>>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for &id in ids {
        let Some::<ConversationRow>(row) = views.get(id.key())? else { continue };
        let GroupShares { name, shares } = views.get(row.group().key())?.unwrap_or_default();
        let logged = shares.iter().flat_map(|it| &it.events).max_by_key(|at| at.length).copied();
        groups.entry((logged, name)).or_default().push(id);
    }
    Ok(groups.into_values().collect())
}

/// A conversation's thread, among those of its group.
pub(crate) fn thread_of<'a, 'b>(
    archive: &Archive,
    threads: &'a [Thread<'b>],
    conversation: &Conversation,
) -> Result<&'a Thread<'b>> {
    let thread =
        threads.iter().find(|it| ConversationId::of(&conversation.source, &it.identity) == conversation.id);
    thread.ok_or_else(|| Error::derived(&archive.store.derived_folder(), "a conversation is not in the log"))
}

fn children(views: &Views, row: &ConversationRow) -> Result<Vec<Child>> {
    views.all(&row.conversation.id.key())
}

fn started(children: &[Child], spawned: &[(Key, ConversationId)]) -> Started {
    let mut started = Started::default();
    for child in children {
        if let Some(call) = child.started_by.or_else(|| Some(spawned.iter().find(|it| it.1 == child.id)?.0)) {
            started.entry(call).or_default().push(child.id);
        }
    }
    started
}
