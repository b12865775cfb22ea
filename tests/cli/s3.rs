//! `annals sync` with a real S3 server. With SeaweedFS's `weed` on the PATH, run
//! `cargo test --test cli s3:: -- --ignored`.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::spawn;
use std::time::SystemTime;

use annals_rebuild::Archive;
use annals_remote::{Access, Create, Limits, Location, Remote, Unlock};
use annals_store::{PackWriter, Store};
use serde_json::Value;

use crate::forget::{assert_erased, home_with_secret};
use crate::home::{Home, Run, claude_chat, claude_path, noise};
use crate::remote::{PASSPHRASE, is_quiet};
use crate::watch::until;

const REMOTE: &str = "s3://annals/team/archive";

#[test]
#[ignore = "needs SeaweedFS"]
fn three_archives_that_sync_at_once_converge() {
    let server = Server::start();
    let homes = [home_with_secret(), Home::new(), Home::new()];
    for (home, name) in homes.iter().zip(["laptop", "desktop", "server"]) {
        home.write(&claude_path(name), claude_chat(name, &[name]));
        home.write(&claude_path("chat"), claude_chat("chat", &["harmless"]));
        home.import();
    }
    let all_sync = || {
        for _ in 0..2 {
            std::thread::scope(|scope| homes.iter().for_each(|home| drop(scope.spawn(|| server.sync(home)))));
        }
        assert!(
            homes.iter().all(|home| is_quiet(&server.sync(home)) && home.answers() == homes[0].answers())
        );
    };

    all_sync();
    let count = homes[1].conversations().len();
    homes[1].annals(["forget", "leak", "--yes"]).success();
    homes[2].json(["compact"]);
    all_sync();

    homes.iter().for_each(assert_erased);
    let new = Home::new();
    assert_eq!(server.sync(&new)["objects_deleted"], 0);
    assert_eq!((new.conversations().len(), new.answers()), (count - 2, homes[0].answers()));
    Run::of(server.command(&new).env("AWS_SECRET_ACCESS_KEY", "wrong")).exits(1).says("403");
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_killed_sync_carries_on() {
    let (server, laptop, new) = (Server::start(), large_home(), Home::new());
    for (home, moved) in [(&laptop, "objects_sent"), (&new, "objects_received")] {
        // The line goes dead once one object has passed, so the sync cannot end before it is killed.
        server.line.allowance.store(1, SeqCst);
        let mut sync = server.command(home).stdout(Stdio::null()).spawn().unwrap();
        until(|| match moved {
            "objects_sent" => server.objects() > 0,
            _ => Store::open(&new.archive().join("sync/incoming")).unwrap().pack_names().unwrap().len() == 1,
        });
        sync.kill().unwrap();
        assert!(!sync.wait().unwrap().success());
        server.line.allowance.store(usize::MAX, SeqCst);

        let moved = server.sync(home)[moved].as_u64().unwrap();
        assert!((1..server.objects() as u64).contains(&moved), "{moved} of {}", server.objects());
    }
    assert_eq!(new.json(["raw", "list"]), laptop.json(["raw", "list"]));
    new.annals(["verify"]).success();
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_stopped_server_is_an_error_and_loses_nothing() {
    let (mut server, laptop, new) = (Server::start(), Home::with_claude_chat(&["Hello."]), Home::new());
    laptop.import();
    server.sync(&laptop);
    laptop.write(&claude_path("later"), claude_chat("later", &["While it was down."]));
    laptop.import();

    server.stop();
    Run::of(&mut server.command(&laptop)).exits(1).says(REMOTE).says("run the command again");
    server.run();

    // Requests that fail for a moment are tried again.
    server.line.failures.store(3, SeqCst);
    assert_eq!(server.sync(&laptop)["objects_sent"], 1);
    server.sync(&new);
    assert_eq!(new.answers(), laptop.answers());
}

#[test]
#[ignore = "needs SeaweedFS"]
fn over_a_thousand_objects_are_listed_and_then_cost_no_requests() {
    const COUNT: usize = 1100;
    let (server, laptop, new) = (Server::start(), Home::new(), Home::new());
    for name in (0..COUNT).map(|at| format!("chat{at}")) {
        laptop.write(&claude_path(&name), claude_chat(&name, &[&name]));
    }
    laptop.import();
    let split = pack_each_file_apart(&laptop);
    let access = Access { variables: server.variables(), instance_credentials: false };
    let unlock =
        Unlock { access, passphrase: Some(PASSPHRASE.into()), ask: &|_| Ok(None), create: Create::Always };
    let archive = Archive::open(&split.archive()).unwrap();
    let remote = Remote::open(&archive.store, &Location::parse(REMOTE).unwrap(), &unlock).unwrap();
    let unfolded = Limits { small: 0, ..Limits::default() };
    annals_rebuild::sync(&archive, &remote, unfolded, SystemTime::now().into()).unwrap();

    assert_eq!(server.sync(&new)["objects_received"], COUNT);
    assert_eq!(new.conversations(), laptop.conversations());
    server.line.requests.store(0, SeqCst);
    assert!(is_quiet(&server.sync(&new)));
    assert_eq!(server.line.requests.load(SeqCst), 2);

    new.write(&claude_path("more"), claude_chat("more", &["One more."]));
    new.import();
    server.sync(&new);
    assert_eq!(server.objects(), 1);
    assert_eq!(server.sync(&split)["conversations_changed"], 1);
}

/// A home of several packs.
fn large_home() -> Home {
    let home = Home::with_claude_chat(&["Hello."]);
    for seed in 0..3 {
        home.write(
            &format!(".claude/projects/-work-shop/chat/tool-results/{seed}.txt"),
            noise(seed, 10 << 20),
        );
        home.import();
    }
    home
}

/// A copy of an archive of one-chunk files, with a pack for each.
fn pack_each_file_apart(home: &Home) -> Home {
    let copy = Home::new();
    let [from, to] = [home, &copy].map(|home| Store::open(&home.archive()).unwrap());
    to.create().unwrap();
    for name in from.pack_names().unwrap() {
        for it in annals_store::Pack::read(&from, name).unwrap().manifest.files {
            let (mut pack, bytes) = (PackWriter::new(&to, 1), std::fs::read(it.file.full_path()).unwrap());
            pack.add_chunk(annals_store::Hash::of(&bytes), &bytes).unwrap();
            it.captures.into_iter().for_each(|capture| pack.add_capture(&it.file, capture));
            pack.finish().unwrap();
        }
    }
    copy
}

/// SeaweedFS with the bucket `annals`, behind a [`Line`].
struct Server {
    folder: tempfile::TempDir,
    port: u16,
    process: Option<Child>,
    line: Arc<Line>,
    _only_one: MutexGuard<'static, ()>,
}

impl Server {
    fn start() -> Self {
        static ONLY_ONE: Mutex<()> = Mutex::new(());
        let _only_one = ONLY_ONE.lock().unwrap_or_else(PoisonError::into_inner);
        let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
        let port = (22_000..30_000).step_by(8).find(|&port| (port..port + 8).all(is_free)).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let mut server = Self { folder, port, process: None, line: Line::to(port), _only_one };
        server.run();
        server
    }

    fn run(&mut self) {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/seaweed.sh"));
        command
            .arg(self.folder.path())
            .arg(self.port.to_string())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        self.process = Some(command.spawn().unwrap());
        until(|| self.ask_filer("POST /buckets/annals/").is_some());
        until(|| TcpStream::connect(("127.0.0.1", self.port)).is_ok());
    }

    fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            drop(Command::new("sh").args(["-c", &format!("kill {}", process.id())]).status());
            drop(process.wait());
        }
    }

    fn ask_filer(&self, request: &str) -> Option<String> {
        let (mut filer, mut answer) = (TcpStream::connect(("127.0.0.1", self.port + 2)).ok()?, String::new());
        write!(filer, "{request} HTTP/1.0\r\nAccept: application/json\r\nContent-Length: 0\r\n\r\n").ok()?;
        filer.read_to_string(&mut answer).ok().map(|_| answer)
    }

    fn objects(&self) -> usize {
        let listing = self.ask_filer("GET /buckets/annals/team/archive/objects/?limit=10000");
        listing.unwrap().matches("\"FullPath\"").count()
    }

    fn variables(&self) -> Vec<(String, String)> {
        let endpoint = format!("http://127.0.0.1:{}", self.line.port);
        let variables = [
            ("AWS_ENDPOINT_URL", &*endpoint),
            ("AWS_ACCESS_KEY_ID", "tester"),
            ("AWS_SECRET_ACCESS_KEY", "tester-secret"),
        ];
        variables.map(|(name, value)| (name.to_owned(), value.to_owned())).to_vec()
    }

    fn command(&self, home: &Home) -> Command {
        let mut command = home.command(["sync", REMOTE, "--json"]);
        command.envs(self.variables()).env("ANNALS_SYNC_PASSPHRASE", PASSPHRASE);
        command
    }

    fn sync(&self, home: &Home) -> Value {
        Run::of(&mut self.command(home)).success().json()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}

/// A relay to the server, which counts requests and can drop or stall connections.
struct Line {
    port: u16,
    requests: AtomicUsize,
    /// How many connections are still to be dropped.
    failures: AtomicUsize,
    /// How many more large transfers may pass. The others stall.
    allowance: AtomicUsize,
}

impl Line {
    fn to(server: u16) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, allowance) = (listener.local_addr().unwrap().port(), usize::MAX.into());
        let line = Arc::new(Self { port, requests: 0.into(), failures: 0.into(), allowance });
        let shared = line.clone();
        spawn(move || {
            for mut client in listener.incoming().flatten() {
                if take_one(&shared.failures) {
                    // Waits for the request, so that each run fails at the same point.
                    drop(client.read(&mut [0; 1]));
                    continue;
                }
                let Ok(server) = TcpStream::connect(("127.0.0.1", server)) else { continue };
                for [from, to] in [[&client, &server], [&server, &client]] {
                    let (line, from, to) =
                        (shared.clone(), from.try_clone().unwrap(), to.try_clone().unwrap());
                    spawn(move || line.relay(from, to));
                }
            }
        });
        line
    }

    fn relay(&self, mut from: TcpStream, mut to: TcpStream) {
        const LARGE: usize = 1 << 20;
        let (mut buffer, mut passed) = (vec![0; 64 << 10], 0);
        to.set_nodelay(true).unwrap();
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let bytes = &buffer[..length];
            self.requests.fetch_add(bytes.windows(11).filter(|it| it == b" HTTP/1.1\r\n").count(), SeqCst);
            let turns_large = passed < LARGE && passed + length >= LARGE;
            passed += length;
            if turns_large && !take_one(&self.allowance) {
                return drop(std::io::copy(&mut from, &mut std::io::sink()));
            }
            if to.write_all(bytes).is_err() {
                break;
            }
        }
        drop(to.shutdown(Shutdown::Both));
    }
}

fn take_one(count: &AtomicUsize) -> bool {
    count.try_update(SeqCst, SeqCst, |count| count.checked_sub(1)).is_ok()
}
