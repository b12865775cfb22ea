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
    let mut groups = Vec::new();
    if !exclusions.is_empty() {
        let gate = excluding_gate(views, clients, exclusions)?;
        views.scan(&[], |TiesRow(it, _)| {
            groups.extend(gate.excludes(&it.source, GroupKey::of(&it.name)).then_some(it))
        })?;
    }
    Ok(groups)
}

/// A gate that holds `exclusions` against all that is archived.
pub(crate) fn excluding_gate(
    views: &Views,
    clients: &[&'static dyn Client],
    exclusions: &Exclusions,
) -> Result<Gate> {
    let mut gate = Gate::new(clients, [], exclusions.clone());
    teach(views, &mut gate)?;
    gate.conclude();
    Ok(gate)
}
