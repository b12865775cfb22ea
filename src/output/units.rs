//! Numbers and times as people read them.

use annals_model::event::Millis;
use indicatif::{DecimalBytes, HumanCount};
use jiff::tz::TimeZone;

pub(crate) fn number(number: impl Into<u64>) -> String {
    HumanCount(number.into()).to_string()
}

/// Such as `1 file` or `2,048 files`.
pub(crate) fn count(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

pub(crate) fn bytes(bytes: u64) -> String {
    DecimalBytes(bytes).to_string()
}

pub(crate) fn local_time(time: Millis, zone: &TimeZone) -> String {
    zone.to_datetime(time.timestamp()).strftime("%F %H:%M").to_string()
}
