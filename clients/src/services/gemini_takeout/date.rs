//! The date on a card, which is written for people, in the account's language and time zone.

use annals_model::event::Millis;
use jiff::Timestamp;

/// How each month's name starts in the languages that `docs/clients/gemini-takeout.md` lists.
const MONTHS: [&str; 12] = [
    "jan ene gen sty oca ian янв січ ιαν בינו जन",
    "feb fév fev lut şub фев лют φεβ בפבר फ",
    "mar mär már mrt mac мар бер μαρ במרץ मार",
    "apr avr abr ápr kwi nis апр кві απρ באפר अप",
    "may mai mag mei maj máj мая тра μαΐ במאי मई",
    "jun juin giu cze haz iun jún июн чер ιουν ביוני जून",
    "jul juil lug lip tem iul júl июл лип ιουλ ביולי जुल",
    "aug aoû ag sie ağu ogo авг сер αυγ באוג अग",
    "sep set wrz eyl sze сен вер σεπ בספט सित",
    "oct okt out ott paź eki окт жов οκτ באוק अक",
    "nov lis kas ноя лис νοε בנוב नव",
    "dec dez déc dic gru ara des dis дек гру δεκ בדצמ दिस",
];
/// Two of Croatian's names are Polish ones for other months. Its dates differ by a dot after the day and the year.
const CROATIAN: [&str; 12] =
    ["sij", "velj", "ožu", "tra", "svi", "lip", "srp", "kol", "ruj", "lis", "stu", "pro"];
/// Names that several zones share. Their offsets in [`ZONES`] only order entries, and find their twins in other exports.
const AMBIGUOUS: [&str; 3] = ["BST", "CST", "IST"];
/// Minutes east of UTC.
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
const AFTERNOON: [&str; 8] = ["pm", "p.m.", "p. m.", "μ.μ.", "下午", "晚上", "午後", "오후"];
const MORNING: [&str; 8] = ["am", "a.m.", "a. m.", "π.μ.", "上午", "凌晨", "午前", "오전"];
const MAX_LENGTH: usize = 80;

#[derive(Clone, Copy)]
pub(super) struct Date {
    /// What the clock showed, as if it were UTC.
    clock: Millis,
    /// Minutes east of UTC, if the zone's name is known.
    offset: Option<i64>,
    is_ambiguous: bool,
}

impl Date {
    /// Whether a line has the look of a date, even in a language whose months are not known.
    pub(super) fn is_like(line: &str) -> bool {
        line.len() < MAX_LENGTH && Self::year(line).is_some()
    }

    pub(super) fn year(line: &str) -> Option<u32> {
        let parts = Parts::of(line)?;
        numbers(&parts.date).find(|&it| it > 2000)
    }

    /// Reads such as `Sep 2, 2026, 1:26:27 PM PDT`, `02.09.2026, 13:26:27 MESZ` and `2026/09/02 13:26:27 GMT+09:00`.
    pub(super) fn read(line: &str) -> Option<Self> {
        let Parts { date, clock: [hour, minute, second], half, zone } = Parts::of(line)?;
        let says = |marks: [&str; 8]| marks.iter().any(|it| half == *it || date.ends_with(it));
        let hour = if says(AFTERNOON) {
            hour % 12 + 12
        } else if says(MORNING) {
            hour % 12
        } else if half.is_empty() || hour > 12 {
            hour
        } else {
            // The word may say which half of the day it is.
            return None;
        };
        let (year, month, day) = match (month_in(&date), &Vec::from_iter(numbers(&date))[..]) {
            (Some(month), &[year @ (2000..), day] | &[day, year]) => (year, month, day),
            (None, &[year @ (2000..), month, day] | &[day, month, year]) => (year, month, day),
            _ => return None,
        };
        let clock = format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}Z");
        let is_chinese = zone == "CST" && date.contains(['年', '午', '晚', '晨']);
        Some(Self {
            clock: clock.parse::<Timestamp>().ok()?.into(),
            offset: if is_chinese { Some(480) } else { offset(&zone) },
            is_ambiguous: AMBIGUOUS.contains(&zone.as_str()),
        })
    }

    pub(super) fn time(self) -> Option<Millis> {
        (self.offset.is_some() && !self.is_ambiguous).then(|| self.order())
    }

    /// The time, or where that is unknown, what stands for it among the other entries.
    pub(super) fn order(self) -> Millis {
        Millis(self.clock.0 - self.offset.unwrap_or(0) * 60_000)
    }
}

/// The date and the word for the half of the day are in lower case.
struct Parts {
    date: String,
    clock: [u32; 3],
    half: String,
    zone: String,
}

impl Parts {
    fn of(line: &str) -> Option<Self> {
        let line = String::from_iter(line.chars().filter_map(plain));
        let (before, clock, after) = around_clock(&line, ':').or_else(|| around_clock(&line, '.'))?;
        let (before, after) = (before.trim(), after.trim());
        let (words, zone) = after.rsplit_once(' ').unwrap_or(("", after));
        // Vietnamese starts with the clock, and the zone may follow that.
        let (date, half, zone) = match after.split_once(' ') {
            _ if !before.is_empty() => (before, words, zone),
            Some((zone, date)) if zone.starts_with(char::is_alphabetic) => (date, "", zone),
            _ => (words, "", zone),
        };
        Some(Self { date: date.to_lowercase(), clock, half: half.to_lowercase(), zone: zone.to_owned() })
    }
}

/// A character of a date as ASCII has it, if it is a space or a digit. Marks of the writing direction go.
fn plain(character: char) -> Option<char> {
    /// Arabic, Persian, Devanagari and Bengali.
    const ZEROS: [u32; 4] = [0x660, 0x6f0, 0x966, 0x9e6];
    match character {
        '\u{a0}' | '\u{202f}' => Some(' '),
        '\u{200e}' | '\u{200f}' => None,
        _ => ZEROS
            .iter()
            .find_map(|zero| char::from_digit(u32::from(character).checked_sub(*zero)?, 10))
            .or(Some(character)),
    }
}

/// The text before `1:26:27`, its three numbers, and the text after it. Some languages have another `mark` than `:`.
fn around_clock(line: &str, mark: char) -> Option<(&str, [u32; 3], &str)> {
    line.match_indices(mark).find_map(|(at, _)| {
        let date = line[..at].trim_end_matches(|it: char| it.is_ascii_digit());
        let (minute, after) = line[at + 1..].split_at_checked(2)?;
        let (second, rest) = after.strip_prefix(mark)?.split_at_checked(2)?;
        let clock: [u32; 3] =
            [line[date.len()..at].parse().ok()?, minute.parse().ok()?, second.parse().ok()?];
        (clock[0] < 24 && !rest.starts_with(|it: char| it.is_ascii_digit())).then_some((date, clock, rest))
    })
}

fn month_in(date: &str) -> Option<u32> {
    let find = |names: [&str; 12]| {
        let words = || date.split(|it: char| !it.is_alphabetic());
        names.iter().position(|starts| words().any(|word| starts.split(' ').any(|it| word.starts_with(it))))
    };
    let has_dots = date.ends_with('.') && date.split(' ').next().is_some_and(|day| day.ends_with('.'));
    find(CROATIAN).filter(|_| has_dots).or_else(|| find(MONTHS)).map(|at| at as u32 + 1)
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
            "2026年9月2日 晚上9:26:27 HKT",
            "2 Sep 2026, 20.26.27 WIB",
            "02.09.2026 klo 16.26.27 EEST",
            "2026. szept. 2. 15:26:27 CEST",
            "2. ruj 2026. 15:26:27 CEST",
            "2 вер. 2026 р., 16:26:27 EEST",
            "2 Σεπ 2026, 4:26:27 μ.μ. EEST",
            "2 בספט׳ 2026, 16:26:27 GMT+3",
            "2 सित॰ 2026, 6:56:27 pm GMT+5:30",
            "20:26:27 2 thg 9, 2026 ICT",
            "20:26:27 GMT+07:00 2 thg 9, 2026",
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
    fn a_name_of_several_zones_gives_an_order_and_no_time() {
        for line in [
            "2 Sept 2026, 14:26:27 BST",
            "2 Sept 2026, 18:56:27 IST",
            "Sep 2, 2026, 7:26:27 AM CST",
            "2026年9月2日 晚上9:26:27 CST",
        ] {
            let date = Date::read(line).unwrap();
            assert_eq!(
                (date.time(), Some(date.order())),
                (None, Millis::parse("2026-09-02T13:26:27Z")),
                "{line}"
            );
        }
    }

    #[test]
    fn digits_of_other_scripts_are_digits() {
        let time = Date::read("٠٧\u{200f}/٠١\u{200f}/٢٠٢٦ ١٣:٠٠:٠٥ CET").and_then(Date::time);
        assert_eq!(time, Millis::parse("2026-01-07T12:00:05Z"));
    }

    #[test]
    fn croatian_months_are_not_polish_ones() {
        let dates = ["2. lip 2026.", "2 lip 2026,", "2. lis 2026.", "2 lis 2026,"];
        assert_eq!(dates.map(month_in), [6, 7, 10, 11].map(Some));
    }

    #[test]
    fn an_unknown_word_for_the_half_of_the_day_gives_no_time() {
        assert!(Date::read("2 Sep 2026, 1:26:27 PTG MYT").is_none());
    }

    #[test]
    fn an_unknown_zone_or_month_gives_no_time() {
        assert!(Date::read("Sep 2, 2026, 6:26:27 AM XYZ").is_some_and(|it| it.time().is_none()));
        assert!(
            Date::is_like("2 Smarch 2026, 6:26:27 UTC") && Date::read("2 Smarch 2026, 6:26:27 UTC").is_none()
        );
    }
}
