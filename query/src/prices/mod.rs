//! What responses cost at list prices: a built-in table, and the person's own prices over it.
//!
//! A price is never guessed. Tokens for which no rate is known are reported as unpriced, not as free.

mod cost;
mod name;
mod own;
mod sum;
mod table;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use annals_model::event::Bill;
use annals_model::event::{Millis, Usage};
use annals_rebuild::views::spend::Spend;

pub use self::cost::Cost;
use self::cost::Rate;
pub use self::own::OwnPrice;
pub use self::sum::{Sum, Unpriced, WhyUnpriced};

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

impl Prices {
    /// The day on which the built-in table was last compared with its sources.
    pub const CHECKED: &str = "2027-01-02";

    pub fn with(own: BTreeMap<String, OwnPrice>) -> Self {
        Self { own: own.into_iter().map(|(model, price)| (model, price.into())).collect() }
    }

    /// Looks a model up under each of its spellings, in the person's own prices first.
    pub fn tariff(&self, model: &str) -> Tariff {
        let names = name::spellings(model);
        let own = |name: &String| self.own.iter().find(|(own, _)| name::plain(own) == *name).map(|it| it.1);
        let own = self.own.get(model).or_else(|| names.iter().find_map(own)).cloned();
        own.or_else(|| names.iter().find_map(|name| table::tariff(name))).unwrap_or_default()
    }

    /// A response that names no model has none.
    pub fn tariff_of(&self, model: Option<&str>) -> Tariff {
        model.map(|model| self.tariff(model)).unwrap_or_default()
    }

    /// What a conversation's own responses cost, from `since` on.
    pub(crate) fn of_spend(&self, spend: &Spend, since: Millis) -> postcard::Result<Sum> {
        let mut sum = Sum::default();
        for series in spend.series.iter().filter(|series| series.last >= since) {
            let tariff = self.tariff_of(series.model.as_deref());
            if series.first >= since && tariff.is_flat(series.first, series.last, series.longest_prompt) {
                sum.add(&Sum { responses: series.count, ..tariff.price(&series.sum()) });
            } else {
                series
                    .bills()?
                    .filter(|it| it.0 >= since)
                    .for_each(|(_, bill)| sum.add(&tariff.price(&bill)));
            }
        }
        Ok(sum)
    }
}

impl Tariff {
    /// Prices a response at the rates of its own day. One with no time gets the newest.
    pub fn price(&self, bill: &Bill) -> Sum {
        let Bill { usage, particulars, .. } = *bill;
        let mut sum = Sum { usage, unpriced: usage, responses: 1, particulars, cost: Cost::default() };
        let Some(tier) = self.tier(bill.time, bill.prompt()) else { return sum };
        let for_an_hour = bill.cache_write_hour.min(usage.cache_write);
        let mut left_of = |tokens: u64, rate: Option<Rate>| {
            sum.cost += rate.map(|rate| rate.times(tokens)).unwrap_or_default();
            if rate.is_some() { 0 } else { tokens }
        };
        let unpriced = Usage {
            input: left_of(usage.input, Some(tier.input)),
            cache_read: left_of(usage.cache_read, tier.cache_read),
            cache_write: left_of(usage.cache_write - for_an_hour, tier.cache_write)
                + left_of(for_an_hour, tier.cache_write_hour),
            output: left_of(usage.output, Some(tier.output)),
        };
        Sum { unpriced, ..sum }
    }

    /// Why some tokens of `model`, whose tariff this is, would have no price.
    pub fn why_unpriced(&self, model: Option<&str>) -> WhyUnpriced {
        match model {
            None => WhyUnpriced::NoModel,
            Some(_) if self.tiers.is_empty() => WhyUnpriced::UnknownModel,
            Some(_) => WhyUnpriced::NoRate,
        }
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
