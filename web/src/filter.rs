//! A filter as an address holds it.

use annals_query::{Criterion, Filter, KINDS};
use jiff::ZonedDateTime;

use crate::failure::Result;
use crate::visit::{Fields, wrong};

pub(crate) const PERIODS: [(&str, &str); 5] =
    [("24h", "24 hours"), ("7d", "7 days"), ("30d", "30 days"), ("90d", "90 days"), ("365d", "12 months")];

pub(crate) fn field(criterion: Criterion) -> &'static str {
    match criterion {
        Criterion::Project => "folder",
        Criterion::Conversation => "in",
        other => other.name(),
    }
}

/// The fields that narrow the list.
pub(crate) fn fields() -> impl Iterator<Item = &'static str> {
    Criterion::ALL.into_iter().map(field).chain(["subagents"])
}

pub(crate) fn read(fields: &Fields, now: &ZonedDateTime) -> Result<Filter> {
    let given = Criterion::ALL.into_iter().flat_map(|it| fields.all(field(it)).map(move |text| (it, text)));
    let filter = Filter::parse(given, now.timestamp(), || now.time_zone().clone());
    let mut filter = filter.map_err(|(criterion, cause)| wrong(field(criterion), cause))?;
    if fields.has("subagents") && filter.kinds.is_empty() {
        filter.kinds = KINDS.to_vec();
    }
    Ok(filter)
}
