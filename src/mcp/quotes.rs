//! The snippets that were given last, so that `read` can cut a long message around the one that led to it.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use annals_model::MessageId;

const MOST_KEPT: usize = 256;

#[derive(Clone, Default)]
pub(super) struct Quotes(Arc<Mutex<Vec<(MessageId, String)>>>);

impl Quotes {
    pub(super) fn note(&self, message: MessageId, snippet: &str) {
        let mut quotes = self.lock();
        quotes.truncate(MOST_KEPT - 1);
        quotes.insert(0, (message, snippet.to_owned()));
    }

    /// Where in the `text` of `message` its snippet lies. That has other white space, so its rarest word tells.
    pub(super) fn place(&self, message: MessageId, text: &str) -> Option<usize> {
        let quotes = self.lock();
        let (_, snippet) = quotes.iter().find(|(id, _)| *id == message)?;
        let words =
            snippet.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty() && text.contains(it));
        text.find(words.min_by_key(|word| (text.matches(word).count(), Reverse(word.len())))?)
    }

    fn lock(&self) -> MutexGuard<'_, Vec<(MessageId, String)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
