//! The ends of a period.

use annals_model::event::Millis;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

/// One end of a period, as people type it: `all`, `30d`, `today`, a month, a date, an hour or a time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    All,
    Ago(SignedDuration),
    Today,
    Yesterday,
    Day(Date),
    /// Its first day.
    Month(Date),
    LocalHour(DateTime),
    /// Its start.
    Hour(Timestamp),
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
            "today" => Some(Self::Today),
            "yesterday" => Some(Self::Yesterday),
            _ if is_hour(text) => {
                text.parse().map(Self::Hour).or_else(|_| text.parse().map(Self::LocalHour)).ok()
            }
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
            "expected `all`, `today`, `yesterday`, an age such as 30d or 12h, a month such as 2026-04, \
             a date such as 2026-04-30, or an RFC 3339 time",
        )
    }
}

/// Whether it names an hour and no minute, as `2026-04-30T09` and `2026-04-30T09+02:00` do.
fn is_hour(text: &str) -> bool {
    text.split_once('T')
        .is_some_and(|(_, time)| matches!(time.as_bytes(), [_, _] | [_, _, b'+' | b'-' | b'Z', ..]))
}

impl Bound {
    /// The time as the start of a period. `zone` is asked only for local dates and times.
    pub fn start(self, now: Timestamp, zone: impl Fn() -> TimeZone) -> Option<Millis> {
        let time = match self {
            Self::All => return None,
            Self::Ago(age) => now.checked_sub(age).unwrap_or(Timestamp::MIN),
            Self::Today | Self::Yesterday => return self.dated(now, &zone()).start(now, zone),
            Self::Day(day) | Self::Month(day) => return Self::Local(day.into()).start(now, zone),
            Self::Local(time) | Self::LocalHour(time) => zone()
                .to_timestamp(time)
                .unwrap_or(if time.year() < 0 { Timestamp::MIN } else { Timestamp::MAX }),
            Self::Exact(time) | Self::Hour(time) => time,
        };
        Some(time.into())
    }

    /// The time as the exclusive end of a period, which takes in the whole of an hour, a day or a month.
    pub fn end(self, now: Timestamp, zone: impl Fn() -> TimeZone) -> Option<Millis> {
        match self {
            Self::Today | Self::Yesterday => self.dated(now, &zone()).end(now, zone),
            Self::Hour(_) | Self::LocalHour(_) => Some(Millis(self.start(now, zone)?.0 + 60 * 60 * 1000)),
            Self::Day(day) => Self::Day(day.tomorrow().ok()?).start(now, zone),
            Self::Month(first) => Self::Day(first.last_of_month()).end(now, zone),
            other => other.start(now, zone),
        }
    }

    fn dated(self, now: Timestamp, zone: &TimeZone) -> Self {
        let today = zone.to_datetime(now).date();
        Self::Day(if self == Self::Yesterday { today.yesterday().unwrap_or(today) } else { today })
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
        assert!(start("tomorrow").is_err());
    }

    #[test]
    fn today_yesterday_and_an_hour_are_whole_and_local() {
        let zone = || TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let now = "2026-03-29T22:30:00Z".parse().unwrap();
        for (text, start, end) in [
            ("today", "2026-03-29T22:00Z", "2026-03-30T22:00Z"),
            ("yesterday", "2026-03-28T23:00Z", "2026-03-29T22:00Z"),
            ("2026-03-30T09", "2026-03-30T07:00Z", "2026-03-30T08:00Z"),
            ("2026-03-30T09+05:45", "2026-03-30T03:15Z", "2026-03-30T04:15Z"),
            ("2026-03-30T09:00Z", "2026-03-30T09:00Z", "2026-03-30T09:00Z"),
        ] {
            let bound: Bound = text.parse().unwrap();
            assert_eq!(
                [bound.start(now, zone), bound.end(now, zone)],
                [start, end].map(Millis::parse),
                "{text}"
            );
        }
    }
}
