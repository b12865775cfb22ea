//! Joins a session's chunks into turns, and takes its subagents' tokens out of its own.

use annals_model::event::{Millis, Record};
use annals_model::thread::{Counted, Kind, Thread};
use rustc_hash::FxHashMap;

use super::side::TERMINALS;
use super::update::REWIND;
use crate::kit::*;

const UPDATES: &str = "/updates.jsonl";

fn named<'f, 'a>(files: &'f [File<'a>], name: &str) -> Option<&'f File<'a>> {
    files.iter().find(|file| file.path.ends_with(name))
}

/// Each subagent with the key of the prompt in which it started.
fn spawns(record: &Record) -> impl Iterator<Item = (Key, &str)> {
    record
        .links()
        .filter_map(|it| if let Link::Spawn { call, agent } = it { Some((*call, &**agent)) } else { None })
}

pub(super) fn subagents(_: &str, files: &[File<'_>]) -> Vec<String> {
    files.iter().flat_map(|file| file.records).flat_map(spawns).map(|(_, agent)| agent.to_owned()).collect()
}

pub(super) fn session<'a>(group: &str, files: &[File<'a>], related: &Related<'a>) -> Assembly<'a> {
    let Some(log) = named(files, UPDATES).or_else(|| named(files, "/chat_history.jsonl")) else {
        return Assembly::default();
    };
    let summary = named(files, "/summary.json").and_then(|file| file.records.first());
    let records = || summary.into_iter().chain(files.iter().flat_map(|file| file.records));
    let sessions = || records().flat_map(Record::sessions);
    let mut thread = Thread::new(group, Kind::Chat);
    thread.describe(records());
    thread.automated = summary.is_some_and(Record::is_automated);
    thread.parent = sessions().find_map(|it| it.parent.clone());
    thread.forked_from = sessions().find_map(|it| it.forked_from.clone());
    if thread.parent.is_some() || sessions().any(|it| it.agent.is_some()) {
        thread.kind = Kind::Subagent;
    }
    let forked_at = summary.and_then(|it| it.time).filter(|_| thread.forked_from.is_some());

    // The index of each prompt on the active branch, with its first turn.
    let mut prompts: Vec<(u64, usize)> = Vec::new();
    // Once prompts have an index, one without was typed in the middle of a turn.
    let mut has_indexes = false;
    let mut started = FxHashMap::<Key, Vec<(Option<Millis>, &str)>>::default();
    for record in log.records {
        let (copy, first) = (record.time.is_some() && record.time < forked_at, thread.turns.len());
        spawns(record)
            .for_each(|(prompt, agent)| started.entry(prompt).or_default().push((record.time, agent)));
        turns::say(&mut thread, log, record, copy);
        if let Some(index) = record.ordinal.filter(|_| record.states().any(|it| it.name == REWIND)) {
            let undone = prompts.split_off(prompts.partition_point(|(own, _)| *own < index));
            let from = undone.first().map_or(first, |(_, turn)| *turn);
            thread.turns[from..].iter_mut().for_each(|turn| turn.abandoned = true);
        } else if let Some(index) = record.ordinal.or_else(|| {
            let is_prompt = thread.turns[first..].iter().any(|turn| turn.role == Role::User);
            (is_prompt && !has_indexes).then_some(prompts.len() as u64)
        }) {
            has_indexes |= record.ordinal.is_some();
            if prompts.last().is_none_or(|(last, _)| *last != index) {
                prompts.push((index, first));
            } else if let [.., prompt, more] = &mut thread.turns[..]
                && [prompt.role, more.role] == [Role::User; 2]
            {
                prompt.pieces.append(&mut more.pieces);
                thread.turns.pop();
            }
        }
        for response in record.responses() {
            let mut counted = Counted { copy, ..turns::counted(record, response) };
            let within = record
                .links()
                .find_map(|it| if let Link::PartOf(prompt) = it { started.get(prompt) } else { None });
            for &(since, agent) in within.into_iter().flatten() {
                let theirs = related
                    .get(agent)
                    .and_then(|files| named(files, UPDATES))
                    .map_or(&[][..], |it| it.records);
                let meanwhile = theirs.iter().filter(|it| (since..=record.time).contains(&it.time));
                for part in meanwhile
                    .flat_map(Record::responses)
                    .filter(|it| it.served_model == response.served_model)
                {
                    counted.response.subtract(part);
                }
            }
            thread.responses.extend((counted.response.usage.total() > 0).then_some(counted));
        }
    }
    let terminals = files.iter().filter(|file| Place::of(TERMINALS, file.path).is_some());
    output::Outputs::of(terminals).complete(&mut thread.turns);
    images::join(&mut thread.turns, &images::among(files.iter()));
    turns::join_replies(&mut thread.turns);
    turns::assembly([thread])
}
