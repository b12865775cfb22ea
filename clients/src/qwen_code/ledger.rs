//! The usage ledger: the client's own summary of a session, written again at each exit.

use std::collections::BTreeMap;

use annals_model::event::{Event, Ledger};

use crate::genai::tokens;
use crate::kit::*;

type Models<'a> = BTreeMap<String, Loose<'a, Tokens<'a>>>;

records! { "camelCase";
    struct Entry { session_id, timestamp, project, duration_ms, models: Models, tools: Sums, files: Sums }
    struct Tokens { input_tokens, cached_tokens, output_tokens, thoughts_tokens, total_tokens }
    struct Sums { total_calls, total_fail, lines_added, lines_removed }
}

pub(super) fn parse(_: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let entry: Entry<'_> = serde_json::from_str(line)?;
    out.group =
        Some(entry.session_id.string().ok_or_else(|| Damage("the entry names no session".to_owned()))?);
    out.record.time = entry.timestamp.time();
    let project = entry.project.string();
    out.project(project.clone());
    // A request that failed leaves the requested model here, with no tokens.
    let models = entry.models.objects().flatten().filter_map(|(model, tokens)| {
        let it = tokens.object()?;
        let counts =
            [&it.input_tokens, &it.cached_tokens, &it.output_tokens, &it.thoughts_tokens, &it.total_tokens];
        Some((model, tokens::usage(Output::WithReasoning, counts)?))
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
