//! The views are a function of the files' bytes, however and in whatever order they arrived.

use std::path::PathBuf;
use std::sync::LazyLock;

use annals_rebuild::Archive;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::{DEMO_HOME, import, views, write};

/// The demo home, with a fork of one session, and with one that has torn and glued lines and no last newline.
static FILES: LazyLock<Vec<(PathBuf, Vec<u8>)>> = LazyLock::new(|| {
    let entries = walkdir::WalkDir::new(DEMO_HOME).into_iter().map(|entry| entry.unwrap().into_path());
    let read =
        |path: PathBuf| (path.strip_prefix(DEMO_HOME).unwrap().to_owned(), std::fs::read(path).unwrap());
    let mut files: Vec<_> = entries.filter(|path| path.is_file()).map(read).collect();
    files.sort();
    let (path, bytes) = files
        .iter()
        .filter(|(path, _)| path.starts_with(".claude"))
        .max_by_key(|it| it.1.len())
        .unwrap()
        .clone();
    let text = String::from_utf8(bytes).unwrap();
    let renamed = |name: &str| text.replace(path.file_stem().unwrap().to_str().unwrap(), name);
    let damage = |(at, line): (usize, &str)| match at % 5 {
        1 => line.to_owned(),
        3 => line[..line.len() / 2].to_owned(),
        _ => format!("{line}\r\n"),
    };
    let damaged: String = renamed("torn").lines().enumerate().map(damage).collect();
    files.push((path.with_file_name("fork.jsonl"), renamed("fork").into()));
    files.push((path.with_file_name("torn.jsonl"), damaged.trim_end().into()));
    files
});

static WHOLE: LazyLock<Vec<Value>> = LazyLock::new(|| views_after(&[], 1));

/// Imports after each step, in which some files grow to a share of their size, and then the whole files.
fn views_after(steps: &[Vec<(prop::sample::Index, f64)>], threads: usize) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    let (home, archive) =
        (folder.path().join("home"), Archive::open(&folder.path().join("archive")).unwrap());
    let mut sizes = vec![0; FILES.len()];
    let whole: Vec<_> = (0..FILES.len()).map(|at| (at, 1.0)).collect();
    let steps =
        steps.iter().map(|step| step.iter().map(|(file, share)| (file.index(FILES.len()), *share)).collect());
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
        for step in steps.chain([whole]) {
            for (at, share) in step {
                let (path, bytes) = &FILES[at];
                sizes[at] = ((bytes.len() as f64 * share) as usize).clamp(sizes[at], bytes.len());
                write(&home.join(path), &bytes[..sizes[at]]);
            }
            import(&archive, &home);
        }
        views(&archive)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_split_into_appends_in_any_order_on_any_number_of_threads_gives_the_same_views(
        steps in prop::collection::vec(prop::collection::vec((any::<prop::sample::Index>(), 0.0..1.2), 1..12), 1..6),
        threads in 1..6_usize,
    ) {
        prop_assert_eq!(WHOLE.len(), 10);
        prop_assert_eq!(&views_after(&steps, threads), &*WHOLE);
    }
}
