//! Finds the active branch among records that name their parents.

use std::collections::BTreeMap;

use annals_model::event::{Event, Link, Record, Role, StateKind};
use rustc_hash::{FxHashMap, FxHashSet};

/// A file's readable records, sorted into branches.
pub(crate) struct Tree<'a> {
    /// In file order, except that a parent on the active branch always precedes its child.
    pub nodes: Vec<Node<'a>>,
    /// The first place, going up from the leaf, at which the parent links give out.
    pub fault: Option<Fault<'a>>,
}

/// The records that share an id.
#[derive(Default)]
pub(crate) struct Node<'a> {
    pub records: Vec<&'a Record>,
    pub abandoned: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Fault<'a> {
    pub record: &'a Record,
    pub is_cycle: bool,
}

impl<'a> Tree<'a> {
    /// Follows the parents up from the last record that does not stand aside.
    ///
    /// Where the links give out, or a record has no id, the branch goes on in file order: a gap hides no turn.
    pub(crate) fn of(records: impl IntoIterator<Item = &'a Record>) -> Self {
        let mut nodes: Vec<Node<'a>> = Vec::new();
        let mut by_id = FxHashMap::default();
        let mut leaf = None;
        for record in records.into_iter().filter(|record| !is_damaged(record)) {
            let at = record.id.map_or(nodes.len(), |id| *by_id.entry(id).or_insert(nodes.len()));
            if at == nodes.len() {
                nodes.push(Node { records: Vec::new(), abandoned: true });
            }
            nodes[at].records.push(record);
            if !is_aside(record) {
                leaf = Some(at);
            }
        }

        let (mut branch, mut fault, mut earliest) = (Vec::new(), None, usize::MAX);
        let (mut next, mut is_reload) = (leaf, true);
        while let Some(at) = next {
            nodes[at].abandoned = false;
            branch.push(at);
            earliest = earliest.min(at);
            let record = nodes[at].records[0];
            is_reload = is_reload && nodes[at].records.iter().all(|record| is_setting(record));
            next = match record.parent.map(|parent| by_id.get(&parent)) {
                // A reload that writes its settings as a new root has rewound nothing.
                None if record.id.is_some() && is_reload => {
                    nodes[..earliest].iter().rposition(|node| !is_aside(node.records[0]))
                }
                None if record.id.is_some() => None,
                None => earliest.checked_sub(1),
                Some(Some(&parent)) if nodes[parent].abandoned => Some(parent),
                Some(parent) => {
                    fault.get_or_insert(Fault { record, is_cycle: parent.is_some() });
                    earliest.checked_sub(1)
                }
            };
        }

        let order: Vec<_> = (0..nodes.len())
            .map(|at| if nodes[at].abandoned { at } else { branch.pop().unwrap_or(at) })
            .collect();
        keep_parallel_results(&mut nodes);
        Self { nodes: order.into_iter().map(|at| std::mem::take(&mut nodes[at])).collect(), fault }
    }
}

/// Moves each record that was written before its parent to just after that, for a client that has no branches.
pub(crate) fn parents_first(records: &mut Vec<&Record>) {
    let mut to_come: FxHashSet<_> = records.iter().filter_map(|it| it.id).collect();
    let (mut early, mut ready) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for record in std::mem::take(records) {
        match record.parent.filter(|it| to_come.contains(it)) {
            Some(parent) => early.entry(parent).or_default().push(record),
            None => ready.push(record),
        }
        while let Some(record) = ready.pop() {
            records.push(record);
            let children = record.id.filter(|id| to_come.remove(id)).and_then(|id| early.remove(&id));
            ready.extend(children.into_iter().flatten().rev());
        }
    }
    // Only a circle of parents leaves any.
    records.extend(early.into_values().flatten());
}

/// The results of parallel calls can share a parent, and only one of them is on the way to the leaf.
fn keep_parallel_results(nodes: &mut [Node<'_>]) {
    if !nodes.iter().any(|node| node.abandoned) {
        return;
    }
    let calls = |node: &Node<'_>| -> Vec<_> {
        node.records.iter().flat_map(|it| it.messages()).flat_map(|it| it.results()).map(|it| it.id).collect()
    };
    let mut answered = FxHashMap::<_, FxHashSet<_>>::default();
    for node in nodes.iter().filter(|node| !node.abandoned) {
        for call in calls(node) {
            answered.entry(node.records[0].parent).or_default().insert(call);
        }
    }
    for node in nodes.iter_mut().rev().filter(|node| node.abandoned) {
        if let Some(answered) = answered.get_mut(&node.records[0].parent) {
            node.abandoned = calls(node).into_iter().filter(|call| answered.insert(*call)).count() == 0;
        }
    }
}

fn is_aside(record: &Record) -> bool {
    record.links().any(|link| *link == Link::Aside)
}

/// Whether a record is no prompt, no reply, and no sign that the person left earlier turns behind.
fn is_setting(record: &Record) -> bool {
    record.messages().all(|message| message.role == Role::Context)
        && !record.states().any(|state| state.kind == StateKind::Compaction || state.name == "rewind")
}

pub(crate) fn is_damaged(record: &Record) -> bool {
    matches!(record.events[..], [Event::Damaged(_)])
}
