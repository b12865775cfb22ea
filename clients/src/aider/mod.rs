//! Aider, which appends to one Markdown file in each project. A record is all from one start to the next, and a group
//! is such a session. Its lines of tokens are rounded, so its usage is unknown.

mod edits;
mod keys;
mod passages;
#[cfg(test)]
mod tests;

use std::ops::Range;

use annals_model::event::{Message, Record};
use annals_model::path::SEPARATORS;
use annals_model::thread::{Kind, Thread};

use self::passages::{LINE_END, Passage};
use crate::kit::*;
use crate::text;

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("aider"),
    name: "Aider",
    parser_version: 2,
    locations: &[Location::part("", &[Move::File("AIDER_CHAT_HISTORY_FILE")])],
    in_projects: Some(INSIDE),
    files: &[
        // Under a name of their own they are no versions of a project's file, so `assemble` sees the best of each.
        history(&[Root::NAMED_FILE, "*.md"]).named("named"),
        history(&["**/./.aider.chat.history.md"]),
    ],
    related: |_, files| {
        files.iter().flat_map(|file| file.records).filter_map(|it| it.id).map(twins).collect()
    },
    shape: Shape::Own(assemble),
    ..Profile::USUAL
};
const INSIDE: InProjects = InProjects { folder: "", file: ".aider.chat.history.md", list: None };
const HEADER: &str = "# aider chat started at ";
/// The commands whose argument is a prompt.
const MODES: [&str; 5] = ["/ask ", "/code ", "/architect ", "/context ", "/help "];
/// How the prompts start that Aider writes itself.
const NOTICES: [&str; 5] =
    ["<blank>", "/", "!", "# Fix any errors below", "I've written your instructions in comments"];
const REASONING: [&str; 2] = ["thinking-content-7bbeb8e1441453ad999a0bbba8a46d4b", "think"];

const fn history(patterns: &'static [&'static str]) -> Rule {
    Rule::text(patterns, Group::PerRecord, session).split_by(split).in_local_time().scrubbed(keys::masked)
}

/// The local time in the header with which `text` starts.
fn start_of(text: &str) -> Option<&str> {
    let time = text.lines().next()?.strip_prefix(HEADER)?;
    (time.len() == "2026-01-01 00:00:00".len() && text::time(time).is_some()).then_some(time)
}

/// The white space between sessions is in none, so that one stays the same when the next is added or blanked.
fn split(history: &str) -> Result<Vec<Range<usize>>, Damage> {
    let is_start = |at: &usize| history[..*at].ends_with('\n') && start_of(&history[*at..]).is_some();
    let headers = memchr::memmem::find_iter(history.as_bytes(), HEADER).filter(is_start);
    let cuts = Vec::from_iter([0].into_iter().chain(headers).chain([history.len()]));
    let trimmed = |cuts: &[usize]| {
        let text = &history[cuts[0]..cuts[1]];
        let (start, end) = (text.len() - text.trim_start().len(), text.trim_end().len());
        let mark = if text[end..].starts_with(LINE_END) { LINE_END.len() } else { 0 };
        (start < end).then_some(cuts[0] + start..cuts[0] + end + mark)
    };
    Ok(cuts.windows(2).filter_map(trimmed).collect())
}

fn session(place: Place<'_>, text: &str, out: &mut Parsed) -> Result<(), Damage> {
    let (project, start) = (INSIDE.project(place.path), start_of(text));
    let time = start.map_or("earlier".to_owned(), |it| it.replace(['-', ':'], "").replace(' ', "T"));
    out.group = Some(format!("{time}-{}", folder_name(place.path)));
    start.into_iter().for_each(|start| text::date_locally(start, out));

    let body = start.map_or(text, |_| text.split_once('\n').unwrap_or_default().1);
    let (mut model, mut client_version, mut said) = (None, None, String::new());
    let mut edits = edits::Edits::default();
    for passage in passages::of(body) {
        match passage {
            // A mode logs its argument again, and an architect's plan is the editor's prompt.
            Passage::Prompt(prompt) if prompt.trim() == said.trim() => said.clear(),
            Passage::Prompt(prompt) => {
                let argument = MODES.iter().find_map(|mode| prompt.strip_prefix(mode));
                let is_notice =
                    argument.is_none() && NOTICES.iter().any(|it| prompt.trim_start().starts_with(it));
                argument.unwrap_or_default().clone_into(&mut said);
                out.add(if is_notice { Role::Context } else { Role::User }, trimmed(&prompt));
            }
            Passage::Reply(reply) => {
                let (reasoning, answer) = parted(&reply);
                let blocks = reasoning.map(Block::reasoning).into_iter().chain(trimmed(answer));
                out.reply(blocks.collect(), model.clone());
                edits.propose(answer);
                answer.clone_into(&mut said);
            }
            Passage::Output(output) => {
                for line in output.lines() {
                    model = model_in(line).or(model);
                    client_version =
                        client_version.or_else(|| Some(line.strip_prefix("Aider v")?.to_owned()));
                }
                edits.report(&output, out);
            }
        }
    }
    out.session(Session { project, client_version, ..Session::default() });
    if out.record.messages().all(|it| it.role != Role::User) {
        edits.last_commit.into_iter().for_each(|message| out.title(message, TitleOrigin::Summary));
    }
    if let Some(id) = opening(&time, &out.record) {
        (out.record.id, out.also_in) = (Some(id), Some(twins(id)));
        out.link(Link::Twin);
    }
    Ok(())
}

/// Scripts start Aider in several projects at once. The folder's name tells those apart, and survives a move.
/// A file that a variable names has no project, so its own name and a hash of its place do.
fn folder_name(path: &str) -> String {
    let project = INSIDE.project(path);
    let name = project.as_deref().unwrap_or(path).rsplit(SEPARATORS).next().unwrap_or(path);
    if path.starts_with(Root::NAMED) {
        format!("{name}-{:08x}", Key::of(path).0 >> 32)
    } else {
        name.to_owned()
    }
}

/// Every start writes a header, and a header that is cut off looks like a reply. `--commit` needs no prompt.
fn is_opening(message: &Message) -> bool {
    message.role == Role::User || message.model.is_some() || message.calls().next().is_some()
}

/// Stands for a session's start and all up to its first prompt, which stay as it grows.
fn opening(start: &str, record: &Record) -> Option<Key> {
    let count = record.messages().position(is_opening)? + 1;
    Some(record.messages().take(count).fold(Key::of(start), |key, it| key.and_number(it.digest.0)))
}

/// A renamed project has its sessions again, under other ids. Each is copied to a group that is named by its opening.
fn twins(opening: Key) -> String {
    output::group(&format!("twins/{:x}", opening.0))
}

fn model_in(line: &str) -> Option<String> {
    let rest = ["Model: ", "Main model: ", "Models: "].iter().find_map(|label| line.strip_prefix(label))?;
    let (model, _) = rest.split_once(" with ").or_else(|| rest.split_once(" using "))?;
    // Some releases mark a model's abilities with a sign.
    Some(model.trim_end_matches(|it: char| !it.is_ascii()).to_owned())
}

/// The reasoning with which a reply starts, and the rest.
fn parted(reply: &str) -> (Option<&str>, &str) {
    let within =
        |tag| reply.strip_prefix('<')?.strip_prefix(tag)?.strip_prefix('>')?.split_once(&format!("</{tag}>"));
    REASONING
        .into_iter()
        .find_map(within)
        .map_or((None, reply), |(reasoning, rest)| (Some(reasoning.trim()), rest))
}

fn assemble<'a>(group: &str, files: &[File<'a>], related: &Related<'a>) -> Assembly<'a> {
    // Of several copies of a file, the archive gives the one that got furthest. Of two that are equal, a project's counts.
    let claim = |file: &File<'a>| (said(file).len(), INSIDE.project(file.path).is_some());
    let is_renamed = |file: &File<'a>| {
        let mut others =
            related.values().flatten().filter(|it| folder_name(it.path) != folder_name(file.path));
        others.any(|other| said(other).starts_with(&said(file)) && claim(other) >= claim(file))
    };
    let mut thread = Thread::new(group, Kind::Chat);
    for file in files.iter().filter(|file| !output::is_side_group(group) && !is_renamed(file)) {
        turns::append(&mut thread, file, &Default::default());
    }
    let is_opened = thread.turns.iter().any(|turn| is_opening(turn.pieces[0].message));
    turns::assembly(is_opened.then_some(thread))
}

fn said(file: &File<'_>) -> Vec<Key> {
    let messages = file.records.iter().flat_map(Record::messages);
    messages.filter(|it| it.role != Role::Context).map(|it| it.digest).collect()
}
