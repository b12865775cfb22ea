//! Adds and removes entries. Searches see nothing of it before `commit`.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use annals_model::event::Role;
use tantivy::index::{SegmentComponent, SegmentMeta};
use tantivy::indexer::{
    IndexWriterOptions, LogMergePolicy, MergeCandidate, MergePolicy, NoMergePolicy, UserOperation,
};
use tantivy::schema::Document;
use tantivy::{Index, IndexWriter, TantivyDocument, TantivyError, Term};

use super::{Entry, schema};

const SEGMENT_MEMORY: usize = 40 << 20;
/// A merge reads each segment's stored text into memory at once, so one with this much is left alone.
const FULL_STORE: u64 = 64 << 20;
const MAX_MERGED: usize = 24;
/// Waking the indexing thread for each entry would cost as much as indexing it.
const BATCH_BYTES: usize = 1 << 20;
/// What was said, tool text, context and traces are batched apart. The best hits then lie in few blocks of the store,
/// and the instructions that open every conversation compress to nearly nothing.
const LANES: usize = 4;
const BATCHES_AHEAD: usize = 5;
/// An indexing thread that has failed takes no more batches, and only sending one reveals its failure.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Writer {
    folder: PathBuf,
    /// `None` after a rewrite that failed.
    writer: Option<IndexWriter<Queued>>,
    queue: Mutex<Queue>,
}

impl Writer {
    /// Creates the index if it is missing.
    pub fn open(folder: &Path) -> tantivy::Result<Self> {
        let writer = start(&schema::open_or_create(folder)?, Box::new(Folding(folder.to_owned())))?;
        Ok(Self { folder: folder.to_owned(), writer: Some(writer), queue: Mutex::default() })
    }

    /// Waits while indexing is more than a few megabytes behind.
    pub fn add(&self, entry: Entry) -> tantivy::Result<()> {
        let mut queue = self.queue();
        let lane = match entry {
            Entry { said: true, .. } => 0,
            Entry { trace: Some(_), .. } => 3,
            Entry { role, .. } => 1 + usize::from(role == Role::Context),
        };
        let batch = &mut queue.batches[lane];
        batch.bytes += entry.text.len() + size_of::<Entry>();
        batch.entries.push(entry);
        if batch.bytes >= BATCH_BYTES {
            queue.send(lane, self.writer.as_ref().ok_or_else(stopped)?)
        } else {
            Ok(())
        }
    }

    /// Removes everything that was added for `conversation` before this call.
    pub fn remove(&self, conversation: u64) {
        let mut queue = self.queue();
        for batch in &mut queue.batches {
            batch.entries.retain(|entry| entry.conversation != conversation);
        }
        if let Some(writer) = &self.writer {
            writer.delete_term(Term::from_field_u64(schema::CONVERSATION, conversation));
        }
    }

    /// Makes all changes durable and visible, together with `mark`.
    pub fn commit(&mut self, mark: &str) -> tantivy::Result<()> {
        for lane in 0..LANES {
            self.queue().send(lane, self.writer.as_ref().ok_or_else(stopped)?)?;
        }
        let mut commit = self.writer.as_mut().ok_or_else(stopped)?.prepare_commit()?;
        commit.set_payload(mark);
        commit.commit().map(drop)
    }

    /// Waits for the merges that are under way.
    pub fn finish(self) -> tantivy::Result<()> {
        self.writer.ok_or_else(stopped)?.wait_merging_threads()
    }

    /// Merges all segments that are not yet full. Commit first: other changes are lost.
    pub fn compact(&mut self) -> tantivy::Result<()> {
        // Ending the writer is the only way to wait for its own merges, which hold on to old files.
        let writer = self.writer.take().ok_or_else(stopped)?;
        let index = writer.index().clone();
        writer.wait_merging_threads()?;
        let mut quiet = start(&index, Box::new(NoMergePolicy))?;
        let folding = Folding(self.folder.clone());
        let open = folding.not_full(&index.searchable_segment_metas()?);
        for segments in open.chunks(MAX_MERGED).filter(|it| it.len() > 1 || it[0].has_deletes()) {
            quiet.merge(&segments.iter().map(SegmentMeta::id).collect::<Vec<_>>()).wait()?;
        }
        // A segment's files stay for as long as its description is held.
        drop(open);
        quiet.garbage_collect_files().wait()?;
        quiet.set_merge_policy(Box::new(folding));
        self.writer = Some(quiet);
        Ok(())
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn start(index: &Index, policy: Box<dyn MergePolicy>) -> tantivy::Result<IndexWriter<Queued>> {
    let options = IndexWriterOptions::builder()
        .memory_budget_per_thread(SEGMENT_MEMORY)
        .num_worker_threads(1)
        .num_merge_threads(1);
    let writer = index.writer_with_options(options.build())?;
    writer.set_merge_policy(policy);
    // A writer's first operation gets the last commit's stamp, so a merge would take it as committed.
    writer.run([])?;
    Ok(writer)
}

fn stopped() -> TantivyError {
    TantivyError::SystemError("the search index cannot be written after a failed rewrite".to_owned())
}

#[derive(Default)]
struct Queue {
    batches: [Batch; LANES],
    /// The batches that were sent, with their bytes. A channel closes once its batch is indexed.
    sent: VecDeque<(Receiver<()>, usize)>,
}

#[derive(Default)]
struct Batch {
    entries: Vec<Entry>,
    bytes: usize,
}

impl Queue {
    fn send(&mut self, lane: usize, writer: &IndexWriter<Queued>) -> tantivy::Result<()> {
        let Batch { entries, bytes } = std::mem::take(&mut self.batches[lane]);
        let (receipt, indexed) = mpsc::channel();
        let queued = move |document| UserOperation::Add(Queued { document, _receipt: receipt.clone() });
        writer.run(schema::documents(entries).into_iter().map(queued))?;
        self.sent.push_back((indexed, bytes));
        while self.sent.iter().map(|(_, bytes)| bytes).sum::<usize>() > BATCHES_AHEAD * BATCH_BYTES
            && let Some((indexed, _)) = self.sent.pop_front()
        {
            let _closed_or_late = indexed.recv_timeout(PATIENCE);
        }
        Ok(())
    }
}

/// A document that holds its batch's channel open until tantivy is done with it.
struct Queued {
    document: TantivyDocument,
    _receipt: Sender<()>,
}

impl Document for Queued {
    type Value<'a> = <TantivyDocument as Document>::Value<'a>;
    type FieldsValuesIter<'a> = <TantivyDocument as Document>::FieldsValuesIter<'a>;

    fn iter_fields_and_values(&self) -> Self::FieldsValuesIter<'_> {
        self.document.iter_fields_and_values()
    }
}

/// Merges segments of like size, so that a run of small imports never rewrites a large one.
#[derive(Debug)]
struct Folding(PathBuf);

impl Folding {
    /// The segments that may be merged. One with removed text is, whatever its size: it is copied block by block.
    fn not_full(&self, segments: &[SegmentMeta]) -> Vec<SegmentMeta> {
        let size = |it: &SegmentMeta| {
            self.0.join(it.relative_path(SegmentComponent::Store)).metadata().map(|it| it.len())
        };
        segments
            .iter()
            .filter(|it| it.has_deletes() || size(it).is_ok_and(|size| size < FULL_STORE))
            .cloned()
            .collect()
    }
}

impl MergePolicy for Folding {
    fn compute_merge_candidates(&self, segments: &[SegmentMeta]) -> Vec<MergeCandidate> {
        let mut policy = LogMergePolicy::default();
        policy.set_min_num_segments(6);
        policy.set_min_layer_size(16);
        policy.set_level_log_size(2.5);
        policy.set_del_docs_ratio_before_merge(0.3);
        policy.compute_merge_candidates(&self.not_full(segments))
    }
}
