//! Tokens, which these clients pass on as each provider counts them.

use annals_model::event::Usage;

use crate::kit::*;

/// The buckets of the prompt, cached, output, thought and total counts, or `None` if nothing was counted.
pub(crate) fn usage(usual: Output, counts: [&Loose<'_>; 5]) -> Option<Usage> {
    let [input, cache_read, output, reasoning, total] = counts.map(Loose::or_zero);
    let counts = Counts { input, cache_read, cache_write: 0, output, reasoning, total };
    Some(Counting(Input::WithCacheReads, usual).usage(counts)).filter(|usage| usage.total() > 0)
}

/// The key of the response in the message with this id. Every copy has the same prompt size too.
pub(crate) fn key(id: &str, usage: Usage) -> Key {
    Key::of(id).and_number(usage.context())
}
