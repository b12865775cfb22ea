//! Mutated history, manifests and log records must make nothing panic or hang.
//!
//! The seeds are the demo home, or else the homes that `ANNALS_FUZZ_HOMES` lists as `PATH` would.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use annals_clients::read::Reader;
use annals_clients::{CLIENTS, Client, Encoding, Homes};
use annals_ingest::discover::{Found, survey};
use annals_ingest::rows;
use annals_model::event::Record;
use annals_model::thread::{File, Outline, Related};
use annals_store::log::{Log, Sealed};
use annals_store::{Hash, Pack, Store};
use fastrand::Rng;

use crate::disk::Image;
use crate::home::Home;
use crate::scene::{self, ends_well};
use crate::{Trying, effort, mutate, random};

/// The history files of one client in one home, each with its decoded bytes.
struct Seed {
    client: &'static dyn Client,
    home: PathBuf,
    files: Vec<(Found, Vec<u8>)>,
}

#[test]
fn parsers() {
    let (seeds, mut random) = (seeds(), random());
    for round in 0..effort(200) {
        let seed = random.choice(&seeds).unwrap();
        let at = random.usize(..seed.files.len());
        let mutated = mutate::file(&seed.files[at].1, &mut random);
        let _trying = Trying(format!("round {round}, {:?}", seed.files[at].0.full_path));
        let files = seed
            .files
            .iter()
            .zip(0..)
            .map(|((found, bytes), it)| (found, if it == at { &mutated } else { bytes }));
        assemble(seed.client, files);
    }
    eprintln!("mutated files parsed: {}", effort(200));
}

#[test]
fn commands_on_mutated_history() {
    let (seeds, mut random) = (seeds(), random());
    for round in 0..effort(1) {
        let (home, seed) = (Home::new(), random.choice(&seeds).unwrap());
        let _trying = Trying(format!("round {round}, {:?}", seed.home));
        for _ in 0..2 {
            for (found, bytes) in
                seed.files.iter().filter(|(it, _)| matches!(it.kind.encoding, Encoding::Plain))
            {
                let path = found.full_path.strip_prefix(&seed.home).unwrap();
                home.write(path.to_str().unwrap(), mutate::file(bytes, &mut random));
            }
            ends_well(home.annals(["import"])).success();
        }
        for conversation in home.conversations() {
            home.annals(["show", conversation["id"].as_str().unwrap(), "--all-branches"]).success();
        }
        for arguments in [&["usage"][..], &["list"], &["search", "the"], &["verify"]] {
            ends_well(home.annals(arguments)).success();
        }
    }
    eprintln!("mutated homes imported: {}", effort(1));
}

/// A pack with a sound name and checksums, as a faulty machine could send it, whose manifest makes no sense.
#[test]
fn manifests() {
    forge("mutated manifests", |store, random| {
        let name = random.choice(store.pack_names().unwrap()).unwrap();
        let manifest = Pack::read(store, name).unwrap().manifest;
        let mut bytes = fs::read(store.pack_path(name)).unwrap();
        bytes.truncate(manifest.frames.iter().map(|frame| frame.size as usize).sum());
        let sound = serde_json::to_value(manifest).unwrap();
        let json = std::iter::repeat_with(|| {
            let mut json = sound.clone();
            (0..random.u8(1..4)).for_each(|_| mutate::value(&mut json, &sound, random));
            json
        });
        let mut readable =
            json.filter(|it| serde_json::from_value::<annals_store::Manifest>(it.clone()).is_ok());
        let frame = zstd::bulk::compress(readable.next().unwrap().to_string().as_bytes(), 1).unwrap();
        bytes.extend(
            [&frame[..], b"\x5a\x2a\x4d\x18\x04\0\0\0", &(frame.len() as u32).to_le_bytes()].concat(),
        );
        fs::remove_file(store.pack_path(name)).unwrap();
        fs::write(store.pack_path(Hash::of(&bytes)), bytes).unwrap();
        fs::remove_dir_all(store.log_folder()).unwrap();
    });
}

/// Log records with sound checksums whose contents make no sense.
#[test]
fn log_records() {
    forge("mutated logs", |store, random| {
        let records: Vec<_> = Log::open(store, 1).unwrap().scan(0).unwrap().map(Result::unwrap).collect();
        fs::remove_file(Log::path(store, 1)).unwrap();
        let (log, chosen) = (Log::open_for_writing(store, 1).unwrap(), random.usize(..records.len()));
        for ((_, record), at) in records.into_iter().zip(0..) {
            let mut bytes = record.open().unwrap();
            if at == chosen {
                mutate::bytes(&mut bytes, random);
            }
            log.append(&Sealed::new(&bytes).unwrap()).unwrap();
        }
    });
}

/// Has the views derived from what `change` makes of an archive, and runs every kind of command on them.
fn forge(what: &str, change: impl Fn(&Store, &mut Rng)) {
    let (home, mut random) = (scene::archived(), random());
    fs::remove_dir_all(home.archive().join("derived")).unwrap();
    let (sound, store) = (Image::of(&home.archive()), Store::open(&home.archive()).unwrap());
    for round in 0..effort(1) {
        sound.put_in(&home.archive());
        change(&store, &mut random);
        let commands =
            ["list", "show chat", "usage", "restore --all --to out", "import", "verify --repair", "compact"];
        for command in commands {
            let _trying = Trying(format!("round {round}, {command}"));
            ends_well(home.annals(command.split(' ')));
        }
        annals_store::disk::remove(&home.scratch("out")).unwrap();
    }
    eprintln!("{what}: {}", effort(1));
}

fn seeds() -> Vec<Seed> {
    let demo = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/demo-home");
    let homes = std::env::var_os("ANNALS_FUZZ_HOMES").unwrap_or_else(|| demo.into());
    let mut seeds = Vec::new();
    for home in std::env::split_paths(&homes) {
        for &client in CLIENTS {
            let roots = client.roots(&Homes::without_overrides(home.clone()));
            let found = roots.iter().flat_map(|root| survey(client, root).found);
            let files: Vec<_> =
                found.filter_map(|found| decoded(&found).map(|bytes| (found, bytes))).collect();
            seeds.extend((!files.is_empty()).then(|| Seed { client, home: home.clone(), files }));
        }
    }
    seeds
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
        let (reader, mut header) = (Reader { client, path, kind }, None);
        let mut sink = |mut parsed: annals_clients::read::Parsed| {
            assert!(parsed.record.end() <= bytes.len() as u64);
            let group = reader.own_group(&mut parsed, &mut header);
            let group = group.unwrap_or_else(|| reader.file_group(header.as_deref()));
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
        client.assemble(group, own, &related).threads.iter().for_each(|thread| drop(Outline::of(thread)));
    }
}
