//! What is kept about each migration: its receipt, and the journal of its writes.

mod erase;
pub(crate) mod journal;
mod ledger;
mod receipt;

pub(crate) use self::ledger::Ledger;
pub use self::receipt::{Kept, Pending, Receipt, State};
