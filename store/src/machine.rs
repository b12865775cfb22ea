//! The name under which an archive captures files. Two archives must not share one, or their histories tangle.
//!
//! A copy looks just like an archive that was moved or restored, and those should keep their names: a new name
//! has every file captured again. So a name is given up only on evidence that another archive may go on using it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use annals_model::hash::Item;
use serde::{Deserialize, Serialize};

use crate::disk;
use crate::error::{IoContext, Result};
use crate::recovery::read_what_is_left;
use crate::store::{MACHINE, MACHINE_SITE, Store};

/// Where the archive was when it last used its name.
#[derive(PartialEq, Serialize, Deserialize)]
struct Site {
    name: String,
    host: String,
    system: Option<Item>,
    folder: String,
    /// Stands for the very folder, and the very file that holds the name. Renaming keeps it, and no copy does.
    file: Option<Item>,
    claim: Claim,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Claim {
    /// The name was chosen here.
    Original,
    /// The archive was moved, restored or copied since.
    Inherited,
    /// Inherited, and another archive was seen to use it.
    Forfeit,
}

impl Store {
    /// This machine's name in captures: `host` and a random suffix, chosen once, and again by a copy.
    ///
    /// It lies outside `raw/`, so a machine that receives a copy of that keeps a name of its own.
    pub fn machine(&self, host: &str) -> Result<String> {
        let Some(name) = self.machine_name()? else { return self.name_machine(host) };
        let before = self.site(&name);
        let claim = before.as_ref().map_or(Claim::Inherited, |it| self.claim(it));
        let now = self.site_now(name, host, claim);
        if claim == Claim::Forfeit || before.as_ref().is_some_and(|before| now.is_copy_of(before)) {
            tracing::warn!(name = now.name, "this archive is a copy, and takes a name of its own");
            return self.name_machine(host);
        }
        let note = || match self.written_name()? {
            Some(written) if written != now.name => self.write_name(now.name.clone(), host, claim),
            _ if before.as_ref() == Some(&now) => Ok(()),
            _ => self.write_site(&now),
        };
        // An archive that can only be read keeps its name.
        if let Err(error) = note() {
            tracing::warn!(%error, "could not note where the archive is");
        }
        Ok(now.name)
    }

    /// The name that it has had so far. Nothing is written.
    pub fn machine_name(&self) -> Result<Option<String>> {
        let Some(written) = self.written_name()? else { return Ok(None) };
        let mut names = std::iter::once(written).chain(self.any_site().map(|site| site.name));
        Ok(names.find(|name| !name.is_empty() && name.chars().all(is_legible)))
    }

    fn written_name(&self) -> Result<Option<String>> {
        let path = self.name_path();
        let bytes = disk::unless_missing(read_what_is_left(&path)).context("read", &path)?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned()))
    }

    /// Differs between an archive and its copy.
    pub fn place(&self) -> Item {
        let facts = [system(), identity(self.folder())].into_iter().flatten();
        Item::of(&Vec::from_iter(facts.flat_map(|it| *it.as_bytes())))
    }

    /// Notes that another archive uses this one's name. Unless this is the original, its next import takes another.
    pub fn note_namesake(&self) -> Result<()> {
        let Some(name) = self.machine_name()? else { return Ok(()) };
        if self.site(&name).is_some_and(|site| self.claim(&site) == Claim::Original) {
            return Ok(());
        }
        self.write_site(&self.site_now(name, "", Claim::Forfeit))
    }

    fn name_machine(&self, host: &str) -> Result<String> {
        let suffix = getrandom::u32().map_err(std::io::Error::other).context("write", &self.name_path())?;
        let name = format!("{}-{suffix:08x}", host.trim().replace(|it| !is_legible(it), "_"));
        self.write_name(name.clone(), host, Claim::Original).map(|()| name)
    }

    fn write_name(&self, name: String, host: &str, claim: Claim) -> Result<()> {
        disk::publish(&self.name_path(), format!("{name}\n").as_bytes())?;
        self.write_site(&self.site_now(name, host, claim))
    }

    fn claim(&self, site: &Site) -> Claim {
        let has_stayed = (site.system, site.file) == (system(), identity(self.folder()));
        if site.claim == Claim::Original && !has_stayed { Claim::Inherited } else { site.claim }
    }

    fn site(&self, name: &str) -> Option<Site> {
        self.any_site().filter(|site| site.name == name)
    }

    fn any_site(&self) -> Option<Site> {
        serde_json::from_slice(&fs::read(self.folder().join(MACHINE_SITE)).ok()?).ok()
    }

    fn site_now(&self, name: String, host: &str, claim: Claim) -> Site {
        let (folder, file) = (self.folder().to_string_lossy().into_owned(), identity(self.folder()));
        Site { name, host: host.to_owned(), system: system(), folder, file, claim }
    }

    fn write_site(&self, site: &Site) -> Result<()> {
        let path = self.folder().join(MACHINE_SITE);
        disk::publish(&path, &serde_json::to_vec(site).map_err(std::io::Error::from).context("write", &path)?)
    }

    fn name_path(&self) -> PathBuf {
        self.folder().join(MACHINE)
    }
}

impl Site {
    /// A new host name alone proves nothing: laptops change theirs, and several hosts may mount one home.
    fn is_copy_of(&self, before: &Self) -> bool {
        let is_elsewhere = self.host != before.host || self.system != before.system;
        let original_remains = || identity(Path::new(&before.folder)) == before.file;
        self.file != before.file && (is_elsewhere || original_remains())
    }
}

/// Stands for this installation of Linux. The id itself is meant to be kept private.
fn system() -> Option<Item> {
    fs::read("/etc/machine-id").ok().map(|id| Item::of_fields(&[b"annals", &id]))
}

/// A copy of hard links shares the file, and a restore may keep the folder.
fn identity(archive: &Path) -> Option<Item> {
    let (folder, file) = (file_identity(archive)?, file_identity(&archive.join(MACHINE))?);
    Some(Item::of_fields(&[folder.as_bytes(), file.as_bytes()]))
}

/// Whether a name may have it. Damage leaves zeros, or bytes that are no text.
fn is_legible(character: char) -> bool {
    !character.is_control() && character != char::REPLACEMENT_CHARACTER
}

fn file_identity(path: &Path) -> Option<Item> {
    let metadata = fs::metadata(path).ok()?;
    let born = metadata.created().ok().and_then(|it| it.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(&metadata);
    #[cfg(not(unix))]
    let inode = 0_u64;
    Some(Item::of_fields(&[&inode.to_le_bytes(), &born.as_nanos().to_le_bytes()]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(folder: &Path) -> (Store, String) {
        let store = Store::open(&folder.join("archive")).unwrap();
        store.create().unwrap();
        let name = store.machine("laptop").unwrap();
        (store, name)
    }

    fn copy(store: &Store, to: &Path) -> Store {
        fs::create_dir(to).unwrap();
        for name in [MACHINE, MACHINE_SITE] {
            fs::copy(store.folder().join(name), to.join(name)).unwrap();
        }
        Store::open(to).unwrap()
    }

    #[test]
    fn the_original_keeps_its_name_whatever_happens_around_it() {
        let folder = tempfile::tempdir().unwrap();
        let (store, name) = named(folder.path());
        fs::rename(store.folder(), folder.path().join("moved")).unwrap();
        let moved = Store::open(&folder.path().join("moved")).unwrap();
        moved.note_namesake().unwrap();
        assert_eq!(moved.machine("renamed").unwrap(), name);
    }

    #[test]
    fn a_copy_beside_the_original_or_on_another_host_takes_a_name_once() {
        let folder = tempfile::tempdir().unwrap();
        let (store, name) = named(folder.path());
        let [beside, far] = ["beside", "far"].map(|it| copy(&store, &folder.path().join(it)));
        let own = beside.machine("laptop").unwrap();
        assert!(own != name && beside.machine("laptop").unwrap() == own);
        disk::remove(store.folder()).unwrap();
        assert!(far.machine("desktop").unwrap().starts_with("desktop-"));
    }

    #[test]
    fn a_damaged_name_is_written_again_or_else_chosen_anew() {
        let folder = tempfile::tempdir().unwrap();
        let (store, name) = named(folder.path());
        for damaged in [&[0; 16][..], b"", b"lap\xf4op-00000000\n"] {
            fs::write(store.name_path(), damaged).unwrap();
            assert_eq!(store.machine("laptop").unwrap(), name);
            assert_eq!(store.written_name().unwrap().as_ref(), Some(&name));
        }
        for file in [MACHINE, MACHINE_SITE] {
            fs::write(store.folder().join(file), [0; 16]).unwrap();
        }
        let new = store.machine("lap\0top").unwrap();
        assert!(new.starts_with("lap_top-") && store.machine("lap\0top").unwrap() == new);
    }

    #[test]
    fn a_restored_archive_keeps_its_name_until_another_is_seen_to_use_it() {
        let folder = tempfile::tempdir().unwrap();
        let (store, name) = named(folder.path());
        let restored = copy(&store, &folder.path().join("restored"));
        disk::remove(store.folder()).unwrap();
        assert_eq!(restored.machine("laptop").unwrap(), name);
        restored.note_namesake().unwrap();
        assert_ne!(restored.machine("laptop").unwrap(), name);
    }
}
