//! Five-hour blocks, the windows in which plans count usage.
//!
//! A block opens with a client's first response outside any other, at the start of that hour in UTC.

use annals_model::event::Millis;
use annals_rebuild::views::spend::Spend;

use super::days::HOUR;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block {
    pub start: Millis,
}

/// One client's blocks, oldest first.
#[derive(Debug, Default)]
pub struct Blocks(Vec<Block>);

impl Block {
    /// Exclusive.
    pub fn end(self) -> Millis {
        Millis(self.start.0.saturating_add(5 * HOUR))
    }
}

impl Blocks {
    /// From the times of responses, in any order.
    pub fn of(times: impl IntoIterator<Item = Millis>) -> Self {
        let opened_at =
            |time: Millis| Block { start: Millis(time.0.saturating_sub(time.0.rem_euclid(HOUR))) };
        let mut blocks: Vec<_> = times.into_iter().map(opened_at).collect();
        // Neighbours mostly share their hour, which leaves little to sort.
        blocks.dedup();
        blocks.sort_unstable();
        blocks.dedup_by(|later, open| later.start < open.end());
        Self(blocks)
    }

    /// Of every response of `source`, since one in any project or of any model opens a block for all.
    pub fn of_source(all: &[Spend], source: &str) -> postcard::Result<Self> {
        let mut times = Vec::new();
        for Spend { about, series } in all.iter().filter(|it| it.about.source == source) {
            for series in series {
                times.extend(series.bills()?.map(|(time, _)| time));
            }
            times.extend(about.moments.iter().filter(|_| !about.unknown.is_empty()));
        }
        Ok(Self::of(times))
    }

    /// The block that is open at `time`.
    pub fn at(&self, time: Millis) -> Option<Block> {
        let opened = &self.0[..self.0.partition_point(|block| block.start <= time)];
        opened.last().copied().filter(|block| time < block.end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_opens_on_the_hour_of_the_first_response_after_the_last() {
        let time = |clock: &str| Millis::parse(&format!("2026-04-01T{clock}Z")).unwrap();
        let blocks = Blocks::of(["06:00", "01:59", "05:59:59.999", "12:30", "16:10"].map(time));
        let starts = ["00:59", "01:00", "05:59:59.999", "06:00", "11:30", "16:59", "17:00"]
            .map(|clock| blocks.at(time(clock)).map(|block| block.start));
        let expected = [None, Some("01:00"), Some("01:00"), Some("06:00"), None, Some("12:00"), None];
        assert_eq!(starts, expected.map(|clock| clock.map(time)));
    }
}
