//! Cuts text into a model's tokens.

use std::fs;
use std::path::{Path, PathBuf};

use tokenizers::{EncodeOptions, Tokenizer, TruncationParams};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{InFile, Result};

/// A text's start says what it is about: twice as many tokens take twice the time, and find no more.
const MAX_TOKENS: usize = 64;
/// A vocabulary spells the words that it was made for in long pieces, and others in ones or twos. A word's
/// end counts as a byte.
const MIN_BYTES_PER_TOKEN: f32 = 3.3;
/// As WordPiece and SentencePiece name it.
const UNKNOWN: [&str; 2] = ["[UNK]", "<unk>"];

pub(crate) struct Vocabulary {
    tokenizer: Tokenizer,
    path: PathBuf,
    pub digest: u64,
}

impl Vocabulary {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let json = fs::read(path).in_file(path)?;
        let tokenizer = tokenizers::from_bytes(&json).in_file(path)?;
        Ok(Self { tokenizer, path: path.to_owned(), digest: xxh3_64(&json) })
    }

    /// What the network is given for `text`.
    pub(crate) fn input(&self, text: &str) -> Result<Vec<u32>> {
        self.tokens(text, EncodeOptions::default().with_truncation(TruncationParams::new(MAX_TOKENS)))
    }

    /// Whether the words of `text` are of a language that it was made for.
    pub(crate) fn fits(&self, text: &str) -> Result<bool> {
        let text = String::from_iter(text.chars().map(|it| if it.is_alphabetic() { it } else { ' ' }));
        let bytes: usize = text.split_whitespace().map(|word| word.len() + 1).sum();
        let tokens = self.tokens(&text, EncodeOptions::no_specials().without_truncation())?;
        let unknown = UNKNOWN.iter().find_map(|name| self.tokenizer.token_to_id(name));
        let unknowns = tokens.iter().filter(|&&token| Some(token) == unknown).count();
        Ok(bytes as f32 >= MIN_BYTES_PER_TOKEN * tokens.len() as f32 && 2 * unknowns < tokens.len())
    }

    fn tokens(&self, text: &str, options: EncodeOptions) -> Result<Vec<u32>> {
        let encodings = self.tokenizer.encode(text, &options.without_padding()).wait().in_file(&self.path)?;
        Ok(encodings.iter().flat_map(|it| it.ids()).copied().collect())
    }
}
