//! The filters that all queries share.

use annals_model::event::Millis;
use annals_model::thread::Kind;
use annals_rebuild::views::rows::ConversationRow;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

/// Every part that is set must fit. An empty list allows everything.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub sources: Vec<String>,
    pub kinds: Vec<Kind>,
    /// Leaves out what a client started for its own ends.
    pub hides_housekeeping: bool,
    pub since: Option<Millis>,
    /// Exclusive.
    pub until: Option<Millis>,
    /// A folder, which takes in all below it, or the name of one.
    pub project: Option<String>,
    /// Part of a model's name, in any case.
    pub model: Option<String>,
    /// A machine's id, or the host name with which it starts.
    pub machine: Option<String>,
    /// A changed file's path, or its last parts.
    pub file: Option<String>,
    /// A commit's hash, longer or shorter than git printed it.
    pub commit: Option<String>,
}

impl Filter {
    pub(crate) fn admits(&self, row: &ConversationRow) -> bool {
        let it = &row.conversation;
        let models = || it.recorded_models.iter().chain(&it.response_models);
        self.admits_source(&it.source)
            && self.admits_kind(it.kind)
            && !(self.hides_housekeeping && row.housekeeping)
            && self.since.is_none_or(|since| since <= it.ended_at)
            && self.until.is_none_or(|until| it.started_at < until)
            && self.admits_project([&it.project, &it.repository].into_iter().flatten().map(String::as_str))
            && (self.model.is_none() || models().any(|model| self.admits_model(model)))
            && self.admits_machines(row.machines.iter().map(String::as_str))
            && self.file.as_ref().is_none_or(|file| it.files.iter().any(|path| ends_with_parts(path, file)))
            && self
                .commit
                .as_ref()
                .is_none_or(|commit| it.commits.iter().any(|made| is_same_commit(made, commit)))
    }

    pub(crate) fn admits_source(&self, source: &str) -> bool {
        self.sources.is_empty() || self.sources.iter().any(|wanted| wanted == source)
    }

    pub(crate) fn admits_kind(&self, kind: Kind) -> bool {
        self.kinds.is_empty() || self.kinds.contains(&kind)
    }

    /// Whether any of a conversation's folders fits.
    pub(crate) fn admits_project<'a>(&self, mut folders: impl Iterator<Item = &'a str>) -> bool {
        let Some(wanted) = self.project.as_deref() else { return true };
        let base = wanted.trim_end_matches(SEPARATORS);
        let is_below = |folder: &str| {
            folder.strip_prefix(base).is_some_and(|rest| rest.is_empty() || rest.starts_with(SEPARATORS))
        };
        folders.any(|folder| is_below(folder) || ends_with_parts(folder, base))
    }

    pub(crate) fn admits_model(&self, model: &str) -> bool {
        self.model.as_ref().is_none_or(|wanted| model.to_lowercase().contains(&wanted.to_lowercase()))
    }

    pub(crate) fn admits_machines<'a>(&self, mut machines: impl Iterator<Item = &'a str>) -> bool {
        let Some(wanted) = self.machine.as_deref() else { return true };
        machines.any(|machine| {
            machine == wanted || machine.rsplit_once('-').is_some_and(|(host, _)| host == wanted)
        })
    }
}

const SEPARATORS: [char; 2] = ['/', '\\'];

pub(crate) fn ends_with_parts(path: &str, end: &str) -> bool {
    let end = end.strip_prefix("./").unwrap_or(end);
    let mut parts = path.rsplit(SEPARATORS);
    end.rsplit(SEPARATORS).all(|part| parts.next() == Some(part))
}

pub(crate) fn is_same_commit(a: &str, b: &str) -> bool {
    !b.is_empty() && a.bytes().zip(b.bytes()).all(|(a, b)| a.eq_ignore_ascii_case(&b))
}

/// One end of a period, as people type it: `all`, `30d`, `12h`, a date or a time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    All,
    Ago(SignedDuration),
    Day(Date),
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
            Self::Day(day) => return Self::Local(day.into()).start(now, zone),
            Self::Local(time) => zone().to_timestamp(time).unwrap_or(if time.year() < 0 {
                Timestamp::MIN
            } else {
                Timestamp::MAX
            }),
            Self::Exact(time) => time,
        };
        Some(time.into())
    }

    /// The time as the exclusive end of a period, which takes in the whole of a day.
    pub fn end(self, now: Timestamp, zone: impl FnOnce() -> TimeZone) -> Option<Millis> {
        match self {
            Self::Day(day) => Self::Day(day.tomorrow().ok()?).start(now, zone),
            other => other.start(now, zone),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_a_whole_local_day() {
        let zone = || TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let day: Bound = "2026-03-29".parse().unwrap();
        assert_eq!(day.start(Timestamp::UNIX_EPOCH, zone), Millis::parse("2026-03-28T23:00:00Z"));
        assert_eq!(day.end(Timestamp::UNIX_EPOCH, zone), Millis::parse("2026-03-29T22:00:00Z"));
    }

    #[test]
    fn ages_count_back_from_now() {
        let now = "2026-03-10T12:00:00Z".parse().unwrap();
        let start = |text: &str| text.parse::<Bound>().map(|bound| bound.start(now, || TimeZone::UTC));
        assert_eq!(start("12h"), Ok(Millis::parse("2026-03-10T00:00:00Z")));
        assert_eq!(start("all"), Ok(None));
        assert!(start("yesterday").is_err());
    }

    #[test]
    fn a_project_is_a_folder_or_its_name() {
        let admits = |wanted: &str, folder| {
            Filter { project: Some(wanted.into()), ..Filter::default() }.admits_project([folder].into_iter())
        };
        assert!(admits("/work/shop/", "/work/shop/api") && admits("shop", r"C:\work\shop"));
        assert!(!admits("/work/shop", "/work/shopping") && !admits("shop", "/work/workshop"));
    }
}
