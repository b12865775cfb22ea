//! A sentence model, loaded from its folder.

use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::bert::{Bert, Config};
use crate::error::{Error, InFile, Result};
use crate::tokenizer::Tokenizer;
use crate::weights::Weights;
use crate::{Vector, folder};

/// A text's start says what it is about: twice as many tokens take twice the time, and find no more.
const MAX_TOKENS: usize = 64;
/// More than those tokens can span, but for blanks.
const MAX_BYTES: usize = 2048;
/// A vocabulary spells the words that it was made for in long pieces, and others in ones or twos. A word's
/// end counts as a byte.
const MIN_BYTES_PER_TOKEN: f32 = 3.3;

pub struct Model {
    tokenizer: Tokenizer,
    bert: Bert,
    pooling: Pooling,
    max_tokens: usize,
    fingerprint: Fingerprint,
}

/// Vectors can be compared only if their models have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(u64);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pooling {
    /// The first token stands for the text, rather than the mean of all.
    pooling_mode_cls_token: bool,
}

impl Model {
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(folder::CONFIG);
        let config: Config = serde_json::from_slice(&fs::read(&path).in_file(&path)?).in_file(&path)?;
        config
            .head_size()
            .ok_or_else(|| Error::file(&path, "its attention heads do not divide its width"))?;
        let max_tokens = config.max_position_embeddings.clamp(2, MAX_TOKENS);

        let path = folder.join(folder::POOLING);
        let pooling: Pooling = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Pooling::default(),
            json => serde_json::from_slice(&json.in_file(&path)?).in_file(&path)?,
        };

        let tokenizer = || {
            let path = folder.join(folder::TOKENIZER);
            let json = fs::read_to_string(&path).in_file(&path)?;
            let digest = xxh3_64_with_seed(json.as_bytes(), pooling.pooling_mode_cls_token.into());
            Ok((Tokenizer::parse(&json).in_file(&path)?, digest))
        };
        let bert = || Bert::load(config, Weights::open(&folder.join(folder::WEIGHTS))?);
        let (tokenizer, bert): (Result<_>, _) = rayon::join(tokenizer, bert);
        let ((tokenizer, digest), bert) = (tokenizer?, bert?);
        let digest = bert.digests().fold(digest, |all, it| xxh3_64_with_seed(&it.to_le_bytes(), all));
        Ok(Self { tokenizer, bert, pooling, max_tokens, fingerprint: Fingerprint(digest) })
    }

    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    /// As much of `text` as its vector depends on.
    pub fn start_of(text: &str) -> &str {
        let text = text.trim();
        &text[..text.floor_char_boundary(MAX_BYTES)]
    }

    pub fn embed(&self, text: &str) -> Result<Vector> {
        let (marks, mut tokens) = (self.tokenizer.marks(), self.tokenizer.tokens(Self::start_of(text)));
        tokens.truncate(self.max_tokens - 2);
        let states = self.bert.encode(&[&[marks.start], &tokens[..], &[marks.end]].concat())?;
        let pool = |row: &[f32]| if self.pooling.pooling_mode_cls_token { row[0] } else { row.iter().sum() };
        Ok(Vector::along(&Vec::from_iter(states.rows().map(pool))))
    }

    /// Whether `text` is in a language that the model knows. Nonsense has a vector too, which lies as near to
    /// some texts as a good question's does.
    pub fn understands(&self, text: &str) -> bool {
        let text = String::from_iter(
            Self::start_of(text).chars().map(|it| if it.is_alphabetic() { it } else { ' ' }),
        );
        let bytes: usize = text.split_whitespace().map(|word| word.len() + 1).sum();
        let tokens = self.tokenizer.tokens(&text);
        let unknown = tokens.iter().filter(|&&it| it == self.tokenizer.marks().unknown).count();
        bytes as f32 >= MIN_BYTES_PER_TOKEN * tokens.len() as f32 && 2 * unknown < tokens.len()
    }
}
