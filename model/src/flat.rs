//! Blocks as the one text that search reads, with what it takes to give that text its structure back.

use std::io::{self, Write};

use serde_json::Value;

use crate::content::{Block, ToolResult, leaf_text, leaves, push_line};

/// Texts, each on lines of its own.
#[derive(Clone, Debug, Default)]
pub struct Flat {
    pub text: String,
    /// The JSON of each block, followed by a comma, with lengths in place of texts. Empty for a lone text.
    /// A diff that was applied is not searched, but may tell of a secret. So it stands here itself, as a string.
    pub shape: Vec<u8>,
}

impl Flat {
    pub fn push(&mut self, block: Block) {
        match block {
            Block::Text { text } | Block::Reasoning { text } => self.push_text(text),
            Block::ToolResult(ToolResult { text, changes, .. }) => {
                self.push_text(text);
                for diff in changes.into_iter().filter_map(|change| change.diff) {
                    self.push_with(|flat| Ok(serde_json::to_writer(&mut flat.shape, &diff)?));
                }
            }
            Block::ToolCall(call) => self.push_with(|flat| flat.write(&call.input)),
            Block::Image(_) => {}
        }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.shape.is_empty()
    }

    /// Each block's text or input, and each diff. `None` if the shape is another text's.
    pub fn parts(text: &str, shape: &[u8]) -> Option<Vec<Value>> {
        parts_where(text, shape, |_| true)
    }

    /// The text, once `change` has seen each of its [parts](Self::parts).
    pub fn rewrite(text: &str, shape: &[u8], change: impl Fn(&mut Value)) -> Option<String> {
        let mut rewritten = String::with_capacity(text.len() + 1);
        for part in &mut parts_where(text, shape, |part| !part.is_string())? {
            change(part);
            leaves(part).filter_map(leaf_text).for_each(|leaf| push_line(&leaf, &mut rewritten));
        }
        if shape.is_empty() {
            rewritten.pop();
        }
        Some(rewritten)
    }

    fn push_text(&mut self, text: String) {
        if self.is_empty() {
            self.text = text;
        } else {
            self.push_with(|flat| flat.write(&text.into()));
        }
    }

    fn push_with(&mut self, write: impl FnOnce(&mut Self) -> io::Result<()>) {
        if self.shape.is_empty() && !self.text.is_empty() {
            self.shape = format!("{},", self.text.len()).into_bytes();
            self.text.push('\n');
        }
        write(self).expect("memory takes any write");
        self.shape.push(b',');
    }

    fn write(&mut self, value: &Value) -> io::Result<()> {
        match value {
            Value::Array(items) => {
                self.shape.push(b'[');
                for (at, item) in items.iter().enumerate() {
                    self.shape.extend((at > 0).then_some(b','));
                    self.write(item)?;
                }
                self.shape.write_all(b"]")
            }
            Value::Object(fields) => {
                self.shape.push(b'{');
                for (at, (name, field)) in fields.iter().enumerate() {
                    self.shape.extend((at > 0).then_some(b','));
                    serde_json::to_writer(&mut self.shape, name)?;
                    self.shape.push(b':');
                    self.write(field)?;
                }
                self.shape.write_all(b"}")
            }
            leaf => {
                let length =
                    leaf_text(leaf).inspect(|text| push_line(text, &mut self.text)).map(|it| it.len());
                Ok(serde_json::to_writer(&mut self.shape, &length)?)
            }
        }
    }
}

/// The parts whose shapes are `wanted`.
fn parts_where(mut text: &str, shape: &[u8], wanted: fn(&Value) -> bool) -> Option<Vec<Value>> {
    let Some(lengths) = shape.strip_suffix(b",") else { return Some(vec![text.into()]) };
    let mut parts: Vec<Value> = serde_json::from_slice(&[b"[", lengths, b"]"].concat()).ok()?;
    parts.retain(wanted);
    parts.iter_mut().try_for_each(|part| fill(part, &mut text))?;
    Some(parts)
}

/// Puts the next texts in the places of their lengths.
fn fill(value: &mut Value, rest: &mut &str) -> Option<()> {
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(|item| fill(item, rest)),
        Value::Object(fields) => fields.values_mut().try_for_each(|field| fill(field, rest)),
        Value::Number(length) => {
            let (text, after) = rest.split_at_checked(length.as_u64()?.try_into().ok()?)?;
            *rest = after.strip_prefix('\n').filter(|_| !text.is_empty()).unwrap_or(after);
            *value = text.into();
            Some(())
        }
        Value::Null | Value::Bool(_) | Value::String(_) => Some(()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::content::{Change, ToolCall};

    #[test]
    fn a_diff_is_a_part_but_no_text() {
        let changes = vec![Change::replacing("a", "old", "new")];
        let mut flat = Flat::default();
        flat.push(Block::ToolResult(ToolResult { text: "done".into(), changes, ..ToolResult::default() }));
        assert_eq!(Flat::parts(&flat.text, &flat.shape).unwrap(), ["done", "@@\n-old\n+new\n"]);
        assert_eq!(Flat::rewrite(&flat.text, &flat.shape, |_| {}).unwrap(), "done\n");
    }

    #[test]
    fn a_field_is_found_again_by_its_name() {
        let input = json!({"empty": "", "list": ["\na", 5, true, {}], "pass\"word": "é\n", "last": "z"});
        let mut flat = Flat::default();
        flat.push(Block::text("first"));
        flat.push(Block::ToolCall(ToolCall { input, ..ToolCall::default() }));
        assert_eq!(flat.text, "first\n\na\n5\né\n\nz\n");
        assert_eq!(Flat::rewrite(&flat.text, &flat.shape, |_| {}).unwrap(), flat.text);

        let hide = |part: &mut Value| part.get_mut("pass\"word").into_iter().for_each(|it| *it = "*".into());
        assert_eq!(Flat::rewrite(&flat.text, &flat.shape, hide).unwrap(), "first\n\na\n5\n*\nz\n");
        assert_eq!(Flat::rewrite("short", &flat.shape, hide), None);
    }
}
