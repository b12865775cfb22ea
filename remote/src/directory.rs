//! A remote in a folder: on any disk or share, or one that a service such as Dropbox mirrors.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use annals_model::hash::Item;
use annals_store::{Hash, IoContext, disk};
use bytes::Bytes;

use crate::backend::{Backend, Listed, marks_a_conflict};
use crate::error::{Error, Result};
use crate::location::Location;

/// No write to a folder takes this long.
const ABANDONED: Duration = Duration::from_secs(60 * 60);

pub(crate) struct Directory(PathBuf);

impl Directory {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        disk::create_folder(folder)?;
        Ok(Self(folder.to_owned()))
    }

    /// What `folder` holds under names that `is_wanted`. Files may vanish meanwhile.
    fn entries(&self, folder: &str, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, Metadata)>> {
        let mut entries = Vec::new();
        for path in disk::list(&self.0.join(folder)).map_err(|it| self.failed(it))? {
            if let Some(name) = path.file_name().and_then(|it| it.to_str()).filter(|it| is_wanted(it)) {
                let metadata = disk::unless_missing(path.metadata()).context("read", &path);
                entries.extend(metadata.map_err(|it| self.failed(it))?.map(|it| (name.to_owned(), it)));
            }
        }
        Ok(entries)
    }

    fn failed(&self, error: annals_store::Error) -> Error {
        let is_full = |it: &io::Error| matches!(it.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
        match &error {
            annals_store::Error::Io { cause, .. } if is_full(cause) => error.into(),
            _ => Location::Folder(self.0.clone()).failed(&error),
        }
    }
}

impl Backend for Directory {
    fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        // `objects-old` or `objects copy` would be a person's own.
        let is_copy = |ending: &str| {
            ending.is_empty()
                || ending
                    .strip_prefix(' ')
                    .is_some_and(|it| it.trim_matches(['(', ')']).parse::<u8>().is_ok())
                || ending.to_lowercase().contains("conflict")
        };
        let (folders, mut files) =
            (self.entries("", |it| it.strip_prefix(folder).is_some_and(is_copy))?, vec![]);
        for (folder, _) in folders.iter().filter(|(_, it)| it.is_dir()) {
            let entries = self.entries(folder, |name| !name.starts_with('.'))?;
            let entries = entries.into_iter().filter(|(_, it)| it.is_file());
            files.extend(entries.map(|(name, it)| {
                let written = it.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
                let stamp = Item::of(&written.unwrap_or_default().as_nanos().to_le_bytes());
                Listed { path: format!("{folder}/{name}"), size: it.len(), stamp }
            }));
        }
        Ok(files)
    }

    fn copies_of(&self, name: &str) -> Result<Vec<String>> {
        const LARGEST: u64 = 64 << 10;
        let copies = self.entries("", |it| it.strip_prefix(name).is_some_and(marks_a_conflict))?.into_iter();
        Ok(copies.filter(|(_, it)| it.is_file() && it.len() <= LARGEST).map(|(name, _)| name).collect())
    }

    fn get_end(&self, path: &str, length: Option<u64>) -> Result<Option<(Bytes, u64)>> {
        let path = self.0.join(path);
        let read = || -> io::Result<_> {
            let mut file = File::open(&path)?;
            let size = file.metadata()?.len();
            let length = length.map_or(size, |length| length.min(size));
            file.seek(SeekFrom::Start(size - length))?;
            let mut bytes = Vec::with_capacity(length as usize);
            file.take(length).read_to_end(&mut bytes).map(|_| (bytes.into(), size))
        };
        disk::unless_missing(read()).context("read", &path).map_err(|it| self.failed(it))
    }

    fn put(&self, path: &str, parts: Vec<Bytes>) -> Result<()> {
        let write = || {
            if let Some((folder, _)) = path.split_once('/') {
                // The top is not made again here, since its disk may have been unplugged.
                match fs::create_dir(self.0.join(folder)) {
                    Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                    result => result.context("create", &self.0.join(folder))?,
                }
                disk::sync_folder(&self.0)?;
            }
            disk::publish_for_others(&self.0.join(path), &parts)
        };
        write().map_err(|it| self.failed(it))
    }

    fn delete(&self, paths: &[String]) -> Result<()> {
        disk::remove_durably(paths.iter().map(|path| self.0.join(path))).map_err(|it| self.failed(it))
    }

    fn flush(&self, folders: &[&str]) -> Result<()> {
        let folders = folders.iter().map(|it| self.0.join(it)).chain([self.0.clone()]);
        folders
            .filter(|it| it.is_dir())
            .try_for_each(|it| disk::sync_folder(&it))
            .map_err(|it| self.failed(it))?;
        // The first sync made the folder itself, and others may not be able to open what holds that.
        _ = self.0.parent().map(disk::sync_folder);
        Ok(())
    }

    fn clear_abandoned(&self, folder: &str) -> Result<()> {
        // The first release wrote `NAME#1`.
        let is_unfinished = |name: &str| {
            disk::is_unfinished(name.as_ref())
                || name.split_once('#').is_some_and(|(name, _)| name.parse::<Hash>().is_ok())
        };
        let is_old =
            |it: &Metadata| it.modified().is_ok_and(|it| it.elapsed().is_ok_and(|it| it > ABANDONED));
        let abandoned = self.entries(folder, is_unfinished)?.into_iter().filter(|(_, it)| is_old(it));
        self.delete(&Vec::from_iter(abandoned.map(|(name, _)| format!("{folder}/{name}"))))
    }
}
