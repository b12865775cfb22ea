//! Cuts text into a model's tokens, by its `tokenizer.json`.
//!
//! Every `find` loads it, so a vocabulary is only a table of hashes, which needs no allocation for each piece.

mod piece;
mod unigram;
mod word_piece;

use serde::Deserialize;
use serde::de::Error as _;
use serde_json::value::RawValue;

use self::unigram::Unigram;
use self::word_piece::WordPiece;

pub(crate) enum Tokenizer {
    WordPiece(WordPiece),
    Unigram(Unigram),
}

#[derive(Deserialize)]
struct File<'a> {
    normalizer: Option<word_piece::Normalizer>,
    #[serde(borrow)]
    model: Vocabulary<'a>,
}

#[derive(Deserialize)]
struct Vocabulary<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(borrow)]
    vocab: &'a RawValue,
}

impl Tokenizer {
    pub(crate) fn parse(json: &str) -> serde_json::Result<Self> {
        let File { normalizer, model: Vocabulary { kind, vocab } } = serde_json::from_str(json)?;
        match kind {
            "WordPiece" => WordPiece::parse(vocab.get(), normalizer.unwrap_or_default()).map(Self::WordPiece),
            "Unigram" => Unigram::parse(vocab.get()).map(Self::Unigram),
            other => Err(serde_json::Error::unknown_variant(other, &["WordPiece", "Unigram"])),
        }
    }

    /// The tokens that stand for no part of a text.
    pub(crate) fn marks(&self) -> piece::Marks {
        match self {
            Self::WordPiece(it) => it.marks,
            Self::Unigram(it) => it.marks,
        }
    }

    /// The tokens of `text`, without marks at its ends.
    pub(crate) fn tokens(&self, text: &str) -> Vec<u32> {
        match self {
            Self::WordPiece(it) => it.tokens(text),
            Self::Unigram(it) => it.tokens(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, json};

    use super::*;

    fn cut(tokenizer: &Tokenizer, pieces: &[&str], text: &str) -> String {
        Vec::from_iter(tokenizer.tokens(text).into_iter().map(|it| pieces[it as usize])).join(" ")
    }

    #[test]
    fn word_pieces_are_the_longest_that_fit() {
        let pieces =
            ["[UNK]", "[CLS]", "[SEP]", "un", "##aff", "##a", "##able", "cafe", "Café", ",", "«", "购", "物"];
        let vocab = Map::from_iter(pieces.iter().zip(0..).map(|(it, id)| (it.to_string(), json!(id))));
        let cut = |lowercase, text| {
            let file = json!({"normalizer": {"lowercase": lowercase}, "model": {"type": "WordPiece", "vocab": vocab}});
            cut(&Tokenizer::parse(&file.to_string()).unwrap(), &pieces, text)
        };
        assert_eq!(cut(true, "Unaffable,«CAFÉ\tcaf\u{200b}e\0"), "un ##aff ##able , « cafe cafe");
        assert_eq!(cut(true, "unx un购物车"), "[UNK] un 购 物 [UNK]");
        assert_eq!(cut(false, "Café CAFE"), "Café [UNK]");
        assert_eq!(cut(true, &format!("un{}", "a".repeat(99))), "[UNK]");
    }

    #[test]
    fn unigrams_are_the_likeliest_that_fit() {
        let pieces = ["<s>", "</s>", "<unk>", "▁", "▁ab", "c", "▁a", "bc", "购物"];
        let vocab = Vec::from_iter(pieces.iter().zip([0, 0, 0, -1, -2, -9, -3, -3, -4]));
        let file = json!({"normalizer": null, "model": {"type": "Unigram", "vocab": vocab}});
        let tokenizer = Tokenizer::parse(&file.to_string()).unwrap();
        assert_eq!(cut(&tokenizer, &pieces, " abc\nａｂ"), "▁a bc ▁ab");
        assert_eq!(cut(&tokenizer, &pieces, "购物车车c"), "▁ 购物 <unk> c");
    }

    #[test]
    fn other_kinds_are_refused() {
        let problem = |json| Tokenizer::parse(json).err().unwrap().to_string();
        assert!(problem(r#"{"model": {"type": "BPE", "vocab": {}}}"#).contains("`BPE`"));
        assert!(problem(r#"{"model": {"type": "Unigram", "vocab": []}}"#).contains("no token `<s>`"));
    }
}
