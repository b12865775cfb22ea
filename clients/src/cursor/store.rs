//! The terminal client's `store.db`: messages as blobs named by hash, and a root blob that lists them.

use annals_model::event::Record;
use annals_model::thread::Turn;
use rustc_hash::{FxHashMap, FxHashSet};

use super::message::{Message, select_model};
use super::{scrub, side};
use crate::kit::*;
use crate::rows::{Cell, Owner, Row, Selection, Table, Version};

pub(super) static HISTORY: Selection = Selection {
    tables: &[
        Table { filter: "key = '0'", scrub: scrub::hex_json, ..Table::new("meta", &["key"], Owner::Implied) },
        Table::new("blobs", &["id"], Owner::Implied),
    ],
    setup: &[],
    known: &[],
};

records! { "camelCase";
    struct Columns { id, #[serde(alias = "value")] data = Option<Cell<'a>> }
    /// The row of `meta`, and the `meta.json` beside the database.
    struct Meta {
        name, title, cwd, created_at, latest_root_blob_id, last_used_model, subagent_info = serde_json::Value,
    }
}

pub(super) fn row(place: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let Some(Row::<Columns<'_>> { table, columns: Some(row), .. }) = Row::parse(line, out)? else {
        return Ok(());
    };
    let Some(bytes) = row.data.and_then(Cell::bytes) else { return Ok(()) };
    if table == "meta" {
        return note(place, &crate::text::json(scrub::from_hex(&bytes).as_deref().unwrap_or(&bytes))?, out);
    }
    out.record.id = row.id.text().map(Key::of);
    if bytes.starts_with(b"{") {
        let message = crate::text::json(&bytes)?;
        serde_json::from_str::<Message<'_>>(&message)?.read(out);
        side::link_files(&message, out);
    } else if list(&bytes, out).is_none() {
        out.state(StateKind::Unknown, "blob", None);
    }
    Ok(())
}

pub(super) fn note(_: Place<'_>, document: &str, out: &mut Parsed) -> Result<(), Damage> {
    let meta: Meta<'_> = serde_json::from_str(document)?;
    out.record.time = meta.created_at.time();
    let parent = meta.subagent_info["parentAgentId"].as_str().map(str::to_owned);
    out.session(Session { parent, project: meta.cwd.string(), ..Session::default() });
    if let Some(title) = meta.name.string().or(meta.title.string()).filter(|title| title != "New Agent") {
        out.title(title, TitleOrigin::Generated);
    }
    select_model(meta.last_used_model.string(), out);
    if let Some(root) = meta.latest_root_blob_id.string() {
        out.link(Link::Head(Key::of(root)));
    }
    Ok(())
}

/// Reads a root or an archive of summarised messages. Both are protobuf, and list blobs in field 1.
fn list(mut bytes: &[u8], out: &mut Parsed) -> Option<()> {
    let (mut messages, mut archives, mut folders) = (Vec::new(), Vec::new(), Vec::new());
    while !bytes.is_empty() {
        let tag = varint(&mut bytes)?;
        let length = match tag % 8 {
            0 => varint(&mut bytes).map(|_| 0)?,
            1 => 8,
            2 => varint(&mut bytes)?,
            5 => 4,
            _ => return None,
        };
        let value = bytes.split_off(..usize::try_from(length).ok()?)?;
        match (tag / 8, value.len()) {
            (1, 32) => messages.push(Key::of(projects::hex(value))),
            (13, 32) => archives.push(Key::of(projects::hex(value))),
            (9, _) => folders.extend(str::from_utf8(value).ok().and_then(projects::in_uri)),
            _ => {}
        }
    }
    out.link(Link::Order(messages));
    if !archives.is_empty() {
        out.link(Link::Archives(archives));
    }
    out.workspace(folders);
    Some(())
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    Some(bytes.split_off(..length)?.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}

/// The turns of every branch, or why the store does not fit. Blobs never change, so deleted ones stay.
pub(super) fn turns<'a>(file: &File<'a>) -> Result<Vec<Turn<'a>>, &'static str> {
    let blobs: FxHashMap<Key, &'a Record> = file.records.iter().filter_map(|it| Some((it.id?, it))).collect();
    let messages = || file.records.iter().filter(|record| record.messages().next().is_some());
    let heads = file.records.iter().rev().flat_map(Record::links).filter_map(|link| match link {
        Link::Head(root) => blobs.get(root).filter(|root| !order(root).is_empty()),
        _ => None,
    });
    let Some(root) = heads.into_iter().next() else {
        return if messages().next().is_some() {
            Err("no root blob lists the messages")
        } else {
            Ok(Vec::new())
        };
    };
    let active = branch(root, &blobs);
    let mut lists: Vec<_> = file.records.iter().map(order).collect();
    lists.sort_by_key(|list| list.len());

    let mut turns = Vec::new();
    for (id, abandoned) in shape::weave(&active, lists, messages().filter_map(|record| record.id)) {
        let pieces = blobs.get(&id).into_iter().flat_map(|record| Version::of(file, record).pieces());
        turns.extend(pieces.map(|piece| Turn { abandoned, ..Turn::new(piece) }));
    }
    Ok(turns)
}

fn order(record: &Record) -> &[Key] {
    record
        .links()
        .find_map(|link| if let Link::Order(ids) = link { Some(&ids[..]) } else { None })
        .unwrap_or_default()
}

/// The root's messages, with those that summaries replaced put back before the first summary.
fn branch(root: &Record, blobs: &FxHashMap<Key, &Record>) -> Vec<Key> {
    let mut active = order(root).to_vec();
    let listed: FxHashSet<_> = active.iter().copied().collect();
    // Equal replies are one blob, so only they can be in both lists without being one message.
    let can_recur = |id: &Key| {
        blobs
            .get(id)
            .is_some_and(|blob| blob.messages().all(|it| it.role == Role::Assistant && it.tools.is_empty()))
    };
    let mut seen = FxHashSet::default();
    let archives = root.links().flat_map(|link| if let Link::Archives(ids) = link { &ids[..] } else { &[] });
    let replaced = (archives.filter(|id| seen.insert(**id)).filter_map(|id| blobs.get(id)))
        .flat_map(|archive| order(archive))
        .filter(|id| !listed.contains(id) || can_recur(id));
    let is_opening = |id: &Key| {
        blobs.get(id).is_none_or(|blob| {
            blob.states().next().is_none() && blob.messages().all(|it| it.role == Role::Context)
        })
    };
    let at = active.iter().take_while(|id| is_opening(id)).count();
    active.splice(at..at, replaced.copied());
    active
}
