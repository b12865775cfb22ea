//! What a plugin in a local marketplace holds. No path in it may lead out of the marketplace.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Settings, Setup, elements, prompts};
use crate::edit::Config;
use crate::files::is_single_part;
use crate::left::{Mapped, dropped};
use crate::model::{PluginContents, Scope};
use crate::{Client, Kind, files};

const MANIFESTS: [&str; 3] =
    [".codex-plugin/plugin.json", ".claude-plugin/plugin.json", ".cursor-plugin/plugin.json"];

impl Setup<'_> {
    pub(super) fn contents(&self, name: &str, market: &Path, list: &str) -> Mapped<PluginContents> {
        let list = Config::json(market.join(list)).read()?;
        let entry = elements(&list["plugins"]).find(|entry| entry["name"] == name);
        let entry = entry.ok_or_else(|| dropped("its marketplace does not list it"))?;
        let source = &entry["source"];
        let path = source.as_str().or(source["path"].as_str().filter(|_| source["source"] == "local"));
        let path = path
            .ok_or_else(|| dropped("its marketplace fetches it from elsewhere; install it in the target"))?;
        let base = list["metadata"]["pluginRoot"].as_str().filter(|_| !path.starts_with("./"));
        let folder = inside(&inside(market, base.unwrap_or("."))?, path)?;
        if !folder.is_dir() {
            return Err(dropped(format!("{} is missing", folder.display())));
        }
        let manifest = MANIFESTS.into_iter().find(|it| folder.join(it).exists());
        let manifest = manifest.map(|it| Ok((it, Config::json(inside(&folder, it)?).read()?))).transpose()?;
        let fields = manifest.as_ref().map_or(entry, |(_, fields)| fields);
        let version = fields["version"].as_str().filter(|_| manifest.is_some()).unwrap_or("local").to_owned();
        if !is_single_part(&version) || !fields["name"].as_str().is_none_or(is_single_part) {
            return Err(dropped("its manifest has a name or version that is not a plain folder name"));
        }

        // Plugins are written in Claude Code's formats, except for Cursor.
        let format = if self.client == Client::Cursor { Client::Cursor } else { Client::ClaudeCode };
        let mut parts = Setup { root: folder.clone(), ..Setup::empty(format, self.homes, &[]) };
        for file in tables(&folder, "mcpServers", &[".mcp.json", "mcp.json"], [fields, entry])? {
            parts.servers(&file, &[], |_| Ok(()));
        }
        let hooks = tables(&folder, "hooks", &["hooks/hooks.json", "hooks.json"], [fields, entry])?;
        parts.hooks(&hooks.iter().collect::<Vec<_>>(), &[]);
        let scope = Scope::default();
        if folder.join("SKILL.md").exists() {
            parts.add(Kind::Skill, name, &scope, &folder, prompts::skill(&folder, format));
        }
        parts.skills(&inside(&folder, "skills")?, &scope);
        parts.commands(&inside(&folder, "commands")?, &scope);
        parts.subagents(&inside(&folder, "agents")?, &scope);
        parts.found.retain(|part| files::is_within(&part.origin, &folder));
        Ok(PluginContents { folder, version, manifest, parts: parts.found })
    }
}

/// `relative` below `folder`, unless it could lead elsewhere on some platform.
fn inside(folder: &Path, relative: &str) -> Mapped<PathBuf> {
    let path: PathBuf = folder.join(relative).components().collect();
    let fault = match () {
        () if relative.split('/').any(|part| part == "..") => "has a `..` part",
        () if relative.starts_with('/') => "is absolute",
        () if relative.contains([':', '\\']) => "has a drive letter or a backslash",
        () if !files::is_within(&path, folder) => "is a link that leads outside",
        () => return Ok(path),
    };
    Err(dropped(format!("its path `{relative}` {fault}")))
}

/// A plugin's tables of servers or hooks: in the `usual` files, and in or named by its `declarations`.
fn tables(folder: &Path, key: &str, usual: &[&str], declarations: [&Value; 2]) -> Mapped<Vec<Settings>> {
    let usual: Vec<Value> = usual.iter().map(|name| json!(name)).collect();
    let declared = declarations.into_iter().flat_map(|it| elements(&it[key]).chain(Some(&it[key])));
    let mut found: Vec<Settings> = Vec::new();
    for declaration in usual.iter().chain(declared) {
        let (path, table) = match declaration {
            Value::String(name) => {
                inside(folder, name).and_then(|it| Ok((it.clone(), Config::json(it).read()?)))?
            }
            Value::Object(_) => (folder.to_owned(), declaration.clone()),
            _ => continue,
        };
        let value = json!({ key: table.get(key).unwrap_or(&table) });
        if found.iter().all(|file| file.value != value) {
            found.push(Settings { path, scope: Scope::default(), value });
        }
    }
    Ok(found)
}
