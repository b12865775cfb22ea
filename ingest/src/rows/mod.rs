//! SQLite databases, archived as a journal of their history rows.

/// Which rows of a database are history.
#[derive(Debug)]
pub struct Selection {}
