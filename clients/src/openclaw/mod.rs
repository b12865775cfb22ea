//! OpenClaw, which writes Pi's entries: to a file for each session until mid-2026, and to a database since.
//!
//! A session can lie in several places at once, since migration, resets and cold storage copy it.

mod entry;
mod index;
mod prompt;
mod subagents;
mod tables;
#[cfg(test)]
mod tests;

use annals_model::event::{Millis, Record};
use annals_model::thread::{Kind, Thread};
use rustc_hash::FxHashSet;

use crate::kit::*;

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("openclaw"),
    name: "OpenClaw",
    parser_version: 4,
    injected: &prompt::INJECTED,
    locations: &[
        Location::new(
            ".openclaw",
            &[Move::Variable("OPENCLAW_STATE_DIR"), Move::Below("OPENCLAW_HOME", ".openclaw")],
        ),
        Location::new(".clawdbot", &[]),
        Location::new(".moltbot", &[]),
    ],
    files: &[
        Rule::lines(DATABASE, Group::PerRecord, tables::parse)
            .encoded(Encoding::Rows(&tables::HISTORY))
            .named("{path}"),
        index::RULE,
        Rule::skip(Skip::SECRET, &["*.json*", ".env", "credentials", "identity", "devices", "state"]),
        Rule::skip(Skip::SECRET, &["agents/*/agent/*.json*", "agents/*/*/*sessions.json*"]),
        Rule::skip(
            Skip::RUNTIME,
            &["agents/*/*/*.trajectory*", "agents/*/*/*.checkpoint.*", "agents/*/agent/*.sqlite.*"],
        ),
        Rule::skip(
            Skip::RUNTIME,
            &["**.lock", "**.tmp", "logs", "tmp", "cache", "browser", "extensions", "skills"],
        ),
        Rule::lines(&["agents/*/sessions/cold/*.jsonl.zst"], Group::Header, entry::cold)
            .encoded(Encoding::Zstd),
        Rule::lines(&["agents/*/sessions/*.jsonl*.zst"], Group::Header, entry::in_file)
            .encoded(Encoding::Zstd),
        Rule::lines(TRANSCRIPTS, Group::Header, entry::in_file),
        Rule::notes(&["workspace*/MEMORY.md", "workspace*/memory/*.md"]),
    ],
    related: subagents::related,
    shape: Shape::Own(assemble),
    ..Profile::USUAL
};
const DATABASE: &[&str] = &["agents/*/agent/openclaw-agent.sqlite"];
/// A file that is out of use has the reason and the time after `.jsonl`.
const TRANSCRIPTS: &[&str] =
    &["agents/*/sessions/*.jsonl*", "agents/*/session-sqlite-import-archive/*.jsonl*", "sessions/*.jsonl*"];

/// A session's entries in one place.
struct Transcript<'a> {
    file: File<'a>,
    entries: Vec<&'a Record>,
    /// The rows that were rewritten or deleted since.
    former: Vec<&'a Record>,
}

impl<'a> Transcript<'a> {
    fn of(file: &File<'a>) -> Self {
        let (entries, former) = match Place::of(DATABASE, file.path) {
            Some(_) => tables::entries(file.records),
            None => (file.records.iter().collect(), Vec::new()),
        };
        Self { file: *file, entries, former }
    }

    fn progress(&self) -> impl Ord + use<> {
        let said = self.entries.iter().filter(|it| it.messages().next().is_some());
        (said.filter_map(|it| it.time).max(), self.entries.len())
    }

    fn append(&self, records: Vec<&'a Record>, thread: &mut Thread<'a>, forked_at: Option<Millis>) {
        let mut source = Reunited::alone(&self.file);
        source.records = records;
        shape::append_tree(thread, &source, forked_at);
    }
}

/// Reads the copy that got furthest. What only the others hold is abandoned.
fn assemble<'a>(group: &str, files: &[File<'a>], related: &Related<'a>) -> Assembly<'a> {
    if is_mentions_group(group) {
        return Assembly::default();
    }
    let mut transcripts: Vec<_> = files.iter().map(Transcript::of).collect();
    transcripts.sort_by_cached_key(Transcript::progress);
    let Some(main) = transcripts.last() else { return Assembly::default() };
    let records = || files.iter().flat_map(|file| file.records);
    let sessions = || records().flat_map(Record::sessions);
    let parent =
        sessions().find_map(|it| it.parent.clone()).or_else(|| subagents::parent(group, files, related));
    let mut thread = Thread { parent, ..Thread::new(group, Kind::Chat) };
    thread.describe(records());
    thread.forked_from = sessions().find_map(|it| it.forked_from.clone());
    let header = records().find(|record| record.sessions().any(|it| it.id.is_some()));
    let forked_at = header.and_then(|it| it.time).filter(|_| thread.forked_from.is_some());

    let likeness = |record: &Record| record.messages().next().map(|message| (record.id, message.digest));
    let mut seen: FxHashSet<_> = main.entries.iter().map(|it| likeness(it)).chain([None]).collect();
    for transcript in &transcripts {
        let all = transcript.former.iter().chain(&transcript.entries).copied();
        let lost = all.filter(|it| it.id.is_some() && seen.insert(likeness(it))).collect();
        transcript.append(lost, &mut thread, forked_at);
    }
    thread.turns.iter_mut().for_each(|turn| turn.abandoned = true);
    main.append(main.entries.clone(), &mut thread, forked_at);
    if thread.parent.is_some() {
        thread.kind = Kind::Subagent;
    }
    turns::assembly([thread])
}
