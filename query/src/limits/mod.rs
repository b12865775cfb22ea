//! How near each plan's limits are. No quota is ever guessed: a share is one that a client recorded.

mod live;
mod recent;
mod tail;

use std::cmp::Reverse;

use annals_model::ConversationId;
use annals_model::event::{Limits, Millis, Window};
use annals_rebuild::views::rows::LimitsRow;
use annals_rebuild::{Error, Result};
use rustc_hash::FxHashSet;
use serde::Serialize;

pub use self::live::{Live, LiveQuery};
use self::recent::Recent;
pub use self::recent::{BurnRate, OpenBlock};
use crate::Queries;
use crate::prices::Prices;

/// Its JSON is a fixed interface.
#[derive(Clone, Debug, Serialize)]
pub struct LimitsReport {
    /// The last reading of each limit of each plan, newest first.
    pub plans: Vec<Reading>,
    pub block: Option<OpenBlock>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Reading {
    pub source: String,
    pub plan: Option<String>,
    /// What is limited, unless it is the plan as a whole.
    pub name: Option<String>,
    pub recorded_at: Millis,
    pub age_seconds: i64,
    /// In which it was recorded.
    pub conversation: ConversationId,
    pub windows: Vec<RecordedWindow>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct RecordedWindow {
    #[serde(flatten)]
    pub window: Window,
    /// Then its share says nothing of the present.
    pub has_reset: bool,
}

impl Queries {
    pub fn limits(&self, now: Millis, prices: &Prices) -> Result<LimitsReport> {
        self.archive.read(|snapshot| {
            let (mut plans, mut recent) = (Vec::new(), Recent::default());
            snapshot.views.scan(&[], |LimitsRow { source, readings }| {
                plans.extend(readings.into_iter().map(|reading| Reading::new(&source, reading, now)));
            })?;
            recent.load(&snapshot.views, now, now)?;
            plans.sort_unstable_by_key(|it| (Reverse(it.recorded_at), it.conversation));
            let mut seen = FxHashSet::default();
            plans.retain(|it| seen.insert((it.source.clone(), it.plan.clone(), it.name.clone())));
            let block = recent.open_block(now, prices);
            Ok(LimitsReport {
                plans,
                block: block.map_err(|error| Error::derived(snapshot.views.folder(), error))?,
            })
        })
    }
}

impl Reading {
    fn new(
        source: &str,
        (recorded_at, conversation, limits): (Millis, ConversationId, Limits),
        now: Millis,
    ) -> Self {
        let age_seconds = (now.0.saturating_sub(recorded_at.0) / 1000).max(0);
        let recorded = |window: Window| {
            let is_outlived =
                window.minutes.is_some_and(|minutes| age_seconds.unsigned_abs() / 60 >= minutes);
            RecordedWindow { window, has_reset: window.resets_at.map_or(is_outlived, |time| time <= now) }
        };
        let (Limits { plan, name, windows }, source) = (limits, source.to_owned());
        let windows = windows.into_iter().map(recorded).collect();
        Self { source, plan, name, recorded_at, age_seconds, conversation, windows }
    }

    /// Whether any of its windows is still open.
    pub fn is_current(&self) -> bool {
        self.windows.iter().any(|window| !window.has_reset)
    }
}
