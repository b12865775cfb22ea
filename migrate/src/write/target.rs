//! Hands one item to the rules for its kind, and collects the writes that they ask for.

use std::path::PathBuf;

use annals_clients::Homes;
use serde_json::Value;

use super::{Delivery, Folder, Write, Writer, hooks, instructions, left_out, plugins, prompts, servers};
use crate::edit::{Config, Entry, Placing};
use crate::model::{Found, Mapped, Scope, Thing, dropped, skipped};
use crate::read::Setup;
use crate::{Client, Kind, files};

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

    pub(super) fn scope(&self) -> &Scope {
        &self.item.scope
    }

    pub(super) fn root(&self) -> PathBuf {
        self.client.root(self.homes)
    }

    /// The client's folder in the item's scope.
    pub(super) fn folder(&self) -> PathBuf {
        self.scope().project.as_ref().map_or_else(|| self.root(), |it| it.join(self.client.folder_name()))
    }

    /// The same, for what has no private place there.
    pub(super) fn shared_folder(&self) -> Mapped<PathBuf> {
        if self.scope().private {
            return Err(dropped(format!(
                "it is private, and {} would keep it in a file that the project shares",
                self.client
            )));
        }
        Ok(self.folder())
    }

    pub(super) fn require_free(&self, kind: Kind, name: &str) -> Mapped<()> {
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

    pub(super) fn change(&mut self, change: impl Into<String>) {
        self.delivery.changes.push(change.into());
    }

    pub(super) fn set(&mut self, file: Config, keys: &[&str], value: Value) {
        self.add_entry(file, keys, value, Placing::Key);
    }

    pub(super) fn add_entry(&mut self, file: Config, keys: &[&str], value: Value, placing: Placing) {
        let keys = keys.iter().map(|key| (*key).to_owned()).collect();
        self.delivery.writes.push(Write::Entry(file, Entry { keys, value, placing }));
    }

    pub(super) fn add_file(&mut self, path: PathBuf, text: String, joins: bool) {
        let is_shared = self.scope().project.is_some() && !self.scope().private;
        let mode = if is_shared { files::SHARED } else { files::OWNER_ONLY };
        self.delivery.writes.push(Write::File { path, text, mode, joins });
    }

    pub(super) fn add_memory_folder(&mut self, path: PathBuf, folder: Folder) -> Mapped<()> {
        if files::is_occupied(&path) {
            return Err(skipped(format!("{} already has memory for this project", self.client)));
        }
        self.change("copied byte for byte, unredacted");
        self.delivery.writes.push(Write::Folder(path, folder));
        Ok(())
    }
}
