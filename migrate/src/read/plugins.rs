//! Marketplaces, and the plugins that the person enabled from them.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Settings, Setup, elements, entries, prompts};
use crate::edit::Config;
use crate::model::{
    Mapped, MarketSource, Marketplace, Plugin, PluginContents, Scope, Thing, dropped, is_single_part, skipped,
};
use crate::{Client, Kind, files};

pub(crate) const CLAUDE_LIST: &str = ".claude-plugin/marketplace.json";
const LISTS: [&str; 3] = [CLAUDE_LIST, ".agents/plugins/marketplace.json", ".cursor-plugin/marketplace.json"];
const MANIFESTS: [&str; 3] =
    [".codex-plugin/plugin.json", ".claude-plugin/plugin.json", ".cursor-plugin/plugin.json"];
pub(super) const NO_AUTHORITY: &str = "a project's settings are no authority to install plugins";

type Sources = Vec<(String, Mapped<MarketSource>)>;

impl Setup<'_> {
    /// Reads `enabledPlugins` and `extraKnownMarketplaces`.
    pub(super) fn enabled_plugins(&mut self, file: &Settings) {
        let enabled: Vec<_> =
            entries(&file.value["enabledPlugins"]).map(|(key, on)| (key.to_owned(), on != false)).collect();
        let mut sources: Sources = entries(&file.value["extraKnownMarketplaces"])
            .map(|(name, entry)| (name.to_owned(), self.declared_source(&entry["source"])))
            .collect();
        if file.scope.project.is_none() {
            let known = self
                .open(Config::json(self.root.join("plugins").join("known_marketplaces.json")), &file.scope);
            for (name, entry) in entries(&known.value) {
                // Marketplaces that a project declared are in this list too.
                let used = enabled.iter().any(|(key, on)| *on && key.rsplit('@').next() == Some(name));
                let source = self.declared_source(&entry["source"]).and_then(|source| {
                    used.then_some(source).ok_or_else(|| skipped("you have enabled none of its plugins"))
                });
                if sources.iter().all(|(own, _)| own != name) {
                    sources.push((name.to_owned(), source));
                }
            }
        }
        self.plugins(&file.scope, &file.path, sources, enabled);
    }

    fn declared_source(&self, entry: &Value) -> Mapped<MarketSource> {
        let place = ["repo", "url", "package", "path"].iter().find_map(|key| entry[key].as_str());
        source(self, entry["source"].as_str(), place, entry["ref"].as_str())
    }

    /// Adds marketplaces, and plugins by their keys and whether they are switched on.
    pub(super) fn plugins(
        &mut self,
        scope: &Scope,
        origin: &Path,
        sources: Sources,
        keys: Vec<(String, bool)>,
    ) {
        let marketplace = |name: &str| match sources.iter().find(|(own, _)| own == name) {
            _ if scope.project.is_some() => Err(dropped(NO_AUTHORITY)),
            None => Err(dropped(format!("no marketplace named {name} is declared"))),
            Some(_) if !is_single_part(name) => {
                Err(dropped("the marketplace's name is not a plain folder name"))
            }
            Some((_, source)) => source.clone().map(|source| Marketplace { name: name.to_owned(), source }),
        };
        for (name, _) in &sources {
            self.add(Kind::Marketplace, name, scope, origin, marketplace(name).map(Thing::Marketplace));
        }
        for (key, is_on) in keys {
            let thing = match key.rsplit_once('@') {
                _ if scope.project.is_some() => Err(dropped(NO_AUTHORITY)),
                _ if !is_on => Err(skipped("it is switched off")),
                None => Err(dropped("it names no marketplace")),
                Some((name, market)) => marketplace(market)
                    .map_err(|left| dropped(format!("its marketplace does not move: {}", left.why())))
                    .and_then(|market| self.plugin(name, &market)),
            };
            self.add(Kind::Plugin, key, scope, origin, thing);
        }
    }

    pub(super) fn plugin(&self, name: &str, marketplace: &Marketplace) -> Mapped<Thing> {
        if !is_single_part(name) {
            return Err(dropped("its name is not a plain folder name"));
        }
        let contents = match &marketplace.source {
            MarketSource::Local { folder, list } => Some(Box::new(self.contents(name, folder, list)?)),
            _ => None,
        };
        Ok(Thing::Plugin(Plugin { name: name.to_owned(), marketplace: marketplace.clone(), contents }))
    }

    fn contents(&self, name: &str, market: &Path, list: &str) -> Mapped<PluginContents> {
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

/// A marketplace's source, from the kind and place that a client records.
pub(super) fn source(
    setup: &Setup<'_>,
    kind: Option<&str>,
    place: Option<&str>,
    reference: Option<&str>,
) -> Mapped<MarketSource> {
    let place = place.filter(|it| !it.is_empty() && !it.starts_with('-'));
    match (kind.unwrap_or("unknown"), place) {
        ("directory" | "local", Some(path)) if path.starts_with('~') => {
            local(setup.homes.expand(Path::new(path)))
        }
        ("directory" | "local", Some(path)) => local(setup.root.join(path)),
        ("github" | "git", Some(url)) => {
            // The commands that finish it are shown, so a token in the address stays behind.
            let url = crate::syntax::pattern!(r"^(https?://)[^/]*@").replace(url, "$1").into_owned();
            Ok(MarketSource::Git { url, reference: reference.map(str::to_owned) })
        }
        ("npm", Some(package)) => Ok(MarketSource::Npm { package: package.to_owned() }),
        (other, _) => Err(dropped(format!("its source is of the kind `{other}`; only folders and git move"))),
    }
}

pub(super) fn local(folder: PathBuf) -> Mapped<MarketSource> {
    match LISTS.into_iter().find(|list| folder.join(list).is_file()) {
        Some(list) => Config::json(folder.join(list)).read().map(|_| MarketSource::Local { folder, list }),
        None => Err(dropped(format!("{} holds no marketplace.json", folder.display()))),
    }
}

pub(super) fn offers(marketplace: &Marketplace, plugin: &str) -> bool {
    let MarketSource::Local { folder, list } = &marketplace.source else { return false };
    Config::json(folder.join(list))
        .read()
        .is_ok_and(|it| elements(&it["plugins"]).any(|it| it["name"] == plugin))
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
