//! Turns a client's token counts into buckets that do not overlap.

use annals_model::event::Usage;

use crate::loose::Loose;

/// Which of a client's counts include which.
#[derive(Clone, Copy)]
pub(crate) struct Counting(pub Input, pub Output);

#[derive(Clone, Copy)]
pub(crate) enum Input {
    WithoutCache,
    WithCacheReads,
    /// With both reads and writes.
    WithCache,
}

#[derive(Clone, Copy)]
pub(crate) enum Output {
    WithReasoning,
    WithoutReasoning,
}

/// The counts as the client wrote them. One that it left out is 0.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
    pub reasoning: u64,
    pub total: u64,
}

/// From fields in the order of its own.
impl From<[Loose<'_>; 6]> for Counts {
    fn from(counts: [Loose<'_>; 6]) -> Self {
        let [input, cache_read, cache_write, output, reasoning, total] = counts.map(|it| it.or_zero());
        Self { input, cache_read, cache_write, output, reasoning, total }
    }
}

/// From the first four of them, for a client that writes no reasoning and no total.
impl From<[Loose<'_>; 4]> for Counts {
    fn from(counts: [Loose<'_>; 4]) -> Self {
        let [input, cache_read, cache_write, output] = counts.map(|it| it.or_zero());
        Self { input, cache_read, cache_write, output, ..Self::default() }
    }
}

impl Counts {
    /// For a client that passes on any provider's input. One that leaves out the cache is left with few tokens.
    pub(crate) fn likely_input(self) -> Input {
        if self.input < self.cache_read.saturating_add(self.cache_write) {
            Input::WithoutCache
        } else {
            Input::WithCache
        }
    }
}

impl Counting {
    /// The buckets, which add up to the client's total wherever some reading of its counts does.
    ///
    /// Clients pass on their providers' counts, and providers differ, so the total outranks the usual reading.
    /// What it has beyond every count is reasoning that the provider did not itemise.
    pub(crate) fn usage(self, counts: Counts) -> Usage {
        let usual = self.read(counts);
        let inputs = [self.0, Input::WithoutCache, Input::WithCacheReads, Input::WithCache];
        let outputs = [self.1, Output::WithReasoning, Output::WithoutReasoning];
        let mut readings =
            inputs.iter().flat_map(|&input| outputs.map(|output| Self(input, output).read(counts)));
        if counts.total == 0 || usual.total() == counts.total {
            return usual;
        }
        readings.find(|usage| usage.total() == counts.total).unwrap_or_else(|| Usage {
            output: usual.output.max(counts.total.saturating_sub(usual.context())),
            ..usual
        })
    }

    fn read(self, Counts { input, cache_read, cache_write, output, reasoning, .. }: Counts) -> Usage {
        let input = match self.0 {
            Input::WithoutCache => input,
            Input::WithCacheReads => input.saturating_sub(cache_read),
            Input::WithCache => input.saturating_sub(cache_read).saturating_sub(cache_write),
        };
        let output = match self.1 {
            Output::WithReasoning => output,
            Output::WithoutReasoning => output.saturating_add(reasoning),
        };
        Usage { input, cache_read, cache_write, output }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clients_total_decides_what_its_counts_include() {
        let read = |total| {
            let counts =
                Counts { input: 100, cache_read: 60, cache_write: 10, output: 20, reasoning: 5, total };
            let usage = Counting(Input::WithoutCache, Output::WithReasoning).usage(counts);
            (usage.input, usage.output)
        };
        assert_eq!([0, 190, 195, 130, 125].map(read), [(100, 20), (100, 20), (100, 25), (40, 20), (30, 25)]);
        assert_eq!([200, 7].map(read), [(100, 30), (100, 20)]);
    }
}
