//! A running Claude Code session's figures: what is archived, and what its files have gained since.
//!
//! It writes nothing, and does without the archive rather than wait for it.

use std::path::{Path, PathBuf};

use annals_clients::Client;
use annals_model::ConversationId;
use annals_model::event::{Bill, Key, Millis, Usage};
use annals_rebuild::views::rows::Claims;
use annals_rebuild::views::{Views, charges};
use annals_rebuild::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::recent::{CLAUDE_CODE, OpenBlock, Recent};
use super::tail::{Fresh, Tail};
use crate::Queries;
use crate::breakdown::Spent;
use crate::prices::{Prices, Sum, Tariff};

/// A file that changed this shortly before an import ended may have changed after it was read.
const LONGEST_IMPORT: i64 = 10 * 60 * 1000;
/// Workflows keep their subagents in folders of their own.
const DEEPEST_FOLDER: usize = 3;

pub struct LiveQuery<'a> {
    pub transcript: Option<&'a Path>,
    pub start_of_day: Millis,
    pub now: Millis,
    pub prices: &'a Prices,
}

#[derive(Clone, Debug, Serialize)]
pub struct Live {
    /// With its subagents.
    pub session: Sum,
    /// Of every client.
    pub today: Sum,
    pub block: Option<OpenBlock>,
    /// The size of the last prompt.
    pub context: Option<u64>,
    /// If not, `today` and `block` have only this session.
    pub has_archive: bool,
    /// If not, more of the session was waiting for an import than could be read in time.
    pub has_whole_session: bool,
}

impl Queries {
    pub fn live(&self, query: &LiveQuery<'_>) -> Result<Live> {
        let client = self.archive.client(CLAUDE_CODE)?;
        let with_archive = self.archive.glance(|views| self.live_with(query, client, Some(views)));
        with_archive.map_or_else(|| self.live_with(query, client, None), Ok)
    }

    fn live_with(
        &self,
        query: &LiveQuery<'_>,
        client: &'static dyn Client,
        views: Option<&Views>,
    ) -> Result<Live> {
        let LiveQuery { start_of_day, now, prices, .. } = *query;
        let archived_output = |key: Key| {
            let Claims(claims) = views?.get(key.0.to_be_bytes()).ok()??;
            claims.iter().map(|claim| claim.output).max()
        };
        let (mut tail, mut session, mut context) =
            (Tail::new(client, &archived_output), Sum::default(), None);
        if let Some((transcript, id)) = query.transcript.and_then(|it| Some((it, it.file_stem()?.to_str()?)))
        {
            if let Some(views) = views {
                session = Spent::of(views, ConversationId::of(CLAUDE_CODE, id), prices)?.total;
            }
            tail.read(transcript, &format!("projects/-/{id}.jsonl"));
            context = tail.context;
            let imported = self.last_import_time().filter(|_| session.responses > 0);
            let settled = imported.map(|time| Millis(time.0 - LONGEST_IMPORT));
            let mut subagents = Vec::new();
            add_transcripts(&transcript.with_extension("").join("subagents"), DEEPEST_FOLDER, &mut subagents);
            subagents.sort_unstable();
            for (_, file) in subagents.iter().rev().take_while(|(modified, _)| Some(*modified) > settled) {
                tail.read(file, &format!("projects/-/{id}/subagents/agent-0.jsonl"));
            }
        }
        let mut recent = Recent::default();
        let (mut tariffs, mut lacking) = (FxHashMap::default(), Lacking::default());
        for (&key, fresh) in &tail.responses {
            let tariff = tariffs.entry(fresh.response.billed_model());
            let mut sum =
                unarchived(fresh, tariff.or_insert_with_key(|model| prices.tariff_of(model.as_deref())));
            let time = fresh.time.unwrap_or(now);
            let was_lacking = fresh.archived_output == Some(0)
                && views.and_then(|views| is_archived_without_output(views, key, &mut lacking)) == Some(true);
            sum.particulars.without_output = u64::from(fresh.lacks_output() && !was_lacking);
            if was_lacking && fresh.response.usage.output > 0 {
                session.particulars.without_output = session.particulars.without_output.saturating_sub(1);
                recent.completed.push(time);
            }
            session.add(&sum);
            recent.fresh.push((time, sum));
        }
        views.map(|views| recent.load(views, start_of_day, now)).transpose()?;
        let damaged = |error: postcard::Error| Error::derived(self.folder(), error);
        Ok(Live {
            session,
            today: recent.spent_since(start_of_day, prices).map_err(damaged)?,
            block: recent.open_block(now, prices).map_err(damaged)?,
            context,
            has_archive: views.is_some(),
            has_whole_session: !tail.is_cut,
        })
    }
}

/// For each conversation that was looked at, its responses that are counted without their output.
type Lacking = FxHashMap<ConversationId, FxHashSet<Key>>;

fn is_archived_without_output(views: &Views, key: Key, lacking: &mut Lacking) -> Option<bool> {
    let Claims(claims) = views.get(key.0.to_be_bytes()).ok()??;
    let keys = lacking.entry(claims.iter().min()?.conversation).or_insert_with_key(|&id| {
        let all = charges::read(views, id).unwrap_or_default();
        all.iter().filter(|it| it.counted_particulars().without_output > 0).map(|it| it.key).collect()
    });
    Some(keys.contains(&key))
}

fn unarchived(Fresh { time, response, archived_output, .. }: &Fresh, tariff: &Tariff) -> Sum {
    let bill = Bill::of(response, *time);
    let whole = tariff.price(&bill);
    let Some(output) = archived_output.map(|it| it.min(bill.usage.output)) else { return whole };
    let archived = tariff.price(&Bill { usage: Usage { output, ..bill.usage }, ..bill });
    let added = |kind: fn(&Sum) -> u64| Usage { output: kind(&whole) - kind(&archived), ..Usage::default() };
    let (usage, unpriced) = (added(|it| it.usage.output), added(|it| it.unpriced.output));
    Sum { usage, unpriced, cost: whole.cost.beyond(archived.cost), ..Sum::default() }
}

/// Each with the time of its last change.
fn add_transcripts(folder: &Path, depth: usize, found: &mut Vec<(Millis, PathBuf)>) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) && depth > 1 {
            add_transcripts(&entry.path(), depth - 1, found);
        } else if entry
            .file_name()
            .to_str()
            .is_some_and(|it| it.starts_with("agent-") && it.ends_with(".jsonl"))
        {
            found.extend(
                annals_store::disk::fresh_metadata(&entry)
                    .and_then(|it| it.modified())
                    .map(|time| (time.into(), entry.path())),
            );
        }
    }
}
