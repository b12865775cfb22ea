//! Finds the active branch in records whose parent links may be missing, out of order or circular.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use annals_model::event::{Key, Link, Record, Role};
use rustc_hash::FxHashMap;

/// The records that have an id, in file order but after their parents, each with the place of that parent.
pub(super) struct Tree<'a> {
    nodes: Vec<&'a Record>,
    parents: Vec<Option<usize>>,
    /// Where each node was first written. A repeat has the same id and content, and serves only as a link.
    originals: Vec<usize>,
}

impl<'a> Tree<'a> {
    pub(super) fn new(records: impl IntoIterator<Item = &'a Record>) -> Self {
        let is_node = |record: &&Record| record.id.is_some() || record.messages().next().is_some();
        let mut nodes: Vec<_> = records.into_iter().filter(is_node).collect();
        let mut places = first_places(&nodes);
        let is_early = |(at, node): (usize, &&Record)| node.parent.and_then(|id| places.get(&id)) > Some(&at);
        if nodes.iter().enumerate().any(is_early) {
            nodes = parents_first(&nodes, &places);
            places = first_places(&nodes);
        }

        let mut seen = FxHashMap::default();
        let original = |(at, node): (usize, &&Record)| {
            let content = |id| node.messages().fold(id, |key: Key, message| key.and_number(message.digest.0));
            node.id.map_or(at, |id| *seen.entry(content(id)).or_insert(at))
        };
        let originals = nodes.iter().enumerate().map(original).collect();

        let mut parents = Vec::with_capacity(nodes.len());
        for (at, node) in nodes.iter().enumerate() {
            parents.push(match node.parent {
                None if node.id.is_some() && is_prompt(node) => None,
                parent => parent.and_then(|id| places.get(&id).copied()).or(at.checked_sub(1)),
            });
            places.extend(node.id.map(|id| (id, at)));
        }
        Self { nodes, parents, originals }
    }

    /// Each record once, with whether it is or follows a prompt that was rewound.
    ///
    /// Being off the spine is not enough: the results of parallel calls fork the tree too.
    pub(super) fn branches(&self) -> Vec<(&'a Record, bool)> {
        let spine = self.spine();
        let decided =
            |at: usize| if spine[at] { Some(false) } else { is_prompt(self.nodes[at]).then_some(true) };
        let abandoned = self.inherit(decided, |_| false);
        self.first_written().map(|at| (self.nodes[at], abandoned[at])).collect()
    }

    /// The nodes of each separate tree, in the order in which the trees begin.
    pub(super) fn split(&self) -> Vec<Vec<&'a Record>> {
        let mut places = FxHashMap::default();
        let mut trees: Vec<Vec<&Record>> = Vec::new();
        for (node, root) in self.nodes.iter().zip(self.inherit(|_| None, |root| self.originals[root])) {
            let at = *places.entry(root).or_insert(trees.len());
            trees.resize_with(places.len(), Vec::new);
            trees[at].push(node);
        }
        trees
    }

    fn first_written(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.nodes.len()).filter(|&at| self.originals[at] == at)
    }

    /// Whether each node, or a repeat of it, leads to the last `user` or `assistant` record.
    fn spine(&self) -> Vec<bool> {
        let mut spine = vec![false; self.nodes.len()];
        let mut earliest = usize::MAX;
        let mut next = self.first_written().rfind(|&at| is_spoken(self.nodes[at]));
        while let Some(at) = next {
            spine[at] = true;
            earliest = earliest.min(at);
            // A loop must not cut off what came before it.
            next = self.parents[at].and_then(|up| if spine[up] { earliest.checked_sub(1) } else { Some(up) });
        }
        for (at, &original) in self.originals.iter().enumerate() {
            spine[original] |= spine[at];
        }
        self.originals.iter().map(|&original| spine[original]).collect()
    }

    /// Gives each node its `own` value, else its nearest ancestor's, else `top` of where its ancestry ends.
    fn inherit<T: Copy>(&self, own: impl Fn(usize) -> Option<T>, top: impl Fn(usize) -> T) -> Vec<T> {
        let mut values: Vec<Option<T>> = (0..self.nodes.len()).map(own).collect();
        let mut visited = vec![false; values.len()];
        let mut path = Vec::new();
        for mut at in 0..values.len() {
            while values[at].is_none() && !std::mem::replace(&mut visited[at], true) {
                path.push(at);
                at = self.parents[at].unwrap_or(at);
            }
            let value = values[at].unwrap_or_else(|| top(at));
            path.drain(..).for_each(|below| values[below] = Some(value));
        }
        values.into_iter().flatten().collect()
    }
}

fn first_places(nodes: &[&Record]) -> FxHashMap<Key, usize> {
    nodes.iter().enumerate().rev().filter_map(|(at, node)| Some((node.id?, at))).collect()
}

/// Holds back each node until its parent has come. Those that wait in a circle come last.
fn parents_first<'a>(nodes: &[&'a Record], places: &FxHashMap<Key, usize>) -> Vec<&'a Record> {
    let (mut order, mut is_placed) = (Vec::with_capacity(nodes.len()), vec![false; nodes.len()]);
    let mut waiting: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
    for (at, node) in nodes.iter().enumerate() {
        if let Some(&parent) =
            node.parent.and_then(|id| places.get(&id)).filter(|&&up| up != at && !is_placed[up])
        {
            waiting.entry(parent).or_default().push(at);
            continue;
        }
        let mut ready = BinaryHeap::from([Reverse(at)]);
        while let Some(Reverse(at)) = ready.pop() {
            is_placed[at] = true;
            order.push(nodes[at]);
            ready.extend(waiting.remove(&at).into_iter().flatten().map(Reverse));
        }
    }
    order.extend(nodes.iter().zip(is_placed).filter(|(_, is_placed)| !is_placed).map(|(node, _)| node));
    order
}

/// Whether this is a `user` or `assistant` record.
pub(super) fn is_spoken(record: &Record) -> bool {
    record.messages().next().is_some() && !record.links().any(|link| *link == Link::Aside)
}

fn is_prompt(record: &Record) -> bool {
    record.messages().any(|message| message.role == Role::User) && is_spoken(record)
}
