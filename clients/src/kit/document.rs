//! Cuts a JSON document that its client rewrites after each turn into a record for each message.
//!
//! A version that only adds to the one before takes its place in the log and the index.

use std::fmt;
use std::ops::Range;

use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use super::parsed::Damage;
use crate::json;

/// A record for each object in a document that is a list.
pub(crate) fn items(document: &str) -> Result<Vec<Range<usize>>, Damage> {
    Ok(objects(document, serde_json::from_str(document)?))
}

/// A record for each object in the field `list`, one for all fields before that, and one for all after it.
pub(crate) fn around(list: &str, document: &str) -> Result<Vec<Range<usize>>, Damage> {
    let mut reader = serde_json::Deserializer::from_str(document);
    let records = reader.deserialize_map(Around { list, document })?;
    reader.end()?;
    Ok(records)
}

/// The fields before or after the list as an object of their own, or `None` for one of the list's items.
pub(crate) fn fields(record: &str) -> Option<String> {
    record.starts_with('"').then(|| ["{", record, "}"].concat())
}

fn objects(document: &str, items: Vec<&RawValue>) -> Vec<Range<usize>> {
    json::places(document, items.into_iter().filter(|item| item.get().starts_with('{')))
}

struct Around<'a> {
    list: &'a str,
    document: &'a str,
}

impl<'a> Visitor<'a> for Around<'a> {
    type Value = Vec<Range<usize>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        let (mut records, mut run) = (Vec::new(), None::<Range<usize>>);
        while let Some(key) = fields.next_key::<&RawValue>()? {
            if key.get().trim_matches('"') == self.list {
                records.extend(run.take());
                records.extend(objects(self.document, fields.next_value::<Option<_>>()?.unwrap_or_default()));
            } else {
                let start = run.map_or(json::place(self.document, key).start, |run| run.start);
                run = Some(start..json::place(self.document, fields.next_value()?).end);
            }
        }
        records.extend(run);
        Ok(records)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fields_on_each_side_of_the_list_are_one_record() {
        let document = r#"{ "v": 1, "id": "a", "list": [{"n": 1}, "odd", {"n": 2}], "title": "b" }"#;
        let records: Vec<_> = around("list", document).unwrap().into_iter().map(|it| &document[it]).collect();
        assert_eq!(records, [r#""v": 1, "id": "a""#, r#"{"n": 1}"#, r#"{"n": 2}"#, r#""title": "b""#]);
        assert_eq!([records[1], records[3]].map(fields), [None, Some(r#"{"title": "b"}"#.to_owned())]);
        assert!(around("list", &document[..40]).is_err() && around("list", "{} {}").is_err());
    }
}
