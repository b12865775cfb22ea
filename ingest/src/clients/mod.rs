//! The supported clients, a folder for each.

use crate::Client;

/// Every client, in the order in which they are shown.
pub static CLIENTS: &[&dyn Client] = &[];

/// The client with this source id.
pub fn client(id: &str) -> Option<&'static dyn Client> {
    CLIENTS.iter().copied().find(|client| client.id() == id)
}
