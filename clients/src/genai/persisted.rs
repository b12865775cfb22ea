//! The names that tie Qwen Code's `<persisted-output>` notice to its file in `tool-results/`.
//!
//! Call ids repeat, and the files' names with them, so a file is known by the hash of its text. A redaction changes
//! that hash, so a file that may have been redacted is known by all else that its notice says: path, size and opening.

use crate::kit::output::INEXACT;
use crate::kit::projects::sha256;

/// The filler of a redacted text and of a number: as it is, in base64 and hex, and in each of those again.
const FILLERS: &str = "xxxx 111111 eHh4eHh4 MTExMTEx 787878787878 313131313131 \
    ZUhoNGVI NGVIaDRl aDRlSGg0 SGg0ZUho TVRFeE1U eE1URXhN RXhNVEV4 VEV4TVRF Nzg3ODc4 MzEzMTMx \
    6548683465486834 4d5445784d544578 373837383738 333133313331";
/// A preview has at least this many bytes of the first line.
const OPENING: usize = 200;

pub(crate) fn name_of_file(path: &str, text: &str) -> String {
    if FILLERS.split(' ').any(|filler| text.contains(filler)) {
        by_place(path, (text.len() + 512) / 1024, text)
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
        let (_, preview) = notice.split_once("\nPreview (")?.1.split_once('\n')?;
        Some(by_place(path, kilobytes.parse().ok()?, preview))
    });
    let hash = lines.next().and_then(|line| line.strip_prefix("Full output sha256: "));
    Some(hash.map(str::to_owned).into_iter().chain(place).collect())
}

/// The path is the writer's, so only its end is of use: `<project>/tool-results/<file>`.
fn by_place(path: &str, kilobytes: usize, text: &str) -> String {
    let end = Vec::from_iter(path.rsplit(['/', '\\']).take(3));
    format!("{INEXACT}{}", sha256(&format!("{kilobytes} {} {}", end.join("/"), opening(text))))
}

/// What a text and its preview have in common. JSON is sampled, tags are escaped, and filler is longer for escapes.
fn opening(text: &str) -> &str {
    if text.trim_start().starts_with(['[', '{']) || text.starts_with("Structured sample:") {
        return "";
    }
    let start = &text[..text.floor_char_boundary(OPENING)];
    let ends = ["\n", "\r", "<", "&", "xxxx"].iter().filter_map(|end| start.find(end));
    &start[..ends.min().unwrap_or(start.len())]
}
