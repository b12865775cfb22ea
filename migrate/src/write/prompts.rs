//! Skills, commands and subagents.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Folder, Sharing, Target, Write, table};
use crate::files::is_single_part;
use crate::left::{Mapped, dropped, left_out, skipped};
use crate::model::{Command, Skill, Subagent, Thing};
use crate::syntax::front::Document;
use crate::syntax::matcher::Tool;
use crate::syntax::prose::Rewording;
use crate::syntax::template::Template;
use crate::{Client, Kind, files};

const MANUAL: &str = "disable-model-invocation";
const CODEX_POLICY: &str = "agents/openai.yaml";
/// The fields of the open standard for skills, which every target takes.
const SKILL_FIELDS: [&str; 6] = ["name", "description", "license", "compatibility", "metadata", "version"];
/// Those that Claude Code and Qwen Code add.
const MORE_SKILL_FIELDS: [&str; 5] = [MANUAL, "user-invocable", "argument-hint", "when_to_use", "paths"];
const LONGEST_DESCRIPTION: usize = 200;

pub(super) fn deliver_skill(target: &mut Target<'_>, skill: &Skill) -> Mapped<()> {
    let item = target.item;
    let folder = target.skill(&item.name, &item.origin, skill)?;
    target.delivery.writes.push(Write::Folder(target.skills_folder().join(&item.name), folder));
    Ok(())
}

pub(super) fn deliver_command(target: &mut Target<'_>, command: &Command) -> Mapped<()> {
    let name = &target.item.name;
    if !name.split(':').all(is_single_part) {
        return Err(dropped("its name is not made of plain file names"));
    }
    let mut document = target.command(command, target.source)?;
    if target.client != Client::Codex {
        target.require_free(Kind::Skill, name)?;
        target.add_file(
            target.folder().join("commands").join(command_file(name)),
            document.write(),
            Sharing::Alone,
        );
        return Ok(());
    }
    let name = name.replace(':', "-");
    target.require_free(Kind::Skill, &name)?;
    target.change(format!("becomes the skill {name}, which only you can invoke"));
    document.set("name", &*name);
    let mut folder = Folder::default();
    target.complete_skill(&name, Skill { document, manual: true }, &mut folder, "")?;
    target.delivery.writes.push(Write::Folder(target.skills_folder().join(name), folder));
    Ok(())
}

pub(super) fn deliver_subagent(target: &mut Target<'_>, subagent: &Subagent) -> Mapped<()> {
    let project = &target.scope().project;
    let mut own = target.existing.found.iter().filter(|found| found.scope.project == *project);
    if own.any(|found| matches!(&found.thing, Ok(Thing::Subagent(it)) if it.name == subagent.name)) {
        return Err(skipped(format!("{} already has a subagent named {}", target.client, subagent.name)));
    }
    let text = target.subagent(subagent)?;
    let extension = if target.client == Client::Codex { "toml" } else { "md" };
    target.add_file(
        target.folder().join("agents").join(format!("{}.{extension}", target.item.name)),
        text,
        Sharing::Alone,
    );
    Ok(())
}

/// The path of a command's file below the commands folder.
pub(super) fn command_file(name: &str) -> PathBuf {
    format!("{name}.md").split(':').collect()
}

impl Target<'_> {
    fn skills_folder(&self) -> PathBuf {
        match self.client {
            Client::Codex => self.scope().project.as_ref().unwrap_or(&self.homes.home).join(".agents"),
            _ => self.folder(),
        }
        .join("skills")
    }

    /// A copy of the skill's folder, as the target needs it.
    pub(super) fn skill(&mut self, name: &str, source: &Path, skill: &Skill) -> Mapped<Folder> {
        let mut folder = Folder::copy(source, &mut self.delivery.changes)?;
        let document = self.reword(&skill.document);
        if self.client != Client::ClaudeCode && Template::parse(&document.body, self.source).takes_arguments()
        {
            self.change(format!("{} may not fill in its arguments", self.client));
        }
        let policy = if self.client == Client::Codex {
            files::text(&source.join(CODEX_POLICY))?
        } else {
            String::new()
        };
        let policy = if folder.0.contains_key(Path::new(CODEX_POLICY)) { &policy } else { "" };
        self.complete_skill(name, Skill { document, manual: skill.manual }, &mut folder, policy)?;
        Ok(folder)
    }

    fn complete_skill(
        &mut self,
        name: &str,
        Skill { mut document, manual }: Skill,
        folder: &mut Folder,
        policy: &str,
    ) -> Mapped<()> {
        let more: &[_] = if self.client == Client::Codex { &[] } else { &MORE_SKILL_FIELDS };
        let mut lost = document.keep_only(&[&SKILL_FIELDS, more].concat());
        lost.retain(|key| key != MANUAL);
        self.delivery.changes.extend(left_out(&lost));
        if self.client != Client::ClaudeCode {
            for (key, value) in [("name", name.to_owned()), ("description", first_line(&document.body, name))]
            {
                if document.text(key).is_none() {
                    document.set(key, value);
                    self.change(format!("gets a {key}, which {} needs", self.client));
                }
            }
        }
        if manual && self.client == Client::Codex {
            folder.put(
                CODEX_POLICY,
                manual_policy(policy).ok_or_else(|| dropped(format!("its {CODEX_POLICY} does not parse")))?,
            );
            self.change(format!("the model cannot invoke it, by {CODEX_POLICY}"));
        } else if manual {
            document.set(MANUAL, true);
        }
        folder.put("SKILL.md", document.write());
        Ok(())
    }

    /// The command's file, from one that is written in the `format` of some client.
    pub(super) fn command(&mut self, command: &Command, format: Client) -> Mapped<Document> {
        let mut document = self.reword(&command.document);
        let body = Template::parse(&document.body, format).write(self.client)?;
        if body != document.body {
            self.change(format!("its placeholders are written as {} spells them", self.client));
        }
        document.body = body;
        let lost = document.keep_only(&["description", "argument-hint", MANUAL]);
        self.delivery.changes.extend(left_out(&lost));
        Ok(document)
    }

    pub(super) fn subagent(&mut self, subagent: &Subagent) -> Mapped<String> {
        let client = self.client;
        let mut document = Document::plain(&subagent.body);
        document.set("name", &*subagent.name);
        document.set("description", &*subagent.description);
        let mut document = self.reword(&document);
        self.delivery.changes.extend(left_out(&subagent.left_out));
        if client == Client::Codex {
            if subagent.tools.is_some() || !subagent.denied_tools.is_empty() {
                return Err(dropped("Codex cannot limit a subagent's tools"));
            }
            let fields = table([
                ("name", json!(subagent.name)),
                ("description", json!(document.text("description"))),
                ("sandbox_mode", json!(subagent.read_only.then_some("read-only"))),
                ("developer_instructions", json!(document.body.trim())),
            ]);
            return toml::to_string(&fields)
                .map_err(|error| dropped(format!("it cannot be written as TOML: {error}")));
        }
        if subagent.read_only {
            return Err(dropped(format!("{client} cannot hold a subagent to reading")));
        }
        if subagent.tools.as_ref().is_some_and(Vec::is_empty) {
            return Err(dropped(format!("it has no tools, and {client} would give it all")));
        }
        for (key, tools) in [
            ("tools", subagent.tools.as_deref().unwrap_or_default()),
            ("disallowedTools", &subagent.denied_tools),
        ] {
            let names = tools.iter().map(|tool| Tool::write(tool, client)).collect::<Mapped<Vec<_>>>()?;
            if !names.is_empty() {
                self.change(format!("its {key} are {}", names.join(", ")));
                document.set(
                    key,
                    if client == Client::ClaudeCode { json!(names.join(", ")) } else { json!(names) },
                );
            }
        }
        Ok(document.write())
    }

    fn reword(&mut self, original: &Document) -> Document {
        let mut rewording = Rewording::new(self.source, self.client, &original.write());
        let mut document = original.clone();
        if let Some(description) = original.text("description") {
            document.set("description", rewording.apply(description, "description"));
        }
        document.body = rewording.apply(&original.body, "text");
        self.delivery.changes.extend(rewording.changes());
        document
    }
}

fn first_line(body: &str, fallback: &str) -> String {
    let line = body.lines().map(|line| line.trim_start_matches('#').trim()).find(|line| !line.is_empty());
    line.unwrap_or(fallback).chars().take(LONGEST_DESCRIPTION).collect()
}

/// Codex's file about a skill, with the policy that only the person invokes it.
fn manual_policy(text: &str) -> Option<String> {
    let mut fields =
        serde_norway::from_str::<Option<serde_json::Map<String, Value>>>(text).ok()?.unwrap_or_default();
    let policy = fields.entry("policy").or_insert(json!({})).as_object_mut()?;
    policy.insert("allow_implicit_invocation".into(), false.into());
    serde_norway::to_string(&fields).ok()
}
