//! How a reader that must not see secrets has them hidden. What a secret is, only that reader knows.

use annals_model::Title;
use serde_json::Value;

use super::scan::Stored;

#[derive(Clone, Copy, Debug)]
pub struct Mask {
    /// The secrets in an entry that must be hidden in the rest of its conversation too.
    pub secrets_in: fn(Stored<'_>) -> Vec<String>,
    /// Hides these, besides the secrets that a text gives away by itself.
    pub knowing: fn(Vec<String>) -> Box<dyn Hide>,
}

pub trait Hide: Send + Sync {
    /// Hides the secrets in a block's text, or in a tool's input.
    fn part(&self, part: &mut Value);
    fn title(&self, title: &mut Title);
}

impl Mask {
    pub fn text(self, text: &str) -> String {
        let mut part = text.into();
        (self.knowing)(Vec::new()).part(&mut part);
        part.as_str().unwrap_or_default().to_owned()
    }

    pub fn line(self, mut title: Title) -> String {
        (self.knowing)(Vec::new()).title(&mut title);
        title.to_string()
    }
}

impl PartialEq for Mask {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::fn_addr_eq(self.secrets_in, other.secrets_in)
            && std::ptr::fn_addr_eq(self.knowing, other.knowing)
    }
}
