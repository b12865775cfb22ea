//! Finds a history folder that a client's settings move.

use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use serde_json::Value;

use crate::Homes;

/// The folder named at the JSON `pointer` in the `settings.json` of `root`.
///
/// A relative path depends on where the client was started, and an absolute one in a backup's settings
/// names a folder of another machine, so neither is followed.
pub(super) fn folder(homes: &Homes, root: &Path, pointer: &str) -> Option<PathBuf> {
    let file = root.join("settings.json");
    let text = file.is_file().then(|| std::fs::read_to_string(file))?.ok()?;
    let text = text.trim_start_matches('\u{feff}');
    let settings: Value = jsonc_parser::parse_to_serde_value(text, &ParseOptions::default()).ok()?;
    let path = Path::new(settings.pointer(pointer)?.as_str()?);
    let is_backup = *homes == Homes::without_overrides(homes.home.clone());
    (path.starts_with("~") || path.is_absolute() && !is_backup).then(|| homes.expand(path))
}
