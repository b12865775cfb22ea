//! Checks every stored byte.

use annals_store::log::Log;
use annals_store::{Frames, Hash, IoContext, WriterLock};
use serde::Serialize;

use crate::entry::Entry;
use crate::views::Derived;
use crate::views::rows::FileRow;
use crate::{Archive, Remark, Result, search};

#[derive(Debug, Serialize)]
pub struct Verification {
    pub ok: bool,
    pub problems: Vec<Remark>,
}

impl Archive {
    /// Reports damage, and mends nothing.
    pub fn verify(&self) -> Result<Verification> {
        let store = &self.store;
        let _lock = WriterLock::take(store, "verify", |_| {})?;
        let mut problems = Vec::new();
        for name in store.pack_names()? {
            let path = store.pack_path(name);
            if Hash::of(&std::fs::read(&path).context("read", &path)?) != name {
                problems.push(Remark::new(&path, "its bytes do not have the hash in its name"));
            }
        }
        let snapshot = self.snapshot()?;
        let generation = snapshot.mark.log_generation;
        for record in snapshot.log(store)?.scan(0)? {
            let (at, sealed) = record?;
            if Entry::open(&sealed).is_none() {
                let damage = format!("damaged at byte {}", at.offset);
                problems.push(Remark::new(&Log::path(store, generation), damage));
                break;
            }
        }
        let frames = Frames::new(store);
        snapshot.views.scan(&[], |FileRow { stored, .. }| {
            for version in stored.history.versions().iter().filter(|it| it.ends_run) {
                let read = stored.content(&frames, version, 0).read_checked(|_| Ok::<_, crate::Error>(()));
                problems.extend(read.err().map(|it| Remark::new(&stored.history.file.full_path(), it)));
            }
        })?;
        let index = Derived::current(store).index();
        problems.extend(search::verify(&index).err().map(|error| Remark::new(&index, error)));
        _lock.finish()?;
        Ok(Verification { ok: problems.is_empty(), problems })
    }
}
