//! Every kind of row, with its key. They are stored by position, so any change raises [`VIEWS_VERSION`].

use std::collections::{BTreeMap, BTreeSet};

use annals_ingest::admit::{GroupKey, Ties, Withheld};
use annals_ingest::capture::{Proof, Stamp};
use annals_ingest::discover::Remark;
use annals_model::event::{Bill, Key, Ledger, Limits, Millis, Particulars, Usage};
use annals_model::thread::Kind;
use annals_model::{Conversation, ConversationId};
use annals_store::log::Position;
use annals_store::{CaptureId, FileKey, Hash, Place, StoredFile, Tombstone};
use serde::{Deserialize, Serialize};

use super::Row;
use crate::entry::Parsed;

/// Views and search indexes of another version are derived again.
pub const VIEWS_VERSION: u32 = 19;

// `Spend` has the tag `u`, its `Models` `U`, its `Brief` `B`, its `Site` `S`, `Work` `W`, a page of charges `e`, and a
// file's member `F`. Those of `views::marks` and `views::shards` are no letters.
macro_rules! tags {
    ($($row:ty = $tag:literal),* $(,)?) => { $(impl Row for $row { const TAG: u8 = $tag; })* };
}

tags! {
    Alias = b'a', Backlog = b'b', ConversationRow = b'c', FileRow = b'f', GroupRow = b'g',
    Child = b'h', KnownProject = b'j', ChunkRow = b'k', LedgerRow = b'l', Mark = b'm', Namesake = b'n', Holdings = b'p',
    Claims = b'r', StampRow = b's', Recency = b't', TiesRow = b'w', Problems = b'x', Replaced = b'y', SameSize = b'z',
}

/// The key of a row of which there is only one.
pub const ONLY: [u8; 0] = [];

/// What the views reflect.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub version: u32,
    pub log_generation: u64,
    pub log_size: u64,
    /// About how many entries this generation would lose by being written anew.
    pub log_waste: u64,
    /// How many of its bytes are events that others have superseded.
    pub log_superseded: u64,
    /// The commit of the search index that belongs to these views.
    pub index: u64,
}

/// What `raw/` holds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Holdings {
    /// The packs in use.
    pub packs: BTreeMap<Hash, Held>,
    pub tombstones: BTreeSet<Tombstone>,
    /// For each source, the parser version to which all its files have been brought.
    pub parsers: BTreeMap<String, u32>,
}

impl Holdings {
    pub fn is_forgotten(&self, name: &GroupName) -> bool {
        let (source, group) = (name.source.clone(), GroupKey::of(&name.name).0);
        let next = self.tombstones.range(Tombstone::Session { source, group, kept: Vec::new() }..).next();
        matches!(next, Some(Tombstone::Session { source, group: it, .. }) if *source == name.source && *it == group)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Held {
    /// About the size of its file.
    pub size: u64,
    /// Its entry in the log.
    pub entry: Position,
}

/// The work that was left when the views were written.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Backlog {
    pub files: BTreeSet<FileKey>,
    /// The files that are changes of the person's marks.
    pub marks: BTreeSet<FileKey>,
    /// Each with the log offset of its newest events, which keeps neighbours in `raw/` together.
    pub groups: BTreeMap<GroupName, u64>,
    /// The index may hold entries of these groups that the views do not know of.
    pub index_is_ahead: bool,
    /// Any file in `raw/` may hold something that a tombstone bars.
    pub must_erase: bool,
    /// These may: they have captures that did not pass this archive's gate, such as another machine's.
    pub unjudged: BTreeSet<FileKey>,
}

/// By pack name: another pack has taken its place.
#[derive(Serialize, Deserialize)]
pub struct Replaced;

/// By chunk hash.
#[derive(Default, Serialize, Deserialize)]
pub struct ChunkRow {
    /// `None` while its pack has not arrived.
    pub place: Option<Place>,
    pub files: Vec<FileKey>,
}

/// By file key.
#[derive(Serialize, Deserialize)]
pub struct FileRow {
    pub stored: StoredFile,
    pub parsed: BTreeMap<CaptureId, Parsed>,
}

/// By file key: how a file of this machine looked when it was last read, and what of it stayed out.
#[derive(Clone, Serialize, Deserialize)]
pub struct StampRow {
    pub file: FileKey,
    pub stamp: Stamp,
    pub is_barred: bool,
    pub withheld: Option<Withheld>,
    /// What the gate knew then.
    pub knowledge: Key,
    /// What a database holds that stays out because it is not known.
    pub unknown_parts: Option<String>,
}

/// By the hash of a root and a folder in it: how the folder's files looked when nothing was left to do for them.
#[derive(Serialize, Deserialize)]
pub struct FolderRow {
    /// The sum over their names and stamps.
    pub digest: u64,
    /// The names of the files that are not among them.
    pub except: BTreeSet<Key>,
}

impl Row for FolderRow {
    const TAG: u8 = b'Q';
}

/// By file key: what spares hashing a long transcript of this machine whole.
impl Row for Proof {
    const TAG: u8 = b'G';
}

/// By [`GroupName::key`]: what its stored records say of its place and its kin.
#[derive(Serialize, Deserialize)]
pub struct TiesRow(pub GroupName, pub Ties);

/// By the hash of its path: a working directory that some record names.
#[derive(Serialize, Deserialize)]
pub struct KnownProject(pub String);

/// By the hash of a source and a file name: the latest file with that name.
#[derive(Serialize, Deserialize)]
pub struct Namesake(pub FileKey);

/// By size: some files whose current version has it.
#[derive(Default, Serialize, Deserialize)]
pub struct SameSize(pub Vec<FileKey>);

/// A client's group of records, usually one session.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GroupName {
    pub source: String,
    pub name: String,
}

impl GroupName {
    pub fn new(source: &str, name: &str) -> Self {
        Self { source: source.to_owned(), name: name.to_owned() }
    }

    /// Names come from files and can be of any length, which keys cannot.
    pub fn key(&self) -> [u8; 16] {
        *FileKey::of_fields(&[self.source.as_bytes(), self.name.as_bytes()]).as_bytes()
    }
}

/// By [`GroupName::key`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GroupRow {
    pub name: GroupName,
    pub shares: Vec<Share>,
    /// The groups that assembling this one reads, and those that read this one.
    pub related: BTreeSet<String>,
    pub dependents: BTreeSet<String>,
    pub conversations: Vec<ConversationId>,
}

/// The start of a [`GroupRow`], which spares decoding its dependents: each of thousands may read it.
#[derive(Default, Serialize, Deserialize)]
pub struct GroupShares {
    pub name: GroupName,
    pub shares: Vec<Share>,
}

impl Row for GroupShares {
    const TAG: u8 = GroupRow::TAG;
}

/// A group's share of one unit's events.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Share {
    pub file: FileKey,
    pub unit: CaptureId,
    pub fingerprint: Option<Key>,
    pub events: Vec<Position>,
}

/// By conversation id.
#[derive(Serialize, Deserialize)]
pub struct ConversationRow {
    pub conversation: Conversation,
    pub group: String,
    pub repository_id: Option<String>,
    pub machines: Vec<String>,
    pub housekeeping: bool,
    /// Whether a model answered in it, and not only in what it copies.
    pub has_replies: bool,
    /// If it records no response: the time of a message in each quarter of an hour that has any.
    pub moments: Vec<Millis>,
    /// The parent's call that started it.
    pub started_by: Option<Key>,
    /// Changes whenever any of its messages does.
    pub content: Key,
    pub indexed: Vec<Indexed>,
}

impl ConversationRow {
    pub fn group(&self) -> GroupName {
        GroupName::new(&self.conversation.source, &self.group)
    }
}

/// How many of a unit's pieces the search index holds for a conversation, and a digest of their entries.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Indexed {
    pub unit: CaptureId,
    pub count: u32,
    pub digest: Key,
}

/// By [`Recency::key`], so that a scan gives the newest conversations first.
#[derive(Serialize, Deserialize)]
pub struct Recency {
    pub id: ConversationId,
    pub kind: Kind,
}

impl Recency {
    pub fn key(conversation: &Conversation) -> Vec<u8> {
        [i64::MAX.abs_diff(conversation.ended_at.0).to_be_bytes(), conversation.id.key()].concat()
    }

    pub fn ended_at(key: &[u8]) -> Millis {
        Millis(i64::MAX.saturating_sub_unsigned(key.first_chunk().map_or(0, |age| u64::from_be_bytes(*age))))
    }
}

/// By [`Alias::prefix`], then the conversation id.
#[derive(Serialize, Deserialize)]
pub struct Alias(pub ConversationId);

impl Alias {
    pub fn prefix(native_id: &str) -> [u8; 8] {
        Key::of(native_id).0.to_be_bytes()
    }
}

/// By the id of a parent, then of its subagent.
#[derive(Serialize, Deserialize)]
pub struct Child {
    pub id: ConversationId,
    pub started_by: Option<Key>,
}

/// By response key: the conversations that hold a copy of the response.
#[derive(Default, Serialize, Deserialize)]
pub struct Claims(pub Vec<Claim>);

/// The least claim is the one that counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Claim {
    pub copy: bool,
    pub time: Millis,
    pub conversation: ConversationId,
    pub output: u64,
}

/// One of a conversation's responses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Charge {
    pub key: Key,
    pub copy: bool,
    pub time: Millis,
    /// The served model, else the recorded one.
    pub model: Option<String>,
    pub is_served: bool,
    /// As this conversation's own records have it.
    pub usage: Usage,
    pub cache_write_hour: u64,
    /// The client recorded only this sum over several responses.
    pub is_sum: bool,
    pub particulars: Particulars,
    /// The largest output of any copy, if the response counts for this conversation.
    pub counted_output: Option<u64>,
}

impl Charge {
    pub fn counted(&self) -> Option<Usage> {
        self.counted_output.map(|output| Usage { output, ..self.usage })
    }

    /// A copy may have the output that this record lacks.
    pub fn counted_particulars(&self) -> Particulars {
        let has_output = self.counted_output.is_some_and(|output| output > self.usage.output);
        Particulars {
            without_output: if has_output { 0 } else { self.particulars.without_output },
            ..self.particulars
        }
    }

    /// If the response counts for this conversation.
    pub fn bill(&self) -> Option<Bill> {
        let Self { time, cache_write_hour, is_sum, .. } = *self;
        let particulars = self.counted_particulars();
        Some(Bill { time: Some(time), usage: self.counted()?, cache_write_hour, is_sum, particulars })
    }
}

/// By [`GroupName::key`]: the last that it was told of each limit of each plan.
#[derive(Serialize, Deserialize)]
pub struct LimitsRow {
    pub source: String,
    pub readings: Vec<(Millis, ConversationId, Limits)>,
}

impl Row for LimitsRow {
    const TAG: u8 = b'L';
}

/// By [`GroupName::key`].
#[derive(Serialize, Deserialize)]
pub struct LedgerRow {
    pub source: String,
    pub conversation: Option<ConversationId>,
    pub machines: Vec<String>,
    pub ledger: Ledger,
}

/// By [`GroupName::key`]: what could not be read in the current versions of its files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Problems {
    /// Files that are archived but yield no conversation.
    pub rejected: Vec<Remark>,
    /// Files of which some lines could not be read.
    pub damaged: Vec<Remark>,
}

impl Problems {
    pub fn all(views: &super::Views) -> crate::Result<Self> {
        let mut all = Self::default();
        views.scan(&[], |Self { rejected, damaged }| {
            all.rejected.extend(rejected);
            all.damaged.extend(damaged);
        })?;
        for remarks in [&mut all.rejected, &mut all.damaged] {
            remarks.sort();
            remarks.dedup();
        }
        Ok(all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_groups_row_starts_with_its_shares() {
        let (name, file, unit) =
            (GroupName::new("pi", "cart"), FileKey::of_fields(&[]), CaptureId::of_fields(&[]));
        let events = vec![Position { offset: 8, length: 40 }];
        let shares = vec![Share { file, unit, fingerprint: None, events }];
        let start = GroupShares { name: name.clone(), shares: shares.clone() };
        let row = GroupRow { name, shares, dependents: ["fork".to_owned()].into(), ..GroupRow::default() };
        assert!(postcard::to_stdvec(&row).unwrap().starts_with(&postcard::to_stdvec(&start).unwrap()));
    }
}
