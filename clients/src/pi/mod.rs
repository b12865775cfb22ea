//! Pi. A group is a session, which is one file that holds a tree of entries.

mod entry;
#[cfg(test)]
mod tests;
mod tools;

use annals_model::thread::{Assembly, Counted, File, Kind, Piece, Rejection, Related, Thread, Turn};

use super::settings;
use super::tree::Tree;
use crate::read::{Damage, Parsed};
use crate::{Client, FileKind, Framing, Grouping, Homes, Root, Skip};

pub(super) struct Pi;

impl Client for Pi {
    fn id(&self) -> &'static str {
        "pi"
    }

    fn name(&self) -> &'static str {
        "Pi"
    }

    fn parser_version(&self) -> u32 {
        1
    }

    fn roots(&self, homes: &Homes) -> Vec<Root> {
        let agent = homes.root("PI_CODING_AGENT_DIR", ".pi/agent");
        let moved = homes
            .path("PI_CODING_AGENT_SESSION_DIR")
            .or_else(|| settings::folder(homes, &agent.folder, "/sessionDir"))
            .filter(|folder| *folder != agent.folder && !folder.starts_with(agent.folder.join("sessions")))
            .map(|folder| Root { folder, in_home: ".pi/agent/sessions", only: None });
        std::iter::once(agent).chain(moved).collect()
    }

    fn enter(&self, path: &str) -> Result<(), Skip> {
        match path.split('/').collect::<Vec<_>>()[..] {
            ["" | "sessions"] | ["sessions", _] => Ok(()),
            [project] if project.starts_with("--") => Ok(()),
            _ => Err(Skip::RUNTIME),
        }
    }

    fn classify(&self, path: &str) -> Result<FileKind, Skip> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        // A moved session folder may be shared with other files, so there the name must be `<time>_<id>`.
        let is_session = name.ends_with(".jsonl")
            && (path.starts_with("sessions/")
                || name.starts_with(|c: char| c.is_ascii_digit()) && name.contains("Z_"));
        match path {
            _ if is_session => {
                self.enter(folder).map(|()| FileKind::new(path, Framing::Lines, Grouping::Header))
            }
            "auth.json" | "models.json" | "mcp.json" => Err(Skip::SECRET),
            _ => Err(Skip::RUNTIME),
        }
    }

    fn parse(&self, _path: &str, record: &str, out: &mut Parsed) -> Result<(), Damage> {
        entry::parse(record, out)
    }

    fn assemble<'a>(&self, group: &str, files: &[File<'a>], _related: &Related<'a>) -> Assembly<'a> {
        let mut assembly = Assembly::default();
        // A session that lies under several names is read from the copy that got furthest.
        let furthest =
            |file: &&File<'a>| (file.records.iter().filter_map(|it| it.time).max(), file.records.len());
        let Some(file) = files.iter().max_by_key(furthest) else { return assembly };
        let thread = thread(group, file);
        if !thread.turns.is_empty() || !thread.responses.is_empty() {
            assembly.threads.push(thread);
        } else if !file.records.is_empty() && file.records.iter().all(|it| it.sessions().next().is_none()) {
            let reason = "no session header and no message".to_owned();
            assembly.rejections.push(Rejection { file: file.handle, offset: 0, reason });
        }
        assembly
    }
}

fn thread<'a>(group: &str, file: &File<'a>) -> Thread<'a> {
    let header = file.records.iter().find_map(|record| Some((record.time, record.sessions().next()?)));
    // Where the header is damaged, the file's name has the id.
    let id = header.map_or_else(|| entry::id_in(file.path), |_| Some(group)).unwrap_or(group);
    let mut thread = Thread::new(id, Kind::Chat);
    thread.describe(file.records);
    thread.forked_from = header.and_then(|(_, session)| session.forked_from.clone());
    // The entries that a fork takes over keep their times.
    let forked_at = header.filter(|_| thread.forked_from.is_some()).and_then(|(time, _)| time);

    for node in Tree::of(file.records).nodes {
        let mut last = None;
        for record in node.records {
            // Ids are short, so only an equal record under the same id is a repeat.
            if last.replace((record.time, &record.events)) == Some((record.time, &record.events)) {
                continue;
            }
            let copy = record.time.is_some() && record.time < forked_at;
            let mut key = None;
            for response in record.responses() {
                key = response.key.filter(|_| response.usage.total() > 0);
                if let Some(key) = key {
                    thread.responses.push(Counted {
                        key,
                        time: record.time,
                        copy,
                        response: response.clone(),
                    });
                } else {
                    thread.response_models.extend(response.served_model.clone());
                }
            }
            thread.turns.extend(record.messages().map(|message| Turn {
                abandoned: node.abandoned,
                copied: copy,
                response: key.take(),
                ..Turn::new(Piece::new(file, record, message))
            }));
        }
    }
    thread
}
