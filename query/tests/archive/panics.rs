//! A bug in a client's reader costs what it was reading, and nothing else.

use std::ops::Range;

use annals_clients::read::{Damage, Parsed};
use annals_clients::{CLIENTS, Client, FileKind, Framing, Grouping, Profile, Skip, client};
use annals_model::thread::{Assembly, File, Related};
use annals_rebuild::{Archive, ReparseOptions, reparse, verify};

use crate::{DEMO_HOME, import, views};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Split,
    Parse,
    Related,
    Assemble,
}

/// Qwen Code's reader, which panics in one step.
struct Panicking(Step);

impl Panicking {
    fn at(&self, step: Step) -> &'static dyn Client {
        assert_ne!(self.0, step, "a secret");
        qwen()
    }
}

fn qwen() -> &'static dyn Client {
    client("qwen-code").unwrap()
}

impl Client for Panicking {
    fn profile(&self) -> &'static Profile {
        qwen().profile()
    }

    fn parser_version(&self) -> u32 {
        qwen().parser_version()
    }

    fn enter(&self, path: &str) -> Result<(), Skip> {
        qwen().enter(path)
    }

    fn classify(&self, path: &str) -> Result<FileKind, Skip> {
        let mut kind = qwen().classify(path)?;
        if self.0 == Step::Split {
            (kind.framing, kind.grouping) = (Framing::Text, Grouping::Path(path.to_owned()));
        }
        Ok(kind)
    }

    fn split(&self, path: &str, document: &str) -> Result<Vec<Range<usize>>, Damage> {
        self.at(Step::Split).split(path, document)
    }

    fn parse(&self, path: &str, record: &str, out: &mut Parsed) -> Result<(), Damage> {
        self.at(Step::Parse).parse(path, record, out)
    }

    fn related(&self, group: &str, files: &[File<'_>]) -> Vec<String> {
        self.at(Step::Related).related(group, files)
    }

    fn assemble<'a>(&self, group: &str, files: &[File<'a>], related: &Related<'a>) -> Assembly<'a> {
        self.at(Step::Assemble).assemble(group, files, related)
    }
}

#[test]
fn a_panic_rejects_its_files_and_leaves_the_other_clients_whole() {
    let folder = tempfile::tempdir().unwrap();
    let sound = Archive::open(&folder.path().join("sound")).unwrap();
    import(&sound, DEMO_HOME.as_ref());
    let mut others = views(&sound);
    others.retain(|it| it[0]["source"] != "qwen-code");

    for step in [Step::Split, Step::Parse, Step::Related, Step::Assemble] {
        let panicking: &dyn Client = Box::leak(Box::new(Panicking(step)));
        let clients = CLIENTS.iter().map(|&it| if it.id() == "qwen-code" { panicking } else { it });
        let archive = Archive::open(&folder.path().join(format!("{step:?}"))).unwrap();
        let archive = archive.with_clients(Vec::from_iter(clients).leak());

        let rejected = import(&archive, DEMO_HOME.as_ref()).rejected;
        let is_reported =
            rejected.iter().any(|it| it.path.contains(".qwen") && it.reason.contains("panics.rs"));
        assert!(is_reported && !format!("{rejected:?}").contains("secret"), "{step:?}: {rejected:?}");
        archive.rebuild_index().unwrap();
        reparse(&archive, &ReparseOptions::default()).unwrap();
        assert!(verify(&archive).unwrap().ok);
        assert!(views(&archive) == others, "{step:?}");
    }
}
