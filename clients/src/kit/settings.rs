//! What a client's own settings say of its history. Nothing else of those files is kept.

use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use serde_json::Value;

use crate::homes::Homes;

pub(super) const FILE: &str = "settings.json";

/// The folder at `pointer` in the `settings.json` of `root`. Its `$NAME`s may come from the `.env` of `folders`.
pub(super) fn in_json(homes: &Homes, root: &Path, pointer: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    followed(homes, &text_in_json(homes, root, pointer, folders)?)
}

pub(super) fn text_in_json(homes: &Homes, root: &Path, pointer: &str, folders: &[PathBuf]) -> Option<String> {
    let settings = json(&root.join(FILE))?;
    let variable = |name: &str| match name {
        "HOME" | "USERPROFILE" => Ok(Some("~".to_owned())),
        _ => {
            let own = homes.variable(name).map(|value| value.to_string_lossy().into_owned());
            own.or_else(|| variable_in(folders, name)).map(Some).ok_or(())
        }
    };
    let text = shellexpand::env_with_context(settings.pointer(pointer)?.as_str()?, variable).ok()?;
    Some(text.into_owned())
}

/// The folders that a setting names, in the `user` folder of an editor, in its profiles, or for a remote machine.
pub(super) fn in_editor(homes: &Homes, user: &Path, name: &str) -> Vec<PathBuf> {
    if !user.is_dir() {
        return Vec::new();
    }
    let profiles = std::fs::read_dir(user.join("profiles")).into_iter().flatten().flatten();
    let mut folders = Vec::from_iter(profiles.map(|profile| profile.path()));
    folders.extend([user.to_owned(), user.with_file_name("Machine")]);
    folders.sort();
    folders.iter().filter_map(|it| followed(homes, json(&it.join(FILE))?.get(name)?.as_str()?)).collect()
}

/// The path in an editor's setting for `project`. A relative one would start wherever the editor did.
pub(super) fn in_workspace(homes: &Homes, project: &Path, name: &str) -> Option<PathBuf> {
    let settings = json(&project.join(".vscode").join(FILE))?;
    let path = settings.get(name)?.as_str()?;
    followed(homes, path).map(|_| PathBuf::from(path))
}

/// The folder that a variable names, in the first `.env` of `folders` that sets it.
pub(super) fn in_dot_env(homes: &Homes, folders: &[PathBuf], name: &str) -> Option<PathBuf> {
    followed(homes, &variable_in(folders, name)?)
}

pub(super) fn json(file: &Path) -> Option<Value> {
    jsonc_parser::parse_to_serde_value(&read(file)?, &ParseOptions::default()).ok()
}

pub(super) fn read(file: &Path) -> Option<String> {
    // Password managers put a pipe in the place of a `.env`.
    let text = file.is_file().then(|| std::fs::read_to_string(file))?.ok()?;
    Some(text.trim_start_matches('\u{feff}').to_owned())
}

/// A relative path depends on where the client was started, and an absolute one in a backup's settings
/// names a folder of another machine, so neither is followed.
pub(super) fn followed(homes: &Homes, path: &str) -> Option<PathBuf> {
    let path = Path::new(path);
    (path.starts_with("~") || path.is_absolute() && !homes.is_backup()).then(|| homes.expand(path))
}

pub(super) fn variable_in(folders: &[PathBuf], name: &str) -> Option<String> {
    folders.iter().find_map(|folder| assigned(&read(&folder.join(".env"))?, name).map(str::to_owned))
}

/// Node's `dotenv` takes `\`, `$` and spaces as they are, where Rust's readers of `.env` follow the shell.
fn assigned<'t>(dot_env: &'t str, name: &str) -> Option<&'t str> {
    let value = dot_env.lines().rev().find_map(|line| {
        let line = line.trim_start();
        let line = line.strip_prefix("export ").map_or(line, str::trim_start);
        Some(line.strip_prefix(name)?.trim_start().strip_prefix(['=', ':'])?.trim())
    })?;
    let quoted = ['"', '\'', '`'].iter().find_map(|&quote| value.strip_prefix(quote)?.split_once(quote));
    let value = quoted.or_else(|| value.split_once('#')).map_or(value, |(value, _)| value).trim();
    (!value.is_empty()).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::assigned;

    #[test]
    fn a_dot_env_is_read_as_node_reads_it() {
        for (text, value) in [
            (r"DIR=C:\Users\Ann Lee\q", Some(r"C:\Users\Ann Lee\q")),
            ("DIR=/old\r\n export DIR = '/a #1' # mine\r\n", Some("/a #1")),
            ("not a line\nDIR=/$a # mine", Some("/$a")),
            ("# DIR=/a\nDIRECTORY=/b\nDIR=", None),
        ] {
            assert_eq!(assigned(text, "DIR"), value, "{text}");
        }
    }
}
