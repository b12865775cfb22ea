//! A client's made-up home, and what its manifest says of it.

use std::collections::BTreeMap;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use annals_clients::{CLIENTS, Client};
use serde::Deserialize;

/// The word in every credential file and table.
pub(crate) const SECRET: &str = "zqsecret";
const MANIFEST: &str = "manifest.toml";

#[derive(Clone)]
pub(crate) struct Fixture {
    pub client: &'static dyn Client,
    pub sessions: Vec<Session>,
    /// By their path in the home.
    pub files: BTreeMap<PathBuf, Content>,
}

#[derive(Clone)]
pub(crate) enum Content {
    Bytes(Vec<u8>),
    /// The statements that make a database, in the order in which the client would run them.
    Database(Vec<String>),
}

/// The counts are of its own active branch, and `tokens` takes in its subagents.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Session {
    /// The client's own id.
    pub id: String,
    /// A chat service's sessions have none.
    pub project: Option<String>,
    pub prompts: u32,
    pub calls: u32,
    pub failed_calls: u32,
    /// The files that it changed.
    pub files: Vec<String>,
    pub subagents: usize,
    /// The client's own total, where it counts tokens.
    pub tokens: Option<u64>,
    /// The words that only this session holds, by the kind of place in which each lies.
    pub markers: BTreeMap<String, String>,
}

/// Runs `check` for every client, and then names all for which it failed.
pub(crate) fn for_each_client(check: impl Fn(&Fixture)) {
    let fails = |client| catch_unwind(AssertUnwindSafe(|| check(&Fixture::of(client)))).is_err();
    let only = std::env::var("ANNALS_SUITE_CLIENTS").ok();
    let is_wanted = |id| only.as_ref().is_none_or(|only| only.split(',').any(|it| it == id));
    let failed = CLIENTS.iter().filter(|&&client| is_wanted(client.id()) && fails(client));
    let failed: Vec<_> = failed.map(|client| client.id()).collect();
    assert!(failed.is_empty(), "failed for {failed:?}");
}

impl Fixture {
    fn of(client: &'static dyn Client) -> Self {
        #[derive(Deserialize)]
        struct Manifest {
            session: Vec<Session>,
        }
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/homes").join(client.id());
        let manifest = fs::read_to_string(folder.join(MANIFEST))
            .unwrap_or_else(|_| panic!("every client needs a home with a {MANIFEST} in {folder:?}"));
        let files = files_in(&folder).into_iter().filter(|(path, _)| path != Path::new(MANIFEST));
        let sessions = toml::from_str::<Manifest>(&manifest).unwrap().session;
        Self { client, sessions, files: files.map(as_the_client_writes_it).collect() }
    }
}

/// Fixtures are text, so `NAME.sql` stands for the database `NAME`, and `NAME.zst.txt` for `NAME.zst`.
fn as_the_client_writes_it((path, bytes): (PathBuf, Vec<u8>)) -> (PathBuf, Content) {
    let name = path.to_str().unwrap();
    if name.ends_with(".sql") {
        let statements = str::from_utf8(&bytes).unwrap().split_inclusive(";\n").map(str::to_owned);
        (path.with_extension(""), Content::Database(statements.collect()))
    } else if name.ends_with(".zst.txt") || name.ends_with(".zstd.txt") {
        (path.with_extension(""), Content::Bytes(zstd::encode_all(&*bytes, 1).unwrap()))
    } else {
        (path, Content::Bytes(bytes))
    }
}

/// Every file below `folder`, by its path within it.
pub(crate) fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: PathBuf| (path.strip_prefix(folder).unwrap().to_owned(), fs::read(path).unwrap());
    paths.filter(|path| path.is_file()).map(read).collect()
}

/// Whether `word` is in `bytes`, plainly or in the hex in which some databases keep JSON.
pub(crate) fn holds(bytes: &[u8], word: &str) -> bool {
    let hex: String = word.bytes().map(|byte| format!("{byte:02x}")).collect();
    let text = String::from_utf8_lossy(bytes);
    text.contains(word) || text.contains(&hex)
}
