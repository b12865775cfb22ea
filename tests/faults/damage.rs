//! A flipped bit, a cut or a missing file, anywhere in `raw/`, `log/` or `derived/`.

use std::fmt;
use std::path::PathBuf;

use crate::disk::Image;
use crate::home::{Home, Run};
use crate::scene::{self, ends_well};
use crate::{random, try_some};

/// How many bits are flipped in each file, in a run that tries everything.
const FLIPS: usize = 40;

#[test]
fn damage_in_a_pack_or_its_parity_changes_no_answer_without_the_sources() {
    let subject = Subject::new();
    subject.home.remove(".claude");
    subject.try_damage("packs with parity", "raw/packs", Subject::heals);
    subject.try_damage("parity", "raw/parity", Subject::heals);
}

#[test]
fn damage_in_raw_is_found_and_mended_from_the_sources() {
    Subject::without_parity().try_damage("raw/ with its sources", "raw", |subject, image| {
        subject.never_lies(image);
        subject.is_mended(image);
    });
}

#[test]
fn damage_in_raw_without_the_sources_costs_only_what_is_named() {
    let subject = Subject::without_parity();
    subject.home.remove(".claude");
    subject.try_damage("raw/ alone", "raw", Subject::loses_only_what_it_names);
}

#[test]
fn damage_in_the_log_is_found_and_changes_no_answer() {
    Subject::new().try_damage("log/", "log", Subject::heals);
}

#[test]
fn damage_in_the_views_is_found_and_changes_no_answer() {
    Subject::new().try_damage("the views", "derived/current/views", Subject::heals);
}

#[test]
fn damage_in_the_search_index_is_found_and_changes_no_answer() {
    Subject::new().try_damage("the search index", "derived/current/search", Subject::heals);
}

struct Damage {
    path: PathBuf,
    harm: Harm,
}

#[derive(Debug)]
enum Harm {
    Flip { bit: usize },
    Cut { size: usize },
    Remove,
}

/// An archive, with each query's output while it is sound.
struct Subject {
    home: Home,
    sound: Image,
    versions: Vec<(String, String)>,
    outputs: Vec<(Vec<String>, String)>,
}

impl Subject {
    fn new() -> Self {
        let home = scene::archived();
        let versions = scene::versions(&home);
        let queries = ["search cart", "list", "show chat", "show old", "usage"];
        let queries = queries.map(|it| format!("{it} --json")).into_iter();
        let cats = versions.iter().filter(|(path, _)| path.ends_with("chat.jsonl"));
        let output = |query: String| {
            let arguments: Vec<_> = query.split(' ').map(String::from).collect();
            let stdout = output_of(&arguments, home.annals(&arguments).success());
            (arguments, stdout)
        };
        let outputs = queries.chain(cats.map(|(_, hash)| format!("raw cat {hash}"))).map(output).collect();
        Self { sound: Image::of(&home.archive()), home, versions, outputs }
    }

    fn without_parity() -> Self {
        let mut subject = Self::new();
        subject.sound.0.retain(|path, _| !path.starts_with("raw/parity"));
        subject
    }

    /// Checks that `verify` names each damaged file below `folder`, and then passes the archive to `check`.
    fn try_damage(&self, what: &str, folder: &str, check: impl Fn(&Self, &Image)) {
        let (mut random, mut cases) = (random(), Vec::new());
        for (path, bytes) in self.sound.0.iter().filter(|(path, _)| path.starts_with(folder)) {
            // tantivy's locks hold nothing, and are made as they are needed.
            let Some(bytes) = bytes.as_ref().filter(|_| path.extension().is_none_or(|it| it != "lock"))
            else {
                continue;
            };
            // Missing parity is no damage: a pack of format 1 has none.
            let mut harms = Vec::from_iter((!path.starts_with("raw/parity")).then_some(Harm::Remove));
            // The format file may end in any white space, as an editor or a copy between systems leaves it.
            if let size @ 1.. = bytes.len() - usize::from(path.ends_with("format")) {
                harms.extend([0, random.usize(..size), size - 1].map(|size| Harm::Cut { size }));
                // Every format here keeps its lengths and offsets near the end.
                let starts = [0, size.saturating_sub(192)].into_iter().cycle().take(FLIPS);
                harms.extend(starts.map(|start| Harm::Flip { bit: random.usize(8 * start..8 * size) }));
            }
            cases.extend(harms.into_iter().map(|harm| Damage { path: path.clone(), harm }));
        }
        try_some(&format!("damage in {what}"), cases, 3, |Damage { path, harm }| {
            let mut image = self.sound.clone();
            let bytes = image.0.get_mut(path).unwrap().as_mut().unwrap();
            match *harm {
                Harm::Flip { bit } => bytes[bit / 8] ^= 1 << (bit % 8),
                Harm::Cut { size } => bytes.truncate(size),
                Harm::Remove => _ = image.0.remove(path),
            }
            image.put_in(&self.home.archive());
            let report = ends_well(self.home.annals(["verify", "--json"])).exits(1).json();
            let names_it = |it: &serde_json::Value| {
                self.home.archive().join(path).starts_with(it["path"].as_str().unwrap())
            };
            assert!(report["problems"].as_array().unwrap().iter().any(names_it), "{report:#}");
            let mut after = Image::of(&self.home.archive());
            after.0.retain(|path, _| {
                !path.starts_with("derived/damage") && !path.starts_with("last-check.json")
            });
            assert!(after == image, "verify changed more than its notes");
            check(self, &image);
        });
    }

    fn heals(&self, image: &Image) {
        for (arguments, sound) in &self.outputs {
            image.put_in(&self.home.archive());
            assert_eq!(output_of(arguments, ends_well(self.home.annals(arguments)).success()), *sound);
        }
        self.is_mended(image);
    }

    /// A query gives its whole answer, or fails having given a start of it.
    fn never_lies(&self, image: &Image) {
        image.put_in(&self.home.archive());
        for (arguments, sound) in &self.outputs {
            let run = ends_well(self.home.annals(arguments));
            if run.status == Some(0) {
                assert_eq!(output_of(arguments, run), *sound);
            } else {
                assert!(sound.starts_with(&run.says("error: ").stdout));
            }
        }
    }

    fn is_mended(&self, image: &Image) {
        image.put_in(&self.home.archive());
        ends_well(self.home.annals(["verify", "--repair"])).success();
        self.home.annals(["verify"]).success().says("The archive is sound");
        for (arguments, sound) in &self.outputs {
            assert_eq!(output_of(arguments, self.home.annals(arguments).success()), *sound);
        }
        assert_eq!(scene::versions(&self.home), self.versions);
    }

    fn loses_only_what_it_names(&self, _: &Image) {
        let gone = ends_well(self.home.annals(["verify", "--repair", "--json"])).json()["problems"].take();
        let paths = |problems: &serde_json::Value| -> Vec<String> {
            problems.as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap().into()).collect()
        };
        assert_eq!(paths(&self.home.json(["verify"])["lost"]), paths(&gone));
        assert_eq!(scene::versions(&self.home), self.versions);
        let mut failing = Vec::new();
        for (path, hash) in &self.versions {
            let run = ends_well(self.home.annals(["raw", "cat", hash]));
            assert_eq!(run.status == Some(0), blake3::hash(run.stdout.as_bytes()).to_string() == *hash);
            failing.extend((run.status != Some(0)).then(|| path.clone()));
        }
        failing.dedup();
        assert_eq!(failing, paths(&gone));
        self.home.import();
    }
}

fn output_of(arguments: &[String], run: Run) -> String {
    if arguments[0] == "search" { scene::hits(&run.json()).concat() } else { run.stdout }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} in {}", self.harm, self.path.display())
    }
}
