//! Mutated history makes nothing panic or hang.
//!
//! Parsers are also tried on the homes that `ANNALS_FUZZ_HOMES` lists as `PATH` would.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use annals_clients::read::Reader;
use annals_clients::{Client, Encoding, Root, exports};
use annals_ingest::discover::{Found, in_projects, survey};
use annals_ingest::rows;
use annals_model::event::Record;
use annals_model::thread::{File, Outline, Related};

use crate::fixture::{Content, for_each_client};
use crate::machine::Machine;
use crate::mutate;
use crate::trials::{Trying, effort, random};

/// A round takes milliseconds, so one that takes this long will never end.
const HANG: Duration = Duration::from_secs(120);

#[test]
fn parsers() {
    for_each_client(|fixture| {
        let (machine, client, mut random) = (Machine::with_home(fixture), fixture.client, random());
        let others = std::env::var_os("ANNALS_FUZZ_HOMES");
        let homes = others.iter().flat_map(std::env::split_paths).chain([machine.home]);
        let seeds: Vec<_> = homes.map(|home| history(client, home)).filter(|it| !it.is_empty()).collect();
        for round in 0..effort(150) {
            let files = random.choice(&seeds).unwrap();
            let at = random.usize(..files.len());
            let mutated = mutate::file(&files[at].1, &mut random);
            let files_now =
                (0..).zip(files).map(|(it, (found, bytes))| (found, if it == at { &mutated } else { bytes }));
            must_end(format!("round {round}, {:?}", files[at].0.full_path), || assemble(client, files_now));
        }
    });
}

#[test]
fn imports_and_queries() {
    for_each_client(|fixture| {
        let mut random = random();
        for round in 0..effort(1) {
            let machine = Machine::with_home(fixture);
            must_end(format!("round {round}, {}", fixture.client.id()), || {
                for _ in 0..2 {
                    for (path, content) in &fixture.files {
                        if let Content::Bytes(bytes) = content {
                            fs::write(machine.home.join(path), mutate::file(bytes, &mut random)).unwrap();
                        }
                    }
                    machine.import();
                }
                machine.answers();
                let problems = annals_rebuild::verify(&machine.archive).unwrap().problems;
                assert!(problems.is_empty(), "{problems:#?}");
            });
        }
    });
}

/// Names the `case` if `work` panics, and ends the process if it hangs.
fn must_end(case: String, work: impl FnOnce()) {
    let _trying = Trying(case.clone());
    let (_working, ended) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        if ended.recv_timeout(HANG) == Err(RecvTimeoutError::Timeout) {
            // Unlike `eprintln!`, this is not held back until the test ends.
            _ = std::io::Write::write_all(&mut std::io::stderr(), format!("hangs: {case}\n").as_bytes());
            std::process::abort();
        }
    });
    work();
}

/// The client's history files in `home`, each with its decoded bytes.
fn history(client: &'static dyn Client, home: PathBuf) -> Vec<(Found, Vec<u8>)> {
    let exported = Root {
        folder: home.join(exports::folder(client)),
        in_home: "",
        only: None,
        is_moved: false,
        start: None,
    };
    let homes = crate::machine::homes(home);
    let inside = in_projects(&[client], &homes, &[], &Default::default()).into_iter().map(|it| it.root);
    let roots = Vec::from_iter(client.roots(&homes).into_iter().chain(inside).chain([exported]));
    let found = roots.iter().flat_map(|root| survey(client, root).found);
    found.filter_map(|found| decoded(&found).map(|bytes| (found, bytes))).collect()
}

fn decoded(found: &Found) -> Option<Vec<u8>> {
    match found.kind.encoding {
        Encoding::Plain => fs::read(&found.full_path).ok(),
        Encoding::Zstd => zstd::decode_all(fs::File::open(&found.full_path).ok()?).ok(),
        Encoding::Rows(selection) => {
            let mut journal = Vec::new();
            let mut keep = |line: &[u8]| std::io::Write::write_all(&mut journal, line);
            rows::changes(&found.full_path, selection, &mut std::io::empty(), &mut keep)
                .ok()
                .map(|()| journal)
        }
    }
}

fn assemble<'a>(client: &dyn Client, files: impl Iterator<Item = (&'a Found, &'a Vec<u8>)>) {
    let mut records: BTreeMap<String, BTreeMap<(&str, u32), Vec<Record>>> = BTreeMap::new();
    for ((Found { path, kind, .. }, bytes), handle) in files.zip(0..) {
        let (reader, mut heading) = (Reader { client, path, kind }, annals_clients::read::Heading::default());
        let mut sink = |mut parsed: annals_clients::read::Parsed| {
            assert!(parsed.record.end() <= bytes.len() as u64);
            let group = reader.own_group(&mut parsed, &mut heading);
            let group = group.unwrap_or_else(|| reader.file_group(heading.header.as_deref()));
            records.entry(group).or_default().entry((path, handle)).or_default().push(parsed.record);
        };
        reader.read(&bytes[..], 0, &mut sink).unwrap();
    }
    let mut groups = Related::new();
    for (group, files) in &records {
        groups.insert(
            group,
            files.iter().map(|(&(path, handle), records)| File { path, records, handle }).collect(),
        );
    }
    for (group, own) in &groups {
        let wanted = client.related(group, own);
        let related =
            groups.clone().into_iter().filter(|(name, _)| wanted.iter().any(|it| it == name)).collect();
        client
            .conversations(group, own, &related)
            .threads
            .iter()
            .for_each(|thread| drop(Outline::of(thread)));
    }
}
