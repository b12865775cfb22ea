//! Splices for JSON, with or without comments.

use std::ops::Range;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::{Entry, Syntax, newline, splice};

const WITH_COMMENTS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// The value, or the line of the first fault.
pub(super) fn parse(text: &str, syntax: Syntax) -> Result<Value, usize> {
    if syntax == Syntax::JsonWithComments {
        jsonc_parser::parse_to_serde_value(text, &WITH_COMMENTS).map_err(|error| error.line_display())
    } else {
        serde_json::from_str(text).map_err(|error| error.line())
    }
}

pub(super) fn add(text: &str, entry: &Entry, present: usize) -> Option<String> {
    let newline = newline(text);
    let Some(root) = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &WITH_COMMENTS).ok()?.value
    else {
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { newline };
        return Some([text, gap, &pretty(&entry.below(0), "  ", newline)?, newline].concat());
    };
    let container = descend(&root, &entry.keys[..present])?;
    let (label, value) = match entry.keys.get(present) {
        Some(key) => (format!("{}: ", Value::from(&**key)), entry.below(present + 1)),
        None => (String::new(), entry.value.clone()),
    };
    let close = container.end() - 1;
    let content_end = text[..close].trim_end().len();
    let last = members(container).pop();
    let new = if last.is_some() && !text[container.start()..close].contains('\n') {
        format!(" {label}{value}")
    } else {
        let unit = members(&root).first().map(|it| indent(text, it.start)).filter(|it| !it.is_empty());
        let (unit, outer) = (unit.unwrap_or("  "), indent(text, container.start()));
        let inner =
            last.as_ref().map_or(format!("{outer}{unit}"), |last| indent(text, last.start).to_owned());
        let line = format!("{newline}{inner}");
        let closing =
            if last.is_none() && content_end == close { format!("{newline}{outer}") } else { String::new() };
        format!("{line}{label}{}{closing}", pretty(&value, unit, &line)?)
    };
    let text = splice(text, content_end, &new);
    Some(last.map(|last| splice(&text, last.end, ",")).unwrap_or(text))
}

/// Removes the member at `keys`, with the white space before it and one comma.
pub(super) fn remove(text: &str, keys: &[String]) -> Option<String> {
    let root = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &WITH_COMMENTS).ok()?.value?;
    let container = descend(&root, keys.split_last()?.1)?;
    let end = descend(&root, keys)?.end();
    let members = members(container);
    let index = members.iter().position(|member| member.end == end)?;
    let mut cuts = Vec::from_iter(Some(text[..members[index].start].trim_end().len()..end));
    if let Some(before_comma) = members.get(index + 1).map(|_| index).or(index.checked_sub(1)) {
        let gap = members[before_comma].end..members[before_comma + 1].start;
        let mut tokens = crate::syntax::pattern!(r"(?s)//[^\n]*|/\*.*?\*/|,").find_iter(&text[gap.clone()]);
        let comma = gap.start + tokens.find(|token| token.as_str() == ",")?.start();
        cuts.push(comma..comma + 1);
    } else if cuts[0].start == container.start() + 1 && text[end..container.end() - 1].trim().is_empty() {
        cuts[0].end = container.end() - 1;
    }
    cuts.sort_by_key(|cut| std::cmp::Reverse(cut.start));
    let mut text = text.to_owned();
    cuts.into_iter().for_each(|cut| text.replace_range(cut, ""));
    Some(text)
}

fn descend<'n, 'a>(root: &'n Node<'a>, keys: &[String]) -> Option<&'n Node<'a>> {
    keys.iter().try_fold(root, |node, key| match node {
        // Of two equal keys, the last one counts.
        Node::Object(object) => {
            object.properties.iter().rfind(|it| it.name.as_str() == key).map(|it| &it.value)
        }
        Node::Array(array) => array.elements.get(key.parse::<usize>().ok()?),
        _ => None,
    })
}

fn members(container: &Node<'_>) -> Vec<Range<usize>> {
    match container {
        Node::Object(object) => object.properties.iter().map(|it| it.start()..it.end()).collect(),
        Node::Array(array) => array.elements.iter().map(|it| it.start()..it.end()).collect(),
        _ => Vec::new(),
    }
}

/// The white space that begins the line on which `offset` lies.
fn indent(text: &str, offset: usize) -> &str {
    let line = &text[text[..offset].rfind('\n').map_or(0, |end| end + 1)..offset];
    &line[..line.len() - line.trim_start().len()]
}

fn pretty(value: &Value, unit: &str, line_break: &str) -> Option<String> {
    let mut serializer =
        Serializer::with_formatter(Vec::new(), PrettyFormatter::with_indent(unit.as_bytes()));
    value.serialize(&mut serializer).ok()?;
    Some(String::from_utf8(serializer.into_inner()).ok()?.replace('\n', line_break))
}
