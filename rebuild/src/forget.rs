//! Works out what forgetting conversations takes with it, and has it erased.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use annals_clients::Framing;
use annals_model::event::{Key, Role};
use annals_model::thread::Kind;
use annals_model::{Conversation, ConversationId};
use annals_store::{Frames, Hash, PackWriter, Tombstone};
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::assemble::sources::{Loader, Sources};
use crate::assemble::units::decoded;
use crate::entry::EventSource;
use crate::views::rows::{Charges, Child, Claims, ConversationRow, GroupName, GroupRow};
use crate::views::{Views, lookup};
use crate::{Archive, Result};

/// What to do with conversations that copy or inherit the turns to be erased.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forks {
    Erase,
    /// They stay whole, and so do those turns in them.
    Keep,
}

/// What forgetting takes away, and what it leaves.
#[derive(Debug, Default, Serialize)]
pub struct Erasure {
    /// Those named, their subagents, and any others that lie in the same records.
    pub conversations: Vec<Conversation>,
    /// Forks that stay, with some of the erased turns.
    pub forks: Vec<Conversation>,
    /// Conversations that stay and may hold some of the text: a fork's original, a subagent's parent, or a
    /// checkpoint with the same prompts.
    pub relatives: Vec<Conversation>,
    /// The clients' files in which the text was found. They are never touched.
    pub source_files: BTreeSet<PathBuf>,
    #[serde(skip)]
    tombstones: Vec<Tombstone>,
}

impl Archive {
    /// What [`Self::forget`] would do.
    pub fn plan_erasure(&self, names: &[String], forks: Forks) -> Result<Erasure> {
        self.read(|snapshot| {
            Planner::new(self, &snapshot.views, &snapshot.log(&self.store)?).plan(names, forks)
        })
    }

    /// Erases conversations for good, and keeps them from coming back.
    pub fn forget(&self, names: &[String], forks: Forks) -> Result<Erasure> {
        let lock = self.lock("forget")?;
        // Once the tombstones are durable, any later command finishes the erasure.
        let erasure = self.update(None, |update| {
            update.catch_up()?;
            let erasure = Planner::new(self, &update.draft.views, &update.journal).plan(names, forks)?;
            PackWriter::new(&self.store, PackWriter::FAST)
                .finish_with(erasure.tombstones.clone(), Vec::new())?;
            Ok(erasure)
        })?;
        annals_remote::discard_incoming(&self.store)?;
        self.update(None, |update| update.catch_up())?;
        Ok(lock.finish().map(|()| erasure)?)
    }
}

struct Planner<'a> {
    archive: &'a Archive,
    views: &'a Views,
    loader: Loader<'a>,
    going: BTreeMap<ConversationId, Conversation>,
    groups: BTreeMap<GroupName, GroupRow>,
}

impl<'a> Planner<'a> {
    fn new(archive: &'a Archive, views: &'a Views, events: &'a dyn EventSource) -> Self {
        Self {
            archive,
            views,
            loader: Loader::new(views, events),
            going: BTreeMap::new(),
            groups: BTreeMap::new(),
        }
    }

    fn plan(mut self, names: &[String], forks: Forks) -> Result<Erasure> {
        let mut wanted = names
            .iter()
            .map(|name| Ok(lookup::find(self.views, name)?.conversation.id))
            .collect::<Result<Vec<_>>>()?;
        let mut erasure = Erasure::default();
        while !wanted.is_empty() {
            self.take(std::mem::take(&mut wanted))?;
            (erasure.forks, erasure.relatives) = self.kin()?;
            wanted.extend(erasure.forks.iter().filter(|_| forks == Forks::Erase).map(|fork| fork.id));
        }
        self.add_unlinked_copies(&mut erasure)?;
        self.take_side_groups()?;
        for (name, row) in &self.groups {
            let sources = self.load(name)?;
            erasure.source_files.extend(sources.own().iter().map(|source| source.id().full_path()));
            let (source, group) = (name.source.clone(), Hash::of(name.name.as_bytes()));
            erasure.tombstones.push(Tombstone { source, group, kept: self.inherited(row, &sources)? });
        }
        erasure.conversations = self.going.into_values().collect();
        erasure.conversations.sort_by_key(|it| it.started_at);
        Ok(erasure)
    }

    /// Adds conversations, with their subagents and the others of their groups.
    fn take(&mut self, mut wanted: Vec<ConversationId>) -> Result<()> {
        while let Some(id) = wanted.pop() {
            if !self.going.contains_key(&id) {
                let row: ConversationRow = self.views.require(id.key())?;
                let group: GroupRow = self.views.require(row.group().key())?;
                wanted.extend(&group.conversations);
                self.views.scan(&id.key(), |child: Child| wanted.push(child.id))?;
                self.groups.insert(row.group(), group);
                self.going.insert(id, row.conversation);
            }
        }
        Ok(())
    }

    /// The forks and the other relatives of all that is going.
    fn kin(&self) -> Result<(Vec<Conversation>, Vec<Conversation>)> {
        let mut kin = BTreeSet::new();
        for id in self.going.keys() {
            for charge in self.views.get::<Charges>(id.key())?.unwrap_or_default().0 {
                let Claims(claims) = self.views.get(charge.key.0.to_be_bytes())?.unwrap_or_default();
                kin.extend(claims.iter().map(|claim| claim.conversation));
            }
        }
        for group in self.groups.values() {
            for dependent in &group.dependents {
                kin.extend(self.group(&group.name, dependent)?.conversations);
            }
        }
        let mut all = BTreeMap::new();
        self.views.scan(&[], |ConversationRow { conversation, .. }| {
            drop(all.insert(conversation.id, conversation))
        })?;
        let origins = |id: &ConversationId| {
            let origin =
                |id: &ConversationId| all.get(id).and_then(|it: &Conversation| it.forked_from.or(it.parent));
            std::iter::successors(origin(id), origin).take(all.len())
        };
        let ancestors: BTreeSet<_> = self.going.keys().flat_map(origins).collect();
        kin.extend(
            all.values()
                .filter(|it| it.forked_from.is_some_and(|id| self.going.contains_key(&id)))
                .map(|it| it.id),
        );
        // What descends from an ancestor shares that one's turns, not those of the conversation that goes.
        let is_fork = |id: &ConversationId| {
            origins(id).any(|origin| self.going.contains_key(&origin))
                || !ancestors.contains(id) && origins(id).all(|origin| !ancestors.contains(&origin))
        };
        let staying = kin.union(&ancestors).filter(|id| !self.going.contains_key(id));
        Ok(staying.filter_map(|id| all.get(id).cloned()).partition(|it| is_fork(&it.id)))
    }

    /// Checkpoints and early prompt logs repeat a chat without naming it, so only their prompts can tell. Equal
    /// prompts prove no kinship, so these are named and never erased.
    fn add_unlinked_copies(&self, erasure: &mut Erasure) -> Result<()> {
        let may_repeat = |copy: &Conversation, chat: &Conversation| {
            copy.source == chat.source
                && (copy.kind == Kind::Checkpoint
                    || copy.kind == Kind::PromptLog && chat.kind == Kind::Chat && chat.project.is_none())
        };
        let mut others = Vec::new();
        self.views.scan(&[], |row: ConversationRow| {
            let it = &row.conversation;
            let is_named = self
                .going
                .values()
                .chain(&erasure.forks)
                .chain(&erasure.relatives)
                .any(|named| named.id == it.id);
            if !is_named && self.going.values().any(|going| may_repeat(it, going) || may_repeat(going, it)) {
                others.push(row);
            }
        })?;
        let mut erased = FxHashSet::default();
        for group in self.groups.keys() {
            erased.extend(self.prompts(group)?);
        }
        for row in others {
            if self.prompts(&row.group())?.iter().any(|prompt| erased.contains(prompt)) {
                erasure.relatives.push(row.conversation);
            }
        }
        Ok(())
    }

    fn prompts(&self, group: &GroupName) -> Result<Vec<Key>> {
        let sources = self.load(group)?;
        let messages = sources.own().iter().flat_map(|source| &source.records).flat_map(|it| it.messages());
        Ok(messages.filter(|it| it.role == Role::User).map(|it| it.digest).collect())
    }

    /// Adds the groups of pastes and spilled outputs that nothing else needs.
    fn take_side_groups(&mut self) -> Result<()> {
        let related = self
            .groups
            .values()
            .flat_map(|group| group.related.iter().map(|other| self.group(&group.name, other)));
        for row in related.collect::<Result<Vec<_>>>()? {
            let is_going =
                |dependent: &String| self.groups.contains_key(&GroupName::new(&row.name.source, dependent));
            if row.conversations.is_empty() && !row.shares.is_empty() && row.dependents.iter().all(is_going) {
                let sources = self.load(&row.name)?;
                if sources
                    .own()
                    .iter()
                    .flat_map(|source| &source.records)
                    .any(|record| record.messages().next().is_some())
                {
                    self.groups.insert(row.name.clone(), row);
                }
            }
        }
        Ok(())
    }

    /// The starts of a group's files that the forks which stay read their turns from.
    fn inherited(&self, group: &GroupRow, own: &Sources) -> Result<Vec<(u64, Hash)>> {
        let mut ends = BTreeMap::new();
        for dependent in
            group.dependents.iter().map(|dependent| GroupName::new(&group.name.source, dependent))
        {
            if self.groups.contains_key(&dependent) {
                continue;
            }
            let sources = self.load(&dependent)?;
            for piece in sources
                .assemble()
                .threads
                .iter()
                .filter(|it| it.kind != Kind::PromptLog)
                .flat_map(|it| &it.turns)
                .flat_map(|it| &it.pieces)
            {
                let end: &mut u64 = ends.entry(sources.all[piece.file as usize].unit).or_default();
                *end = piece.record.end().max(*end);
            }
        }
        let (frames, mut kept) = (Frames::new(&self.archive.store), Vec::new());
        for source in own.own() {
            let Some(&end) = ends.get(&source.unit) else { continue };
            // The lines up to the next message close the turn and hold its tokens.
            let next = source
                .records
                .iter()
                .find(|record| record.offset >= end && record.messages().next().is_some());
            let size = next
                .filter(|_| source.kind.framing == Framing::Lines)
                .map_or(u64::MAX, |record| record.offset);
            let mut hasher = blake3::Hasher::new();
            let bytes = decoded(&source.file.stored, &source.version, &source.kind, &frames, 0);
            bytes
                .and_then(|it| hasher.update_reader(std::io::Read::take(it, size)).map(drop))
                .map_err(annals_store::Error::from_read)?;
            kept.push((hasher.count(), hasher.finalize().into()));
        }
        Ok(kept)
    }

    fn group(&self, beside: &GroupName, name: &str) -> Result<GroupRow> {
        Ok(self.views.get(GroupName::new(&beside.source, name).key())?.unwrap_or_default())
    }

    fn load(&self, group: &GroupName) -> Result<Sources> {
        self.loader.load(self.archive.client(&group.source)?, group)
    }
}
