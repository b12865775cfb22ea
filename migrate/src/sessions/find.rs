//! Finds a client's top-level sessions, and reads no more of each than its beginning.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use annals_clients::Homes;
use annals_clients::read::{MAX_RECORD, Reader};
use annals_model::ConversationId;
use annals_model::event::{Imports, Record, Role};
use annals_store::Millis;
use rayon::prelude::*;

use crate::files::last_part;
use crate::{Client, files};

/// The length of a UUID.
const UUID: usize = 36;

pub(crate) struct SessionFile {
    client: Client,
    pub path: PathBuf,
    /// Its path as the client's parser knows it.
    relative: String,
    pub native_id: String,
    pub modified: Millis,
}

/// What the beginning of a session says.
#[derive(Default)]
pub(crate) struct Head {
    pub project: Option<PathBuf>,
    pub opening: Option<String>,
    pub has_prompt: bool,
    /// All of its prompts were imported from another client.
    pub is_untouched_copy: bool,
}

/// The client's sessions, the one that changed last first. Of several files for one session, the newest.
pub(crate) fn list(client: Client, homes: &Homes) -> Vec<SessionFile> {
    let root = client.history_root(homes);
    let paths = match client {
        Client::Codex => {
            files::below(&root.join("sessions"), &["jsonl"]).into_iter().map(|it| it.0).collect()
        }
        _ => files::children(&root.join("projects"))
            .iter()
            .flat_map(|it| paths_in(client, it))
            .collect::<Vec<_>>(),
    };
    let mut found: Vec<_> =
        paths.into_par_iter().filter_map(|path| SessionFile::at(client, &root, path)).collect();
    found.sort_by(|one, other| (other.modified, &other.path).cmp(&(one.modified, &one.path)));
    let mut seen = HashSet::new();
    found.retain(|file| seen.insert(file.native_id.clone()));
    found
}

/// How many sessions the client could give.
pub(crate) fn count(client: Client, homes: &Homes) -> usize {
    if client == Client::Qoder { 0 } else { list(client, homes).len() }
}

/// The projects that the sessions in a folder under `projects/` record.
pub(crate) fn projects_in(client: Client, homes: &Homes, folder: &Path) -> impl Iterator<Item = PathBuf> {
    let root = client.history_root(homes);
    paths_in(client, folder)
        .into_iter()
        .filter_map(move |path| SessionFile::at(client, &root, path)?.head().project)
}

fn paths_in(client: Client, project: &Path) -> Vec<PathBuf> {
    let paths = match client {
        Client::QwenCode => files::children(&project.join("chats")),
        Client::Cursor => {
            let all = files::below(&project.join("agent-transcripts"), &["jsonl"]).into_iter();
            all.filter(|(_, relative)| relative.iter().all(|part| part != "subagents"))
                .map(|it| it.0)
                .collect()
        }
        _ => files::children(project),
    };
    paths.into_iter().filter(|path| path.extension().is_some_and(|it| it == "jsonl")).collect()
}

impl SessionFile {
    fn at(client: Client, root: &Path, path: PathBuf) -> Option<Self> {
        let stem = last_part(&path.with_extension(""));
        let native_id = match client {
            // `rollout-<time>-<thread>`, and after a rewind `_<rollout>`.
            Client::Codex => {
                stem.split('_').next().and_then(|it| it.get(it.len().checked_sub(UUID)?..))?.to_owned()
            }
            _ if stem.starts_with("agent-") || stem.contains('.') => return None,
            _ => stem,
        };
        let modified = path.metadata().ok().filter(|found| found.is_file())?.modified().ok()?.into();
        let relative = files::joined(path.strip_prefix(root).ok()?, "/");
        let file = Self { client, path, relative, native_id, modified };
        let mut is_subagent = false;
        if client == Client::Codex {
            file.scan(|first| {
                is_subagent =
                    first.sessions().any(|session| session.parent.is_some() || session.agent.is_some());
                false
            });
        }
        (!is_subagent).then_some(file)
    }

    /// Reads up to the first prompt of the session's own.
    pub(crate) fn head(&self) -> Head {
        let (mut head, mut imports) = (Head::default(), Imports::default());
        self.scan(|record| {
            let is_imported = imports.covers(record);
            let project = record.sessions().find_map(|session| session.project.as_ref());
            head.project = head.project.take().or(project.map(PathBuf::from));
            let Some(prompt) = record.messages().find(|message| message.role == Role::User) else {
                return true;
            };
            head.opening = head.opening.take().or_else(|| prompt.opening.clone());
            head.has_prompt = true;
            head.is_untouched_copy = is_imported;
            head.is_untouched_copy
        });
        head
    }

    pub(crate) fn conversation(&self) -> ConversationId {
        ConversationId::of(self.client.id(), &self.native_id)
    }

    /// The name of its folder under `projects/`.
    pub(crate) fn slug(&self) -> &str {
        self.relative.split('/').nth(1).unwrap_or_default()
    }

    /// Passes each readable record to `wants_more`, until it does not.
    fn scan(&self, mut wants_more: impl FnMut(&Record) -> bool) -> Option<()> {
        let client = annals_clients::client(self.client.id())?;
        let reader = Reader { client, path: &self.relative, kind: &client.classify(&self.relative).ok()? };
        let (mut lines, mut line) = (BufReader::new(File::open(&self.path).ok()?), Vec::new());
        while lines.by_ref().take(MAX_RECORD as u64).read_until(b'\n', &mut line).ok()? > 0 {
            let record = line.strip_prefix(files::BOM.as_bytes()).unwrap_or(&line).trim_ascii();
            if reader.record(record, 0).is_ok_and(|parsed| !wants_more(&parsed.record)) {
                break;
            }
            line.clear();
        }
        Some(())
    }
}
