//! Hooks, which have one shape in all targets but not one meaning.

use serde_json::{Value, json};

use super::{Target, table};
use crate::Client;
use crate::edit::{Config, Entry, Placing};
use crate::left::{Mapped, dropped, skipped};
use crate::model::Hook;
use crate::syntax::events::{QWEN_MILLISECONDS_FROM, events};
use crate::syntax::pattern;

const CODEX_SESSION_END_SECONDS: f64 = 3.0;
const CURSOR_FIELDS: [&str; 4] =
    ["conversation_id", "workspace_roots", "followup_message", "additional_context"];
/// The variables that hold the project's folder, and the targets that set each.
const PROJECT_VARIABLES: [(&str, &[Client]); 4] = [
    ("CLAUDE_PROJECT_DIR", &[Client::ClaudeCode, Client::QwenCode]),
    ("QWEN_PROJECT_DIR", &[Client::QwenCode]),
    ("QODER_PROJECT_DIR", &[]),
    ("CURSOR_PROJECT_DIR", &[]),
];

pub(super) fn deliver(target: &mut Target<'_>, hook: &Hook) -> Mapped<()> {
    let value = group(hook, target.source, target.client, &mut target.delivery.changes)?;
    let file = target.writer.hooks_file(target)?;
    let entry = Entry { keys: vec!["hooks".into(), hook.event.into()], value, placing: Placing::HookGroup };
    let neighbours = match target.client {
        Client::Codex => vec![Config::toml(target.folder().join("config.toml"))],
        Client::ClaudeCode if target.scope().project.is_some() => ["settings.json", "settings.local.json"]
            .map(|name| Config::json(target.folder().join(name)))
            .into(),
        _ => Vec::new(),
    };
    if neighbours.iter().chain([&file]).any(|it| it.read().is_ok_and(|settings| entry.is_taken(&settings))) {
        return Err(skipped(format!("{} already has a hook for this event and matcher", target.client)));
    }
    target.delivery.writes.push(super::Write::Entry(file, entry));
    ask_for_review(target);
    Ok(())
}

pub(super) fn ask_for_review(target: &mut Target<'_>) {
    if target.client == Client::Codex {
        let step = "Accept each hook in Codex's /hooks: until then it passes over them in silence.";
        target.delivery.afterwards.push(step.to_owned());
    }
}

/// The hook as a group with one handler.
pub(super) fn group(hook: &Hook, from: Client, to: Client, changes: &mut Vec<String>) -> Mapped<Value> {
    if !events(to).any(|event| event == hook.event) {
        return Err(dropped(format!("{to} has no {} event", hook.event)));
    }
    let matcher = hook.matcher.write(to)?;
    let with_qwen = [from, to].contains(&Client::QwenCode);
    let differing = [("transcript_path", true), ("tool_name", with_qwen), ("file_path", to == Client::Codex)];
    let mut differing =
        differing.into_iter().chain(CURSOR_FIELDS.map(|field| (field, from == Client::Cursor)));
    if let Some((field, _)) = differing.find(|(field, differs)| *differs && hook.code.contains(field)) {
        return Err(dropped(format!("it uses {field}, which differs in {to}")));
    }
    if with_qwen && has_quoted_variable(&hook.command) {
        return Err(dropped("it has a quoted $variable, which Qwen Code expands and a shell does not"));
    }
    if to == Client::QwenCode && reads_own_variable(&hook.command) {
        return Err(dropped("it sets a $variable, which Qwen Code would expand before the shell has set it"));
    }
    changes.extend(hook.changes.iter().cloned());
    changes.extend(matcher.as_ref().map(|matcher| format!("runs on {}, for {matcher}", hook.event)));
    let mut command = hook.command.clone();
    for (name, _) in
        PROJECT_VARIABLES.iter().filter(|(name, set_by)| hook.code.contains(name) && !set_by.contains(&to))
    {
        if cfg!(windows) {
            return Err(dropped(format!("it uses {name}, which {to} does not set")));
        }
        command = format!("export {name}=\"$PWD\"; {command}");
        changes.push(format!("{name} is set for it, since {to} does not"));
    }
    let handler = table([
        ("type", "command".into()),
        ("command", command.into()),
        ("timeout", timeout(hook, from, to, changes)?.into()),
        ("statusMessage", hook.status_message.clone().into()),
        ("async", hook.background.into()),
    ]);
    Ok(table([("matcher", matcher.into()), ("hooks", json!([handler]))]))
}

fn timeout(hook: &Hook, from: Client, to: Client, changes: &mut Vec<String>) -> Mapped<Option<u64>> {
    if to == Client::Codex && hook.event == "SessionEnd" {
        return match hook.timeout_seconds {
            Some(seconds) if seconds > CODEX_SESSION_END_SECONDS => {
                Err(dropped("it needs more than the 3 seconds that Codex gives a SessionEnd hook"))
            }
            seconds => Ok(seconds.map(|it| it.ceil() as u64)),
        };
    }
    let default = |client| match client {
        Client::QwenCode => Some(60.0),
        Client::ClaudeCode | Client::Codex => Some(600.0),
        Client::Cursor | Client::Qoder => None,
    };
    let seconds = hook.timeout_seconds.map(f64::ceil).or_else(|| {
        let seconds = default(from).filter(|own| Some(*own) != default(to))?;
        changes.push(format!("keeps {from}'s default timeout of {seconds} seconds"));
        Some(seconds)
    });
    let in_milliseconds = |seconds| to == Client::QwenCode && seconds >= QWEN_MILLISECONDS_FROM;
    Ok(seconds.map(|seconds| if in_milliseconds(seconds) { seconds * 1000.0 } else { seconds } as u64))
}

/// Whether a `$variable` stands in single quotes or behind a backslash, where a shell leaves it alone.
fn has_quoted_variable(command: &str) -> bool {
    pattern!(r#"(?s)'[^']*'|"(?:\\.|[^"\\])*"|\\\$?."#).find_iter(command).map(|it| it.as_str()).any(
        |quoted| {
            let variable = if quoted.starts_with('\'') {
                pattern!(r"\$\{?[A-Za-z_]")
            } else {
                pattern!(r"\\\$[{A-Za-z_]")
            };
            variable.is_match(quoted)
        },
    )
}

/// Whether the command uses a variable after giving it a value.
fn reads_own_variable(command: &str) -> bool {
    let mut assigned = std::collections::HashSet::new();
    let mentions = pattern!(
        r"\$\{?(?<used>[A-Za-z0-9_]+)|(?:for|read(?: -r)?) (?<bound>[A-Za-z0-9_]+)|(?<set>[A-Za-z0-9_]+)=[^\s;]*"
    );
    mentions.captures_iter(command).any(|found| {
        assigned.extend(found.name("bound").or(found.name("set")).map(|name| name.as_str()));
        // The project's folder is the same before and after.
        found
            .name("used")
            .is_some_and(|it| assigned.contains(it.as_str()) && !it.as_str().ends_with("_PROJECT_DIR"))
    })
}
