//! Claude Desktop's Cowork. A group is a task: the app's record of it, a folder of Claude Code's own, and an audit log.

mod audit;
mod mounts;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use annals_model::event::{Event, Millis};
use annals_model::thread::{Kind, Thread, Turn};
use rustc_hash::FxHashSet;

use crate::claude_code::PROFILE as CLAUDE;
use crate::kit::*;

/// Patterns that go on from a task's name.
macro_rules! of_task {
    ($($rest:literal),*) => {
        &[$(concat!("*/*/local_{task}", $rest), concat!("*/*/agent/local_{task}", $rest)),*]
    };
}

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("claude-cowork"),
    name: "Claude Cowork",
    parser_version: 3,
    injected: &INJECTED,
    locations: &[
        Location::new("Library/Application Support/Claude/local-agent-mode-sessions", &[]).on(Os::MacOs),
        Location::new(".config/Claude/local-agent-mode-sessions", &[Move::Below("XDG_CONFIG_HOME", TASKS)])
            .on(Os::Linux),
        Location::new("AppData/Roaming/Claude/local-agent-mode-sessions", &[Move::Below("APPDATA", TASKS)])
            .on(Os::Windows),
        Location::new(
            "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/local-agent-mode-sessions",
            &[],
        )
        .on(Os::Windows),
    ],
    files: &[
        Rule::skip(Skip::SECRET, of_task!("/.audit-key", "/.claude/.c*.json*", "/.claude/backups")),
        Rule::skip(Skip::PROJECT_FILES, of_task!("/outputs", "/uploads")),
        Rule::skip(Skip::RUNTIME, &["skills-plugin"]),
        Rule::document(of_task!(".json"), TASK, record)
            .scrubbed(|it| scrub::emptied(it, &["remoteMcpServersConfig", "mcpServers", "env", "headers"])),
        Rule::lines(of_task!("/audit.jsonl"), TASK, audit::line),
        Rule::notes(&["*/*/memory/**.md", "*/*/agent/memory/**.md", "*/*/spaces/*/memory/**.md"]),
        Rule::notes(&["*/*/{parent}/.claude/plans/*.md", "*/*/{parent}/.claude/todos/*.json"]),
        Rule::notes(&["*/*/{parent}/.claude/tasks/*/*.json", "*/*/{parent}/.claude/projects/*/memory/**.md"]),
        of_claude(Rule::lines(OF_CLAUDE, TASK, line)).only_if(|it| framing(it) == Some(Framing::Lines)),
        of_claude(Rule::document(OF_CLAUDE, TASK, line)).only_if(|it| framing(it) == Some(Framing::Document)),
        of_claude(Rule::text(OF_CLAUDE, TASK, line)).only_if(|it| framing(it) == Some(Framing::Text)),
        of_claude(Rule::opaque(OF_CLAUDE, TASK)).only_if(|it| framing(it).is_some()),
        Rule::skip(Skip::RUNTIME, of_task!("/.claude/*")),
        Rule::skip(Skip::RUNTIME, &["*/*/*.json", "*/*/cowork_plugins", "*/*/rpm", "*/*/debug"]),
    ],
    shape: Shape::Own(assemble),
    ..Profile::USUAL
};
const TASKS: &str = "Claude/local-agent-mode-sessions";
const TASK: Group = Group::Named("local_{task}");
const OF_CLAUDE: &[&str] = of_task!("/.claude/projects/{rest..}");
const INJECTED: Injected = Injected { tags: &["uploaded_files"], ..Injected::NONE };

const fn of_claude(rule: Rule) -> Rule {
    rule.named("{rest}")
}

/// The path within the task's own folder of Claude Code.
fn for_claude(path: &str) -> Option<&str> {
    Some(path.split_once("/.claude/")?.1)
}

fn framing(place: Place<'_>) -> Option<Framing> {
    Some(CLAUDE.classify(for_claude(place.path)?).ok()?.framing)
}

records! { "camelCase";
    struct Task {
        title, cwd, user_selected_folders, model, created_at, vm_process_name, process_name,
        folder_mount_names = Loose<'a, BTreeMap<String, Loose<'a>>>,
    }
}

fn record(_: Place<'_>, document: &str, out: &mut Parsed) -> Result<(), Damage> {
    let task: Task<'_> = serde_json::from_str(document)?;
    out.record.time = task.created_at.time();
    let folders = Vec::from_iter(task.user_selected_folders.items().filter_map(Loose::string));
    let named = task.folder_mount_names.object().unwrap_or_default();
    let machine = task.vm_process_name.filled().or(task.process_name.filled());
    if let Some(machine) = machine.or_else(|| task.cwd.as_str().strip_prefix("/sessions/")?.split('/').next())
    {
        mounts::link(machine, &folders, &named, out);
    }
    out.visits(named.into_keys().filter(|it| !folders.contains(it)));
    out.workspace(if folders.is_empty() { Vec::from_iter(task.cwd.string()) } else { folders });
    out.state(StateKind::ModelSelection, "model", task.model.string());
    task.title.string().into_iter().for_each(|it| out.title(it, TitleOrigin::Generated));
    Ok(())
}

fn line(place: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    CLAUDE.parse(for_claude(place.path).unwrap_or_default(), line, out)?;
    adapt(out);
    Ok(())
}

/// Claude Code works in a virtual machine or a scratch folder, so only the task's record knows the project.
fn adapt(out: &mut Parsed) {
    (out.owner, out.also_in) = (None, None);
    for event in &mut out.record.events {
        if let Event::Session(session) = event {
            **session = Session { client_version: session.client_version.take(), ..Session::default() };
        }
    }
    let is_prompt = |event: &mut Event| matches!(event, Event::Message(it) if it.role == Role::User);
    if out.record.events.pop_if(is_prompt).is_some() {
        INJECTED.add(out.contents.pop().unwrap_or_default(), out);
    }
}

fn assemble<'a>(task: &str, files: &[File<'a>], _: &Related<'a>) -> Assembly<'a> {
    let (mut chats, mut subagents): (Vec<_>, Vec<_>) =
        threads_of_claude(files).into_iter().partition(|it| it.kind == Kind::Chat);
    chats.sort_by_key(start);
    let mut whole = Thread::new(task, Kind::Chat);
    let own = || files.iter().filter(|file| for_claude(file.path).is_none());
    whole.describe(own().flat_map(|file| file.records));
    for log in own().filter(|file| file.path.ends_with(".jsonl")) {
        let records = chats.iter().flat_map(|it| &it.turns).flat_map(|it| &it.pieces).map(|it| it.record);
        subagents.extend(audit::fill(&mut whole, log, records));
    }

    // The app starts Claude Code anew after a failure, with or without a copy of what was said.
    let mut seen = FxHashSet::default();
    for chat in chats {
        let is_new = |turn: &Turn<'_>| {
            turn.pieces[0].record.id.is_none_or(|id| seen.insert((id, turn.pieces[0].message.slot)))
        };
        whole.turns.extend(chat.turns.into_iter().filter(is_new));
        whole.responses.extend(chat.responses);
        whole.response_models.extend(chat.response_models);
        whole.spawned.extend(chat.spawned);
        whole.title = whole.title.or(chat.title);
        whole.client_version = whole.client_version.or(chat.client_version);
    }
    for subagent in &mut subagents {
        (subagent.parent, subagent.project) = (Some(task.to_owned()), whole.project.clone());
        subagent.mounts.clone_from(&whole.mounts);
    }
    turns::assembly(std::iter::once(whole).chain(subagents))
}

fn start(thread: &Thread<'_>) -> Option<Millis> {
    thread.turns.iter().filter(|turn| !turn.copied).find_map(|turn| turn.pieces[0].record.time)
}

fn threads_of_claude<'a>(files: &[File<'a>]) -> Vec<Thread<'a>> {
    let files =
        Vec::from_iter(files.iter().filter_map(|it| Some(File { path: for_claude(it.path)?, ..*it })));
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for file in &files {
        let group = match CLAUDE.classify(file.path).map(|kind| kind.grouping) {
            Ok(Grouping::Path(group)) => group,
            _ => file.path.to_owned(),
        };
        groups.entry(group).or_default().push(*file);
    }
    let all = Related::from([("", files)]);
    groups.iter().flat_map(|(group, files)| CLAUDE.assemble(group, files, &all).threads).collect()
}
