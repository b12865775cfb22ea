//! Keeps the gate's notes on excluded sessions in `raw/`, as one note.

use annals_ingest::admit::Notes;
use annals_store::notes::Topic;
use annals_store::{IoContext, Store};

use crate::Result;

pub(super) fn read(store: &Store) -> Result<Notes> {
    let mut notes = Notes::default();
    for bytes in Topic::Excluded.of(store).read()?.into_iter().filter_map(|note| note.bytes) {
        notes.merge(serde_json::from_slice(&bytes).unwrap_or_default());
    }
    Ok(notes)
}

/// Replaces the notes that could be read. One that is lost stays on the roll, for a repair to account for.
pub(super) fn write(store: &Store, notes: &Notes) -> Result<()> {
    let (notebook, json) = (Topic::Excluded.of(store), serde_json::to_vec(notes));
    let name = notebook.add(&json.map_err(std::io::Error::from).context("write to", &store.raw_folder())?)?;
    let replaced = notebook.read()?.into_iter().filter(|it| it.name != name && it.bytes.is_some());
    Ok(notebook.remove(&Vec::from_iter(replaced.map(|it| it.name)))?)
}
