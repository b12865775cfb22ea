//! Finds out, before anything is captured, which project each session in a file belongs to.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use annals_clients::read::{Parsed, Reader};
use annals_clients::{Client, Encoding};
use annals_model::event::{Event, Record};
use annals_model::thread;
use serde::{Deserialize, Serialize};

use super::screen::decoded;
use crate::discover::Found;
use crate::rows;

/// What a group's records say of its place. It holds none of their text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Whereabouts {
    /// The first recorded working directory.
    pub project: Option<String>,
    /// Whether records name others too, as a list of workspaces does.
    pub has_several: bool,
    /// The session that started it as a subagent.
    pub parent: Option<String>,
    pub related: BTreeSet<String>,
}

impl Whereabouts {
    pub fn merge(&mut self, other: Self) {
        self.has_several |= other.has_several
            || self.project.is_some() && other.project.is_some() && self.project != other.project;
        self.project = self.project.take().or(other.project);
        self.parent = self.parent.take().or(other.parent);
        self.related.extend(other.related);
    }
}

/// The whereabouts of each group that has records in `found`.
pub fn scout(client: &dyn Client, found: &Found) -> io::Result<BTreeMap<String, Whereabouts>> {
    let reader = Reader { client, path: &found.path, kind: &found.kind };
    let (mut header, mut groups) = (None, BTreeMap::<_, Vec<Record>>::new());
    let mut keep = |mut parsed: Parsed| {
        let group = reader.own_group(&mut parsed, &mut header);
        parsed
            .record
            .events
            .retain(|event| matches!(event, Event::Session(_) | Event::Link(_) | Event::State(_)));
        groups.entry(group).or_default().extend((!parsed.record.events.is_empty()).then_some(parsed.record));
    };
    if let Encoding::Rows(selection) = found.kind.encoding {
        let mut line = |line: &[u8]| reader.read(line, 0, &mut keep).map(drop);
        rows::changes(&found.full_path, selection, &mut io::empty(), &mut line).map_err(io::Error::other)?;
    } else {
        reader.read(decoded(reader, &mut super::open_source(&found.full_path)?)?, 0, &mut keep)?;
    }
    let describe = |(group, records): (Option<String>, Vec<Record>)| {
        let group = group.unwrap_or_else(|| reader.file_group(header.as_deref()));
        let related = annals_clients::read::contained(|| {
            client.related(&group, &[thread::File { path: &found.path, records: &records, handle: 0 }])
        })
        .unwrap_or_default();
        let mut whereabouts =
            Whereabouts { related: related.into_iter().collect(), ..Whereabouts::default() };
        for session in records.iter().flat_map(Record::sessions) {
            whereabouts.merge(Whereabouts {
                project: session.project.clone(),
                parent: session.parent.clone(),
                ..Whereabouts::default()
            });
        }
        (group, whereabouts)
    };
    Ok(groups.into_iter().map(describe).collect())
}
