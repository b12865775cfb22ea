//! Money as whole numbers, so that a sum is the same in any order.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize, Serializer};

/// An amount in trillionths of a US dollar. JSON shows it in dollars.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost(u128);

/// The price of a token in trillionths of a dollar, read from dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Rate(u64);

const CENT: u128 = 10_000_000_000;

impl Cost {
    pub fn of_trillionths(trillionths: u64) -> Self {
        Self(trillionths.into())
    }

    /// Nothing for a negative amount.
    pub fn of_dollars(dollars: f64) -> Self {
        Self((dollars * 1e12).round() as u128)
    }

    #[must_use]
    pub fn beyond(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    pub fn trillionths(self) -> u128 {
        self.0
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / 1e12
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.0 = self.0.saturating_add(other.0);
    }
}

/// Dollars and cents, such as `$1,204.50`. An amount too small for that is not shown as nothing.
impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cents = self.0.saturating_add(CENT / 2) / CENT;
        if cents == 0 && self.0 > 0 {
            return f.pad("<$0.01");
        }
        let mut dollars = (cents / 100).to_string();
        for at in (1..dollars.len()).rev().skip(2).step_by(3) {
            dollars.insert(at, ',');
        }
        f.pad(&format!("${dollars}.{:02}", cents % 100))
    }
}

impl Serialize for Cost {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_f64(self.dollars())
    }
}

impl Rate {
    pub(super) fn times(self, tokens: u64) -> Cost {
        Cost(u128::from(self.0) * u128::from(tokens))
    }
}

impl TryFrom<f64> for Rate {
    type Error = &'static str;

    fn try_from(dollars_per_million: f64) -> Result<Self, Self::Error> {
        // Other tables give dollars per token, and such a figure would make a model all but free.
        if dollars_per_million == 0.0 || (0.0001..=1e6).contains(&dollars_per_million) {
            Ok(Self((dollars_per_million * 1e6).round() as u64))
        } else {
            Err("a price is in US dollars per million tokens: 0, or from 0.0001 to 1000000")
        }
    }
}
