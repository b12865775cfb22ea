//! The names that tie Qwen Code's `<persisted-output>` notice to its file in `tool-results/`.
//!
//! Call ids repeat, and the files' names with them, so a file is known by the hash of its text. A redaction changes
//! that hash but neither the path nor the size, which therefore name a file that may have been redacted.

use crate::kit::projects::sha256;

/// The filler of a redacted text and of a number, as it is and in base64 and hex.
const FILLERS: [&str; 6] = ["xxxxxx", "111111", "eHh4eHh4", "MTExMTEx", "787878787878", "313131313131"];

pub(crate) fn name_of_file(path: &str, text: &str) -> String {
    if FILLERS.iter().any(|filler| text.contains(filler)) {
        by_place(path, (text.len() + 512) / 1024)
    } else {
        sha256(text)
    }
}

/// The names that the file of a notice may have, the surer first.
pub(super) fn names_in(notice: &str) -> Option<Vec<String>> {
    let mut lines = notice.lines();
    lines.next().filter(|first| *first == "<persisted-output>")?;
    let place = lines.next()?.strip_prefix("Output too large (").and_then(|rest| {
        let (kilobytes, path) = rest.split_once(" KB). Full output saved to: ")?;
        Some(by_place(path, kilobytes.parse().ok()?))
    });
    let hash = lines.next().and_then(|line| line.strip_prefix("Full output sha256: "));
    Some(hash.map(str::to_owned).into_iter().chain(place).collect())
}

/// The path is the writer's, so only its end is of use: `<project>/tool-results/<file>`.
fn by_place(path: &str, kilobytes: usize) -> String {
    let end = Vec::from_iter(path.rsplit(['/', '\\']).take(3));
    sha256(&format!("{kilobytes} {}", end.join("/")))
}
