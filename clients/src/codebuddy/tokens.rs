//! A response's tokens, which an item has in up to three spellings. Each may lack the cache.

use annals_model::event::Usage;

use crate::kit::*;

records! { "snake_case";
    pub(super) struct Tokens {
        #[serde(alias = "inputTokens", alias = "prompt_tokens")] input_tokens,
        #[serde(alias = "outputTokens", alias = "completion_tokens")] output_tokens,
        #[serde(alias = "totalTokens")] total_tokens,
        #[serde(alias = "inputTokensDetails")] prompt_tokens_details: Tokens,
        #[serde(alias = "cacheReadInputTokens")] cache_read_input_tokens,
        #[serde(alias = "cacheCreationInputTokens")] cache_creation_input_tokens,
        cached_tokens, prompt_cache_hit_tokens, prompt_cache_write_tokens,
    }
}

/// `None` where the item counts nothing.
pub(super) fn usage(spellings: [&Loose<'_, Tokens<'_>>; 3]) -> Option<Usage> {
    let mut counts = Counts::default();
    for it in spellings.into_iter().filter_map(Loose::as_object) {
        let details = it.prompt_tokens_details.as_list().iter().chain([&it.prompt_tokens_details]);
        let reads = details.filter_map(Loose::as_object).map(|it| &it.cached_tokens);
        let reads =
            reads.chain([&it.cached_tokens, &it.prompt_cache_hit_tokens, &it.cache_read_input_tokens]);
        let writes = [&it.cache_creation_input_tokens, &it.prompt_cache_write_tokens];
        counts = Counts {
            input: counts.input.max(it.input_tokens.or_zero()),
            cache_read: reads.map(Loose::or_zero).fold(counts.cache_read, u64::max),
            cache_write: writes.into_iter().map(Loose::or_zero).fold(counts.cache_write, u64::max),
            output: counts.output.max(it.output_tokens.or_zero()),
            total: counts.total.max(it.total_tokens.or_zero()),
            reasoning: 0,
        };
    }
    Some(Counting(Input::WithCache, Output::WithReasoning).usage(counts)).filter(|it| it.total() > 0)
}
