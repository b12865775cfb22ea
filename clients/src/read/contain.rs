//! Keeps a bug in one client's reader from costing more than what it was reading.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::kit::Damage;

const BUG: &str = "annals has a bug in reading this";

thread_local! {
    static IS_CONTAINED: Cell<bool> = const { Cell::new(false) };
    /// Where the latest contained panic began.
    static PLACE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs a client's code, and turns a panic in it into damage. Nothing is printed: its message may quote a secret.
pub fn contained<T>(work: impl FnOnce() -> T) -> Result<T, Damage> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if IS_CONTAINED.get() {
                PLACE.set(panic.location().map(ToString::to_string))
            } else {
                usual(panic)
            }
        }));
    });
    let outer = IS_CONTAINED.replace(true);
    // Clients keep no state, and what they were filling in is dropped.
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CONTAINED.set(outer);
    result.map_err(|_| Damage(format!("{BUG} ({}); please report it", PLACE.take().unwrap_or_default())))
}

/// Whether the reason of some [`Damage`] lies with annals, and not with the file.
pub fn is_bug(reason: &str) -> bool {
    reason.starts_with(BUG)
}
