//! Power cuts, kills, failing calls and a full disk, at every step of every command that changes an archive.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

use serde_json::Value;

use crate::disk::{Disk, Image};
use crate::home::{Home, Run, claude_chat, claude_path, claude_turn};
use crate::scene::{self, SECRET, ends_well};
use crate::stepper::{Action, Verdict, step};
use crate::{Trying, effort, random, try_some};

#[test]
fn the_first_import() {
    Trial::new("first import", scene::home(), &["import"]).run_all();
}

#[test]
fn a_later_import() {
    let home = scene::archived();
    home.remove(&claude_path("old"));
    scene::work(&home, 1);
    Trial::new("later import", home, &["import"]).run_all();
}

#[test]
fn an_import_that_folds_small_packs() {
    let home = scene::home();
    for turn in 2..21 {
        home.import();
        home.append(&claude_path("chat"), claude_turn("chat", turn, "more"));
    }
    let trial = Trial::new("folding import", home, &["import"]);
    assert!(trial.steps.iter().any(|(action, path)| *action == Action::Remove && path.starts_with("raw")));
    trial.run_all();
}

#[test]
fn an_import_that_replaces_the_note_of_excluded_sessions() {
    let home = scene::archived();
    home.write(".config/annals/config.toml", "imports.exclude = ['/work/acme']");
    for session in ["one", "two"] {
        home.import();
        let chat = claude_chat(session, &["not to be kept"]).replace("/work/shop", "/work/acme");
        home.write(&format!(".claude/projects/-work-acme/{session}.jsonl"), chat);
    }
    let trial = Trial::new("import with exclusions", home, &["import"]);
    assert!(
        trial.steps.iter().any(|(action, path)| *action == Action::Remove && path.starts_with("raw/spare"))
    );
    trial.run_all();
}

#[test]
fn a_rebuild_from_raw_alone() {
    let home = scene::archived();
    ["log", "derived"].iter().for_each(|it| annals_store::disk::remove(&home.archive().join(it)).unwrap());
    Trial::new("rebuild --from-raw", home, &["rebuild", "--from-raw"]).run_all();
}

#[test]
fn an_index_rebuild() {
    Trial::new("index rebuild", scene::archived(), &["index", "rebuild"]).run_all();
}

#[test]
fn a_compaction() {
    Trial::new("compact", scene::archived(), &["compact"]).run_all();
}

#[test]
fn an_erasure() {
    Trial::new("forget", scene::archived(), &["forget", "leak", "--yes"]).run_all();
}

#[test]
fn a_redaction() {
    let home = scene::archived();
    std::fs::write(home.scratch("text"), scene::KEY).unwrap();
    Trial::new("redact", home, &["redact", "--text-file", "text", "--yes"])
        .checking(|home, _| assert_eq!(home.archive_files_with(scene::KEY), Vec::<PathBuf>::new()))
        .run_all();
}

#[test]
fn a_repair() {
    let home = scene::archived();
    let pack = annals_store::disk::list(&home.archive().join("raw/packs")).unwrap().remove(0);
    std::fs::write(&pack, &std::fs::read(&pack).unwrap()[..100]).unwrap();
    annals_store::disk::remove(&home.archive().join("raw/parity")).unwrap();
    Trial::new("verify --repair", home, &["verify", "--repair"]).run_all();
}

#[test]
fn a_repair_from_parity() {
    let home = scene::archived();
    home.remove(".claude");
    let pack = annals_store::disk::list(&home.archive().join("raw/packs")).unwrap().remove(0);
    std::fs::write(&pack, &std::fs::read(&pack).unwrap()[100..]).unwrap();
    Trial::new("repair from parity", home, &["verify", "--repair"]).run_all();
}

#[test]
fn the_move_from_format_1() {
    let home = scene::home();
    Image::of(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/format-1/archive").as_ref())
        .put_in(&home.archive());
    Trial::new("import into format 1", home, &["import"]).run_all();
}

/// A command, with the archive before it and the answers after it.
pub(crate) struct Trial {
    name: &'static str,
    home: Home,
    arguments: &'static [&'static str],
    start: Image,
    /// The versions that were stored before and stay, which no fault may cost.
    kept: Vec<(String, String)>,
    answers: Value,
    /// The calls that change the archive, in one run.
    pub steps: Vec<(Action, PathBuf)>,
    /// The different states that a power cut during that run could leave.
    cuts: Vec<Cut>,
    /// What else must hold once the command is done.
    check: Box<Check>,
}

/// It is given the answers, which the archive was just seen to give.
type Check = dyn Fn(&Home, &Value);

struct Cut {
    step: usize,
    is_torn: bool,
    image: Image,
}

/// What happens to step number `step`. A full disk stays full.
struct Fault {
    step: usize,
    verdict: Verdict,
    /// What that step was in the run that counted them. Threads may take turns differently in another.
    label: String,
}

impl Trial {
    pub(crate) fn new(name: &'static str, home: Home, arguments: &'static [&'static str]) -> Self {
        let (archive, mut random) = (home.archive(), random());
        let start = Image::of(&archive);
        let mut kept = scene::versions(&home);
        start.put_in(&archive);

        let (mut disk, mut steps, mut cuts, mut seen) = (Disk::new(&archive), vec![], vec![], HashSet::new());
        let run = drive(&home, arguments, &mut disk, |disk, action, path| {
            for (is_torn, image) in
                [(false, disk.after_power_cut()), (true, disk.after_torn_writes(&mut random))]
            {
                let is_new = seen.insert(std::hash::BuildHasher::hash_one(seen.hasher(), &image));
                cuts.extend(is_new.then_some(Cut { step: steps.len(), is_torn, image }));
            }
            steps.push((action, path.strip_prefix(&archive).unwrap().to_owned()));
            Verdict::Proceed
        });
        run.success();
        let durable = disk.after_power_cut();
        let (answers, after) = (scene::answers(&home), scene::versions(&home));
        kept.retain(|version| after.contains(version));
        let trial =
            Self { name, home, arguments, start, kept, answers, steps, cuts, check: Box::new(|_, _| {}) };
        trial.is_complete_in(&durable);
        trial
    }

    pub(crate) fn checking(self, check: impl Fn(&Home, &Value) + 'static) -> Self {
        Self { check: Box::new(check), ..self }
    }

    pub(crate) fn run_all(mut self) {
        try_some(&format!("{}, power cuts", self.name), std::mem::take(&mut self.cuts), 2, |cut| {
            self.recovers_from(&cut.image);
        });
        let faults = |verdict, hits: fn(Action) -> bool| {
            let steps = self.steps.iter().enumerate().filter(|(_, (action, _))| hits(*action));
            steps.map(|(step, call)| Fault { step, verdict, label: format!("{call:?}") }).collect()
        };
        for (what, faults) in [
            ("kills", faults(Verdict::Kill, |_| true)),
            ("failed calls", faults(Verdict::Fail(libc::EIO), |_| true)),
            ("full disks", faults(Verdict::Fail(libc::ENOSPC), takes_space)),
        ] {
            try_some(&format!("{}, {what}", self.name), faults, 1, |fault| self.survives(fault));
        }
        self.survives_kills_at_any_moment();
    }

    /// Injects `fault`, runs the command again unless it reported success, and then cuts the power.
    fn survives(&self, fault: &Fault) {
        self.start.put_in(&self.home.archive());
        let (mut disk, mut count) = (Disk::new(&self.home.archive()), 0..);
        let is_full = fault.verdict == Verdict::Fail(libc::ENOSPC);
        let run = drive(&self.home, self.arguments, &mut disk, |_, action, _| {
            let step = count.next().unwrap();
            let hits = if is_full { step >= fault.step && takes_space(action) } else { step == fault.step };
            if hits { fault.verdict } else { Verdict::Proceed }
        });
        let run = if fault.verdict == Verdict::Kill { run } else { ends_well(run) };
        let _first = Trying(format!("after {run:#?}"));
        if run.status != Some(0) {
            if is_full {
                // When one of its threads fails, tantivy does not always say why.
                assert!(run.stderr.contains("Free some space") || run.stderr.contains("in a thread"));
            }
            self.is_done(drive(&self.home, self.arguments, &mut disk, |_, _, _| Verdict::Proceed));
        }
        self.is_complete_in(&disk.after_power_cut());
    }

    /// Kills several runs in a row by the clock, so also between calls and while one cleans up after another.
    fn survives_kills_at_any_moment(&self) {
        let mut random = random();
        self.start.put_in(&self.home.archive());
        let started = Instant::now();
        self.home.annals(self.arguments).success();
        let (whole, mut killed) = (started.elapsed(), 0);
        for _ in 0..effort(1).min(100) {
            self.start.put_in(&self.home.archive());
            for _ in 0..3 {
                let mut command = self.home.command(self.arguments);
                let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
                std::thread::sleep(whole.mul_f64(random.f64()));
                child.kill().unwrap();
                killed += usize::from(child.wait().unwrap().code().is_none());
            }
            self.recovers_from(&Image::of(&self.home.archive()));
        }
        eprintln!("{}, kills by the clock: {killed}", self.name);
    }

    fn recovers_from(&self, image: &Image) {
        image.put_in(&self.home.archive());
        if self.home.archive().join("raw").exists() && self.arguments[0] != "verify" {
            // Only what had not been made yet may be reported.
            let report = ends_well(self.home.annals(["verify", "--json"])).json();
            let problems = report["problems"].as_array().unwrap();
            assert!(problems.iter().all(|it| it["area"] != "raw"), "{report:#}");
            assert!(
                problems.is_empty() || !self.home.archive().join("derived/current").exists(),
                "{report:#}"
            );
        }
        let versions = scene::versions(&self.home);
        assert!(self.kept.iter().all(|version| versions.contains(version)), "{versions:#?}");
        self.is_done(self.home.annals(self.arguments));
        self.is_complete();
    }

    /// An erasure that was interrupted may have been finished since.
    fn is_done(&self, run: Run) {
        if !(self.arguments[0] == "forget" && run.stderr.contains("no conversation has the id")) {
            run.success();
        }
    }

    fn is_complete_in(&self, image: &Image) {
        image.put_in(&self.home.archive());
        self.is_complete();
    }

    fn is_complete(&self) {
        if self.arguments[0] == "forget" {
            assert_eq!(self.home.archive_files_with(SECRET), Vec::<PathBuf>::new());
        }
        let store = annals_store::Store::open(&self.home.archive()).unwrap();
        assert_eq!(store.parity_names().unwrap(), store.pack_names().unwrap());
        let roll = std::fs::read_to_string(store.roll_path()).unwrap();
        assert!(store.pack_names().unwrap().iter().all(|name| roll.contains(&format!("packs {name}"))));
        assert_eq!(store.format_version().unwrap(), Some(annals_store::FORMAT_VERSION));
        self.home.annals(["verify"]).success();
        assert_eq!(scene::answers(&self.home), self.answers);
        (self.check)(&self.home, &self.answers);
    }
}

/// Runs a command, with `judge` deciding each call that changes the archive and `disk` noting what is synced.
fn drive(
    home: &Home,
    arguments: &[&str],
    disk: &mut Disk,
    mut judge: impl FnMut(&Disk, Action, &Path) -> Verdict,
) -> Run {
    step(home.command(arguments), &home.archive(), |action, path| {
        let verdict = match action {
            Action::Open | Action::Read => Verdict::Proceed,
            _ => judge(disk, action, path),
        };
        if (action, verdict) == (Action::Sync, Verdict::Proceed) {
            disk.sync(path);
        }
        verdict
    })
}

pub(crate) fn takes_space(action: Action) -> bool {
    matches!(action, Action::Create | Action::Write)
}

impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let files: Vec<_> =
            self.image.0.iter().filter_map(|(path, it)| Some((path, it.as_ref()?.len()))).collect();
        write!(f, "a cut before step {} (torn: {}) leaves {files:?}", self.step, self.is_torn)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} at step {} {}", self.verdict, self.step, self.label)
    }
}
