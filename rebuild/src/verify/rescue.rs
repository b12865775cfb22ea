//! Looks for lost chunks in damaged packs and in the clients' own files. Only bytes that have a lost chunk's hash are ever kept.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

use annals_clients::Encoding;
use annals_clients::rows::Selection;
use annals_ingest::capture::{open_history, open_source};
use annals_ingest::rows;
use annals_store::{
    Capture, Frames, Hash, IoContext, Manifest, PackWriter, Part, Store, StoredFile, Version, disk,
};

use crate::{Archive, Result};

/// Gathers the wanted chunks in new packs.
pub(super) struct Rescue<'a> {
    pub wanted: BTreeSet<Hash>,
    pub packs: PackWriter<'a>,
}

impl Rescue<'_> {
    pub(super) fn wants(&self, chunk: Hash) -> bool {
        self.wanted.contains(&chunk)
    }

    /// Keeps `bytes` if they are a wanted chunk.
    pub(super) fn offer(&mut self, bytes: &[u8]) -> Result<()> {
        let hash = Hash::of(bytes);
        Ok(if self.wanted.remove(&hash) { self.packs.add_chunk(hash, bytes) } else { Ok(()) }?)
    }

    /// Takes the chunks of a damaged pack that still have their hashes, even from a frame that fails.
    pub(super) fn salvage(&mut self, store: &Store, name: Hash, manifest: &Manifest) -> Result<()> {
        let path = store.pack_path(name);
        let Some(mut file) = disk::unless_missing(File::open(&path)).context("open", &path)? else {
            return Ok(());
        };
        let mut start = 0;
        for frame in &manifest.frames {
            file.seek(SeekFrom::Start(start)).context("read", &path)?;
            start += u64::from(frame.size);
            let mut plain = zstd::Decoder::new((&file).take(frame.size.into())).context("read", &path)?;
            for &(_, length) in &frame.chunks {
                let mut chunk = Vec::new();
                if plain.by_ref().take(length.into()).read_to_end(&mut chunk).is_err() {
                    break;
                }
                self.offer(&chunk)?;
            }
        }
        Ok(())
    }

    /// Reads the source of `stored` at each place where a wanted chunk once lay.
    pub(super) fn recapture(&mut self, archive: &Archive, stored: &StoredFile) -> Result<()> {
        let (history, path) = (&stored.history, stored.history.file.full_path());
        let kind =
            archive.client(&history.file.source).ok().and_then(|it| it.classify(&history.file.path).ok());
        let source = match &kind {
            Some(kind) => open_history(&path, kind),
            None => open_source(&path).map(|file| Box::new(file) as _),
        };
        let Ok(mut source) = source else { return Ok(()) };
        for version in history.versions() {
            if !version.capture.chunks().any(|chunk| self.wants(chunk)) {
                continue;
            }
            match kind.as_ref().map(|kind| kind.encoding) {
                Some(Encoding::Rows(selection)) => match journal(archive, stored, version, selection) {
                    Ok(mut journal) => self.read_parts(&mut journal, &version.capture)?,
                    Err(error) => tracing::debug!(%error, "could not read a database again"),
                },
                _ => self.read_parts(&mut source, &version.capture)?,
            }
        }
        // A rewrite may have moved a chunk since it was stored.
        for extent in history.current().map(|it| history.extents(it, 0)).unwrap_or_default() {
            if self.wants(extent.chunk) {
                self.read_at(&mut source, extent.start, extent.length)?;
            }
        }
        Ok(())
    }

    fn read_parts(&mut self, source: &mut (impl Read + Seek), capture: &Capture) -> Result<()> {
        let mut offset = 0_u64;
        for part in &capture.parts {
            if let Part::Chunk(chunk, _, length) = *part
                && self.wants(chunk)
            {
                self.read_at(source, offset, length)?;
            }
            offset = offset.saturating_add(part.length());
        }
        Ok(())
    }

    fn read_at(&mut self, source: &mut (impl Read + Seek), offset: u64, length: u32) -> Result<()> {
        let mut bytes = Vec::new();
        let read = source
            .seek(SeekFrom::Start(offset))
            .and_then(|_| source.take(length.into()).read_to_end(&mut bytes));
        if read.is_ok() { self.offer(&bytes) } else { Ok(()) }
    }
}

/// The end that `version` added to a database's journal, made again. It is the same unless the rows changed.
fn journal(
    archive: &Archive,
    stored: &StoredFile,
    version: &Version,
    selection: &Selection,
) -> io::Result<File> {
    let frames = Frames::new(&archive.store);
    let grew = matches!(version.capture.parts.first(), Some(Part::Previous(..)));
    let before = stored.history.previous(version).filter(|_| grew);
    let mut earlier: Box<dyn io::BufRead> = match before {
        Some(before) => Box::new(stored.content(&frames, before, 0)),
        None => Box::new(io::empty()),
    };
    let mut journal = BufWriter::new(tempfile::tempfile_in(archive.folder())?);
    journal.seek(SeekFrom::Start(before.map_or(0, |it| it.capture.size)))?;
    rows::changes(&stored.history.file.full_path(), selection, &mut earlier, &mut |it| journal.write_all(it))
        .map_err(io::Error::other)?;
    Ok(journal.into_inner()?)
}
