//! The conversations and groups that a `forget` takes.

use std::collections::{BTreeMap, BTreeSet};

use annals_clients::Grouping;
use annals_ingest::Exclusions;
use annals_ingest::admit::{Gate, GroupKey, Survey, entry_trace};
use annals_model::thread::Kind;
use annals_model::{Conversation, ConversationId};
use annals_store::{Frames, Tombstone};

use crate::assemble::sources::{Loader, Source, Sources};
use crate::context::Context;
use crate::views::rows::{
    Child, ConversationRow, GroupName, GroupRow, Holdings, LedgerRow, ONLY, Problems, TiesRow,
};
use crate::views::{Views, lookup, ties};
use crate::{Error, Result};

pub(super) struct Going<'a> {
    pub context: Context<'a>,
    pub views: &'a Views,
    pub loader: Loader<'a>,
    pub frames: Frames,
    pub conversations: BTreeMap<ConversationId, Conversation>,
    pub groups: BTreeMap<GroupName, GroupRow>,
}

impl Going<'_> {
    pub(super) fn take_named(&mut self, name: &str) -> Result<()> {
        let groups = match lookup::find(self.views, name) {
            Ok(row) => vec![row.group()],
            Err(unknown @ Error::NoConversation(_)) => {
                Some(self.unlisted(name)?).filter(|it| !it.is_empty()).ok_or(unknown)?
            }
            Err(error) => return Err(error),
        };
        self.take(groups)
    }

    /// Adds what lies in `folders` and yields no conversation, or only a note. Returns tombstones for such of it as is no session.
    pub(super) fn take_folders(&mut self, folders: &Exclusions) -> Result<Vec<Tombstone>> {
        if folders.is_empty() {
            return Ok(Vec::new());
        }
        let mut staying = BTreeSet::new();
        self.views.scan(&[], |ConversationRow { conversation: it, .. }| {
            staying.extend(it.project.filter(|_| !self.conversations.contains_key(&it.id)));
        })?;
        let folders = folders.clone().sparing(staying.iter().map(String::as_str));
        let gate = ties::excluding_gate(self.views, self.context.clients, &folders)?;
        let (mut groups, mut tombstones) = (Vec::new(), Vec::new());
        for TiesRow(name, ties) in self.views.all(&[])? {
            let has_problems = self.views.get::<Problems>(name.key())?.is_some();
            let group = GroupKey::of(&name.name);
            if gate.excludes(&name.source, group) {
                let listed = self.group(&name, &name.name)?.conversations;
                if !listed.is_empty() && !self.is_note(&listed)? {
                    continue;
                }
                let is_session = has_problems
                    || ties.has_messages()
                    || ties.projects().next().is_none()
                    || self.views.get::<LedgerRow>(name.key())?.is_some();
                if is_session {
                    groups.push(name);
                } else {
                    // It only says where a project is, and must stay open to that project's later sessions.
                    let traces = vec![entry_trace(&name.source, group.0)];
                    tombstones.push(Tombstone::Traces { source: name.source, traces });
                }
            } else if has_problems || ties.borne().next().is_some() {
                let sources = self.load(&name)?;
                for source in sources.own().iter().filter(|it| it.kind.grouping == Grouping::PerRecord) {
                    let reader = source.reader(sources.client);
                    tombstones.extend(gate.bar_loose(reader, &self.survey(&gate, &sources, source)?));
                }
            }
        }
        self.take(groups).map(|()| tombstones)
    }

    pub(super) fn is_note(&self, conversations: &[ConversationId]) -> Result<bool> {
        let Some(id) = conversations.first() else { return Ok(false) };
        Ok(self.views.require::<ConversationRow>(id.key())?.conversation.kind == Kind::Note)
    }

    fn survey(&self, gate: &Gate, sources: &Sources, source: &Source) -> Result<Survey> {
        let file =
            &|| Ok(Box::new(source.file.stored.content(&self.frames, &source.version, 0).patched()) as _);
        Ok(gate.survey(source.reader(sources.client), file, None).map_err(annals_store::Error::from_read)?.0)
    }

    /// Adds the forgotten sessions of which a start was kept only for forks that now go too.
    pub(super) fn take_kept_starts(&mut self) -> Result<()> {
        let (holdings, mut kept): (Holdings, _) = (self.views.get(ONLY)?.unwrap_or_default(), Vec::new());
        for (name, row) in &self.groups {
            for base in row
                .related
                .iter()
                .map(|it| GroupName::new(&name.source, it))
                .filter(|it| holdings.is_forgotten(it))
            {
                let is_going = |fork: &String| self.groups.contains_key(&GroupName::new(&name.source, fork));
                kept.extend(self.group(name, &base.name)?.dependents.iter().all(is_going).then_some(base));
            }
        }
        self.take(kept)
    }

    /// Adds groups, with their conversations and the groups of their subagents.
    pub(super) fn take(&mut self, mut wanted: Vec<GroupName>) -> Result<()> {
        while let Some(name) = wanted.pop() {
            if self.groups.contains_key(&name) {
                continue;
            }
            let group = GroupRow { name: name.clone(), ..self.group(&name, &name.name)? };
            for id in group.conversations.iter().chain([&ConversationId::of(&name.source, &name.name)]) {
                for child in self.views.all::<Child>(&id.key())? {
                    wanted.push(self.group_of(child.id)?);
                }
            }
            for &id in &group.conversations {
                self.conversations.insert(id, self.views.require::<ConversationRow>(id.key())?.conversation);
            }
            self.groups.insert(name, group);
        }
        Ok(())
    }

    pub(super) fn group_of(&self, conversation: ConversationId) -> Result<GroupName> {
        Ok(self.views.require::<ConversationRow>(conversation.key())?.group())
    }

    pub(super) fn group(&self, beside: &GroupName, name: &str) -> Result<GroupRow> {
        Ok(self.views.get(GroupName::new(&beside.source, name).key())?.unwrap_or_default())
    }

    pub(super) fn load(&self, group: &GroupName) -> Result<Sources> {
        self.loader.load(self.context.client(&group.source)?, group)
    }

    /// The groups without a conversation that `name` stands for: by their name, by the path of a file that was
    /// rejected, or by a file that is too torn to be read and yet quotes it.
    fn unlisted(&self, name: &str) -> Result<Vec<GroupName>> {
        let (mut found, gate) = (Vec::new(), Gate::new(self.context.clients, [], Exclusions::default()));
        for TiesRow(group, _) in self.views.all(&[])? {
            if group.name == name {
                found.push(group);
            } else if self.views.get::<Problems>(group.key())?.is_some() {
                let sources = self.load(&group)?;
                for source in sources.own() {
                    let is_shared = source.kind.grouping == Grouping::PerRecord;
                    if !is_shared && source.id().full_path().as_os_str() == name {
                        found.push(group.clone());
                    } else if is_shared || source.kind.grouping == Grouping::Header {
                        let survey = self.survey(&gate, &sources, source)?;
                        let is_named = survey.mentions(GroupKey::of(name)) && name.len() >= MIN_ID;
                        found.extend(is_named.then(|| GroupName::new(&group.source, name)));
                        found.extend((is_named && survey.is_nameless()).then(|| group.clone()));
                    }
                }
            }
        }
        Ok(found)
    }
}

/// A shorter text in quotes is more likely a field's name than a session's id.
const MIN_ID: usize = 20;
