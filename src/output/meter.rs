//! Shows the archive's progress on stderr.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use annals_rebuild::{Progress, Remark};
use indicatif::{ProgressBar, ProgressStyle};

use super::{Line, note};

/// Work below these sizes is over before a bar could be read.
const MIN_BYTES: u64 = 16 << 20;
const MIN_COUNT: u64 = 300;

/// A bar for the stage at hand. indicatif hides it where stderr is no terminal.
#[derive(Default)]
pub(crate) struct Meter {
    bar: Mutex<Option<(&'static str, ProgressBar)>>,
    /// The warnings that have been shown.
    warned: Mutex<BTreeSet<Remark>>,
}

impl Meter {
    pub(crate) fn show(&self, progress: Progress<'_>) {
        match progress {
            Progress::Waiting { holder } => note(format_args!("Waiting for {} to finish.", Line(holder))),
            Progress::Rebuilding { reason } => {
                self.clear();
                note(format_args!("Deriving the views again: {}.", Line(reason)));
            }
            Progress::Warning(remark) => {
                if self.warned.lock().unwrap_or_else(PoisonError::into_inner).insert(remark.clone()) {
                    self.clear();
                    note(format_args!("warning: {}: {}.", Line(&remark.path), Line(&remark.reason)));
                }
            }
            Progress::Working { stage, done, total } if total >= MIN_BYTES => {
                self.advance(stage, done, total, "{msg:>9} {wide_bar} {decimal_bytes}/{decimal_total_bytes}");
            }
            Progress::Counting { stage, done, total } if total >= MIN_COUNT => {
                self.advance(stage, done, total, "{msg:>9} {wide_bar} {human_pos}/{human_len}");
            }
            Progress::Working { .. } | Progress::Counting { .. } => {}
        }
        if let Progress::Working { done, total, .. } | Progress::Counting { done, total, .. } = progress
            && done >= total
        {
            self.clear();
        }
    }

    pub(crate) fn clear(&self) {
        if let Some((_, bar)) = self.bar.lock().unwrap_or_else(PoisonError::into_inner).take() {
            bar.finish_and_clear();
        }
    }

    pub(crate) fn advance(&self, stage: &'static str, done: u64, total: u64, template: &str) {
        let mut current = self.bar.lock().unwrap_or_else(PoisonError::into_inner);
        current.take_if(|(shown, _)| *shown != stage).inspect(|(_, bar)| bar.finish_and_clear());
        let (_, bar) = current.get_or_insert_with(|| {
            let style =
                ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
            (stage, ProgressBar::new(total).with_style(style).with_message(stage))
        });
        bar.set_length(total);
        bar.set_position(done);
    }
}
