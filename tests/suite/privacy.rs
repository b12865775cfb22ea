//! A marker in an excluded, forgotten or redacted session is in no decoded byte of the archive or its remote, and
//! every other marker is there, however the writes, imports and syncs were cut and ordered.

use std::fs;
use std::path::Path;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use annals_ingest::{Exclusions, Text};
use annals_rebuild::{Archive, Error, Forgetting, Forks, forget};
use annals_remote::{Access, Create, Limits, Location, Remote, Unlock};
use annals_store::{PackWriter, Tombstone, disk};
use fastrand::Rng;
use tempfile::TempDir;

use crate::decoded::Decoded;
use crate::fixture::{Fixture, Session, for_each_client};
use crate::machine::Machine;
use crate::objects;
use crate::trials::{Trying, effort, random};
use crate::writer::Writer;

const STEPS: usize = 6;
const EXCLUDED: &str = "/work/acme";

#[test]
fn an_excluded_project_never_enters() {
    for_each_case(|fixture, mut random, remote| {
        let mut machine = Machine::new(fixture);
        machine.excluded = Exclusions::new([EXCLUDED.to_owned()]);
        let (out, kept) =
            markers(fixture, |it| it.project.as_ref().is_some_and(|it| it.starts_with(EXCLUDED)));
        Writer::new(fixture, &machine.home, random.u64(..)).replay(STEPS, || {
            machine.import();
            assert_lacks(machine.archive.folder(), &out);
            if random.u8(..4) == 0 {
                disk::remove(&machine.archive.folder().join("derived")).unwrap();
            }
        });
        remote.assert_holds(fixture, &machine, &out, &kept);
    });
}

#[test]
fn a_forgotten_session_leaves_nothing() {
    for_each_case(|fixture, mut random, remote| {
        let (machine, session) = (Machine::new(fixture), random.choice(&fixture.sessions).unwrap());
        let request =
            Forgetting { names: vec![session.id.clone()], forks: Forks::Erase, ..Forgetting::default() };
        let (mut steps_before, mut is_forgotten) = (random.usize(..=STEPS), false);
        Writer::new(fixture, &machine.home, random.u64(..)).replay(STEPS, || {
            machine.import();
            if random.bool() {
                remote.sync(&machine.archive);
            }
            if steps_before == 0 && !is_forgotten {
                // It may not be archived yet.
                is_forgotten = !matches!(forget(&machine.archive, &request), Err(Error::NoConversation(_)));
            }
            steps_before = steps_before.saturating_sub(1);
        });
        let (out, kept) = markers(fixture, |it| it.id == session.id);
        remote.assert_holds(fixture, &machine, &out, &kept);
    });
}

#[test]
fn a_redacted_text_leaves_nothing() {
    for_each_case(|fixture, mut random, remote| {
        let (machine, (_, mut kept)) = (Machine::new(fixture), markers(fixture, |_| false));
        // The index keeps only the start of a word, which must therefore be this marker's alone.
        let is_distinct =
            |it: &&str| kept.iter().filter(|other| other.starts_with(&it[..it.len().min(12)])).count() == 1;
        let marker = random.choice(Vec::from_iter(kept.iter().copied().filter(is_distinct))).unwrap();
        kept.retain(|it| *it != marker);
        let mut steps_before = Some(random.usize(..=STEPS));
        Writer::new(fixture, &machine.home, random.u64(..)).replay(STEPS, || {
            machine.import();
            if random.bool() {
                remote.sync(&machine.archive);
            }
            if steps_before == Some(0) {
                let tombstone = Tombstone::Text(Text::new(marker).unwrap().redaction().unwrap());
                PackWriter::new(&machine.archive.store, PackWriter::FAST)
                    .finish_with(vec![tombstone], Vec::new())
                    .unwrap();
                machine.import();
            }
            steps_before = steps_before.and_then(|it| it.checked_sub(1));
        });
        remote.assert_holds(fixture, &machine, &[marker], &kept);
        assert_eq!(machine.conversations().len(), Machine::imported(fixture).conversations().len());
    });
}

fn for_each_case(check: impl Fn(&Fixture, Rng, &Folder)) {
    for_each_client(|fixture| {
        let mut random = random();
        for seed in std::iter::repeat_with(|| random.u64(..)).take(effort(1)) {
            let _trying = Trying(format!("{} with seed {seed}", fixture.client.id()));
            check(fixture, Rng::with_seed(seed), &Folder::new());
        }
    });
}

/// The markers of the sessions that are `is_out`, and all others.
fn markers(fixture: &Fixture, is_out: impl Fn(&Session) -> bool) -> (Vec<&str>, Vec<&str>) {
    let of = |out: bool| {
        let sessions = fixture.sessions.iter().filter(|it| is_out(it) == out);
        sessions.flat_map(|it| it.markers.values()).map(String::as_str).collect()
    };
    (of(true), of(false))
}

#[track_caller]
fn assert_lacks(folder: &Path, markers: &[&str]) {
    let decoded = Decoded::of(folder);
    let leaked: Vec<_> =
        markers.iter().map(|it| (it, decoded.files_with(it))).filter(|(_, it)| !it.is_empty()).collect();
    assert!(leaked.is_empty(), "leaked: {leaked:?}");
}

/// An import may have cut a marker in two, so that only the whole version shows it.
#[track_caller]
fn assert_versions_hold(machine: &Machine, out: &[&str], kept: &[&str]) {
    assert_eq!(machine.archived(out.iter().copied()), [].into());
    let found = machine.archived(kept.iter().copied());
    let lost: Vec<_> = kept.iter().filter(|it| !found.contains_key(*it)).collect();
    assert!(lost.is_empty(), "lost: {lost:?}");
}

/// A remote in a scratch folder.
struct Folder(MutexGuard<'static, (TempDir, Remote)>);

impl Folder {
    fn new() -> Self {
        // Making a key is slow by design, so the cases share one.
        static SHARED: LazyLock<Mutex<(TempDir, Remote)>> = LazyLock::new(|| {
            let (scratch, passphrase) =
                (tempfile::tempdir().unwrap(), Some("a made-up passphrase".to_owned()));
            let unlock =
                Unlock { access: Access::default(), passphrase, ask: &|_| Ok(None), create: Create::Always };
            let owner = Archive::open(&scratch.path().join("owner")).unwrap();
            disk::create_folder(&owner.store.packs_folder()).unwrap();
            let remote =
                Remote::open(&owner.store, &Location::Folder(scratch.path().join("remote")), &unlock)
                    .unwrap();
            Mutex::new((scratch, remote))
        });
        let shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        ["remote/objects", "plain"].iter().for_each(|it| disk::remove(&shared.0.path().join(it)).unwrap());
        Self(shared)
    }

    fn sync(&self, archive: &Archive) {
        annals_rebuild::sync(archive, &self.0.1, Limits::default(), SystemTime::now().into()).unwrap();
    }

    /// Checks the archive, and after a sync all that the remote's objects decrypt to, and a new machine.
    #[track_caller]
    fn assert_holds(&self, fixture: &Fixture, machine: &Machine, out: &[&str], kept: &[&str]) {
        assert_lacks(machine.archive.folder(), out);
        assert_versions_hold(machine, out, kept);
        self.sync(&machine.archive);
        let folder = self.0.0.path();
        let plain = objects::plain(&folder.join("remote"), &objects::key_in(&folder.join("owner")));
        fs::create_dir(folder.join("plain")).unwrap();
        fs::write(folder.join("plain/all"), plain).unwrap();
        assert_lacks(&folder.join("plain"), out);
        let new = Machine::new(fixture);
        self.sync(&new.archive);
        assert_versions_hold(&new, out, kept);
    }
}
