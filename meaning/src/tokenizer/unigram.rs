//! SentencePiece's tokenizer, which multilingual models have: each word is cut into its likeliest pieces.

use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use super::piece::{Marks, Piece};

/// SentencePiece makes no longer piece.
const MAX_PIECE: usize = 16;
/// The log probability of an unknown character, which is below any piece's.
const UNKNOWN_SCORE: f32 = -100.0;

pub(crate) struct Unigram {
    /// Each with its log probability.
    tokens: FxHashMap<Piece, (u32, f32)>,
    pub(super) marks: Marks,
}

/// The last step of the likeliest way to cut a word up to some character.
#[derive(Clone, Copy, Default)]
struct Step {
    from: usize,
    token: u32,
    score: f32,
}

impl Unigram {
    pub(super) fn parse(vocabulary: &str) -> serde_json::Result<Self> {
        let pieces: Vec<(Piece, f32)> = serde_json::from_str(vocabulary)?;
        let tokens =
            FxHashMap::from_iter(pieces.into_iter().zip(0..).map(|((it, score), id)| (it, (id, score))));
        let marks = Marks::find(["<s>", "</s>", "<unk>"], |it| Some(tokens.get(&it)?.0))?;
        Ok(Self { tokens, marks })
    }

    /// NFKC stands in for the file's table of characters, which SentencePiece derives from it.
    pub(super) fn tokens(&self, text: &str) -> Vec<u32> {
        let text = String::from_iter(text.nfkc().filter(|it| it.is_whitespace() || !it.is_control()));
        text.split_whitespace().flat_map(|word| self.cut(&format!("▁{word}"))).collect()
    }

    fn cut(&self, word: &str) -> Vec<u32> {
        let bounds = Vec::from_iter(word.char_indices().map(|(at, _)| at).chain([word.len()]));
        let mut best = vec![Step::default()];
        for to in 1..bounds.len() {
            let step = |from: usize, (token, score): (u32, f32)| Step {
                from,
                token,
                score: best[from].score + score,
            };
            let known = (to.saturating_sub(MAX_PIECE)..to).filter_map(|from| {
                Some(step(from, *self.tokens.get(&Piece::of(&word[bounds[from]..bounds[to]]))?))
            });
            let unknown = step(to - 1, (self.marks.unknown, UNKNOWN_SCORE));
            best.push(known.fold(unknown, |best, it| if it.score > best.score { it } else { best }));
        }
        let steps = std::iter::successors(best.last(), |step| (step.from > 0).then(|| &best[step.from]));
        let mut tokens = Vec::from_iter(steps.map(|step| step.token));
        tokens.reverse();
        tokens.dedup_by(|a, b| a == b && *a == self.marks.unknown);
        tokens
    }
}
