//! Mutated manifests and log records must make nothing panic or hang.

use std::fs;

use annals_store::log::{Log, Sealed};
use annals_store::{Hash, Pack, Store};
use fastrand::Rng;

use crate::disk::Image;
use crate::scene::{self, ends_well};
use crate::{Trying, effort, mutate, random};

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
        store.remove_packs(&[name]).unwrap();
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
