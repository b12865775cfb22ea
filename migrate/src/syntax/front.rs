//! Markdown with YAML front matter. Fields that are not changed keep their spelling.

use serde_json::Value;

use super::pattern;

#[derive(Clone, Default)]
pub(crate) struct Document {
    fields: Vec<Field>,
    pub body: String,
}

#[derive(Clone)]
struct Field {
    key: String,
    value: Value,
    lines: String,
}

impl Document {
    pub(crate) fn plain(body: impl Into<String>) -> Self {
        Self { fields: Vec::new(), body: body.into() }
    }

    pub(crate) fn parse(text: &str) -> Self {
        let Some(found) = pattern!(r"(?ms)\A[\r\n]*---[ \t]*\r?\n(.*?)^---[ \t]*(?:\r?\n|\z)").captures(text)
        else {
            return Self::plain(text);
        };
        let mut entries: Vec<(&str, String)> = Vec::new();
        for line in found.get(1).map_or("", |it| it.as_str()).lines() {
            let key = pattern!(r#"^["']?([A-Za-z_][A-Za-z0-9_-]*)["']? *:"#)
                .captures(line)
                .and_then(|it| it.get(1));
            match (key, entries.last_mut()) {
                (Some(key), _) => entries.push((key.as_str(), format!("{line}\n"))),
                (None, Some((_, lines))) => lines.extend([line, "\n"]),
                (None, None) if line.trim().is_empty() || line.starts_with('#') => {}
                // Two rules around a paragraph, and no front matter.
                (None, None) => return Self::plain(text),
            }
        }
        let fields = entries.into_iter().map(|(key, lines)| Field::parse(key, lines)).collect();
        Self { fields, body: text[found.get_match().end()..].to_owned() }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Value> {
        self.fields
            .iter()
            .rfind(|field| field.key == key)
            .map(|field| &field.value)
            .filter(|it| !it.is_null())
    }

    /// The field's text, unless it is blank.
    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str().filter(|text| !text.trim().is_empty())
    }

    pub(crate) fn is_true(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value == true || value == "true")
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().filter(|field| !field.value.is_null()).map(|field| field.key.as_str())
    }

    /// A field that is a list, or text with commas between its entries.
    pub(crate) fn list(&self, key: &str) -> Option<Vec<String>> {
        let entries: Vec<&str> = match self.get(key)? {
            Value::Array(entries) => entries.iter().filter_map(Value::as_str).collect(),
            Value::String(text) => {
                pattern!(r"(?:\{[^}]*\}|\([^)]*\)|[^,])+").find_iter(text).map(|it| it.as_str()).collect()
            }
            _ => Vec::new(),
        };
        Some(entries.into_iter().map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect())
    }

    pub(crate) fn set(&mut self, key: &str, value: impl Into<Value>) {
        let field = Field::new(key, value.into());
        match self.fields.iter_mut().rfind(|own| own.key == key) {
            Some(own) if own.value == field.value => {}
            Some(own) => *own = field,
            None if key == "name" => self.fields.insert(0, field),
            None => self.fields.push(field),
        }
    }

    /// Removes the fields that are not `allowed`, and returns their keys.
    pub(crate) fn keep_only(&mut self, allowed: &[&str]) -> Vec<String> {
        self.fields.extract_if(.., |field| !allowed.contains(&&*field.key)).map(|field| field.key).collect()
    }

    pub(crate) fn write(&self) -> String {
        if self.fields.is_empty() {
            return self.body.clone();
        }
        let front = format!("---\n{}---\n", self.fields.iter().map(|it| &*it.lines).collect::<String>());
        (if self.body.contains("\r\n") { front.replace('\n', "\r\n") } else { front }) + &self.body
    }
}

impl Field {
    fn new(key: &str, value: Value) -> Self {
        let lines = serde_norway::to_string(&serde_json::json!({ key: value })).unwrap_or_default();
        Self { key: key.to_owned(), value, lines }
    }

    /// Clients accept values that YAML does not, such as `globs: *.ts`. Those are taken as text.
    fn parse(key: &str, lines: String) -> Self {
        match serde_norway::from_str::<Value>(&lines).ok().and_then(|mut it| it.get_mut(key).map(Value::take))
        {
            Some(value) => Self { key: key.to_owned(), value, lines },
            None => Self::new(key, lines.split_once(':').map_or("", |(_, text)| text.trim()).into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn untouched_front_matter_keeps_its_bytes() {
        for text in
            ["---\nname:   'x' # why\nmeta:\n  a: 1\n---\nBody\n", "---\r\nname: x\r\n---\r\nBody\r\n"]
        {
            assert_eq!(Document::parse(text).write(), text);
            assert_eq!(Document::parse(text).text("name"), Some("x"));
        }
    }

    #[test]
    fn loose_values_are_read_as_text_and_written_as_yaml() {
        let document = Document::parse("---\nglobs: *.{ts,tsx}, a/*\ndescription: Use when: tired\n---\n");
        assert_eq!(document.list("globs").unwrap(), ["*.{ts,tsx}", "a/*"]);
        assert!(document.write().contains("description: 'Use when: tired'\n"));
    }
}
