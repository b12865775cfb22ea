//! Fetching a model, from a hub on this machine.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::json;
use sha2::{Digest, Sha256};

use super::tiny_model::NETWORK;
use super::{found, shop, write_model};
use crate::home::{Home, Run};
use crate::remote::files;

#[test]
fn a_model_is_fetched_once_and_only_when_asked() {
    let home = shop();
    let hub = Hub::start(&home);
    [&["import"][..], &["find", "cart"], &["status"]].iter().for_each(|it| _ = hub.run(&home, it).success());
    assert_eq!(hub.take_requests(), [""; 0]);

    hub.run(&home, &["index", "meaning", "--model", "acme/tiny"]).success().says("with acme/tiny");
    assert_eq!(found(&home, "trolley"), ["cart"]);
    assert_eq!(hub.take_requests().len(), 4);
    hub.run(&home, &["index", "meaning"]).success();
    assert_eq!(hub.take_requests(), [""; 0]);

    let weights = files(&home.path("")).into_keys().find(|it| it.ends_with(NETWORK)).unwrap();
    std::fs::write(weights, "damaged").unwrap();
    hub.run(&home, &["find", "cart"]).success().says("model cannot be used");
    assert_eq!(hub.take_requests(), [""; 0]);
    hub.run(&home, &["index", "meaning"]).success();
    assert_eq!(found(&home, "trolley"), ["cart"]);
}

#[test]
fn a_bad_download_leaves_nothing_and_can_be_tried_again() {
    let home = shop();
    let hub = Hub::start(&home);
    let fetch = |fault| {
        *hub.fault.lock().unwrap() = fault;
        hub.run(&home, &["index", "meaning", "--model", "acme/tiny"])
    };
    for (fault, cause) in
        [(Fault::Cut, "broke off"), (Fault::Flipped, "SHA-256"), (Fault::Longer, "instead of")]
    {
        fetch(Some(fault)).exits(1).says(NETWORK).says(cause).says("run the command again");
        assert!(!files(&home.path("")).keys().any(|it| it.file_stem().unwrap() == "model"));
        assert_eq!(home.json(["status"])["meaning"], json!(null));
    }
    fetch(None).success();
}

#[test]
fn the_default_model_is_pinned() {
    let home = shop();
    let hub = Hub::start(&home);
    hub.run(&home, &["index", "meaning"]).exits(1).says("instead of 711661");
    assert!(hub.take_requests()[0].contains("all-MiniLM-L6-v2/resolve/751bff37"));
}

#[test]
fn a_wrong_name_is_told() {
    let home = shop();
    let hub = Hub::start(&home);
    hub.run(&home, &["index", "meaning", "--model", "acme/other"]).exits(1).says("is no folder").says("404");
    for name in ["tiny", "../acme/tiny", "acme/..", "acme/tiny?x"] {
        hub.run(&home, &["index", "meaning", "--model", name]).exits(2).says("neither a folder");
    }
    assert_eq!(hub.take_requests().len(), 1);
}

#[test]
fn a_proxy_is_used() {
    let home = shop();
    let hub = Hub::start(&home);
    let mut command = home.command(["index", "meaning", "--model", "acme/tiny"]);
    Run::of(command.env("HF_ENDPOINT", &hub.address).env("HTTP_PROXY", &hub.address)).success();
    assert!(hub.take_requests().iter().all(|it| it.starts_with(&hub.address)));
}

/// It has the tiny model's files under any name, but lists only `acme/tiny`.
struct Hub {
    address: String,
    files: BTreeMap<String, Vec<u8>>,
    requests: Mutex<Vec<String>>,
    fault: Mutex<Option<Fault>>,
}

/// What is wrong with the weights that it sends.
#[derive(Clone, Copy)]
enum Fault {
    Cut,
    Flipped,
    Longer,
}

impl Hub {
    fn start(home: &Home) -> Arc<Self> {
        write_model(&home.scratch("hub"), 0);
        let files = files(&home.scratch("hub")).into_iter();
        let files =
            files.map(|(path, bytes)| (path.file_name().unwrap().display().to_string(), bytes)).collect();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}/", listener.local_addr().unwrap());
        let hub = Arc::new(Self { address, files, requests: Mutex::default(), fault: Mutex::default() });
        let shared = hub.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|client| drop(shared.serve(client)))
        });
        hub
    }

    fn run(&self, home: &Home, arguments: &[&str]) -> Run {
        Run::of(home.command(arguments).env("HF_ENDPOINT", &self.address))
    }

    fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    fn serve(&self, mut client: TcpStream) -> io::Result<()> {
        let lines = BufReader::new(&client).lines().map_while(Result::ok).take_while(|it| !it.is_empty());
        let target = Vec::from_iter(lines)[0].split(' ').nth(1).unwrap().to_owned();
        self.requests.lock().unwrap().push(target.clone());
        let name = target.rsplit('/').next().unwrap();
        let (status, mut body) = match self.files.get(name) {
            // As the hub does, it leaves large files to another server.
            Some(_) if name == NETWORK && target.contains("/resolve/") => ("302 Found", Vec::new()),
            Some(bytes) => ("200 OK", bytes.clone()),
            None if target.contains("/api/models/acme/tiny/tree/") => ("200 OK", self.list().into_bytes()),
            None => ("404 Not Found", Vec::new()),
        };
        let mut length = body.len();
        match self.fault.lock().unwrap().filter(|_| name == NETWORK && length > 0) {
            Some(Fault::Cut) => body.truncate(length / 2),
            Some(Fault::Flipped) => body[length / 2] ^= 1,
            Some(Fault::Longer) => (body, length) = (body.repeat(2), 2 * length),
            None => {}
        }
        let headers = format!("Location: /large/{name}\r\nContent-Length: {length}\r\nConnection: close");
        write!(client, "HTTP/1.1 {status}\r\n{headers}\r\n\r\n")?;
        client.write_all(&body)
    }

    fn list(&self) -> String {
        let listed = self.files.iter().map(|(path, bytes)| {
            let oid = String::from_iter(Sha256::digest(bytes).iter().map(|it| format!("{it:02x}")));
            json!({"path": path, "size": bytes.len(), "lfs": (path == NETWORK).then(|| json!({"oid": oid}))})
        });
        json!(Vec::from_iter(listed)).to_string()
    }
}
