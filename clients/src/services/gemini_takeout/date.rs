//! The date on a card, which is written for people, in the account's language and time zone.

use annals_model::event::Millis;
use jiff::Timestamp;

/// How each month's name starts in English, German, French, Spanish, Portuguese, Italian, Dutch, Swedish, Polish,
/// Turkish, Indonesian and Russian.
const MONTHS: [&str; 12] = [
    "jan ene gen sty oca янв",
    "feb fév fev lut şub фев",
    "mar mär mrt мар",
    "apr avr abr kwi nis апр",
    "may mai mag mei maj мая",
    "jun juin giu cze haz июн",
    "jul juil lug lip tem июл",
    "aug aoû ago sie ağu agu авг",
    "sep set wrz eyl сен",
    "oct okt out ott paź eki окт",
    "nov lis kas ноя",
    "dec dez déc dic gru ara des дек",
];
/// Minutes east of UTC. Of the names that several zones share, these are the American, British and Indian ones.
const ZONES: [(i64, &str); 20] = [
    (-600, "HST"),
    (-540, "AKST"),
    (-480, "PST AKDT"),
    (-420, "MST PDT"),
    (-360, "CST MDT"),
    (-300, "EST CDT COT PET"),
    (-240, "EDT"),
    (-180, "BRT ART ADT"),
    (0, "UTC GMT WET"),
    (60, "CET MEZ BST WEST WAT"),
    (120, "CEST MESZ EET SAST"),
    (180, "EEST MSK TRT EAT"),
    (330, "IST"),
    (420, "ICT WIB"),
    (480, "SGT HKT AWST PHT MYT"),
    (540, "JST KST"),
    (600, "AEST"),
    (660, "AEDT"),
    (720, "NZST"),
    (780, "NZDT"),
];
const AFTERNOON: [&str; 7] = ["pm", "p.m.", "p. m.", "下午", "晚上", "午後", "오후"];
const MORNING: [&str; 7] = ["am", "a.m.", "a. m.", "上午", "凌晨", "午前", "오전"];
const MAX_LENGTH: usize = 80;

#[derive(Clone, Copy)]
pub(super) struct Date {
    /// What the clock showed, as if it were UTC.
    pub clock: Millis,
    /// Minutes east of UTC, if the zone is known.
    offset: Option<i64>,
}

impl Date {
    /// Whether a line has the look of a date, even in a language whose months are not known.
    pub(super) fn is_like(line: &str) -> bool {
        line.len() < MAX_LENGTH
            && around_clock(line).is_some_and(|(day, ..)| numbers(day).any(|it| it > 2000))
    }

    /// Reads such as `Sep 2, 2026, 1:26:27 PM PDT`, `02.09.2026, 13:26:27 MESZ` and `2026/09/02 13:26:27 GMT+09:00`.
    pub(super) fn read(line: &str) -> Option<Self> {
        let line = line.replace(['\u{a0}', '\u{202f}'], " ");
        let (date, [hour, minute, second], rest) = around_clock(&line)?;
        let (half, zone) = rest.trim().rsplit_once(' ').unwrap_or(("", rest.trim()));
        let (date, half) = (date.to_lowercase(), half.to_lowercase());
        let says = |marks: [&str; 7]| marks.iter().any(|it| half == *it || date.trim_end().ends_with(it));
        let hour = if says(AFTERNOON) {
            hour % 12 + 12
        } else if says(MORNING) {
            hour % 12
        } else {
            hour
        };
        let is_month = |starts: &&str| {
            date.split(|it: char| !it.is_alphabetic())
                .any(|word| starts.split(' ').any(|it| word.starts_with(it)))
        };
        let (year, month, day) = match (MONTHS.iter().position(is_month), &Vec::from_iter(numbers(&date))[..])
        {
            (Some(month), &[day, year]) => (year, month as u32 + 1, day),
            (None, &[year @ (2000..), month, day] | &[day, month, year]) => (year, month, day),
            _ => return None,
        };
        let clock = format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}Z");
        let is_chinese = zone == "CST" && !date.is_ascii() && date.contains(['年', '午', '晚', '晨']);
        Some(Self {
            clock: clock.parse::<Timestamp>().ok()?.into(),
            offset: if is_chinese { Some(480) } else { offset(zone) },
        })
    }

    pub(super) fn time(self) -> Option<Millis> {
        Some(Millis(self.clock.0 - self.offset? * 60_000))
    }
}

/// The text before `1:26:27`, its three numbers, and the text after it.
fn around_clock(line: &str) -> Option<(&str, [u32; 3], &str)> {
    let (before, after) = line.split_once(':')?;
    let date = before.trim_end_matches(|it: char| it.is_ascii_digit());
    let (minute, after) = after.split_once(':')?;
    let (second, rest) = after.split_at_checked(2)?;
    Some((date, [before[date.len()..].parse().ok()?, minute.parse().ok()?, second.parse().ok()?], rest))
}

fn numbers(text: &str) -> impl Iterator<Item = u32> {
    text.split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse().ok())
}

fn offset(zone: &str) -> Option<i64> {
    let Some(("GMT" | "UTC", amount)) = zone.split_once(['+', '-', '−']) else {
        return ZONES
            .iter()
            .find(|(_, names)| names.split(' ').any(|it| it == zone))
            .map(|(offset, _)| *offset);
    };
    let (hours, minutes) = amount.split_once(':').unwrap_or((amount, "0"));
    let minutes = i64::from(hours.parse::<u8>().ok()?) * 60 + i64::from(minutes.parse::<u8>().ok()?);
    Some(if zone.contains('+') { minutes } else { -minutes })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_read_in_many_languages_and_zones() {
        for line in [
            "Sep 2, 2026, 6:26:27\u{202f}AM PDT",
            "Sep 2, 2026, 12:26:27 PM GMT-01:00",
            "2 Sept 2026, 15:26:27 CEST",
            "02.09.2026, 15:26:27 MESZ",
            "2 sept. 2026, 15:26:27 UTC+02:00",
            "2 de set. de 2026, 10:26:27 BRT",
            "2 sept 2026, 8:26:27 a.\u{a0}m. GMT-5",
            "2 сент. 2026 г., 18:56:27 GMT+05:30",
            "2026/09/02 22:26:27 JST",
            "2026年9月2日 晚上9:26:27 CST",
            "2026. 9. 2. 오후 10:26:27 KST",
        ] {
            assert_eq!(
                Date::read(line).and_then(Date::time),
                Millis::parse("2026-09-02T13:26:27Z"),
                "{line}"
            );
        }
    }

    #[test]
    fn an_unknown_zone_or_month_gives_no_time() {
        assert!(Date::read("Sep 2, 2026, 6:26:27 AM XYZ").is_some_and(|it| it.time().is_none()));
        assert!(
            Date::is_like("2 Smarch 2026, 6:26:27 UTC") && Date::read("2 Smarch 2026, 6:26:27 UTC").is_none()
        );
    }
}
