//! Finds keys, tokens and passwords, in time that is linear in the text.
//!
//! A secret is known by its issuer's prefix ([`issuers`]), by where it stands ([`places`]) or by the name that
//! it is assigned to ([`named`]). In the last two cases its [`looks`] must fit too.

mod colours;
mod cues;
mod diffs;
mod fields;
mod finding;
mod inserts;
mod issuers;
mod lines;
mod looks;
mod manifests;
mod named;
mod names;
mod places;
mod private_keys;
mod rule;
mod scan;
mod spellings;
mod tables;
#[cfg(test)]
mod tests;

use annals_model::Flat;
use annals_model::content::leaves;
use annals_query::Stored;
use serde_json::Value;

pub(crate) use self::colours::{uncoloured, without_colours};
pub(crate) use self::fields::spots_in_value;
pub use self::finding::{Finding, Kind, Likelihood};
pub(crate) use self::looks::is_listed;
pub(crate) use self::rule::compile;
pub(crate) use self::scan::spots;
pub(crate) use self::spellings::{finder_of, spellings_of};

/// The secrets in `text`, in order. No two overlap.
pub fn find(text: &str) -> impl Iterator<Item = Finding<'_>> {
    spots(text).into_iter().map(|spot| spot.finding(text))
}

/// The secrets in the strings of a tool's input, where the name of a field counts.
pub fn find_in_value(input: &Value) -> impl Iterator<Item = Finding<'_>> {
    let strings =
        leaves(input).zip(spots_in_value(input)).filter_map(|(leaf, spots)| Some((leaf.as_str()?, spots)));
    strings.flat_map(|(text, spots)| spots.into_iter().map(|spot| spot.finding(text)))
}

/// What `keep` makes of each secret in an entry of the search index.
pub(crate) fn find_in_stored<T>(stored: Stored<'_>, keep: impl Fn(Finding<'_>) -> T) -> Vec<T> {
    match Some(stored.shape).filter(|it| !it.is_empty()).and_then(|it| Flat::parts(stored.text, it)) {
        Some(parts) => parts.iter().flat_map(find_in_value).map(keep).collect(),
        None => find(stored.text).map(keep).collect(),
    }
}
