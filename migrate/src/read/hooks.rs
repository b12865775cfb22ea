//! Hooks. Their commands and scripts are read, and never run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Settings, Setup, elements, entries};
use crate::left::{Mapped, dropped, skipped};
use crate::model::{Hook, Scope, Thing};
use crate::syntax::events::{QWEN_MILLISECONDS_FROM, events};
use crate::syntax::matcher::Matcher;
use crate::syntax::{pattern, quote};
use crate::{Client, Kind, files};

/// The longest script that is searched for what it reads.
const LARGEST_SCRIPT: u64 = 4 << 20;
/// Cursor's events that only observe, by the other clients' names.
const CURSOR_EVENTS: [&str; 6] =
    ["PostToolUse", "SessionStart", "SessionEnd", "Stop", "SubagentStop", "PreCompact"];
const CURSOR_GATES: [&str; 4] = ["preToolUse", "permissionRequest", "userPromptSubmit", "subagentStart"];

impl Setup<'_> {
    /// Reads the hooks of one scope's files. A file in `inherited` may switch them off.
    pub(super) fn hooks(&mut self, files: &[&Settings], inherited: &[&Settings]) {
        let switch = |file: &&Settings| {
            file.value["disableAllHooks"]
                .as_bool()
                .or(file.value["features"]["hooks"].as_bool().map(|on| !on))
        };
        let all_off = inherited.iter().chain(files).rev().find_map(switch) == Some(true);
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for file in files {
            for (event, groups) in entries(&file.value["hooks"]) {
                for (group, handler) in elements(groups).filter(|it| it.is_object()).flat_map(handlers) {
                    let place = counts.entry(event).or_default();
                    *place += 1;
                    let hook = match all_off {
                        true => Err(skipped("all hooks are switched off")),
                        false => self.hook(event, group, handler, file).map(Thing::Hook),
                    };
                    self.add(Kind::Hook, format!("{event}#{place}"), &file.scope, &file.path, hook);
                }
            }
        }
    }

    fn hook(&self, event: &str, group: &Value, handler: &Value, file: &Settings) -> Mapped<Hook> {
        let event = self.event(event)?;
        if let Some(kind) = handler.get("type").filter(|kind| *kind != "command") {
            return Err(dropped(format!("only command hooks move, and its type is {kind}")));
        }
        let grouped = group.get("hooks").is_some();
        if !grouped && self.client != Client::Cursor {
            return Err(dropped(format!(
                "it is in no `hooks` list, so {} does not run it either",
                self.client
            )));
        }
        let carried = ["type", "command", "timeout", "statusMessage", "async", "matcher"];
        let outer = entries(group).map(|it| it.0).filter(|key| grouped && *key != "hooks");
        let keys = entries(handler).map(|it| it.0).chain(outer);
        let left_out = super::allowlist(keys, &carried, &["name", "description"])?;
        let mut changes = Vec::from_iter(crate::left::left_out(&left_out));
        let command = handler["command"].as_str().filter(|command| !command.trim().is_empty());
        let mut command = command.ok_or_else(|| dropped("it has no command"))?.to_owned();
        if self.client == Client::Cursor {
            let anchored = anchor(&command, file.scope.project.as_ref().unwrap_or(&self.root));
            changes.extend((anchored != command).then(|| "its relative path is made absolute".to_owned()));
            command = anchored;
        }
        let matcher = match &group["matcher"] {
            Value::Null => "",
            other => other.as_str().ok_or_else(|| dropped("its matcher is not text"))?,
        };
        let timeout = handler.get("timeout").map(|it| {
            it.as_f64().filter(|it| *it > 0.0).ok_or_else(|| dropped("its timeout is not a positive number"))
        });
        let in_milliseconds =
            |number: f64| self.client == Client::QwenCode && number >= QWEN_MILLISECONDS_FROM;
        Ok(Hook {
            event,
            matcher: Matcher::parse(matcher, event, self.client)?,
            code: self.with_scripts(&command, &file.scope),
            command,
            timeout_seconds: timeout
                .transpose()?
                .map(|it| if in_milliseconds(it) { it / 1000.0 } else { it }),
            status_message: handler["statusMessage"].as_str().map(str::to_owned),
            background: handler["async"].as_bool(),
            changes,
        })
    }

    fn event(&self, name: &str) -> Mapped<&'static str> {
        let known = match self.client {
            Client::Cursor if CURSOR_GATES.contains(&name) || name.starts_with("before") => {
                return Err(dropped(
                    "it answers with `permission`, which the target ignores: it would block nothing",
                ));
            }
            Client::Cursor => CURSOR_EVENTS.into_iter().find(|it| it.eq_ignore_ascii_case(name)),
            client => events(client).find(|it| *it == name),
        };
        known.ok_or_else(|| dropped(format!("the event {name} has no counterpart")))
    }

    /// The command, followed by the text of each script that it names.
    fn with_scripts(&self, command: &str, scope: &Scope) -> String {
        let mut bases: Vec<_> = scope.project.as_ref().map_or(self.projects, std::slice::from_ref).to_vec();
        bases.push(self.root.clone());
        let programs = self.homes.variable("PATH").map(std::env::split_paths).into_iter().flatten();
        let program = command.split_whitespace().next().unwrap_or_default();
        let mut paths: Vec<_> =
            programs.map(|folder| folder.join(program)).find(|it| it.is_file()).into_iter().collect();
        let loose = command.replace(['"', '\''], "");
        let loose = loose.split(|it: char| it.is_whitespace() || ";|&<>()=`".contains(it)).map(str::to_owned);
        for word in shlex::split(command).into_iter().flatten().chain(loose) {
            match pattern!(r"^(?:~|\$\{?([A-Za-z_]+)(?::-[^}]*)?\}?)/(.*)").captures(&word) {
                Some(found) if found.get(1).is_none_or(|name| name.as_str() == "HOME") => {
                    paths.push(self.homes.home.join(&found[2]));
                }
                Some(found) => paths.extend(bases.iter().map(|base| base.join(&found[2]))),
                // What follows `$(git rev-parse --show-toplevel)` looks absolute, but lies in the project.
                None => paths.extend(
                    bases.iter().flat_map(|base| [base.join(&word), base.join(word.trim_start_matches('/'))]),
                ),
            }
        }
        paths.sort();
        paths.dedup();
        std::iter::once(command.to_owned())
            .chain(paths.into_iter().filter_map(script))
            .collect::<Vec<_>>()
            .join("\n")
    }
}

/// Each handler with its group. Cursor has no groups: there a handler is its own.
fn handlers(group: &Value) -> Vec<(&Value, &Value)> {
    match group.get("hooks") {
        Some(list) => elements(list).map(|handler| (group, handler)).collect(),
        None => vec![(group, group)],
    }
}

fn script(path: PathBuf) -> Option<String> {
    path.metadata().ok().filter(|found| found.len() <= LARGEST_SCRIPT)?;
    let bytes = files::read(&path).ok()??;
    (!bytes.contains(&0)).then(|| String::from_utf8_lossy(&bytes).into_owned())
}

/// Makes the paths in `command` that are relative to `folder` absolute.
fn anchor(command: &str, folder: &Path) -> String {
    let words = pattern!(r#"(?:"[^"]*"|'[^']*'|[^\s"';|&<>()])+"#);
    let anchored = words.replace_all(command, |found: &regex::Captures<'_>| {
        let word = shlex::split(&found[0]).and_then(|mut words| words.pop()).unwrap_or_default();
        let is_program = command[..found.get_match().start()].trim().is_empty();
        let is_path = word.starts_with("./")
            || word.starts_with("../")
            || if is_program { word.contains('/') } else { folder.join(&word).is_file() };
        if is_path && Path::new(&word).is_relative() && !word.contains(['$', '~', '=', '`', '*']) {
            quote(&folder.join(word.trim_start_matches("./")).to_string_lossy())
        } else {
            found[0].to_owned()
        }
    });
    anchored.into_owned()
}
