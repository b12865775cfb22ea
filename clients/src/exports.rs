//! Tells whose the items of an export are.

use memchr::memmem;

pub use crate::kit::export::Item;
pub use crate::services::{CARD, image_path};
use crate::{Client, text};

/// The root of a client's exported files. It is on no disk, unless they are restored to it, in a home.
pub fn folder(client: &dyn Client) -> String {
    format!("annals-exports/{}", client.id())
}

/// Whether a file that starts with `head` may be the export of one of `clients`.
pub fn may_open(clients: &[&dyn Client], head: &[u8]) -> bool {
    clients.iter().filter_map(|it| it.profile().export).any(|export| has_any(head, export.marks))
}

/// The client that knows an item, and where it archives it.
pub fn identify<'c>(clients: &[&'c dyn Client], item: &[u8]) -> Option<(&'c dyn Client, Item)> {
    // An item with a broken letter is still archived, and then rejected with the reason.
    let item = text::json(item).unwrap_or_else(|_| String::from_utf8_lossy(item));
    clients.iter().find_map(|&client| {
        let export = client.profile().export.filter(|it| has_any(item.as_bytes(), it.marks))?;
        Some((client, (export.identify)(&item)?))
    })
}

/// Whether [`orders`] needs the paths of this client's items.
pub fn needs_order(client: &dyn Client) -> bool {
    client.profile().export.is_some_and(|it| it.orders.is_some())
}

/// The further items that keep the order of those of one document, which have these `paths`.
pub fn orders(clients: &[&dyn Client], paths: &[String]) -> Vec<String> {
    clients.iter().filter_map(|it| it.profile().export?.orders).flat_map(|orders| orders(paths)).collect()
}

fn has_any(bytes: &[u8], marks: &[&str]) -> bool {
    marks.iter().any(|mark| memmem::find(bytes, mark.as_bytes()).is_some())
}
