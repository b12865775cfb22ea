//! The whole files that clients record beside a tool's result.
//!
//! They are the largest part of many records and no import needs them, so they are read only when asked for.

use serde_json::Value;

/// Claude Code 1 cuts the lines that it reads at this many characters, and leaves no mark.
const LONGEST_READ_LINE: usize = 2000;

/// The file at `path` right after `call`, if `record` holds all of it.
pub fn snapshot(record: &[u8], call: &str, path: &str) -> Option<String> {
    let record: Value = serde_json::from_slice(record).ok()?;
    let displays = record["toolCalls"].as_array().into_iter().flatten().filter(|it| it["id"] == call);
    let displays = displays.chain([&record["toolCallResult"]]).map(|it| &it["resultDisplay"]);
    let whole = displays.filter(|it| it["fileDiffTruncated"] != true).map(|it| &it["newContent"]);
    let events = [&record["payload"], &record["payload"]["item"]].map(|it| &it["changes"][path]);
    let added = events.into_iter().filter(|it| it["type"] == "add").map(|it| &it["content"]);
    let recorded = whole.chain(added).find_map(Value::as_str);
    recorded.map(str::to_owned).or_else(|| after(&record["toolUseResult"]))
}

/// The lines that a read by Claude Code found, as a diff that leaves them at their numbers.
pub fn excerpt(record: &[u8]) -> Option<String> {
    let record: Value = serde_json::from_slice(record).ok()?;
    let file = &record["toolUseResult"]["file"];
    let (start, content) = (file["startLine"].as_u64()?, file["content"].as_str()?);
    let lines = String::from_iter(content.lines().flat_map(|line| ["+", line, "\n"]));
    Some(format!("@@ -{start} +{} @@\n{lines}", start.min(u32::MAX.into())))
}

/// From the outcome of one of Claude Code's tools.
fn after(outcome: &Value) -> Option<String> {
    let file = &outcome["file"];
    if let Some(content) = file["content"].as_str() {
        let is_whole = file["startLine"] == 1
            && file["numLines"] == file["totalLines"]
            && file["truncatedByTokenCap"] != true
            && content.lines().all(|line| line.encode_utf16().count() != LONGEST_READ_LINE);
        return is_whole.then(|| content.to_owned());
    }
    if outcome["type"] == "create" || outcome["type"] == "update" {
        return outcome["content"].as_str().map(str::to_owned);
    }
    let before = outcome["originalFile"].as_str().or(outcome["originalFileContents"].as_str())?.to_owned();
    match outcome["edits"].as_array() {
        Some(edits) => edits.iter().try_fold(before, |text, edit| {
            replaced(&text, [&edit["old_string"], &edit["new_string"], &edit["replace_all"]])
        }),
        None => replaced(&before, [&outcome["oldString"], &outcome["newString"], &outcome["replaceAll"]]),
    }
}

fn replaced(text: &str, [old, new, everywhere]: [&Value; 3]) -> Option<String> {
    let (old, new) = (old.as_str()?, new.as_str()?);
    if old.is_empty() {
        return text.is_empty().then(|| new.to_owned());
    }
    // What is deleted takes its line end with it.
    let line = format!("{old}\n");
    let old = if new.is_empty() && !old.ends_with('\n') && text.contains(&line) { &line } else { old };
    text.contains(old).then(|| text.replacen(old, new, if *everywhere == true { usize::MAX } else { 1 }))
}
