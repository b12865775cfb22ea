//! Turns items of the neutral model into the writes that a target needs. Nothing is written here.
//!
//! A [`Writer`] knows one client's formats and places. The other files hold the rules that all share.

mod claude_code;
mod codex;
mod folder;
pub(crate) mod hooks;
mod instructions;
mod plugins;
mod prompts;
mod qwen_code;
mod servers;

use std::path::{Path, PathBuf};

use annals_ingest::Homes;
use serde_json::Value;

pub(crate) use self::folder::{Content, Folder};
pub(crate) use self::instructions::join;
pub(crate) use self::servers::tool_prefix;
use crate::edit::{Config, Entry, Placing};
use crate::model::{Found, Mapped, Marketplace, PluginContents, Scope, Server, Thing, dropped, skipped};
use crate::read::Setup;
use crate::sessions::{Copy, Turn};
use crate::{Client, Error, Kind, files};

/// What differs between the targets.
pub(crate) trait Writer: Sync {
    /// The settings file of the item's scope.
    fn settings(&self, target: &Target<'_>) -> Mapped<Config>;

    /// The file that gets hooks.
    fn hooks_file(&self, target: &Target<'_>) -> Mapped<Config> {
        self.settings(target)
    }

    /// The keys of the table of variables for commands.
    fn variables(&self) -> &'static [&'static str] {
        &["env"]
    }

    /// A project's instruction file that is not shared, relative to the project.
    fn private_instructions(&self) -> Option<&'static str>;

    fn server(&self, server: &Server) -> Mapped<Value>;

    fn add_server(&self, target: &mut Target<'_>, name: &str, server: &Server) -> Mapped<()>;

    fn add_project(&self, target: &mut Target<'_>, project: &Path) -> Mapped<()>;

    fn add_marketplace(&self, target: &mut Target<'_>, name: &str, folder: &str, list: &str) -> Mapped<()>;

    fn add_plugin(
        &self,
        target: &mut Target<'_>,
        name: &str,
        from: &Marketplace,
        contents: &PluginContents,
    ) -> Mapped<()>;

    fn add_memory(&self, target: &mut Target<'_>, project: &Path, memory: &Path) -> Mapped<()> {
        let folder = crate::read::memory_folder(target.client, target.homes, project);
        target.add_memory_folder(folder, Folder::copy(memory, &mut Vec::new())?)
    }

    /// The client's own command that adds a marketplace from a folder or repository.
    fn marketplace_command(&self, source: &str, reference: Option<&str>) -> String;

    /// The client's own command that installs a plugin from the marketplace at `source`.
    fn plugin_command(
        &self,
        plugin: &str,
        marketplace: &str,
        source: &str,
        reference: Option<&str>,
    ) -> String;

    fn session_path(&self, homes: &Homes, copy: &Copy) -> PathBuf;

    /// The records that open a copied session.
    fn session_header(&self, homes: &Homes, copy: &Copy) -> Vec<Value>;

    /// The records for the turn at `index` of a copied session.
    fn session_turn(&self, copy: &Copy, index: usize, turn: &Turn) -> Vec<Value>;
}

pub(crate) fn writer(client: Client) -> Result<&'static dyn Writer, Error> {
    match client {
        Client::ClaudeCode => Ok(&claude_code::ClaudeCode),
        Client::Codex => Ok(&codex::Codex),
        Client::QwenCode => Ok(&qwen_code::QwenCode),
        Client::Cursor | Client::Qoder => Err(Error::NoTarget(client)),
    }
}

/// Something to put where nothing is.
pub(crate) enum Write {
    Entry(Config, Entry),
    /// With `joins`, several items may add their texts to the one file.
    File {
        path: PathBuf,
        text: String,
        mode: u32,
        joins: bool,
    },
    Folder(PathBuf, Folder),
}

impl Write {
    pub(crate) fn path(&self) -> &Path {
        match self {
            Self::Entry(Config { path, .. }, _) | Self::File { path, .. } | Self::Folder(path, _) => path,
        }
    }
}

/// What importing one item takes.
#[derive(Default)]
pub(crate) struct Delivery {
    /// The last one makes the item appear. Those before it prepare, and may be there already, so an
    /// item whose delivery was interrupted can be delivered again.
    pub writes: Vec<Write>,
    pub changes: Vec<String>,
    /// Commands that the person must run, where the network is needed.
    pub pending: Vec<String>,
    /// What the person must do afterwards.
    pub afterwards: Vec<String>,
}

/// The target, while one item is translated for it.
pub(crate) struct Target<'a> {
    pub source: Client,
    pub client: Client,
    pub writer: &'static dyn Writer,
    pub homes: &'a Homes,
    /// What the target has already.
    pub existing: &'a Setup<'a>,
    pub item: &'a Found,
    pub delivery: Delivery,
}

impl Target<'_> {
    pub(crate) fn deliver(mut self) -> Mapped<Delivery> {
        let item = self.item;
        // Having the name settles it, whether or not the item could have been translated.
        if matches!(item.kind, Kind::Mcp | Kind::Skill | Kind::Command | Kind::Subagent)
            && !matches!(item.thing, Err(crate::model::Left::Skip(_)))
        {
            self.require_free(item.kind, &item.name)?;
        }
        match item.thing.as_ref().map_err(Clone::clone)? {
            Thing::Server(server) => servers::deliver(&mut self, server),
            Thing::Hook(hook) => hooks::deliver(&mut self, hook),
            Thing::Skill(skill) => prompts::deliver_skill(&mut self, skill),
            Thing::Command(command) => prompts::deliver_command(&mut self, command),
            Thing::Subagent(subagent) => prompts::deliver_subagent(&mut self, subagent),
            Thing::Instructions(instructions) => instructions::deliver(&mut self, instructions),
            Thing::Variable { name, value } => self.variable(name, value),
            Thing::Sandbox { left_out } => self.sandbox(left_out),
            Thing::Project(project) => self.writer.add_project(&mut self, project).map(|()| {
                self.change("registered, without trust");
            }),
            Thing::Marketplace(marketplace) => plugins::deliver_marketplace(&mut self, marketplace),
            Thing::Plugin(plugin) => plugins::deliver_plugin(&mut self, plugin),
            Thing::Memory { project } => self.writer.add_memory(&mut self, project, &item.origin),
            // A session is converted only when it is applied.
            Thing::Session(_) => Ok(()),
        }?;
        Ok(self.delivery)
    }

    fn variable(&mut self, name: &str, value: &crate::syntax::variables::Text) -> Mapped<()> {
        if self.existing.provider_keys.iter().any(|key| key == name) {
            return Err(dropped(format!("it would become the key of one of {}'s providers", self.client)));
        }
        self.require_free(Kind::Setting, &self.item.name)?;
        let keys = [self.writer.variables(), &[name]].concat();
        self.set(self.writer.settings(self)?, &keys, value.write(self.client, "its value")?.into());
        if self.client == Client::Codex {
            self.change("commands see it, but Codex's hooks do not");
        }
        Ok(())
    }

    fn sandbox(&mut self, options: &[String]) -> Mapped<()> {
        if self.client != Client::Codex {
            return Err(dropped(format!("{} has no sandbox of the same kind", self.client)));
        }
        self.require_free(Kind::Setting, "default_permissions")?;
        self.set(self.writer.settings(self)?, &["sandbox_mode"], "workspace-write".into());
        self.change("becomes sandbox_mode = \"workspace-write\"");
        self.delivery.changes.extend(left_out(options));
        Ok(())
    }

    fn scope(&self) -> &Scope {
        &self.item.scope
    }

    fn root(&self) -> PathBuf {
        self.client.root(self.homes)
    }

    /// The client's folder in the item's scope.
    fn folder(&self) -> PathBuf {
        self.scope().project.as_ref().map_or_else(|| self.root(), |it| it.join(self.client.folder_name()))
    }

    /// The same, for what has no private place there.
    fn shared_folder(&self) -> Mapped<PathBuf> {
        if self.scope().private {
            return Err(dropped(format!(
                "it is private, and {} would keep it in a file that the project shares",
                self.client
            )));
        }
        Ok(self.folder())
    }

    fn require_free(&self, kind: Kind, name: &str) -> Mapped<()> {
        match self.existing.find(kind, name, self.scope().project.as_deref()) {
            Some(own) if files::is_same(&own.origin, &self.item.origin) => {
                Err(skipped(format!("{} reads it where it is", self.client)))
            }
            Some(own) => {
                Err(skipped(format!("{} already has {name}, in {}", self.client, own.origin.display())))
            }
            None => Ok(()),
        }
    }

    fn change(&mut self, change: impl Into<String>) {
        self.delivery.changes.push(change.into());
    }

    fn set(&mut self, file: Config, keys: &[&str], value: Value) {
        self.add_entry(file, keys, value, Placing::Key);
    }

    fn add_entry(&mut self, file: Config, keys: &[&str], value: Value, placing: Placing) {
        let keys = keys.iter().map(|key| (*key).to_owned()).collect();
        self.delivery.writes.push(Write::Entry(file, Entry { keys, value, placing }));
    }

    fn add_file(&mut self, path: PathBuf, text: String, joins: bool) {
        let is_shared = self.scope().project.is_some() && !self.scope().private;
        let mode = if is_shared { files::SHARED } else { files::OWNER_ONLY };
        self.delivery.writes.push(Write::File { path, text, mode, joins });
    }

    fn add_memory_folder(&mut self, path: PathBuf, folder: Folder) -> Mapped<()> {
        if files::is_occupied(&path) {
            return Err(skipped(format!("{} already has memory for this project", self.client)));
        }
        self.change("copied byte for byte, unredacted");
        self.delivery.writes.push(Write::Folder(path, folder));
        Ok(())
    }
}

/// The change that names the fields which were left out, if there are any.
pub(crate) fn left_out(fields: &[String]) -> Option<String> {
    (!fields.is_empty()).then(|| format!("left out: {}", fields.join(", ")))
}

/// A table of the fields that are neither null nor empty.
fn table<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let is_empty =
        |it: &Value| it.is_null() || (it.is_array() || it.is_object()) && crate::edit::size(it) == 0;
    fields.into_iter().filter(|(_, value)| !is_empty(value)).collect()
}
