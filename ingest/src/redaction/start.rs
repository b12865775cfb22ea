//! The start of a key, by which it is known where a title or a preview cut it short.
//!
//! A tombstone lets anyone test guesses. So a start must be too random to guess, or it would open the key in halves.

/// How many characters follow the issuer's prefix, where they have both letter cases and where they have one.
const MIXED: usize = 16;
const ONE_CASE: usize = 24;
/// Leaves enough after a prefix that no sign ends, such as `AIzaSy`.
const SHORTEST: usize = 20;
/// A start that is nearly the whole key is not worth a tombstone.
const LEAST_REST: usize = 4;
/// Longer keys are records in base64, whose first third may be the same for a whole account.
const LONGEST_PLAIN: usize = 128;
const LONGEST_WORD: usize = 13;

/// The shortest start of `key` that no other key has, if `key` is one run of random characters after a prefix.
pub(super) fn of(key: &str) -> Option<&str> {
    let is_one_run = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_+/=.".contains(&byte));
    // In base64, JSON and DER start alike for all keys of a kind, and only look random.
    if !is_one_run || key.contains("eyJ") || key.starts_with("MII") {
        return None;
    }
    let is_word = |part: &&str| part.len() <= LONGEST_WORD + 1 && !has_both_cases(part);
    let prefix: usize = key.split_inclusive(['-', '_', '.']).take_while(is_word).map(str::len).sum();
    let first = (prefix + MIXED).max(SHORTEST).max(if key.len() > LONGEST_PLAIN { key.len() / 3 } else { 0 });
    (first..=key.len().checked_sub(LEAST_REST)?)
        .find(|&end| is_random(&key[prefix..end]))
        .map(|end| &key[..end])
}

fn has_both_cases(text: &str) -> bool {
    text.contains(char::is_uppercase) && text.contains(char::is_lowercase)
}

/// Whether it keeps changing between digits and the two cases, and not as `WordsInARow` do.
fn is_random(run: &str) -> bool {
    let class = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let pairs = || run.as_bytes().array_windows().map(|&[a, b]| (a, b));
    let changes = pairs().filter(|&(a, b)| class(a) != class(b)).count();
    let unlike_words =
        pairs().filter(|(a, b)| !a.is_ascii_lowercase() && !b.is_ascii_lowercase() || a.is_ascii_digit());
    (has_both_cases(run) || run.len() >= ONE_CASE) && 3 * changes >= run.len() && unlike_words.count() >= 3
}
