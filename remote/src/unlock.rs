//! Gets a remote's key: from an earlier sync, by its passphrase, or by creating it.
//!
//! The archive is not encrypted, so keeping the key in its folder gives away nothing more of it. Nothing
//! that would make the passphrase quicker to guess is kept.

use std::fs;
use std::path::PathBuf;

use annals_store::{IoContext, Store, disk};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::folders::folder_for;
use crate::key::Key;
use crate::location::{Access, Location};
use crate::objects::Objects;
use crate::remote::Remote;

const KEY: &str = "key";

/// What may be done to get at a remote.
pub struct Unlock<'a> {
    pub access: Access,
    /// It is checked even if the key is known, except in a repair, which tries every remote.
    pub passphrase: Option<String>,
    /// Called if a passphrase is needed and none was given, with whether it is for a new remote.
    pub ask: &'a dyn Fn(bool) -> Result<Option<String>>,
    pub create: Create,
}

/// When a location that holds nothing becomes a remote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Create {
    Never,
    /// Not if it was a remote before, since it may be a disk that is not mounted.
    Once,
    Always,
}

#[derive(Serialize, Deserialize)]
struct Known {
    location: String,
    key: String,
    wrapped: Vec<u8>,
}

impl Remote {
    /// Opens the remote at `location` for the archive in `store`, which remembers its key.
    pub fn open(store: &Store, location: &Location, unlock: &Unlock<'_>) -> Result<Self> {
        let name = || location.to_string();
        let path = folder_for(store, location).join(KEY);
        let known = Known::read(path.clone());
        let may_create = store.exists()
            && (unlock.create == Create::Always || unlock.create == Create::Once && known.is_none());
        let mut given = unlock.passphrase.clone();
        let mut passphrase = |is_new| -> Result<String> {
            given = given.take().map_or_else(|| (unlock.ask)(is_new), |it| Ok(Some(it)))?;
            given.clone().filter(|it| !it.is_empty()).ok_or_else(|| Error::NoPassphrase(name()))
        };
        if matches!(location, Location::Folder(folder) if !folder.exists()) && !may_create {
            return Err(Error::Empty(name()));
        }
        let objects = Objects::open(location, &unlock.access)?;

        let mut created = None;
        let mut stored = objects.get(KEY)?;
        if stored.is_none() {
            let offered = match (objects.list()?.is_empty(), &known) {
                (true, _) if may_create => {
                    let key = Key::generate();
                    let wrapped = key.wrap(&passphrase(true)?).map_err(|cause| location.failed(&cause))?;
                    Some(created.insert((key, wrapped)).1.clone())
                }
                (true, _) => return Err(Error::Empty(name())),
                (false, known) => known.as_ref().map(|known| known.wrapped.clone()),
            };
            offered.map_or(Ok(()), |wrapped| objects.put_if_absent(KEY, wrapped))?;
            // Another machine's may have come first.
            stored = objects.get(KEY)?;
        }
        let wrapped = stored.ok_or_else(|| Error::NoKey(name()))?.to_vec();
        let remembered = known.filter(|it| it.wrapped == wrapped).and_then(|it| Key::parse(&it.key));
        let is_remembered = remembered.is_some();
        let key = match (created, remembered) {
            (Some((key, own)), _) if own == wrapped => key,
            (_, Some(key)) if unlock.passphrase.is_none() || unlock.create == Create::Never => key,
            _ => Key::unwrap(&wrapped, &passphrase(false)?, name())?,
        };
        if !is_remembered {
            let json = serde_json::to_vec(&Known { location: name(), key: key.text(), wrapped });
            store.create()?;
            disk::create_folder(&folder_for(store, location))?;
            disk::publish(&path, &json.map_err(std::io::Error::from).context("write", &path)?)?;
        }
        Ok(Self { objects, key })
    }

    /// The remotes that the archive in `store` has opened.
    pub fn known(store: &Store) -> Result<Vec<Location>> {
        let known = disk::list(&store.sync_folder())?.into_iter().filter_map(|it| Known::read(it.join(KEY)));
        known.map(|it| Location::parse(&it.location)).collect()
    }
}

impl Known {
    /// A file that is missing or damaged costs only the passphrase.
    fn read(path: PathBuf) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }
}
