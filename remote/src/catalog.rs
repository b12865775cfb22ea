//! The labels of all objects on a remote, and what follows from them: what to fetch, fold and delete.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::path::PathBuf;

use annals_store::{CaptureId, Hash, IoContext, disk};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::contents::{Contents, Items, continuing, tombstone_set};
use crate::error::Result;
use crate::label::{Label, Sender};
use crate::limits::Limits;
use crate::objects::Listing;
use crate::parallel::in_parallel;
use crate::progress::{Stage, Tally, Watch};
use crate::remote::{LABEL_GUESS, Remote};
use crate::shelf::Shelf;

/// No more than this is folded into one object.
const FOLDED_SIZE: u64 = 16 << 20;

pub(crate) struct Catalog {
    /// Keeps each label, so that it is fetched once.
    folder: PathBuf,
    objects: BTreeMap<Hash, Object>,
    /// Who sent the objects that this archive had not seen before.
    pub new_senders: BTreeSet<Sender>,
}

pub(crate) struct Object {
    pub size: u64,
    pub label: Label,
}

impl Catalog {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder, objects: BTreeMap::new(), new_senders: BTreeSet::new() }
    }

    /// Brings it in line with `listing`. Tells whether all objects were still there.
    pub(crate) fn refresh(&mut self, remote: &Remote, listing: &Listing, watch: Watch<'_>) -> Result<bool> {
        disk::create_folder(&self.folder)?;
        self.objects.retain(|name, object| listing.get(name) == Some(&object.size));
        let new = listing.par_iter().filter(|(name, _)| !self.objects.contains_key(name));
        let kept =
            new.filter_map(|(&name, &size)| Some((name, Object { size, label: self.kept(name, size)? })));
        let kept: Vec<_> = kept.collect();
        self.objects.extend(kept);

        let unknown: Vec<_> = listing.iter().filter(|(name, _)| !self.objects.contains_key(name)).collect();
        let tally = Tally::new(watch, Stage::Comparing, unknown.len() as u64);
        let fetched = in_parallel(
            &unknown,
            |_| LABEL_GUESS,
            |&(&name, &size)| {
                let object = remote.label(name, size)?.map(|label| Object { size, label });
                tally.add(1);
                object.map(|object| self.keep(name, &object).map(|()| (name, object))).transpose()
            },
        )?;
        self.new_senders.extend(fetched.iter().flatten().filter_map(|(_, it)| it.label.sender));
        self.objects.extend(fetched.into_iter().flatten());
        Ok(self.objects.len() == listing.len())
    }

    pub(crate) fn insert(&mut self, name: Hash, object: Object) -> Result<()> {
        self.keep(name, &object).map(|()| drop(self.objects.insert(name, object)))
    }

    /// Drops these objects, and the kept labels of all that are gone.
    pub(crate) fn remove(&mut self, names: &[Hash]) -> Result<()> {
        names.iter().for_each(|name| drop(self.objects.remove(name)));
        let current: FxHashSet<_> = self.objects.iter().map(|(name, it)| self.path(*name, it.size)).collect();
        disk::list(&self.folder)?
            .iter()
            .filter(|it| !current.contains(*it))
            .try_for_each(|it| Ok(disk::remove(it)?))
    }

    /// A label has a checksum and can be fetched again, so it need not be durable.
    fn keep(&self, name: Hash, object: &Object) -> Result<()> {
        let path = self.path(name, object.size);
        let mut file = disk::open_private(&path)?;
        Ok(file
            .set_len(0)
            .and_then(|()| file.write_all(&object.label.to_bytes()?))
            .context("write", &path)?)
    }

    pub(crate) fn kept(&self, name: Hash, size: u64) -> Option<Label> {
        Label::from_bytes(&fs::read(self.path(name, size)).ok()?)
    }

    fn path(&self, name: Hash, size: u64) -> PathBuf {
        self.folder.join(format!("{name}-{size}"))
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = (Hash, &Object)> {
        self.objects.iter().map(|(name, object)| (*name, object))
    }

    pub(crate) fn contents(&self) -> impl Iterator<Item = &Contents> + Clone {
        self.objects.values().map(|object| &object.label.contents)
    }

    pub(crate) fn listing(&self) -> Listing {
        self.objects().map(|(name, object)| (name, object.size)).collect()
    }

    /// The items that `own` lacks and could read, and objects that hold them all.
    ///
    /// A capture waits for its chunks and for those before it, and a chunk for a capture that names it. So
    /// no erased text enters an archive in a form that its erasure would not recognise.
    pub(crate) fn wanted(&self, own: &Shelf, erased: &BTreeSet<CaptureId>) -> (Items, Vec<(Hash, &Object)>) {
        let enforced = tombstone_set(self.contents().chain(own.contents()));
        let mut objects: Vec<_> = self.objects().collect();
        objects.sort_by_key(|(_, it)| (it.label.enforced != enforced, std::cmp::Reverse(it.size)));
        let labels = || objects.iter().map(|(_, object)| &object.label);

        let held = own.items();
        let offered: Items = labels().flat_map(|it| &it.contents.chunks).copied().collect();
        let lost: Items = labels().flat_map(|it| &it.lost).copied().collect();
        let is_settled = |chunk| held.contains(chunk) || offered.contains(chunk) || lost.contains(chunk);
        let links =
            labels().flat_map(|it| &it.contents.captures).filter(|it| it.chunks.iter().all(is_settled));
        let mut links = continuing(&own.links().map(|link| link.id).collect(), links);
        // What was erased here before is fetched again only to read what builds on it.
        let mut built_on = FxHashSet::default();
        links.reverse();
        links.retain(|link| {
            let is_needed = !erased.contains(&link.id) || built_on.contains(&link.id);
            built_on.extend(link.previous.filter(|_| is_needed));
            is_needed
        });

        let chunks = links.iter().copied().chain(own.links()).flat_map(|link| &link.chunks);
        let wanted: Items = (chunks.filter(|chunk| offered.contains(chunk)))
            .chain(links.iter().map(|link| &link.item))
            .chain(labels().flat_map(|it| &it.contents.tombstones))
            .filter(|item| !held.contains(item))
            .copied()
            .collect();
        let mut left = wanted.clone();
        objects.retain(|(_, it)| it.label.contents.items().filter(|item| left.remove(item)).count() > 0);
        (wanted, objects)
    }

    /// How many captures `own` could not take, because something that they need is not on the remote.
    pub(crate) fn stranded(&self, own: &Shelf, erased: &BTreeSet<CaptureId>) -> u64 {
        let ids = |contents: &Contents| contents.captures.iter().map(|link| link.id).collect::<Vec<_>>();
        let mut stranded: FxHashSet<CaptureId> = self.contents().flat_map(ids).collect();
        own.contents().flat_map(ids).chain(erased.iter().copied()).for_each(|id| _ = stranded.remove(&id));
        stranded.len() as u64
    }

    /// The items of the small objects that are worth folding into one, if enough have gathered.
    pub(crate) fn foldable(&self, held: &Items, limits: Limits) -> Items {
        let small = self.objects.values().filter(|it| it.size < limits.small && it.is_within(held));
        let mut small: Vec<_> = small.collect();
        if small.len() < limits.small_objects {
            return Items::default();
        }
        small.sort_by_key(|object| object.size);
        // An object is folded again only with as much as itself, so each byte moves a few times in all.
        let mut sum = 0;
        let folded = small.into_iter().enumerate().take_while(|(at, object)| {
            sum += object.size;
            sum <= FOLDED_SIZE && (*at <= limits.small_objects / 2 || 2 * object.size <= sum)
        });
        folded.flat_map(|(_, object)| object.label.contents.items()).collect()
    }

    /// The objects all of whose items are `held` and lie in objects of higher rank.
    ///
    /// Every machine ranks them alike, so no two delete each other's reason for deleting.
    pub(crate) fn needless(&self, held: &Items) -> Vec<Hash> {
        let mut ranked: Vec<_> = self.objects().collect();
        ranked.sort_by_cached_key(|(name, it)| std::cmp::Reverse((it.label.contents.items().count(), *name)));
        let mut seen = Items::default();
        ranked.retain(|(_, it)| {
            it.is_within(held) && it.label.contents.items().filter(|item| seen.insert(*item)).count() == 0
        });
        ranked.into_iter().map(|(name, _)| name).collect()
    }
}

impl Object {
    pub(crate) fn is_within(&self, items: &Items) -> bool {
        self.label.contents.items().all(|item| items.contains(&item))
    }
}
