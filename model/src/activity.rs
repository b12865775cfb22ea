//! How long something was worked on.

use jiff::SignedDuration;

use crate::Millis;

/// A longer silence is a pause, of which nothing counts.
pub const LONGEST_ACTIVE_GAP: SignedDuration = SignedDuration::from_mins(5);

/// The time from each event to the next, less the pauses. Work that ran side by side counts once.
pub fn active_time(events: impl IntoIterator<Item = Millis>) -> SignedDuration {
    let mut times = Vec::from_iter(events);
    times.sort_unstable();
    let gaps = times.windows(2).map(|pair| SignedDuration::from_millis(pair[1].0.saturating_sub(pair[0].0)));
    gaps.filter(|gap| *gap <= LONGEST_ACTIVE_GAP).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_do_not_count_and_order_does_not_matter() {
        let seconds = |times: &[i64]| active_time(times.iter().map(|it| Millis(it * 1000))).as_secs();
        assert_eq!([seconds(&[]), seconds(&[7]), seconds(&[360, 0, 60, 661, 670, 60])], [0, 0, 369]);
    }
}
