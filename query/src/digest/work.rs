//! What one conversation did on each of its days.

use std::collections::BTreeMap;

use annals_model::content::Block;
use annals_model::event::{Millis, Role, StateKind};
use annals_model::thread::{Outline, Thread};
use annals_model::title::without_lead;
use annals_model::{Message, MessageId};
use annals_rebuild::Result;
use annals_rebuild::assemble::placement::time_of;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::outcome::{Commit, Outcome};
use crate::filter::is_same_commit;
use crate::{Filter, Transcript};

/// How many of a day's prompts are quoted.
const PROMPTS_QUOTED: usize = 3;
/// In bytes. A shorter prompt, such as `yes` or `commit this`, is quoted only if it opens the day.
const SHORTEST_QUOTED: usize = 30;
/// In bytes.
const LONGEST_QUOTE: usize = 280;

/// A conversation's own part in one day.
pub(super) struct Shift {
    pub day: Date,
    pub first: MessageId,
    pub times: Vec<Millis>,
    /// The client started it for its own ends.
    pub is_housekeeping: bool,
    pub prompts: u32,
    pub asked: Vec<String>,
    pub ending: Option<String>,
    pub outcome: Outcome,
}

pub(super) struct Shifts<'a> {
    pub transcript: &'a Transcript,
    pub filter: &'a Filter,
    pub zone: &'a TimeZone,
}

impl Shifts<'_> {
    /// The transcript must have all branches.
    pub(super) fn read(&self, thread: &Thread<'_>) -> Result<Vec<Shift>> {
        let (mut days, mut time) = (BTreeMap::<_, Vec<_>>::new(), self.transcript.conversation.started_at);
        for (at, turn) in thread.turns.iter().enumerate() {
            time = time_of(turn).unwrap_or(time);
            if !turn.copied && turn.role != Role::Context && self.filter.admits_time(time) {
                days.entry(self.day_of(time)).or_default().push(at);
            }
        }
        days.into_iter().map(|(day, positions)| self.shift(thread, day, &positions)).collect()
    }

    fn shift(&self, thread: &Thread<'_>, day: Date, positions: &[usize]) -> Result<Shift> {
        let turns = || positions.iter().map(|&at| &thread.turns[at]);
        let own = Thread {
            turns: turns().cloned().collect(),
            project: thread.project.clone(),
            mounts: thread.mounts.clone(),
            ..Thread::default()
        };
        let Outline { prompts, files, commits, lines_added, lines_removed, .. } =
            Outline::of_files(&own, &|path| !is_note(&self.transcript.conversation.source, path));
        let active = Vec::from_iter(positions.iter().copied().filter(|&at| !thread.turns[at].abandoned));
        let size =
            |at: usize| thread.turns[at].pieces.iter().map(|it| it.message.size as usize).sum::<usize>();
        let typed = active.iter().copied().filter(|&at| thread.turns[at].role == Role::User).enumerate();
        let mut asked = Vec::new();
        for (_, at) in
            typed.filter(|&(number, at)| number == 0 || size(at) >= SHORTEST_QUOTED).take(PROMPTS_QUOTED)
        {
            asked.push(self.quote(without_lead(&self.text_at(at)?)));
        }
        let commit = |hash: String| {
            let made = |at: &&usize| {
                let mut results = thread.turns[**at].pieces.iter().flat_map(|it| it.message.results());
                results.any(|it| it.hashes().any(|it| is_same_commit(it, &hash)))
            };
            let report =
                active.iter().find(made).map(|&at| self.text_at(at)).transpose()?.unwrap_or_default();
            Ok(Commit { subject: subject(&self.filter.shown(&report), &hash).map(str::to_owned), hash })
        };
        let commits = commits.into_iter().map(commit).collect::<Result<_>>()?;
        let records = turns().flat_map(|it| &it.pieces).filter_map(|it| it.record.time);
        Ok(Shift {
            day,
            first: self.transcript.outline[active.first().copied().unwrap_or(positions[0])].id,
            times: records.filter(|&it| self.day_of(it) == day).collect(),
            is_housekeeping: thread.housekeeping,
            prompts,
            asked,
            ending: self.transcript.last_words(&active)?.map(|it| self.quote(&it)),
            outcome: Outcome {
                commits,
                pull_requests: self.pull_requests(day, &own),
                files,
                lines_added,
                lines_removed,
            },
        })
    }

    /// Those that the client first linked on this day, and those that a call opened.
    fn pull_requests(&self, day: Date, own: &Thread<'_>) -> Vec<String> {
        let (mut all, mut earlier, mut time) =
            (Vec::new(), Vec::new(), self.transcript.conversation.started_at);
        for record in self.transcript.records() {
            time = record.time.unwrap_or(time);
            for address in record
                .states()
                .filter(|it| it.kind == StateKind::PullRequest)
                .filter_map(|it| it.value.as_ref())
            {
                if !earlier.contains(&address) {
                    earlier.push(address);
                    all.extend(
                        (self.day_of(time) == day && self.filter.admits_time(time)).then(|| address.clone()),
                    );
                }
            }
        }
        let pieces = || own.turns.iter().flat_map(|it| &it.pieces);
        let calls = pieces().flat_map(|it| it.message.calls());
        let openers = Vec::from_iter(calls.filter(|it| it.opens_pull_request).map(|it| it.id));
        for piece in pieces() {
            let answers = piece.message.results().filter(|it| openers.contains(&piece.call_of(it)));
            all.extend(answers.filter_map(|it| it.pull_request.clone()));
        }
        all
    }

    fn text_at(&self, at: usize) -> Result<String> {
        let mut text = String::new();
        let blocks = self.transcript.read(at..at + 1)?.into_iter().flat_map(|it: Message| it.blocks);
        blocks.for_each(|block: Block| block.write_text(&mut text));
        Ok(text)
    }

    /// The start of `text`, on one line. It is masked before it is cut.
    fn quote(&self, text: &str) -> String {
        crate::reading::gist(&self.filter.shown(text), LONGEST_QUOTE)
    }

    fn day_of(&self, time: Millis) -> Date {
        self.zone.to_datetime(time.timestamp()).date()
    }
}

/// Whether `path` is a plan or another note in one of the client's own folders, or in a project's such as `.claude`.
fn is_note(source: &str, path: &str) -> bool {
    let (Some(client), path) = (annals_clients::client(source), path.replace('\\', "/")) else {
        return false;
    };
    let own = client.profile().locations.iter().map(|it| format!("/{}/", it.in_home));
    let mut folders = own.chain(source.split('-').map(|word| format!("/.{word}/")));
    folders
        .any(|folder| path.match_indices(&folder).any(|(at, _)| client.is_note(&path[at + folder.len()..])))
}

/// From git's `[branch 1a2b3c4] subject`, or else from a line of its log.
fn subject<'a>(report: &'a str, hash: &str) -> Option<&'a str> {
    let after = |line: &'a str, mark: &str| {
        let (before, subject) = line.split_once(mark)?;
        let named = before.rsplit(' ').next().filter(|it| it.len() >= 7)?;
        is_same_commit(hash, named).then_some(subject.trim())
    };
    ["] ", " "].iter().find_map(|mark| report.lines().find_map(|line| after(line, mark)))
}

#[cfg(test)]
mod tests {
    use super::is_note;

    #[test]
    fn a_plan_is_a_note_wherever_its_client_keeps_it() {
        assert!(is_note("opencode", "/home/dev/.local/share/opencode/plans/1-otter.md"));
        assert!(is_note("opencode", r"C:\shop\.opencode\plans\1-otter.md"));
        assert!(!is_note("opencode", "/work/opencode/plans/roadmap.md"));
    }
}
