//! How a client knows its conversations in an export, which the person downloads and hands to annals.

use annals_model::event::{Key, Millis};

/// No client's id is longer.
const MAX_ID: usize = 100;

/// An export is cut into items: the elements of a JSON array, the cards of a Takeout page, or a whole file. Each
/// is archived as a file of its own, which the profile's rules then read like any other.
#[derive(Clone, Copy)]
pub(crate) struct Export {
    /// Each of its items holds one of these, so that other files need not be parsed.
    pub marks: &'static [&'static str],
    /// Says where an item is archived, if it is this client's.
    pub identify: fn(&str) -> Option<Item>,
    /// Where the order of a document's items says more than they do.
    pub orders: Option<Orders>,
}

/// Makes the further items that keep such an order, from the paths of a document's items.
type Orders = fn(&[String]) -> Vec<String>;

#[derive(Debug, PartialEq, Eq)]
pub struct Item {
    /// The folder of its images: its session, after any that it is a part of.
    pub session: String,
    /// It names the item's time. An older export that is imported later is then a copy, and not the newest version.
    pub path: String,
    /// How the names of the image files start to which it points.
    pub images: Vec<String>,
}

/// An id as a part of a path.
pub(crate) fn session(id: &str) -> String {
    let is_plain = (1..=MAX_ID).contains(&id.len()) && id.chars().all(is_in_id);
    if is_plain { id.to_owned() } else { Key::of(id).to_string() }
}

pub(crate) fn is_in_id(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_')
}

/// A time as a part of a path, to the second.
pub(crate) fn moment(time: Option<Millis>) -> String {
    time.map_or_else(|| "undated".to_owned(), |it| format!("{:.0}", it.timestamp()).replace(['-', ':'], ""))
}
