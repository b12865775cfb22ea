//! Hands one item to the rules for its kind.

use super::{Delivery, Target, hooks, instructions, plugins, prompts, servers};
use crate::left::{Left, Mapped, dropped, left_out};
use crate::model::Thing;
use crate::syntax::variables::Text;
use crate::{Client, Kind};

impl Target<'_> {
    pub(crate) fn deliver(mut self) -> Mapped<Delivery> {
        let item = self.item;
        // Having the name settles it, whether or not the item could have been translated.
        if matches!(item.kind, Kind::Mcp | Kind::Skill | Kind::Command | Kind::Subagent)
            && !matches!(item.thing, Err(Left::Skip(_)))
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

    fn variable(&mut self, name: &str, value: &Text) -> Mapped<()> {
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
}
