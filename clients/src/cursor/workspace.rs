//! The editor's workspaces, which say to which project an older chat belongs.

use std::borrow::Cow;

use annals_model::event::{Key, Link, Record, Session};
use annals_model::thread::File;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::Place;
use crate::read::{Damage, Parsed};
use crate::rows::{Cell, Owner, Row, Selection, Table};

pub(super) static HISTORY: Selection = Selection {
    tables: &[Table {
        filter: "key = 'composer.composerData'",
        scrub: only_ids,
        ..Table::new("ItemTable", &["key"], Owner::Implied)
    }],
};

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Chats {
    all_composers: Vec<Chat>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Chat {
    composer_id: Option<String>,
}

/// The list also has every chat's title, which forgetting one chat could not reach.
fn only_ids(text: &[u8]) -> Cow<'_, [u8]> {
    if !text.trim_ascii_start().starts_with(b"{") {
        return Cow::Borrowed(text);
    }
    let chats: Chats = serde_json::from_slice(text).unwrap_or_default();
    Cow::Owned(serde_json::to_vec(&chats).unwrap_or_default())
}

pub(super) fn chats(line: &str, out: &mut Parsed) -> Result<(), Damage> {
    #[derive(Default, Deserialize)]
    struct Columns<'a> {
        #[serde(borrow)]
        value: Option<Cell<'a>>,
    }
    if let Some(value) = Row::<Columns<'_>>::parse(line, out)?.and_then(|row| row.columns?.value) {
        let chats: Chats = serde_json::from_str(&value.json()?)?;
        out.link(Link::Order(
            chats.all_composers.into_iter().filter_map(|chat| chat.composer_id).map(Key::of).collect(),
        ));
    }
    Ok(())
}

pub(super) fn folder(id: &str, document: &str, out: &mut Parsed) -> Result<(), Damage> {
    let project = serde_json::from_str::<serde_json::Value>(document)?["folder"].as_str().and_then(path);
    out.session(Session { id: Some(id.to_owned()), project, ..Session::default() });
    Ok(())
}

/// The folder of the workspace that a chat `names`, else of the first that ever listed it.
pub(super) fn project(chat: &str, names: Option<&str>, files: &[File<'_>]) -> Option<String> {
    let chat = Key::of(chat);
    let listing = files.iter().filter_map(|file| {
        let mut links = file.records.iter().flat_map(Record::links);
        links.any(|link| matches!(link, Link::Order(chats) if chats.contains(&chat))).then_some(())?;
        if let Place::WorkspaceChats(id) = Place::of(file.path)? { Some(id) } else { None }
    });
    names.into_iter().chain(listing).find_map(|id| {
        let mut sessions = files.iter().flat_map(|file| file.records).flat_map(Record::sessions);
        sessions.find(|session| session.id.as_deref() == Some(id))?.project.clone()
    })
}

/// The path in a folder's URI, as the system that wrote it spells paths.
pub(super) fn path(uri: &str) -> Option<String> {
    let (scheme, rest) = uri.split_once("://")?;
    let (host, path) = rest.split_at(rest.find('/')?);
    let path = percent_decode_str(path).decode_utf8_lossy();
    Some(match path.as_bytes() {
        [b'/', drive, b':', ..] if drive.is_ascii_alphabetic() => path[1..].replace('/', "\\"),
        _ if scheme == "file" && !host.is_empty() => format!("//{host}{path}").replace('/', "\\"),
        _ => path.into_owned(),
    })
}
