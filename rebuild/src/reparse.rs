//! Parses the stored bytes again, and says what that changes.

use std::collections::BTreeSet;

use annals_clients::SourceId;
use annals_model::event::Millis;
use annals_model::{Conversation, ConversationId};
use annals_store::Harm;
use serde::Serialize;
use serde_json::Value;

use crate::damage::{self, Notes};
use crate::pipeline::Scope;
use crate::views::Views;
use crate::views::rows::{ConversationRow, FileRow};
use crate::{Archive, Remark, Result};

/// Which files to parse again.
#[derive(Clone, Debug, Default)]
pub struct ReparseOptions {
    /// All, if empty.
    pub sources: Vec<SourceId>,
    /// Leaves out files that were last changed before this.
    pub since: Option<Millis>,
    pub dry_run: bool,
}

#[derive(Debug, Serialize)]
pub struct ReparseReport {
    pub conversations_changed: usize,
    pub files_parsed: usize,
    pub changes: Vec<ConversationChange>,
    /// What could not be read in `raw/`.
    pub failed: Vec<Remark>,
}

#[derive(Debug, Serialize)]
pub struct ConversationChange {
    pub id: ConversationId,
    pub title: String,
    /// `added`, `removed`, or each field that differs, such as `tool_calls: 3 -> 4`.
    pub how: Vec<String>,
}

/// Appends a new generation of events for each file whose events now come out differently.
pub fn reparse(archive: &Archive, options: &ReparseOptions) -> Result<ReparseReport> {
    let mut report = archive.write("rebuild --from-raw", |update| {
        if options.dry_run {
            update.make_dry();
        }
        update.project_backlog()?;
        let before = conversations(&update.draft.views)?;
        update.changed.clear();
        update.adopt_packs()?;
        update.draft.queue_files(|file| options.includes(file))?;
        let files_parsed = update.draft.backlog.files.len();
        update.derive(Scope::Whole)?;
        update.commit()?;
        update.tidy()?;
        let changes = changes(&update.draft.views, &update.changed, &before)?;
        Ok(ReparseReport {
            conversations_changed: changes.len(),
            files_parsed,
            changes,
            failed: update.take_unreadable(),
        })
    })?;
    // Files that only a missing pack knew of were never tried.
    let lost = Notes::of(&archive.store).with(Harm::Lasting);
    report.failed.extend(lost.map(|pack| damage::remark(&archive.store, pack, Harm::Lasting)));
    report.failed.extend(damage::lost_notes(&archive.store)?);
    Ok(report)
}

impl ReparseOptions {
    fn includes(&self, file: &FileRow) -> bool {
        let history = &file.stored.history;
        (self.sources.is_empty() || self.sources.iter().any(|it| it.as_str() == history.file.source))
            && self.since <= history.versions().iter().map(|version| version.capture.modified).max()
    }
}

/// Each conversation's row as it is stored, which is compact, sorted by id.
fn conversations(views: &Views) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
    let mut rows = Vec::new();
    views.scan_bytes::<ConversationRow>(&[], |key, row| {
        rows.push((key.to_vec(), row.to_vec()));
        Ok(std::ops::ControlFlow::Continue(()))
    })?;
    rows.sort_unstable();
    Ok(rows)
}

fn changes(
    views: &Views,
    changed: &BTreeSet<ConversationId>,
    before: &[(Vec<u8>, Vec<u8>)],
) -> Result<Vec<ConversationChange>> {
    let mut changes = Vec::new();
    for &id in changed {
        let old = before.binary_search_by(|(key, _)| key[..].cmp(&id.key())).ok();
        let old: Option<ConversationRow> = old.map(|at| views.decode(&before[at].1)).transpose()?;
        let (title, how) = match (old, views.get::<ConversationRow>(id.key())?) {
            (None, None) => continue,
            (None, Some(new)) => (new.conversation.title, vec!["added".to_owned()]),
            (Some(old), None) => (old.conversation.title, vec!["removed".to_owned()]),
            (Some(old), Some(new)) => {
                let mut how = differences(&old.conversation, &new.conversation);
                how.extend((old.indexed != new.indexed).then(|| "the text of its messages".to_owned()));
                (new.conversation.title, how)
            }
        };
        changes.extend((!how.is_empty()).then_some(ConversationChange { id, title: title.to_string(), how }));
    }
    Ok(changes)
}

fn differences(old: &Conversation, new: &Conversation) -> Vec<String> {
    let [Ok(Value::Object(old)), Ok(Value::Object(new))] = [old, new].map(serde_json::to_value) else {
        return Vec::new();
    };
    let show = |value: &Value| match value {
        Value::Array(items) if items.len() > 3 => format!("{} items", items.len()),
        other => other.to_string(),
    };
    let changed = old.iter().zip(new.values()).filter(|((_, old), new)| old != new);
    changed.map(|((field, old), new)| format!("{field}: {} -> {}", show(old), show(new))).collect()
}
