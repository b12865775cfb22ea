//! Finds the conversations that stay, and may hold some of the same text as those that go.

use std::collections::{BTreeMap, BTreeSet};

use annals_model::event::{Key, Role};
use annals_model::hash::Trace;
use annals_model::thread::Kind;
use annals_model::{Conversation, ConversationId};
use rustc_hash::FxHashSet;

use super::going::Going;
use super::request::Erasure;
use crate::Result;
use crate::views::charges;
use crate::views::rows::{Claims, ConversationRow, GroupName, TiesRow};

impl Going<'_> {
    /// The forks and the other relatives of all that is going.
    pub(super) fn kin(&self, ties: &[TiesRow]) -> Result<(Vec<Conversation>, Vec<Conversation>)> {
        let (mut kin, originals) = self.unnamed_kin(ties)?;
        let mut alike = self.alike(ties)?;
        let known_by_words: BTreeSet<_> =
            ties.iter().filter(|it| it.1.is_known_by_words()).map(|it| &it.0).collect();
        // Forks share their responses, whose claims are still read once.
        let mut read = FxHashSet::default();
        for (name, group) in &self.groups {
            let is_guess = known_by_words.contains(name);
            let sharers = if is_guess { &mut alike } else { &mut kin };
            for id in &group.conversations {
                for charge in
                    charges::read(self.views, *id)?.iter().filter(|it| read.insert((it.key, is_guess)))
                {
                    let Claims(claims) = self.views.get(charge.key.0.to_be_bytes())?.unwrap_or_default();
                    sharers.extend(claims.iter().map(|claim| claim.conversation));
                }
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
        let mut ancestors = BTreeSet::new();
        for id in self.conversations.keys() {
            _ = origins(id).all(|origin| ancestors.insert(origin));
        }
        ancestors.extend(originals);
        kin.extend(
            all.values()
                .filter(|it| it.forked_from.is_some_and(|id| self.conversations.contains_key(&id)))
                .map(|it| it.id),
        );
        // What descends from an ancestor shares that one's turns, not those of the conversation that goes.
        let is_fork = |id: &ConversationId| {
            origins(id).any(|origin| self.conversations.contains_key(&origin))
                || !ancestors.contains(id) && origins(id).all(|origin| !ancestors.contains(&origin))
        };
        let named: BTreeSet<_> = kin.iter().chain(&ancestors).chain(&alike).collect();
        let staying = named.into_iter().filter(|id| !self.conversations.contains_key(id));
        Ok(staying
            .filter_map(|id| all.get(id).cloned())
            .partition(|it| kin.contains(&it.id) && is_fork(&it.id)))
    }

    /// What is only likely to be kin, or has the same turns from another session. It is named and never erased.
    fn alike(&self, ties: &[TiesRow]) -> Result<BTreeSet<ConversationId>> {
        let (going, staying) = self.part(ties);
        let likenesses: FxHashSet<_> = going.iter().flat_map(|it| it.1.likenesses()).collect();
        let mut alike = BTreeSet::new();
        for TiesRow(name, ties) in staying {
            if ties.likenesses().any(|it| likenesses.contains(&it)) {
                alike.extend(self.group(name, &name.name)?.conversations);
            }
        }
        Ok(alike)
    }

    /// The forks and the originals that are known only by what was handed down. One that may be either is a fork.
    fn unnamed_kin(&self, ties: &[TiesRow]) -> Result<(BTreeSet<ConversationId>, BTreeSet<ConversationId>)> {
        let (going, staying) = self.part(ties);
        let handed_down: FxHashSet<_> = going.iter().flat_map(|it| it.1.handed_down()).collect();
        let inherited: FxHashSet<_> = going.iter().flat_map(|it| it.1.origins()).collect();
        let (mut forks, mut originals) = (BTreeSet::new(), BTreeSet::new());
        for TiesRow(name, ties) in staying {
            if ties.origins().any(|it| handed_down.contains(&it)) {
                forks.extend(self.group(name, &name.name)?.conversations);
            } else if ties.handed_down().any(|it| inherited.contains(&it)) {
                originals.extend(self.group(name, &name.name)?.conversations);
            }
        }
        Ok((forks, originals))
    }

    /// The traces, with their sources, by which a later fork is known that does not name its original.
    pub(super) fn of_unnamed_forks(&self, ties: &[TiesRow]) -> Vec<(String, Trace)> {
        let (going, staying) = self.part(ties);
        let kept: FxHashSet<_> = staying.iter().flat_map(|it| it.1.handed_down()).collect();
        let mut traces = Vec::new();
        for TiesRow(name, ties) in going {
            let own = ties.handed_down().filter(|it| !kept.contains(it));
            traces.extend(own.map(|it| (name.source.clone(), it)));
        }
        traces
    }

    /// The ties of the groups that go, and of those that stay.
    fn part<'t>(&self, ties: &'t [TiesRow]) -> (Vec<&'t TiesRow>, Vec<&'t TiesRow>) {
        ties.iter().partition(|it| self.groups.contains_key(&it.0))
    }

    /// Checkpoints and early prompt logs repeat a chat without naming it, so only their prompts can tell. Equal
    /// prompts prove no kinship, so these are named and never erased.
    pub(super) fn add_unlinked_copies(&self, erasure: &mut Erasure) -> Result<()> {
        let may_repeat = |copy: &Conversation, chat: &Conversation| {
            copy.source == chat.source
                && (copy.kind == Kind::Checkpoint
                    || copy.kind == Kind::PromptLog && chat.kind == Kind::Chat && chat.project.is_none())
        };
        let named = self.conversations.values().chain(&erasure.forks).chain(&erasure.relatives);
        let (named, mut others) = (FxHashSet::from_iter(named.map(|it| it.id)), Vec::new());
        // One of each sort stands for all that go.
        let sorts = BTreeMap::from_iter(
            self.conversations.values().map(|it| ((&it.source, it.kind, it.project.is_none()), it)),
        );
        self.views.scan(&[], |row: ConversationRow| {
            let it = &row.conversation;
            if !named.contains(&it.id)
                && sorts.values().any(|going| may_repeat(it, going) || may_repeat(going, it))
            {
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

    /// A client may write its memory in the background, from any session, and without naming that.
    pub(super) fn add_later_memories(&self, erasure: &mut Erasure) -> Result<()> {
        let sessions = Vec::from_iter(self.conversations.values().filter(|it| it.kind != Kind::Note));
        self.views.scan(&[], |ConversationRow { conversation: note, .. }| {
            let Ok(client) = self.context.client(&note.source) else { return };
            let may_retell = |session: &&Conversation| {
                let folders = || session.project.iter().flat_map(|it| client.profile().folders_of(it));
                session.source == note.source
                    && session.started_at <= note.ended_at
                    && client
                        .profile()
                        .project_folder(&note.native_id)
                        .is_none_or(|own| folders().any(|it| it == own))
            };
            if note.kind == Kind::Note
                && note.parent.is_none()
                && !client.names_no_session(&note.native_id)
                && !self.conversations.contains_key(&note.id)
                && sessions.iter().any(may_retell)
            {
                erasure.relatives.push(note);
            }
        })
    }

    fn prompts(&self, group: &GroupName) -> Result<Vec<Key>> {
        let sources = self.load(group)?;
        let messages = sources.own().iter().flat_map(|source| &source.records).flat_map(|it| it.messages());
        Ok(messages.filter(|it| it.role == Role::User).map(|it| it.digest).collect())
    }
}
