//! How far a sync has come.

use std::sync::Mutex;

/// What a sync is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// For another sync of the same archive.
    Waiting,
    /// It counts objects. The others count bytes.
    Comparing,
    Receiving,
    Sending,
}

/// Hears how much of a stage is done, and its total.
pub type Watch<'a> = &'a (dyn Fn(Stage, u64, u64) + Sync);

/// Adds up the progress of parallel work.
pub(crate) struct Tally<'a> {
    watch: Watch<'a>,
    stage: Stage,
    done: Mutex<u64>,
    total: u64,
}

impl<'a> Tally<'a> {
    pub(crate) fn new(watch: Watch<'a>, stage: Stage, total: u64) -> Self {
        watch(stage, 0, total);
        Self { watch, stage, done: Mutex::new(0), total }
    }

    pub(crate) fn add(&self, more: u64) {
        let mut done = self.done.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        *done += more;
        (self.watch)(self.stage, *done, self.total);
    }
}
