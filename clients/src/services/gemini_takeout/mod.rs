//! Gemini's activity in Google Takeout: a list of entries, each a prompt with its reply.
//!
//! Each entry is a file. Those that link to one chat make a conversation, and any other is one by itself.

mod activity;
mod date;
mod html;
mod order;

use annals_model::event::Record;
use annals_model::thread::{Kind, Thread};
use rustc_hash::FxHashSet;

use self::activity::Activity;
pub use self::activity::CARD;
use super::{chat, images};
use crate::kit::export::{self, Export, Item};
use crate::kit::*;

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("gemini-takeout"),
    name: "Gemini Takeout",
    parser_version: chat::SERVICE.parser_version + 3,
    export: Some(Export { marks: activity::PRODUCTS, identify, orders: Some(order::of_page) }),
    files: &[
        images::RULE,
        order::RULE,
        Rule::document(&["{session}/*.json"], Group::SESSION, parse),
        Rule::text(&["{session}/*.html"], Group::SESSION, parse),
    ],
    shape: Shape::Own(assemble),
    ..chat::SERVICE
};
/// What an entry's title has before a prompt, in the languages in which it is known.
const VERBS: [&str; 5] = ["Prompted", "Branched", "送信したメッセージ:", "Eingegebener Prompt:", "Запрос:"];
/// So many of a prompt's letters tell it from another of the same second.
const TELLING_LETTERS: usize = 64;
const CANVAS: &str = "Created Gemini Canvas titled";

fn identify(item: &str) -> Option<Item> {
    identify_entry(item).or_else(|| order::identify(item))
}

fn identify_entry(entry: &str) -> Option<Item> {
    let it = Activity::read(entry).ok().filter(|it| it.is_gemini)?;
    let (moment, format) = (export::moment(it.order), if entry.starts_with('<') { "html" } else { "json" });
    // A date that cannot be read still tells a chat's entries apart, and so do parts of a second.
    let moment = match it.order.map(|it| it.0.rem_euclid(1000)) {
        None => format!("{moment}-{}", Key::of(&it.date)),
        Some(0) => moment,
        Some(milliseconds) => format!("{moment}{milliseconds:03}"),
    };
    let session = it.chat.as_deref().map_or_else(|| session_alone(&it), export::session);
    let made = it.replies.iter().flat_map(|reply| html::attributes(reply, "src"));
    let images = it.files.iter().cloned().chain(made).filter_map(|it| image(&it)).collect();
    // Entries can share a second. Their lengths tell them apart, and give away nothing that is redacted later.
    let path = format!("{session}/{moment}-{}.{format}", entry.trim_end().len());
    // The entry may have been forgotten when it was a conversation by itself, and its images with it.
    let session = if it.chat.is_some() { format!("{session}/{}", session_alone(&it)) } else { session };
    Some(Item { path, session, images })
}

/// The conversation that an entry is where it links to no chat.
fn session_alone(entry: &Activity) -> String {
    let moment = entry.order.map_or_else(|| Key::of(&entry.date).to_string(), |it| export::moment(Some(it)));
    if prompt(entry).is_some() { moment } else { moment + "-event" }
}

fn parse(_: Place<'_>, entry: &str, out: &mut Parsed) -> Result<(), Damage> {
    let it = Activity::read(entry)?;
    out.record.time = it.time;
    out.record.ordinal = it.order.and_then(|it| u64::try_from(it.0 / 1000).ok());
    if it.order.is_none() {
        out.state(StateKind::Other, order::YEAR, date::Date::year(&it.date).map(|year| year.to_string()));
    }
    if let Some(name) = it.title.strip_prefix(CANVAS) {
        let (name, text) = name.split_once('\n').unwrap_or((name, ""));
        note_twins(&it, name, out);
        out.title(name.trim(), TitleOrigin::Generated);
        out.add(
            Role::Assistant,
            std::iter::once(text).chain(it.notes.iter().map(String::as_str)).filter_map(trimmed),
        );
        return Ok(());
    }
    let Some(prompt) = prompt(&it) else {
        out.state(StateKind::Other, "activity", None);
        return Ok(());
    };
    note_twins(&it, prompt, out);
    let made = |reply: &str| Vec::from_iter(html::attributes(reply, "src").filter_map(|it| image(&it)));
    let mut seen: FxHashSet<_> = it.replies.iter().flat_map(|it| made(it)).collect();
    out.message(Role::User, Vec::from_iter(trimmed(prompt)));
    images::attach(
        it.files.iter().filter_map(|it| image(it)).filter(|it| seen.insert(it.clone())).collect(),
        out,
    );
    out.add(Role::Context, trimmed(&it.notes.join("\n")));
    for reply in &it.replies {
        let (text, pictures) = (trimmed(&html::markdown(reply)), made(reply));
        if text.is_some() || !pictures.is_empty() {
            out.message(Role::Assistant, Vec::from_iter(text));
            images::attach(pictures, out);
        }
    }
    Ok(())
}

/// An earlier export may hold the same entry without its link. That one gives way to this, and is forgotten with it.
fn note_twins(entry: &Activity, prompt: &str, out: &mut Parsed) {
    // Formats differ in their white space, and in the verb that a prompt may keep.
    let end = String::from_iter(prompt.chars().rev().filter(|it| it.is_alphanumeric()).take(TELLING_LETTERS));
    let alone = session_alone(entry);
    out.record.id = Some(Key::of(&alone).and(end));
    out.link(Link::Twin);
    if let Some(chat) = &entry.chat {
        out.also_in = Some(alone);
        out.session(Session { parent: Some(export::session(chat)), ..Session::default() });
    }
}

/// What was typed. An entry with no known verb and no reply is some other event, such as feedback.
fn prompt(entry: &Activity) -> Option<&str> {
    let known = VERBS.iter().find_map(|verb| entry.title.strip_prefix(verb));
    // A page has a no-break space after the verb, in any language.
    let marked = || entry.title.split_once('\u{a0}').filter(|(verb, _)| entry.is_card && verb.len() < 48);
    known.or_else(|| (!entry.replies.is_empty()).then(|| marked().map_or(&*entry.title, |(_, words)| words)))
}

/// The name by which an image beside the list is found. Takeout gives some files another ending than the entry does.
fn image(file: &str) -> Option<String> {
    images::stem(file).filter(|stem| !stem.contains(['/', '\\', ':'])).map(str::to_owned)
}

fn assemble<'a>(group: &str, files: &[File<'a>], _: &Related<'a>) -> Assembly<'a> {
    let (images, files) = images::apart(files);
    let (orders, files): (Vec<File<'a>>, Vec<File<'a>>) = files.into_iter().partition(order::is_order);
    let entries = files.iter().filter_map(|file| Some((file, file.records.first()?)));
    let (mut entries, linked): (Vec<(&File<'a>, &'a Record)>, Vec<_>) =
        entries.partition(|(file, _)| file.path.split('/').next() == Some(group));
    let mut said: FxHashSet<_> = linked.iter().filter_map(|(_, record)| record.id).collect();
    let is_card = |file: &File<'_>| file.path.ends_with(".html");
    entries
        .sort_by_key(|(file, it)| (it.ordinal, is_card(file), it.time, std::cmp::Reverse(it.events.len())));
    let mut shown = FxHashSet::default();
    // Exports in another format, language or time zone repeat an entry with other bytes.
    for second in entries.chunk_by(|(_, a), (_, b)| a.ordinal == b.ordinal) {
        for &(file, record) in second.iter().filter(|(file, _)| is_card(file) == is_card(second[0].0)) {
            if record.id.or(record.messages().next().map(|it| it.digest)).is_some_and(|it| said.insert(it)) {
                shown.insert(file.handle);
            }
        }
    }
    let mut thread = Thread::new(group, Kind::Chat);
    for (file, record) in order::follow(&entries, &orders).into_iter().map(|at| entries[at]) {
        if shown.contains(&file.handle) {
            thread.describe([record]);
            thread.turns.extend(images::turns(file, record, &images));
        }
    }
    let threads = Vec::from_iter((!thread.turns.is_empty()).then_some(thread));
    Assembly { threads, ..Assembly::default() }
}

#[cfg(test)]
mod tests {
    use super::{CARD, identify};

    #[test]
    fn entries_of_one_length_keep_their_own_files_where_the_month_is_unknown() {
        let path = |day: u8| {
            let body = format!("Prompted&nbsp;Why?<br>{day}. jaan 2026, 11:00:05 EET<br><p>Because.</p>");
            let caption = r#"Products:<br>Gemini<br><a href="https://gemini.google.com/app/7b">Chat</a>"#;
            let cell = |class: &str, text: &str| format!(r#"<div class="content-cell {class}">{text}</div>"#);
            let card = format!("{CARD}\">{}{}</div>", cell("body-1", &body), cell("caption", caption));
            identify(&card).map(|it| it.path).unwrap_or_default()
        };
        assert!(path(5).starts_with("7b/undated-"));
        assert_ne!(path(5), path(6));
    }
}
