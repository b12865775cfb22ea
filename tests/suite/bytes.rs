//! All history enters the archive and comes out as it was. No credential enters.

use annals_rebuild::{RestoreTarget, restore_all};

use crate::fixture::{Content, SECRET, files_in, for_each_client, holds};
use crate::machine::{Machine, assert_same};

#[test]
fn every_marker_is_archived_and_no_credential() {
    for_each_client(|fixture| {
        let machine = Machine::imported(fixture);
        assert!(
            files_in(&machine.home).values().any(|bytes| holds(bytes, SECRET)),
            "the home has no credential"
        );
        let markers = || fixture.sessions.iter().flat_map(|it| it.markers.values()).map(String::as_str);
        let archived = machine.archived(markers().chain([SECRET]));
        assert_eq!(archived.get(SECRET), None);
        assert_eq!(markers().find(|marker| !archived.contains_key(marker)), None);
    });
}

#[test]
fn a_restored_home_has_the_original_bytes_and_gives_the_same_answers() {
    for_each_client(|fixture| {
        let (machine, other) = (Machine::imported(fixture), Machine::new(fixture));
        let report = restore_all(&machine.archive, &RestoreTarget::Folder(other.home.clone())).unwrap();
        assert!(report.failed.is_empty(), "{report:#?}");
        let restored = files_in(&other.home);
        for (path, content) in &fixture.files {
            match content {
                Content::Bytes(bytes) if holds(bytes, SECRET) => {
                    // A history file comes back without the credentials in it.
                    assert!(restored.get(path).is_none_or(|it| !holds(it, SECRET)), "{path:?}")
                }
                Content::Bytes(bytes) => assert!(restored.get(path) == Some(bytes), "{path:?}"),
                Content::Database(_) => assert!(restored.contains_key(path), "{path:?}"),
            }
        }
        other.import();
        assert_same(&other.answers(), &machine.answers());
    });
}

#[test]
fn each_messages_spans_lie_inside_its_files() {
    for_each_client(|fixture| {
        let machine = Machine::imported(fixture);
        let versions = machine.versions();
        for message in machine.conversations().iter().flat_map(|it| machine.messages(it)) {
            assert!(!message.raw.is_empty(), "{message:?}");
            for span in &message.raw {
                let (path, bytes) = &versions[&span.hash];
                let is_inside = span.length > 0 && span.offset + u64::from(span.length) <= bytes.len() as u64;
                assert!(is_inside, "{span:?} of {path}");
            }
        }
    });
}
