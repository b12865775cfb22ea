//! A redacted text is gone from every client's files, and all else stays.

use annals_rebuild::{RestoreTarget, plan_redaction, redact, restore_all, verify};
use serde_json::Value;

use crate::fixture::{Fixture, files_in, for_each_client, holds};
use crate::machine::{Machine, assert_same};

/// They lie in every kind of place, compressed files and databases among them. The longest come first, as one may start another.
fn markers(fixture: &Fixture) -> Vec<&str> {
    let places = fixture.sessions.iter().flat_map(|it| it.markers.values());
    let mut markers = Vec::from_iter(places.map(String::as_str));
    markers.sort_by_key(|it| std::cmp::Reverse(it.len()));
    markers
}

/// The answers with filler for `markers`, and without the ids of messages, which follow from their text.
fn covered(answers: Vec<Value>, markers: &[&str]) -> Vec<Value> {
    let cover = |mut answer: Value| {
        if answer.get("blocks").is_some() {
            answer["id"].take();
        }
        let text =
            markers.iter().fold(answer.to_string(), |text, it| text.replace(it, &"x".repeat(it.len())));
        serde_json::from_str(&text).unwrap()
    };
    answers.into_iter().map(cover).collect()
}

#[test]
fn only_the_text_changes_in_what_is_read_imported_and_restored() {
    for_each_client(|fixture| {
        let (machine, markers) = (Machine::imported(fixture), markers(fixture));
        let expected = covered(machine.answers(), &markers);

        redact(&machine.archive, &plan_redaction(&machine.archive, &markers).unwrap()).unwrap();

        assert_eq!(machine.import().files_stored, 0);
        assert_eq!(machine.archived(markers.iter().copied()), [].into());
        assert_same(&covered(machine.answers(), &[]), &expected);
        assert!(verify(&machine.archive).unwrap().ok);

        let other = Machine::new(fixture);
        let report = restore_all(&machine.archive, &RestoreTarget::Folder(other.home.clone())).unwrap();
        assert!(report.failed.is_empty(), "{report:#?}");
        assert!(!files_in(&other.home).values().any(|bytes| markers.iter().any(|it| holds(bytes, it))));
        other.import();
        assert_same(&other.answers(), &machine.answers());
    });
}

#[test]
fn no_text_that_a_session_says_is_refused() {
    for_each_client(|fixture| {
        let machine = Machine::imported(fixture);
        let all = Vec::from_iter(fixture.sessions[0].markers.values().map(String::as_str));
        let plan = plan_redaction(&machine.archive, &all).unwrap();
        let session = machine.queries().conversation(&fixture.sessions[0].id).unwrap();
        assert!(plan.conversations.contains(&session.id), "{plan:#?}");
    });
}
