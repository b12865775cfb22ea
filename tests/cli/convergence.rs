//! Whatever three machines do, and in whatever order they sync, they end with the same answers and lose nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use annals_rebuild::{Archive, Forgetting, Forks, forget};
use annals_remote::{Access, Create, Limits, Location, Remote, Traffic, Unlock};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::forget::{PROMPT_LOG, logged};
use crate::home::{Home, claude_path, claude_turn};
use crate::remote::{PASSPHRASE, key_of, objects, plain_text};

const MACHINES: usize = 3;
/// Folding and the head come into play at once.
const LIMITS: Limits = Limits { small: 4 << 20, small_objects: 3, page: 2 };

#[derive(Clone, Copy, Debug)]
enum Step {
    Type {
        machine: usize,
        chat: usize,
    },
    Sync(usize),
    SyncAtOnce,
    Compact(usize),
    Forget {
        machine: usize,
        chat: prop::sample::Index,
    },
    Vanish(prop::sample::Index),
    /// What vanished last comes back, as from a mirror that lags.
    Return,
}

#[test]
fn machines_converge() {
    let step = prop_oneof![
        8 => (0..MACHINES, 0..2_usize).prop_map(|(machine, chat)| Step::Type { machine, chat }),
        6 => (0..MACHINES).prop_map(Step::Sync),
        2 => Just(Step::SyncAtOnce),
        1 => (0..MACHINES).prop_map(Step::Compact),
        2 => (0..MACHINES, any::<prop::sample::Index>()).prop_map(|(machine, chat)| Step::Forget { machine, chat }),
        2 => any::<prop::sample::Index>().prop_map(Step::Vanish),
        1 => Just(Step::Return),
    ];
    // Making a key is slow by design, so the cases share one.
    let owner = Home::new();
    owner.import();
    let (folder, passphrase) = (owner.scratch("remote"), Some(PASSPHRASE.to_owned()));
    let unlock = Unlock { access: Access::default(), passphrase, ask: &|_| Ok(None), create: Create::Always };
    let remote = Remote::open(&archive(&owner).store, &Location::Folder(folder.clone()), &unlock).unwrap();

    // PROPTEST_CASES asks for a longer search.
    let cases = std::env::var("PROPTEST_CASES").map_or(6, |cases| cases.parse().unwrap());
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Default::default()
    };
    let result = TestRunner::new(config).run(&prop::collection::vec(step, 12..30), |steps| {
        annals_store::disk::remove(&folder.join("objects")).unwrap();
        let mut fleet = Fleet::new(&remote, &folder);
        steps.into_iter().for_each(|step| fleet.take(step));
        fleet.check(&key_of(&owner));
        Ok(())
    });
    result.unwrap();
}

struct Fleet<'a> {
    remote: &'a Remote,
    folder: &'a Path,
    homes: [Home; MACHINES],
    /// By session.
    typed: BTreeMap<String, Vec<String>>,
    forgotten: BTreeSet<String>,
    vanished: Vec<(PathBuf, Vec<u8>)>,
}

impl<'a> Fleet<'a> {
    fn new(remote: &'a Remote, folder: &'a Path) -> Self {
        let homes = [(); MACHINES].map(|()| Home::new());
        homes.iter().for_each(|home| home.write(PROMPT_LOG, ""));
        Self {
            remote,
            folder,
            homes,
            typed: BTreeMap::new(),
            forgotten: BTreeSet::new(),
            vanished: Vec::new(),
        }
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Type { machine, chat } => {
                let (home, session) = (&self.homes[machine], format!("session{machine}x{chat}"));
                let prompts = self.typed.entry(session.clone()).or_default();
                let prompt = format!("words of {session} number {}", prompts.len());
                if prompts.is_empty() {
                    home.write(&claude_path(&session), "");
                }
                home.append(&claude_path(&session), claude_turn(&session, prompts.len() as u32, &prompt));
                home.append(PROMPT_LOG, logged(&session, &format!("logged {prompt}")));
                prompts.push(prompt);
                home.import();
            }
            Step::Sync(machine) => _ = self.sync(&self.homes[machine], SystemTime::now()),
            Step::SyncAtOnce => std::thread::scope(|scope| {
                self.homes.iter().for_each(|home| drop(scope.spawn(|| self.sync(home, SystemTime::now()))));
            }),
            Step::Compact(machine) => drop(annals_rebuild::compact(&archive(&self.homes[machine])).unwrap()),
            Step::Forget { machine, chat } => {
                let listed = self.homes[machine].conversations();
                if !listed.is_empty() {
                    let session = chat.get(&listed)["native_id"].as_str().unwrap().to_owned();
                    forget(
                        &archive(&self.homes[machine]),
                        &Forgetting {
                            names: vec![session.clone()],
                            forks: Forks::Erase,
                            ..Forgetting::default()
                        },
                    )
                    .unwrap();
                    self.forgotten.insert(session);
                }
            }
            Step::Vanish(object) => {
                let objects = objects(self.folder);
                if !objects.is_empty() {
                    let path = object.get(&objects);
                    self.vanished.push((path.clone(), fs::read(path).unwrap()));
                    fs::remove_file(path).unwrap();
                }
            }
            Step::Return => {
                self.vanished.pop().into_iter().for_each(|(path, it)| fs::write(path, it).unwrap())
            }
        }
    }

    fn sync(&self, home: &Home, now: SystemTime) -> Traffic {
        annals_rebuild::sync(&archive(home), self.remote, LIMITS, now.into()).unwrap().traffic
    }

    fn check(&self, key: &age::pq::Identity) {
        // A day later, no machine takes the head's word that nothing has vanished.
        let later = |days: u64| SystemTime::now() + std::time::Duration::from_secs(days * 25 * 60 * 60);
        for day in 1..=2 {
            self.homes.iter().for_each(|home| _ = self.sync(home, later(day)));
        }
        let (new, on_remote) = (Home::new(), plain_text(self.folder, key));
        assert_eq!(self.sync(&new, later(2)).objects_sent, 0);
        let answers = new.answers();
        for home in self.homes.iter().chain([&new]) {
            assert_eq!(self.sync(home, later(3)), Traffic::default());
            assert_eq!(home.answers(), answers);
            home.annals(["verify"]).success();
        }
        for (session, prompts) in &self.typed {
            let words = format!("words of {session}");
            if self.forgotten.contains(session) {
                assert!(!on_remote.contains(&words));
                assert!(self.homes.iter().all(|home| home.archive_files_with(&words).is_empty()));
            } else {
                assert_eq!(&new.prompts(session), prompts);
                assert!(prompts.iter().all(|prompt| on_remote.contains(&format!("logged {prompt}"))));
            }
        }
    }
}

fn archive(home: &Home) -> Archive {
    Archive::open(&home.archive()).unwrap()
}
