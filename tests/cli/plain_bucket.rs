//! `annals sync` with a bucket that has only the plainest calls. Backblaze B2 and Alibaba OSS answer a conditional
//! write with 501, as this one does.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Barrier, Mutex};

use serde_json::Value;

use crate::forget::{assert_erased, home_with_secret};
use crate::home::{Home, Run};
use crate::remote::{PASSPHRASE, is_quiet};
use crate::sync::add_chat;

struct Bucket {
    port: u16,
    files: Mutex<BTreeMap<String, Vec<u8>>>,
    requests: Mutex<Vec<String>>,
    /// Holds back the first machine's key until the second sends its own.
    founders: Barrier,
}

impl Bucket {
    fn start() -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, files, requests) =
            (listener.local_addr().unwrap().port(), Mutex::default(), Mutex::default());
        let bucket = Arc::new(Self { port, files, requests, founders: Barrier::new(2) });
        let shared = bucket.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let bucket = shared.clone();
                std::thread::spawn(move || bucket.serve(client));
            }
        });
        bucket
    }

    fn serve(&self, mut client: TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(client.try_clone()?);
        let lines: Vec<_> =
            reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        let header = |name: &str| lines.iter().find_map(|it| it.strip_prefix(name)?.strip_prefix(": "));
        let mut body = vec![0; header("content-length").map_or(0, |it| it.parse().unwrap())];
        reader.read_exact(&mut body)?;
        let Some((method, rest)) = lines.first().and_then(|it| it.split_once(" /pail")) else {
            return Ok(());
        };
        let (status, body) = if !header("authorization").is_some_and(|it| it.contains("=from-profile/")) {
            (403, Vec::new())
        } else if header("if-none-match").or(header("if-match")).is_some() {
            (501, Vec::new())
        } else {
            self.answer(method, rest.trim_start_matches('/').split(' ').next().unwrap(), body)
        };
        let facts = "ETag: \"1\"\r\nLast-Modified: Mon, 05 Jan 2026 10:00:00 GMT\r\nConnection: close";
        write!(client, "HTTP/1.1 {status} X\r\n{facts}\r\nContent-Length: {}\r\n\r\n", body.len())?;
        client.write_all(&body)
    }

    fn answer(&self, method: &str, target: &str, body: Vec<u8>) -> (u16, Vec<u8>) {
        self.requests.lock().unwrap().push(format!("{method} {target}"));
        if method == "PUT" && target.contains("/keys/") && self.files.lock().unwrap().is_empty() {
            self.founders.wait();
        }
        let mut files = self.files.lock().unwrap();
        match (method, target.split_once("prefix=")) {
            ("GET", Some((_, prefix))) => {
                let prefix = prefix.split('&').next().unwrap().replace("%2F", "/");
                let entries =
                    files.iter().filter(|(name, _)| name.starts_with(&prefix)).map(|(name, bytes)| {
                        let time = "<LastModified>2026-01-05T10:00:00Z</LastModified>";
                        format!("<Contents><Key>{name}</Key><Size>{}</Size>{time}</Contents>", bytes.len())
                    });
                (200, format!("<ListBucketResult>{}</ListBucketResult>", entries.collect::<String>()).into())
            }
            ("GET", None) => files.get(target).map_or((404, Vec::new()), |bytes| (200, bytes.clone())),
            ("PUT", None) => {
                (200, files.insert(target.to_owned(), body).map(|_| Vec::new()).unwrap_or_default())
            }
            ("DELETE", None) => (files.remove(target).map_or(404, |_| 204), Vec::new()),
            _ => (501, Vec::new()),
        }
    }

    /// The address is in the environment too, so that no fault in reading profiles can send a request elsewhere.
    fn sync(&self, home: &Home, passphrase: &str) -> Value {
        home.write(".aws/credentials", "[b2]\naws_access_key_id = from-profile\naws_secret_access_key = s\n");
        let address = format!("http://127.0.0.1:{}", self.port);
        let mut command = home.command(["sync", "s3://pail/annals", "--json"]);
        command
            .env("AWS_ENDPOINT_URL", &address)
            .env("AWS_METADATA_ENDPOINT", &address)
            .env("AWS_PROFILE", "b2");
        Run::of(command.env("ANNALS_SYNC_PASSPHRASE", passphrase)).success().json()
    }
}

#[test]
fn two_machines_start_a_bucket_without_conditional_writes_at_the_same_moment() {
    let (bucket, homes) = (Bucket::start(), [home_with_secret(), Home::new()]);
    add_chat(&homes[1], "desk", "At the desk.");

    std::thread::scope(|scope| homes.iter().for_each(|it| drop(scope.spawn(|| bucket.sync(it, PASSPHRASE)))));
    homes.iter().for_each(|home| drop(bucket.sync(home, PASSPHRASE)));
    homes[1].annals(["forget", "leak", "--yes"]).success();
    assert_ne!(bucket.sync(&homes[1], "")["objects_deleted"], 0);
    bucket.sync(&homes[0], "");

    let new = Home::new();
    bucket.sync(&new, PASSPHRASE);
    assert_eq!([new.prompts("desk"), new.prompts("chat")], [["At the desk."], ["harmless"]]);
    for home in homes.iter().chain([&new]) {
        assert_erased(home);
        assert_eq!(home.answers(), new.answers());
    }
    bucket.requests.lock().unwrap().clear();
    assert!(is_quiet(&bucket.sync(&new, "")));
    assert_eq!(bucket.requests.lock().unwrap().len(), 3, "the key, the head and a listing");
}
