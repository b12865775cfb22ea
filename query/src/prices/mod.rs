//! What responses cost at list prices: a built-in table, and the person's own prices over it.
//!
//! A price is never guessed. Tokens for which no rate is known are reported as unpriced, not as free.

mod cost;
mod name;
mod own;
mod table;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use annals_model::event::Bill;
use annals_model::event::Millis;

pub use self::cost::Cost;
use self::cost::Rate;
pub use self::own::OwnPrice;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prices {
    own: BTreeMap<String, Tariff>,
}

/// Every price of one model. An unknown model has none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tariff {
    /// Ordered by date, then by prompt size.
    tiers: Vec<Tier>,
}

/// The rates from a date on, for prompts above a size. They apply to the whole response.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Tier {
    from: Option<Millis>,
    above: Option<u64>,
    input: Rate,
    output: Rate,
    cache_read: Option<Rate>,
    cache_write: Option<Rate>,
    cache_write_hour: Option<Rate>,
}

/// The cost of the tokens that have a price, and the number of those that have none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Priced {
    pub cost: Cost,
    pub unpriced_tokens: u64,
}

impl Prices {
    /// The day on which the built-in table was last compared with its sources.
    pub const CHECKED: &str = "2027-01-01";

    pub fn with(own: BTreeMap<String, OwnPrice>) -> Self {
        Self { own: own.into_iter().map(|(model, price)| (model, price.into())).collect() }
    }

    /// Looks a model up by its name, or else by that name without a provider's prefix or a date.
    pub fn tariff(&self, model: &str) -> Tariff {
        let names = name::spellings(model);
        let own = names.iter().find_map(|name| self.own.get(name).cloned());
        own.or_else(|| names.iter().find_map(|name| table::tariff(name))).unwrap_or_default()
    }
}

impl Tariff {
    /// Prices a response at the rates of its own day. One with no time gets the newest.
    pub fn price(&self, bill: &Bill) -> Priced {
        let usage = bill.usage;
        let Some(tier) = self.tier(bill.time, bill.prompt()) else {
            return Priced { cost: Cost::default(), unpriced_tokens: usage.total() };
        };
        let for_an_hour = bill.cache_write_hour.min(usage.cache_write);
        let mut priced = Priced::default();
        for (tokens, rate) in [
            (usage.input, Some(tier.input)),
            (usage.output, Some(tier.output)),
            (usage.cache_read, tier.cache_read),
            (usage.cache_write - for_an_hour, tier.cache_write),
            (for_an_hour, tier.cache_write_hour),
        ] {
            match rate {
                Some(rate) => priced.cost += rate.times(tokens),
                None => priced.unpriced_tokens = priced.unpriced_tokens.saturating_add(tokens),
            }
        }
        priced
    }

    /// Whether all responses between these times, with prompts up to this size, pay the base rates of one period.
    pub(crate) fn is_flat(&self, first: Millis, last: Millis, longest_prompt: u64) -> bool {
        self.tier(Some(first), 0) == self.tier(Some(last), longest_prompt)
    }

    fn tier(&self, time: Option<Millis>, prompt: u64) -> Option<&Tier> {
        let applies = |tier: &&Tier| {
            (time.is_none() || tier.from <= time) && tier.above.is_none_or(|above| prompt > above)
        };
        self.tiers.iter().rfind(applies)
    }
}
