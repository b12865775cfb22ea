//! The words in which the command line and the web app tell of spans of time, plans and cache misses.

use annals_query::breakdown::{CacheMiss, Cause, Spent};
use annals_query::limits::Reading;
use annals_query::prices::Cost;

/// Its two largest units, such as `45s`, `2h 10m` or `7d`.
pub fn span(seconds: i64) -> String {
    let units =
        [(seconds / 86_400, 'd'), (seconds / 3600 % 24, 'h'), (seconds / 60 % 60, 'm'), (seconds % 60, 's')];
    let largest =
        units.into_iter().skip_while(|(count, _)| *count <= 0).take(2).filter(|(count, _)| *count > 0);
    let words: Vec<_> = largest.map(|(count, unit)| format!("{count}{unit}")).collect();
    if words.is_empty() { "0s".to_owned() } else { words.join(" ") }
}

pub fn window(minutes: Option<u64>) -> String {
    // Servers have reported a week as 10,079 minutes.
    let rounded = |minutes: u64| if minutes % 60 == 59 { minutes.saturating_add(1) } else { minutes };
    minutes
        .map_or_else(|| "?".to_owned(), |it| span(i64::try_from(rounded(it)).unwrap_or(0).saturating_mul(60)))
}

/// Such as `Codex pro`.
pub fn plan(reading: &Reading) -> String {
    let client = annals_clients::client(&reading.source).map_or(&*reading.source, |client| client.name());
    Vec::from_iter([Some(client), reading.plan.as_deref(), reading.name.as_deref()].into_iter().flatten())
        .join(" ")
}

pub fn cause(miss: &CacheMiss) -> String {
    match miss.cause {
        Cause::Pause => format!("a pause of {}", span(miss.pause_seconds)),
        other => other.to_string(),
    }
}

pub fn cost(cost: Option<Cost>) -> String {
    cost.map_or_else(|| "?".to_owned(), |cost| cost.to_string())
}

/// Such as `$1.20, and $3.40 with its subagents`.
pub fn with_subagents(spent: &Spent) -> String {
    if spent.subagents.is_empty() {
        spent.marked_total()
    } else {
        format!("{}, and {} with its subagents", spent.own, spent.marked_total())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_keeps_its_two_largest_units() {
        assert_eq!([-5, 45, 3600, 7830, 86_459].map(span), ["0s", "45s", "1h", "2h 10m", "1d"]);
        assert_eq!([Some(300), Some(10_079), None].map(window), ["5h", "7d", "?"]);
    }
}
