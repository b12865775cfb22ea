//! Writes each record as an array of what differs from the record before it, which compresses to little.
//!
//! The array is: the offset less the previous record's end; the length; the time less the previous time; the
//! id; the parent XOR the previous id; the ordinal less the previous ordinal; the events.

use annals_model::event::{Event, Key, Millis, Record};
use serde::{Deserialize, Deserializer, Serializer};

type Row<Events> = (i64, u32, Option<i64>, Option<Key>, Option<u64>, Option<i64>, Events);

/// The latest value of each field.
#[derive(Default)]
struct Before {
    end: u64,
    time: i64,
    id: u64,
    ordinal: u64,
}

impl Before {
    fn advance(&mut self, record: &Record) {
        self.end = record.offset.wrapping_add(record.length.into());
        self.time = record.time.map_or(self.time, |time| time.0);
        self.id = record.id.map_or(self.id, |id| id.0);
        self.ordinal = record.ordinal.unwrap_or(self.ordinal);
    }
}

pub(super) fn serialize<S: Serializer>(records: &[Record], to: S) -> Result<S::Ok, S::Error> {
    let mut before = Before::default();
    to.collect_seq(records.iter().map(|record| {
        let row: Row<&[Event]> = (
            record.offset.wrapping_sub(before.end).cast_signed(),
            record.length,
            record.time.map(|time| time.0.wrapping_sub(before.time)),
            record.id,
            record.parent.map(|parent| parent.0 ^ before.id),
            record.ordinal.map(|ordinal| ordinal.wrapping_sub(before.ordinal).cast_signed()),
            &record.events,
        );
        before.advance(record);
        row
    }))
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Record>, D::Error> {
    let mut before = Before::default();
    let record = |(gap, length, time, id, parent, ordinal, events): Row<Vec<Event>>| {
        let record = Record {
            offset: before.end.wrapping_add_signed(gap),
            length,
            time: time.map(|time| Millis(before.time.wrapping_add(time))),
            id,
            parent: parent.map(|parent| Key(parent ^ before.id)),
            ordinal: ordinal.map(|ordinal| before.ordinal.wrapping_add_signed(ordinal)),
            events,
        };
        before.advance(&record);
        record
    };
    Ok(Vec::deserialize(from)?.into_iter().map(record).collect())
}
