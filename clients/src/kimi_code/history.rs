//! `user-history/`: all that was typed in one folder, without times or sessions.
//!
//! Forgetting a session finds its prompts by their words, in the log of its own folder.

use std::collections::BTreeSet;

use annals_model::event::Event;
use annals_model::thread::{Kind, Thread};

use crate::kit::*;

/// `{folder}` is the MD5 of the project's path.
pub(super) const PATHS: &[&str] = &["user-history/{folder}.jsonl"];
/// A log's group.
const GROUP: ProjectFolder = ProjectFolder("prompts:", projects::md5);
/// What stands for an attachment starts so, and ends with `]`.
const PLACEHOLDERS: [&str; 3] = ["[image #", "[video #", "[image:"];

records! { "camelCase";
    struct Entry { content }
}

pub(super) fn entry(place: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let Entry { content } = serde_json::from_str(line)?;
    let text = content.filled().ok_or_else(|| Damage("the entry has no text".to_owned()))?;
    let group = [GROUP.0, place.get("folder").unwrap_or_default()].concat();
    out.link(Link::PartOf(Key::of(&group)));
    out.group = Some(group);
    out.record.id = Some(key(text));
    out.link(Link::Twin);
    out.link(Link::Logged(all_words(Key::default(), text)));
    out.add(if is_command(text) { Role::Context } else { Role::User }, trimmed(text));
    Ok(())
}

/// The logs of a session. The Python CLI's folders end in the same hash, and Kimi Code's `wd_` ones in another.
pub(super) fn logs(path: &str, projects: &[&str]) -> Vec<String> {
    let folder = path.strip_prefix("sessions/").and_then(|it| it.split('/').next());
    let hash = folder.filter(|it| !it.starts_with("wd_")).and_then(|it| it.rsplit('_').next());
    let mut logs = Vec::from_iter(hash.map(|hash| [GROUP.0, hash].concat()));
    for project in projects {
        logs.extend(GROUP.of(project));
        // A session may spell a Windows path with `/`, and the hash is of the system's own spelling.
        if project.get(1..2) == Some(":") || project.starts_with("//") {
            logs.extend(GROUP.of(&project.replace('/', "\\")));
        }
    }
    logs
}

/// Links a session's record to the entries that repeat its prompt.
pub(super) fn link_prompts(out: &mut Parsed) {
    let prompts = out.record.events.iter().filter_map(|event| match event {
        Event::Message(message) if message.role == Role::User => out.contents.get(message.slot as usize),
        _ => None,
    });
    let mut keys = BTreeSet::new();
    for blocks in prompts {
        let mut all = None;
        for block in blocks {
            if let Block::Text { text } = block {
                keys.insert(key(text));
                all = Some(all_words(all.unwrap_or_default(), text));
            }
        }
        keys.extend(all);
    }
    keys.into_iter().for_each(|words| out.link(Link::Logged(words)));
}

/// The key of the words `before`, and of all in `text` but its placeholders. Only that shows two prompts to be equal.
fn all_words(mut before: Key, text: &str) -> Key {
    let text = text.trim().strip_prefix("/skill:").map_or_else(|| text.to_owned(), |it| format!("/{it}"));
    let mut rest = text.as_str();
    while let Some(start) = PLACEHOLDERS.iter().filter_map(|it| rest.find(it)).min()
        && let Some((_, after)) = rest[start..].split_once(']')
    {
        before = rest[..start].split_whitespace().fold(before, Key::and);
        rest = after;
    }
    rest.split_whitespace().fold(before, Key::and)
}

/// The first words that both places spell alike: a session renames a skill, and parts the text at each attachment.
fn key(text: &str) -> Key {
    let mut rest = text.trim();
    if let Some((_, arguments)) = rest.split_once(char::is_whitespace).filter(|_| rest.starts_with('/')) {
        rest = arguments.trim_start();
    }
    while PLACEHOLDERS.iter().any(|it| rest.starts_with(it))
        && let Some((_, after)) = rest.split_once(']')
    {
        rest = after.trim_start();
    }
    let end = PLACEHOLDERS.iter().filter_map(|it| rest.find(it)).min().unwrap_or(rest.len());
    rest[..end].split_whitespace().fold(Key::default(), Key::and)
}

/// The prompt log, if that is what the group holds.
pub(super) fn thread<'a>(group: &str, files: &[File<'a>], folder: &Related<'a>) -> Option<Thread<'a>> {
    Place::of(PATHS, files.first()?.path)?;
    let mut thread = Thread::new(group, Kind::PromptLog);
    thread.describe(folder.values().flatten().flat_map(|file| file.records));
    files.iter().for_each(|file| turns::append(&mut thread, file, &Default::default()));
    thread.housekeeping = thread.turns.iter().all(|turn| turn.role != Role::User);
    Some(thread)
}
