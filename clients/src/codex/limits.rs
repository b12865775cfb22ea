//! The plan's windows, which come with each count of tokens.

use annals_model::event::{Event, Limits, Millis, Window};

use super::history::Line;
use super::records::{RateLimits, RateWindow};
use crate::kit::*;

/// The id of the limit on the plan as a whole.
const WHOLE_PLAN: &str = "codex";

pub(super) fn note(limits: Option<&RateLimits<'_>>, out: &mut Parsed) {
    let Some(it) = limits else { return };
    let windows = [&it.primary, &it.secondary].into_iter().filter_map(Loose::as_object);
    let windows: Vec<_> = windows.filter_map(|window| window.read(out.record.time)).collect();
    if !windows.is_empty() {
        let name = it.limit_name.owned().or(it.limit_id.owned()).filter(|name| name != WHOLE_PLAN);
        out.record.events.push(Event::Limits(Box::new(Limits { plan: it.plan_type.owned(), name, windows })));
    }
}

/// A fork gives its copies the time at which it made them, so they would pass for news.
pub(super) fn readings<'a>(lines: &[Line<'_, 'a>]) -> Vec<(Millis, &'a Limits)> {
    let mut readings = Vec::new();
    for record in lines.iter().filter(|line| !line.inherited).map(|line| line.record) {
        for event in &record.events {
            if let (Some(time), Event::Limits(limits)) = (record.time, event) {
                readings.push((time, &**limits));
            }
        }
    }
    readings
}

impl RateWindow<'_> {
    fn read(&self, now: Option<Millis>) -> Option<Window> {
        let after =
            |start: Millis, seconds: i64| Millis(start.0.saturating_add(seconds.saturating_mul(1000)));
        let stated =
            self.resets_at.number().map(|seconds| after(Millis(0), seconds)).or(self.resets_at.time());
        let reckoned = now.zip(self.resets_in_seconds.number()).map(|(now, seconds)| after(now, seconds));
        Some(Window {
            minutes: self.window_minutes.count(),
            used_percent: self.used_percent.decimal()?,
            resets_at: stated.or(reckoned),
        })
    }
}
