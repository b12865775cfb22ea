//! A model's price as the config file gives it.

use serde::Deserialize;

use super::{Rate, Tariff, Tier};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `input` and `output` prices")]
pub struct OwnPrice {
    input: Rate,
    output: Rate,
    cache_read: Option<Rate>,
    cache_write: Option<Rate>,
    cache_write_1h: Option<Rate>,
    #[serde(default)]
    tiers: Vec<OwnTier>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `above`, `input` and `output`")]
struct OwnTier {
    above: u64,
    input: Rate,
    output: Rate,
    cache_read: Option<Rate>,
    cache_write: Option<Rate>,
    cache_write_1h: Option<Rate>,
}

impl From<OwnPrice> for Tariff {
    fn from(own: OwnPrice) -> Self {
        let OwnPrice { input, output, cache_read, cache_write, cache_write_1h: cache_write_hour, .. } = own;
        let base = Tier { from: None, above: None, input, output, cache_read, cache_write, cache_write_hour };
        let mut tiers: Vec<_> = own.tiers.into_iter().map(Tier::from).chain([base]).collect();
        tiers.sort_by_key(|tier| tier.above);
        Self { tiers }
    }
}

impl From<OwnTier> for Tier {
    fn from(own: OwnTier) -> Self {
        let OwnTier { above, input, output, cache_read, cache_write, cache_write_1h: cache_write_hour } = own;
        Self { from: None, above: Some(above), input, output, cache_read, cache_write, cache_write_hour }
    }
}
