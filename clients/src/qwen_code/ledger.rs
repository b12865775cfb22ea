//! The usage ledger: the client's own summary of a session, written again at each exit.

use std::collections::BTreeMap;

use annals_model::event::{Event, Ledger, Session};
use annals_model::thread::File;
use serde::Deserialize;

use crate::genai;
use crate::loose::Loose;
use crate::read::{Damage, Parsed};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry<'a> {
    #[serde(borrow)]
    session_id: Loose<'a>,
    timestamp: Loose<'a>,
    project: Loose<'a>,
    duration_ms: Loose<'a>,
    models: Loose<'a, BTreeMap<String, Loose<'a, Tokens<'a>>>>,
    tools: Loose<'a, Tools<'a>>,
    files: Loose<'a, Files<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tokens<'a> {
    #[serde(borrow)]
    input_tokens: Loose<'a>,
    cached_tokens: Loose<'a>,
    output_tokens: Loose<'a>,
    total_tokens: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tools<'a> {
    #[serde(borrow)]
    total_calls: Loose<'a>,
    total_fail: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Files<'a> {
    #[serde(borrow)]
    lines_added: Loose<'a>,
    lines_removed: Loose<'a>,
}

pub(super) fn parse(line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let entry: Entry<'_> = serde_json::from_str(line)?;
    out.group =
        Some(entry.session_id.string().ok_or_else(|| Damage("the entry names no session".to_owned()))?);
    out.record.time = entry.timestamp.time();
    let project = entry.project.string();
    out.session(Session { project: project.clone(), ..Session::default() });
    // A request that failed leaves the requested model here, with no tokens.
    let models = entry.models.objects().flatten().filter_map(|(model, tokens)| {
        let Tokens { input_tokens, cached_tokens, output_tokens, total_tokens } = tokens.object()?;
        let usage = genai::usage(
            input_tokens.count(),
            cached_tokens.count(),
            output_tokens.count(),
            total_tokens.count(),
        );
        Some((model, usage?))
    });
    let (tools, files) = (entry.tools.object().unwrap_or_default(), entry.files.object().unwrap_or_default());
    out.record.events.push(Event::Ledger(Box::new(Ledger {
        time: out.record.time,
        project,
        duration_ms: entry.duration_ms.count(),
        tool_calls: tools.total_calls.count(),
        failed_tool_calls: tools.total_fail.count(),
        lines_added: files.lines_added.count(),
        lines_removed: files.lines_removed.count(),
        models: models.collect(),
    })));
    Ok(())
}

/// A session's last entry, whose counts take in those before it.
pub(super) fn last(file: &File<'_>) -> Option<Ledger> {
    let mut events = file.records.iter().flat_map(|record| &record.events).rev();
    events.find_map(|event| if let Event::Ledger(ledger) = event { Some((**ledger).clone()) } else { None })
}
