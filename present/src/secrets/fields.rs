//! Secrets in a tool's input, where a value is known by the name of its field or by the arguments before it.

use std::borrow::Cow;

use annals_model::content::leaf_text;
use serde_json::{Map, Value};

use super::finding::Spot;
use super::looks::{Form, is_listed};
use super::names::Name;
use super::scan::spots;

/// A longer item of a list is a script or a document, and no argument that needs its neighbours.
const LONGEST_ARGUMENT: usize = 400;

/// The secrets of each of the value's [leaves](annals_model::content::leaves), in their order.
pub(crate) fn spots_in_value(value: &Value) -> Vec<Vec<Spot>> {
    let mut found = Vec::new();
    search(None, value, &mut found);
    found
}

fn search(name: Option<Name>, value: &Value, found: &mut Vec<Vec<Spot>>) {
    match value {
        Value::Array(items) => {
            let first = found.len();
            for item in items {
                // Headers and variables also come as a list of pairs.
                if let Some([label @ Value::String(key), value]) = item.as_array().map(Vec::as_slice)
                    && let Some(name) = Name::of(key).filter(|_| !key.contains(' '))
                {
                    search(None, label, found);
                    search(Some(name), value, found);
                } else {
                    search(name, item, found);
                }
            }
            if let Some(arguments) = items.iter().map(leaf_text).collect::<Option<Vec<_>>>() {
                search_command(&arguments, &mut found[first..]);
            }
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| search(name_of(key, fields, name), field, found));
        }
        leaf => found.extend(leaf_text(leaf).map(|text| search_leaf(name, &text))),
    }
}

fn search_leaf(name: Option<Name>, text: &str) -> Vec<Spot> {
    let within = spots(text);
    let whole = name.and_then(|name| {
        let start = name.start_in(text);
        let kind = within.iter().map(|spot| spot.kind).fold(name.kind(), Ord::min);
        name.holds(&text[start..], Form::Literal).then_some(Spot { range: start..text.len(), kind })
    });
    whole.map_or(within, |whole| vec![whole])
}

/// Lists of variables, headers and form fields hold the name in one field, and the value in another.
fn name_of(key: &str, fields: &Map<String, Value>, outer: Option<Name>) -> Option<Name> {
    let is_one_of = |list, key: &str| is_listed(list, &key.to_ascii_lowercase());
    if is_one_of("value text parametervalue", key) {
        let labels =
            fields.iter().filter(|(key, _)| is_one_of("name key parameterkey label selector element", key));
        return labels.filter_map(|(_, label)| label.as_str()).find_map(Name::of).or(outer);
    }
    let name = Name::of(key)?;
    let has_user = ["user", "username", "login"].iter().any(|key| fields.contains_key(*key));
    Some(if has_user { name.beside_a_user() } else { name })
}

/// Reads a list as the command line that it may be, as in `["mysql", "-psecret"]`.
fn search_command(arguments: &[Cow<'_, str>], found: &mut [Vec<Spot>]) {
    let (mut line, mut places) = (String::new(), Vec::new());
    for argument in arguments {
        let shown = if argument.len() <= LONGEST_ARGUMENT { &**argument } else { "" };
        line.push('"');
        places.push(line.len()..line.len() + shown.len());
        line.extend([shown, "\", "]);
    }
    for Spot { range, kind } in spots(&line) {
        let at = places.partition_point(|place| place.end <= range.start);
        if let Some(place) = places.get(at).filter(|place| place.start <= range.start && found[at].is_empty())
        {
            found[at].push(Spot {
                range: range.start - place.start..range.end.min(place.end) - place.start,
                kind,
            });
        }
    }
}
