//! The files of a session, which have no tokens, and times without a zone.

use annals_model::event::Millis;

use super::message::Message;
use crate::kit::*;

records! { "snake_case";
    struct Snapshot { model, session_start, messages: Message }
}

pub(super) fn line(_: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let message: Message<'_> = serde_json::from_str(line)?;
    out.record.time = time(&message.timestamp);
    message.read(out);
    Ok(())
}

pub(super) fn snapshot(_: Place<'_>, document: &str, out: &mut Parsed) -> Result<(), Damage> {
    let snapshot: Snapshot<'_> = serde_json::from_str(document)?;
    out.record.time = time(&snapshot.session_start);
    out.state(StateKind::ModelSelection, "model", snapshot.model.string());
    snapshot.messages.objects().for_each(|message| message.read(out));
    Ok(())
}

fn time(field: &Loose<'_>) -> Option<Millis> {
    let Some(text) = field.text() else { return field.unix_time() };
    Millis::parse(text).or_else(|| Millis::parse(&format!("{text}Z")))
}
