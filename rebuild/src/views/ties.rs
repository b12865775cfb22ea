//! Tells the gate what the archive holds. The rows only spare reading `raw/` for it.

use annals_clients::Client;
use annals_ingest::admit::{Exclusions, Gate, GroupKey};

use super::Views;
use super::rows::{GroupName, TiesRow};
use crate::Result;

pub(crate) fn teach(views: &Views, gate: &mut Gate) -> Result<()> {
    views.scan(&[], |TiesRow(group, ties)| gate.learn_stored(&group.source, GroupKey::of(&group.name), ties))
}

/// The archived groups of which some or all falls under `exclusions`.
pub(crate) fn excluded(
    views: &Views,
    clients: &[&'static dyn Client],
    exclusions: &Exclusions,
) -> Result<Vec<GroupName>> {
    let (mut gate, mut groups) = (Gate::new(clients, [], exclusions.clone()), Vec::new());
    if !exclusions.is_empty() {
        teach(views, &mut gate)?;
        gate.conclude();
        views.scan(&[], |TiesRow(it, _)| {
            groups.extend(gate.excludes(&it.source, GroupKey::of(&it.name)).then_some(it))
        })?;
    }
    Ok(groups)
}
