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
use crate::store::{MACHINE, MACHINE_SITE, Store};

/// Where the archive was when it last used its name.
#[derive(PartialEq, Serialize, Deserialize)]
struct Site {
    name: String,
    host: String,
    system: Option<Item>,
    folder: String,
    /// Stands for the very file that holds the name. Renaming keeps it, and no copy does.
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
        // An archive that can only be read keeps its name.
        if before.as_ref() != Some(&now)
            && let Err(error) = self.write_site(&now)
        {
            tracing::warn!(%error, "could not note where the archive is");
        }
        Ok(now.name)
    }

    /// The name that it has had so far. Nothing is written.
    pub fn machine_name(&self) -> Result<Option<String>> {
        let path = self.name_path();
        let text = disk::unless_missing(fs::read(&path)).context("read", &path)?.unwrap_or_default();
        Ok(Some(String::from_utf8_lossy(&text).trim().to_owned()).filter(|name| !name.is_empty()))
    }

    /// Differs between an archive and its copy.
    pub fn place(&self) -> Item {
        let facts = [system(), file_identity(&self.name_path())].into_iter().flatten();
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
        let path = self.name_path();
        let suffix = getrandom::u32().map_err(std::io::Error::other).context("write", &path)?;
        let name = format!("{host}-{suffix:08x}");
        disk::publish(&path, format!("{name}\n").as_bytes())?;
        self.write_site(&self.site_now(name.clone(), host, Claim::Original)).map(|()| name)
    }

    fn claim(&self, site: &Site) -> Claim {
        let has_stayed = (site.system, site.file) == (system(), file_identity(&self.name_path()));
        if site.claim == Claim::Original && !has_stayed { Claim::Inherited } else { site.claim }
    }

    fn site(&self, name: &str) -> Option<Site> {
        let json = fs::read(self.folder().join(MACHINE_SITE)).ok()?;
        serde_json::from_slice(&json).ok().filter(|site: &Site| site.name == name)
    }

    fn site_now(&self, name: String, host: &str, claim: Claim) -> Site {
        let (folder, file) = (self.folder().to_string_lossy().into_owned(), file_identity(&self.name_path()));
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
        let original_remains = || file_identity(&Path::new(&before.folder).join(MACHINE)) == before.file;
        self.file != before.file && (is_elsewhere || original_remains())
    }
}

/// Stands for this installation of Linux. The id itself is meant to be kept private.
fn system() -> Option<Item> {
    fs::read("/etc/machine-id").ok().map(|id| Item::of_fields(&[b"annals", &id]))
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
