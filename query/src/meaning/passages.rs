//! The texts that say what a conversation is about: its title, each prompt, and each turn's last reply.

use annals_meaning::Model;
use annals_model::MessageId;
use annals_model::content::Block;
use annals_model::event::Role;
use annals_rebuild::Result;
use annals_search::Hide;
use serde_json::Value;

use crate::Transcript;

/// The start of each, masked, with its message. What was copied counts for its original, and so does the title then.
pub(super) fn passages(transcript: &Transcript, hider: &dyn Hide) -> Result<Vec<(MessageId, String)>> {
    let (outline, mut passages) = (&transcript.outline, Vec::new());
    if let Some(first) = outline.iter().find(|it| it.role == Role::User).filter(|it| !it.copied) {
        let mut title = transcript.conversation.title.clone();
        hider.title(&mut title);
        passages.extend((!title.is_empty()).then(|| (first.id, title.to_string())));
    }
    let is_said =
        |&at: &usize| matches!(outline[at].role, Role::User | Role::Assistant) && !outline[at].copied;
    let said = Vec::from_iter((0..outline.len()).filter(is_said));
    let is_reply = |&at: &usize| outline[at].role == Role::Assistant;
    for run in said.chunk_by(|a, b| is_reply(a) && is_reply(b)) {
        let mut texts = run.iter().rev().filter_map(|&at| passage(transcript, at, hider).transpose());
        passages.extend(texts.next().transpose()?);
    }
    Ok(passages)
}

/// `None` for a message without text.
fn passage(transcript: &Transcript, at: usize, hider: &dyn Hide) -> Result<Option<(MessageId, String)>> {
    let mut texts = Vec::new();
    for block in transcript.read(at..at + 1)?.into_iter().flat_map(|message| message.blocks) {
        if let Block::Text { text } = block {
            let mut part = Value::String(text);
            hider.part(&mut part);
            texts.extend(part.as_str().map(str::to_owned));
        }
    }
    let start = Model::start_of(&texts.join("\n")).to_owned();
    Ok((!start.is_empty()).then_some((transcript.outline[at].id, start)))
}
