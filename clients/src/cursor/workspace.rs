//! The editor's workspaces, which say to which project an older chat belongs.

use annals_model::event::Record;

use super::paths::{DATABASES, WORKSPACE_FOLDERS};
use crate::kit::*;

/// Has a copy of each workspace's folder and list, since an older chat does not name its own.
const ALL: &str = "workspaces";
const PREFIX: &str = "workspace:";

pub(super) fn folder(_: Place<'_>, document: &str, out: &mut Parsed) -> Result<(), Damage> {
    out.project(
        serde_json::from_str::<serde_json::Value>(document)?["folder"].as_str().and_then(projects::in_uri),
    );
    out.also_in = Some(ALL.to_owned());
    Ok(())
}

pub(super) fn group(database: Place<'_>) -> String {
    PREFIX.to_owned() + database.get("workspace").unwrap_or_default()
}

/// Reads the row in which a workspace lists its chats.
pub(super) fn list(value: Option<&str>, out: &mut Parsed) -> Result<(), Damage> {
    let list: serde_json::Value = serde_json::from_str(value.unwrap_or("null"))?;
    if !list["allComposers"].is_array() && !value.is_none_or(super::lists::is_empty) {
        return Err(Damage(
            "a list of chats, or a field beside it, in an unknown form, which is archived whole".to_owned(),
        ));
    }
    let chats = list["allComposers"].as_array().into_iter().flatten();
    out.link(Link::Lists(chats.filter_map(|chat| chat["composerId"].as_str()).map(Key::of).collect()));
    out.also_in = Some(ALL.to_owned());
    Ok(())
}

/// The groups that may tell a chat's project.
pub(super) fn wanted(group: &str, files: &[File<'_>]) -> Vec<String> {
    if group == ALL
        || group.starts_with(PREFIX)
        || files.iter().all(|it| Place::of(DATABASES, it.path).is_none())
    {
        return Vec::new();
    }
    let mut groups: Vec<_> = named(files).map(|id| PREFIX.to_owned() + id).collect();
    groups.dedup();
    let is_unplaced = !output::is_side_group(group) && folders(files).next().is_none();
    groups.extend(is_unplaced.then(|| ALL.to_owned()));
    groups
}

/// The folder of the workspace that a chat names or lies in, else of the first that ever listed it.
pub(super) fn project(chat: &str, files: &[File<'_>], related: &Related<'_>) -> Option<String> {
    let (chat, all) = (Key::of(chat), related.get(ALL)?);
    let lists = |link: &Link| matches!(link, Link::Lists(chats) if chats.contains(&chat));
    let listing = all.iter().filter(|file| file.records.iter().flat_map(Record::links).any(lists));
    named(files).chain(listing.filter_map(|file| workspace_of(DATABASES, file))).find_map(|id| {
        let file = all.iter().find(|file| workspace_of(WORKSPACE_FOLDERS, file) == Some(id))?;
        folders(std::slice::from_ref(file)).next().cloned()
    })
}

fn named<'a>(files: &[File<'a>]) -> impl Iterator<Item = &'a str> {
    output::wanted(files)
        .filter(|name| !name.contains('/'))
        .chain(files.iter().filter_map(|file| workspace_of(DATABASES, file)))
}

fn workspace_of<'a>(patterns: &[&'static str], file: &File<'a>) -> Option<&'a str> {
    Place::of(patterns, file.path)?.get("workspace")
}

fn folders<'a>(files: &[File<'a>]) -> impl Iterator<Item = &'a String> {
    files.iter().flat_map(|file| file.records).flat_map(Record::sessions).filter_map(|it| it.project.as_ref())
}
