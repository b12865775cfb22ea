//! The ends of a period.

use annals_model::event::Millis;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

/// One end of a period, as people type it: `all`, `30d`, `12h`, a date, a month or a time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    All,
    Ago(SignedDuration),
    Day(Date),
    /// Its first day.
    Month(Date),
    Local(DateTime),
    Exact(Timestamp),
}

impl std::str::FromStr for Bound {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let ago = |(unit, minutes): (char, i64)| {
            let count: u32 = text.strip_suffix(unit)?.parse().ok()?;
            Some(Self::Ago(SignedDuration::from_mins(i64::from(count) * minutes)))
        };
        let bound = match text {
            "all" => Some(Self::All),
            _ if text.len() == "2026-01-31".len() && text.contains('-') => text.parse().ok().map(Self::Day),
            _ if text.len() == "2026-01".len() && text.contains('-') => {
                format!("{text}-01").parse().ok().map(Self::Month)
            }
            _ if text.contains(':') => {
                text.parse().map(Self::Exact).or_else(|_| text.parse().map(Self::Local)).ok()
            }
            _ => [('m', 1), ('h', 60), ('d', 24 * 60), ('w', 7 * 24 * 60)].into_iter().find_map(ago),
        };
        bound.ok_or(
            "expected `all`, an age such as 30d or 12h, a date such as 2026-01-31, or an RFC 3339 time",
        )
    }
}

impl Bound {
    /// The time as the start of a period. `zone` is asked only for local dates and times.
    pub fn start(self, now: Timestamp, zone: impl FnOnce() -> TimeZone) -> Option<Millis> {
        let time = match self {
            Self::All => return None,
            Self::Ago(age) => now.checked_sub(age).unwrap_or(Timestamp::MIN),
            Self::Day(day) | Self::Month(day) => return Self::Local(day.into()).start(now, zone),
            Self::Local(time) => zone().to_timestamp(time).unwrap_or(if time.year() < 0 {
                Timestamp::MIN
            } else {
                Timestamp::MAX
            }),
            Self::Exact(time) => time,
        };
        Some(time.into())
    }

    /// The time as the exclusive end of a period, which takes in the whole of a day or month.
    pub fn end(self, now: Timestamp, zone: impl FnOnce() -> TimeZone) -> Option<Millis> {
        match self {
            Self::Day(day) => Self::Day(day.tomorrow().ok()?).start(now, zone),
            Self::Month(first) => Self::Day(first.last_of_month()).end(now, zone),
            other => other.start(now, zone),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_and_a_month_are_whole_and_local() {
        let zone = || TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let day: Bound = "2026-03-29".parse().unwrap();
        assert_eq!(day.start(Timestamp::UNIX_EPOCH, zone), Millis::parse("2026-03-28T23:00:00Z"));
        assert_eq!(day.end(Timestamp::UNIX_EPOCH, zone), Millis::parse("2026-03-29T22:00:00Z"));
        let month: Bound = "2026-03".parse().unwrap();
        assert_eq!(month.start(Timestamp::UNIX_EPOCH, zone), Millis::parse("2026-02-28T23:00:00Z"));
        assert_eq!(month.end(Timestamp::UNIX_EPOCH, zone), Millis::parse("2026-03-31T22:00:00Z"));
    }

    #[test]
    fn ages_count_back_from_now() {
        let now = "2026-03-10T12:00:00Z".parse().unwrap();
        let start = |text: &str| text.parse::<Bound>().map(|bound| bound.start(now, || TimeZone::UTC));
        assert_eq!(start("12h"), Ok(Millis::parse("2026-03-10T00:00:00Z")));
        assert_eq!(start("all"), Ok(None));
        assert!(start("yesterday").is_err());
    }
}
