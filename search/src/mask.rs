//! How a reader that must not see secrets has them hidden. What a secret is, only that reader knows.

use annals_model::Title;
use serde_json::Value;

#[derive(Clone, Copy, Debug)]
pub struct Mask {
    /// Hides those in a block's text, or in a tool's input.
    pub part: fn(&mut Value),
    pub title: fn(&mut Title),
}

impl Mask {
    pub fn text(self, text: &str) -> String {
        let mut part = text.into();
        (self.part)(&mut part);
        part.as_str().unwrap_or_default().to_owned()
    }

    pub fn line(self, mut title: Title) -> String {
        (self.title)(&mut title);
        title.to_string()
    }
}

impl PartialEq for Mask {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::fn_addr_eq(self.part, other.part) && std::ptr::fn_addr_eq(self.title, other.title)
    }
}
