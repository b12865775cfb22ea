//! The traces that a session leaves, which its tombstone keeps.

use std::collections::BTreeSet;

use annals_clients::Grouping;
use annals_clients::read::Reader;
use annals_model::event::{Key, Link, Millis, Record, Role};
use annals_model::hash::Trace;

use super::ties::{GroupKey, logs_of};
use super::traces::{
    HOUR, draft_trace, first_reply, folder_trace, home_trace, hour_trace, is_session, log_trace,
    prompt_trace, record_trace, reply_trace, spelled, twin_id,
};

/// The traces that a session's records leave, each with its record's time.
#[derive(Debug, Default)]
pub struct Leaves {
    /// For the lines of a prompt log, torn versions of its files, notes that it wrote, and unnamed side files.
    pub always: Vec<(Option<Millis>, Trace)>,
    /// For titles and logged prompts, of which each names one of the session's many records.
    pub by_record: Vec<(Option<Millis>, Trace)>,
    /// The prompts that a log for each folder repeats. They wait for [`Self::place_prompts`].
    pub(super) prompts: Vec<(Option<Millis>, Key)>,
    /// The keys of those logs' groups, which any of the session's files may tell.
    pub(super) logs: BTreeSet<Key>,
}

impl Leaves {
    pub fn add(&mut self, reader: Reader<'_>, records: &[Record]) {
        let source = reader.client.id();
        let hours = records.iter().filter_map(|it| it.time).flat_map(|it| [it.0, it.0.saturating_add(HOUR)]);
        let hours: BTreeSet<_> = hours.map(|time| time.div_euclid(HOUR)).collect();
        self.always.extend(
            hours.into_iter().map(|hour| (None, hour_trace(source, Millis(hour.saturating_mul(HOUR))))),
        );
        for record in records {
            let notes = reader.client.notes_written(record);
            self.always.extend(notes.iter().map(|path| (None, draft_trace(source, path))));
        }
        let prompt_logs = reader.client.profile().prompt_logs;
        self.logs.extend(logs_of(reader, records));
        match reader.kind.grouping {
            Grouping::PerRecord => {
                let sessions = records.iter().filter(|it| is_session(it));
                return sessions.for_each(|it| self.add_twin(source, it));
            }
            Grouping::Header => self.always.push((None, draft_trace(source, reader.path))),
            Grouping::Path(_) => {}
        }
        let project = records.iter().flat_map(Record::sessions).find_map(|it| it.project.as_deref());
        let visits = (records.iter().flat_map(Record::links))
            .filter_map(|it| if let Link::Visits(folder) = it { Some(&**folder) } else { None });
        let folders: BTreeSet<_> = match project.filter(|it| !spelled(it).is_empty()) {
            Some(project) => visits.chain([project]).map(spelled).collect(),
            None => BTreeSet::new(),
        };
        for record in records {
            self.by_record.extend(record.id.map(|id| (record.time, record_trace(source, id))));
            for link in record.links() {
                let Link::Logged(words) = link else { continue };
                if prompt_logs.is_some() {
                    self.prompts.push((record.time, *words));
                    continue;
                }
                // A line that names no folder may be anybody's, and so may all lines for a session that names none.
                let own = folders.iter().map(|it| folder_trace(source, *words, it));
                let others = if folders.is_empty() {
                    record_trace(source, *words)
                } else {
                    folder_trace(source, *words, "")
                };
                self.by_record.extend(own.chain([others]).map(|it| (record.time, it)));
            }
            let Some((project, Millis(time))) = project.zip(record.time) else { continue };
            // A prompt is logged when it is typed, which is a moment or a long tool call before its record.
            let echoes =
                record.links().filter_map(|it| if let Link::Echo(text) = it { Some(*text) } else { None });
            for prompt in
                record.messages().filter(|it| it.role == Role::User).map(|it| it.digest).chain(echoes)
            {
                let times = [time.saturating_sub(HOUR), time, time.saturating_add(HOUR / 60)];
                self.always.extend(times.map(|it| (record.time, prompt_trace(source, project, prompt, it))));
            }
        }
    }

    /// Leaves the traces of the prompts in the session's own logs, or in all if nothing tells its folder.
    pub fn place_prompts(&mut self, source: &str, group: GroupKey) {
        for (time, words) in std::mem::take(&mut self.prompts) {
            self.by_record.extend(self.logs.iter().map(|log| (time, log_trace(source, words, *log))));
            self.by_record.extend(self.logs.is_empty().then(|| (time, record_trace(source, words))));
        }
        // The record that told the folder is erased too, and the session may go on in a file that does not tell it.
        let homes = self.logs.iter().copied().chain((!self.logs.is_empty()).then(Key::default));
        self.always.extend(homes.map(|log| (None, home_trace(source, group.0, log))));
    }

    /// A whole session that is one record may lie in another file under another name. Its first reply tells it from
    /// one that only began alike. Without a reply in any version, it may have become any of those.
    fn add_twin(&mut self, source: &str, session: &Record) {
        let Some(id) = twin_id(session) else { return };
        let (any, unanswered) = ((None, record_trace(source, id)), (None, reply_trace(source, id, None)));
        if let Some(reply) = first_reply(session) {
            self.always.retain(|it| *it != any);
            self.always.extend([unanswered, (None, reply_trace(source, id, Some(reply)))]);
        } else if !self.always.contains(&unanswered) {
            self.always.push(any);
        }
    }
}
