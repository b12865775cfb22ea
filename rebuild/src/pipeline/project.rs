//! Assembles groups, and writes their conversations to the views and the search index.

use std::collections::BTreeSet;

use annals_model::ConversationId;
use annals_model::event::Key;
use annals_store::Frames;
use rayon::prelude::*;

use super::Update;
use super::claims::Settlement;
use super::indexing::{Plan, Texts};
use crate::assemble::sources::Loader;
use crate::views::rows::{Alias, Charge, Child, ConversationRow, GroupName, GroupRow, LedgerRow, Recency};
use crate::{Problems, Remark, Result};

/// What a group yields now.
struct Projection {
    related: BTreeSet<String>,
    /// Each with the row that it replaces.
    conversations: Vec<(ConversationRow, Vec<Charge>, Option<ConversationRow>)>,
    ledger: Option<LedgerRow>,
    problems: Problems,
    unreadable: Vec<Remark>,
}

impl Update<'_> {
    /// Projects the groups called `names`. `texts` spares reading `raw/` for the records that it has.
    pub(super) fn project(&mut self, names: &[GroupName], texts: Texts, frames: &Frames) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        self.open_index()?;
        let loader = Loader::new(&self.views, &self.journal);
        let project = |name| self.projection(name, &loader, &texts, frames);
        let projections: Result<Vec<_>> = if names.len() == 1 {
            names.iter().map(project).collect()
        } else {
            names.par_iter().map(project).collect()
        };
        drop((loader, texts));

        let mut settlement = Settlement::default();
        for (name, projection) in names.iter().zip(projections?) {
            self.backlog.groups.remove(name);
            projection.map_or(Ok(()), |projection| self.write_group(name, projection, &mut settlement))?;
        }
        self.settle(settlement)
    }

    fn projection(
        &self,
        name: &GroupName,
        loader: &Loader<'_>,
        texts: &Texts,
        frames: &Frames,
    ) -> Result<Option<Projection>> {
        let Ok(client) = self.archive.client(&name.source) else { return Ok(None) };
        let sources = loader.load(client, name)?;
        // A forgotten session may leave the start of a file for its forks, which is no conversation.
        let assembled = if self.is_barred(name) { Default::default() } else { sources.assemble() };
        let (mut conversations, mut unreadable) = (Vec::new(), Vec::new());
        for (at, thread) in assembled.threads.iter().enumerate() {
            let (mut row, charges) = sources.summarise(&assembled, at);
            let id = row.conversation.id;
            let old: Option<ConversationRow> = self.views.get(id.key())?;
            let plan = Plan::new(&sources, thread);
            row.indexed = plan.indexed();
            if let Some(index) = &self.index {
                let mut known = old.as_ref().map_or(&[][..], |old| &old.indexed);
                if self.backlog.index_is_ahead || !plan.extends(known) {
                    index.remove(id.0);
                    known = &[];
                }
                let add = |entry| index.add(entry).map_err(|error| self.index_error(error));
                match plan.add_new(id, known, texts, frames, add) {
                    // A digest that nothing matches has the conversation indexed anew once `raw/` is mended.
                    Err(error) if error.is_in_raw() => {
                        row.indexed.iter_mut().for_each(|it| it.digest = Key::default());
                        unreadable.push(Remark::new(&self.archive.store.raw_folder(), error));
                    }
                    other => other?,
                }
            }
            conversations.push((row, charges, old));
        }
        let ledger = assembled.ledger.clone().map(|ledger| LedgerRow {
            source: name.source.clone(),
            conversation: assembled.session().map(|at| conversations[at].0.conversation.id),
            machines: sources.machines(),
            ledger,
        });
        let related = sources.versions.keys().filter(|group| **group != name.name).cloned().collect();
        Ok(Some(Projection {
            related,
            conversations,
            ledger,
            problems: sources.problems(&assembled.rejections),
            unreadable,
        }))
    }

    fn write_group(
        &mut self,
        name: &GroupName,
        projection: Projection,
        settlement: &mut Settlement,
    ) -> Result<()> {
        let Projection { related, conversations, ledger, problems, unreadable } = projection;
        self.unreadable.extend(unreadable);
        let mut group: GroupRow = self.views.get(name.key())?.unwrap_or_default();
        for other in related.symmetric_difference(&group.related) {
            let other_name = GroupName::new(&name.source, other);
            self.views.edit(other_name.key(), |row: &mut GroupRow| {
                row.name.clone_from(&other_name);
                if related.contains(other) {
                    row.dependents.insert(name.name.clone())
                } else {
                    row.dependents.remove(&name.name)
                }
            })?;
        }
        let ids: Vec<_> = conversations.iter().map(|(row, ..)| row.conversation.id).collect();
        for &gone in group.conversations.iter().filter(|id| !ids.contains(id)) {
            self.remove_conversation(gone, name, settlement)?;
        }
        (group.name, group.related, group.conversations) = (name.clone(), related, ids);
        self.views.put(name.key(), &group)?;
        self.views.set_or_remove(name.key(), ledger)?;
        self.views.set_or_remove(name.key(), Some(problems).filter(|it| *it != Problems::default()))?;

        for (mut row, charges, old) in conversations {
            let id = row.conversation.id;
            if let Some(old) = &old {
                row.conversation.usage = old.conversation.usage;
                self.remove_pointers(old);
            }
            let digests = |row: &ConversationRow| row.indexed.iter().map(|it| it.digest).collect::<Vec<_>>();
            if old.is_none_or(|old| old.conversation != row.conversation || digests(&old) != digests(&row)) {
                self.changed.insert(id);
            }
            self.put_pointers(&row)?;
            self.views.put(id.key(), &row)?;
            self.claim(id, charges, settlement)?;
        }
        Ok(())
    }

    fn remove_conversation(
        &mut self,
        id: ConversationId,
        group: &GroupName,
        settlement: &mut Settlement,
    ) -> Result<()> {
        let Some(row) = self.views.get::<ConversationRow>(id.key())?.filter(|row| row.group == group.name)
        else {
            return Ok(());
        };
        self.index.iter().for_each(|index| index.remove(id.0));
        self.remove_pointers(&row);
        self.views.remove::<ConversationRow>(id.key());
        self.changed.insert(id);
        self.claim(id, Vec::new(), settlement)
    }

    fn put_pointers(
        &mut self,
        ConversationRow { conversation, started_by, .. }: &ConversationRow,
    ) -> Result<()> {
        let id = conversation.id;
        if let Some(parent) = conversation.parent {
            self.views.put([parent.key(), id.key()].concat(), &Child { id, started_by: *started_by })?;
        }
        self.views.put([Alias::prefix(&conversation.native_id), id.key()].concat(), &Alias(id))?;
        self.views.put(Recency::key(conversation), &Recency { id, kind: conversation.kind })
    }

    fn remove_pointers(&mut self, ConversationRow { conversation, .. }: &ConversationRow) {
        let id = conversation.id;
        if let Some(parent) = conversation.parent {
            self.views.remove::<Child>([parent.key(), id.key()].concat());
        }
        self.views.remove::<Alias>([Alias::prefix(&conversation.native_id), id.key()].concat());
        self.views.remove::<Recency>(Recency::key(conversation));
    }
}
