//! Masks the keys that Aider logs with its command line and its settings.
//!
//! A mask is as long as its text and depends only on what is before it, so a file that grows still only grows.

use std::borrow::Cow;

/// How the output of `/settings` and `--verbose` starts. It goes on to a line that ends in two spaces.
const SETTINGS: [&str; 4] =
    ["> Command Line Args:", "> Environment Variables:", "> Config File", "> Defaults:"];

pub(super) fn masked(history: &[u8]) -> Cow<'_, [u8]> {
    let (mut masked, mut start, mut is_in_settings) = (Cow::Borrowed(history), 0, false);
    for end in memchr::memchr_iter(b'\n', history).chain([history.len()]) {
        let line = &history[start..end];
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        is_in_settings |= SETTINGS.iter().any(|it| line.starts_with(it.as_bytes()));
        if is_in_settings || line.starts_with(b"> ") {
            secrets(line, is_in_settings, |at, length| masked.to_mut()[start + at..][..length].fill(b'*'));
        }
        is_in_settings &= !line.ends_with(b"  ") && !line.starts_with(b"#");
        start = end + 1;
    }
    masked
}

/// Calls `mask` with the place and length of each word that follows an option or a setting for keys.
fn secrets(line: &[u8], is_in_settings: bool, mut mask: impl FnMut(usize, usize)) {
    let (mut at, mut is_value) = (0, false);
    for word in line.split(|byte| *byte == b' ') {
        let is_option = word.starts_with(b"--");
        let name = word.split(|byte| matches!(byte, b'=' | b':')).next().unwrap_or_default();
        // Elsewhere, only the first word of a line names a setting, as in the list of a model's.
        let is_setting = word.get(name.len()) == Some(&b':') && (is_in_settings || at == "> ".len());
        is_value &= !is_option;
        if is_value && !word.is_empty() {
            mask(at, word.len());
        } else if (is_option || is_setting) && is_for_keys(name) {
            is_value = true;
            if let Some(length) = word.len().checked_sub(name.len() + 1).filter(|length| *length > 0) {
                mask(at + name.len() + 1, length);
            }
        }
        at += word.len() + 1;
    }
}

/// Options may be shortened. A server's address may hold a password.
fn is_for_keys(name: &[u8]) -> bool {
    let name = String::from_utf8_lossy(name).to_ascii_lowercase().replace('_', "-");
    ["api-k", "api-base", "set-e", "authorization"].iter().any(|part| name.contains(part)) || name == "--api"
}
