//! Each session is read as its manifest says.

use std::collections::BTreeSet;

use annals_model::Conversation;
use annals_model::content::Block;
use annals_model::event::Role;
use annals_model::thread::Kind;
use serde_json::json;

use crate::fixture::{Session, for_each_client};
use crate::machine::Machine;
use crate::trials::Trying;

/// Runs `check` on each session's conversation, which is given first, and its subagents.
fn for_each_session(check: impl Fn(&Machine, &Session, &[&Conversation])) {
    for_each_client(|fixture| {
        let machine = Machine::imported(fixture);
        let all = Vec::from_iter(machine.conversations().into_iter().filter(|it| it.kind != Kind::Note));
        for session in &fixture.sessions {
            let _trying = Trying(format!("{} {}", fixture.client.id(), session.id));
            let own = all.iter().find(|it| it.native_id == session.id).expect("the session is listed");
            let subagents = all.iter().filter(|it| it.parent == Some(own.id));
            check(&machine, session, &std::iter::once(own).chain(subagents).collect::<Vec<_>>());
        }
        assert_eq!(all.len(), fixture.sessions.iter().map(|it| 1 + it.subagents).sum::<usize>());
    });
}

#[test]
fn every_home_has_two_projects_a_failure_and_an_edit() {
    for_each_client(|fixture| {
        let sessions = || fixture.sessions.iter();
        let projects: BTreeSet<_> = sessions().filter_map(|it| it.project.as_deref()).collect();
        // A chat service works in no folder, and so need not have tools.
        if !fixture.client.profile().has_projects {
            return assert!(projects.is_empty() && sessions().count() > 1);
        }
        assert_eq!(projects, ["/work/acme", "/work/shop"].into());
        assert!(sessions().any(|it| it.failed_calls > 0) && sessions().any(|it| !it.files.is_empty()));
    });
}

#[test]
fn sessions_have_their_project_counts_and_the_clients_own_total_of_tokens() {
    for_each_session(|_, session, family| {
        let [own, subagents @ ..] = family else { unreachable!() };
        assert_eq!((&own.project, &own.files), (&session.project, &session.files));
        assert_eq!(
            (own.prompt_count, own.tool_calls, own.failed_tool_calls, subagents.len()),
            (session.prompts, session.calls, session.failed_calls, session.subagents)
        );
        assert!(subagents.iter().all(|it| it.kind == Kind::Subagent));
        let tokens = family.iter().map(|it| it.usage.total()).sum::<u64>();
        assert_eq!(own.tokens_recorded.then_some(tokens), session.tokens);
        if let Some(ledger) = &own.ledger {
            assert_eq!(ledger.models.values().map(|usage| usage.total()).sum::<u64>(), tokens);
        }
    });
}

#[test]
fn markers_are_shown_where_they_were_said() {
    for_each_session(|machine, session, family| {
        let messages = machine.messages(family[0]);
        let said_by = |role| json!(messages.iter().filter(|it| it.role == role).collect::<Vec<_>>());
        for (place, marker) in &session.markers {
            let shown = match &**place {
                "prompt" | "stray" => said_by(Role::User),
                "reply" => said_by(Role::Assistant),
                "tool_output" => said_by(Role::Tool),
                "title" => json!(family[0].title),
                "subagent" => family[1..].iter().map(|it| json!(machine.messages(it))).collect(),
                _ if place.starts_with("note") => {
                    let notes = machine.conversations().into_iter().filter(|it| it.kind == Kind::Note);
                    notes.map(|it| json!(machine.messages(&it))).collect()
                }
                _ => continue,
            };
            assert!(shown.to_string().contains(marker), "{marker} is not in {shown}");
        }
    });
}

#[test]
fn each_result_follows_its_call_and_each_edit_has_its_patch() {
    for_each_session(|machine, _, family| {
        for conversation in family {
            let mut waiting = BTreeSet::new();
            let messages = machine.messages(conversation).into_iter().filter(|it| !it.abandoned);
            for block in messages.flat_map(|message| message.blocks) {
                match block {
                    Block::ToolCall(call) => assert!(waiting.insert(call.id)),
                    Block::ToolResult(result) => assert!(waiting.remove(&result.id), "{result:?}"),
                    _ => {}
                }
            }
            assert_eq!(waiting, [].into(), "calls without a result");
            assert_eq!(conversation.files.is_empty(), conversation.lines_added == 0);
        }
    });
}
