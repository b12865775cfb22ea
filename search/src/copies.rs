//! Keeps what a conversation has copied from being found a second time.

use rustc_hash::{FxHashMap, FxHashSet};
use tantivy::DocId;

use super::schema::Traits;
use super::scope::Scope;
use super::segment::Segment;

/// Drops the items whose entries are copies of something that `scope` admits too.
///
/// A fork's copy is known by its digest. Another client's is worded anew, and known by the original that it names.
pub(crate) fn drop_copies<T>(
    items: &mut Vec<T>,
    segments: &[Segment],
    scope: &Scope,
    entry: impl Fn(&T) -> (usize, DocId, Traits),
) -> tantivy::Result<()> {
    let is_copy = |item: &T| entry(item).2.copied();
    if !items.iter().any(is_copy) {
        return Ok(());
    }
    let place = |item: &T| (&segments[entry(item).0], entry(item).1);
    let digest = |item: &T| place(item).0.digest(place(item).1);
    let original = |item: &T| place(item).0.original(place(item).1);
    let digests: FxHashSet<u64> = items.iter().filter(|it| !is_copy(it)).map(digest).collect();
    let mut is_present: FxHashMap<u64, bool> =
        items.iter().filter(|it| is_copy(it)).filter_map(original).map(|it| (it, false)).collect();
    for (&conversation, is_present) in &mut is_present {
        *is_present = scope.admits_conversation(conversation) && Segment::any_has(segments, conversation)?;
    }
    let is_retold = |item: &T| original(item).is_some_and(|it| is_present.get(&it) == Some(&true));
    let is_repeated = |item: &T| entry(item).2.shared() && digests.contains(&digest(item));
    items.retain(|item| !(is_copy(item) && (is_retold(item) || is_repeated(item))));
    Ok(())
}
