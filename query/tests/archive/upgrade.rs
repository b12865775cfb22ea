//! An archive follows a parser from one version to the next.

use std::path::Path;

use annals_clients::read::{Damage, Parsed};
use annals_clients::{Client, FileKind, Profile, Skip, client};
use annals_model::event::Event;
use annals_model::thread::{Assembly, File, Related};
use annals_rebuild::{Archive, ReparseOptions, reparse};

use crate::{DEMO_HOME, import, views};

/// Qwen Code's parser as it would be before it read tool results, telemetry and titles.
struct FirstQwen;

fn qwen() -> &'static dyn Client {
    client("qwen-code").unwrap()
}

impl Client for FirstQwen {
    fn profile(&self) -> &'static Profile {
        qwen().profile()
    }

    fn parser_version(&self) -> u32 {
        qwen().parser_version() - 1
    }

    fn enter(&self, path: &str) -> Result<(), Skip> {
        qwen().enter(path)
    }

    fn classify(&self, path: &str) -> Result<FileKind, Skip> {
        qwen().classify(path)
    }

    fn parse(&self, path: &str, record: &str, out: &mut Parsed) -> Result<(), Damage> {
        qwen().parse(path, record, out)?;
        out.record.events.retain(|event| match event {
            Event::Message(message) => message.results().next().is_none(),
            Event::Response(response) => response.served_model.is_none(),
            other => !matches!(other, Event::Title(_)),
        });
        Ok(())
    }

    fn assemble<'a>(&self, group: &str, files: &[File<'a>], related: &Related<'a>) -> Assembly<'a> {
        qwen().assemble(group, files, related)
    }
}

/// The demo home's archive as the earlier parser made it, opened with today's; and one made today.
fn old_and_new(folder: &Path) -> (Archive, Archive) {
    let others = annals_clients::CLIENTS.iter().copied().filter(|client| client.id() != "qwen-code");
    let earlier = others.chain([&FirstQwen as &dyn Client]).collect::<Vec<_>>().leak();
    let [old, new] = ["old", "new"].map(|name| Archive::open(&folder.join(name)).unwrap());
    import(&old.clone().with_clients(earlier), DEMO_HOME.as_ref());
    import(&new, DEMO_HOME.as_ref());
    (old, new)
}

fn log(archive: &Archive) -> Vec<u8> {
    let mut files = std::fs::read_dir(archive.folder().join("log")).unwrap();
    std::fs::read(files.next().unwrap().unwrap().path()).unwrap()
}

#[test]
fn a_dry_run_says_what_the_real_one_then_appends_once() {
    let folder = tempfile::tempdir().unwrap();
    let (old, new) = old_and_new(folder.path());
    let (views_before, log_before) = (views(&old), log(&old));

    let dry = reparse(&old, &ReparseOptions { dry_run: true, ..Default::default() }).unwrap();
    assert_eq!(dry.conversations_changed, 2);
    assert!(
        dry.changes.iter().any(|change| change.how.contains(&r#"commits: [] -> ["09c3e5d"]"#.to_owned())),
        "{dry:?}"
    );
    assert!(views(&old) == views_before && log(&old) == log_before);

    assert_eq!(reparse(&old, &ReparseOptions::default()).unwrap().conversations_changed, 2);
    assert_eq!(views(&old), views(&new));
    let log_after = log(&old);
    assert!(log_after.len() > log_before.len() && log_after.starts_with(&log_before));

    assert_eq!(reparse(&old, &ReparseOptions::default()).unwrap().conversations_changed, 0);
    assert!(log(&old) == log_after);
    old.rebuild_index().unwrap();
    assert_eq!(views(&old), views(&new));
}

#[test]
fn an_import_notices_the_new_parser_even_with_the_files_gone() {
    let folder = tempfile::tempdir().unwrap();
    let (old, new) = old_and_new(folder.path());
    assert_ne!(views(&old), views(&new));
    assert_eq!(import(&old, &folder.path().join("empty")).conversations_changed, 2);
    assert_eq!(views(&old), views(&new));
}
