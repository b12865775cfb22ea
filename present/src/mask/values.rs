//! The texts of each type that leaves the archive.
//!
//! Every field is named here, so that a new one does not compile until it is masked or let through.

use std::collections::BTreeMap;

use annals_model::content::{Block, Change, Image, ToolCall, ToolResult};
use annals_model::event::Ledger;
use annals_model::marks::Marks;
use annals_model::{Conversation, Message};
use annals_query::breakdown::{Breakdown, Spent, Subagent};
use annals_query::digest::{Commit, Digest, Outcome, Runs, Section, Work};
use annals_query::find::{Correction, Found, Passage, Reading};
use annals_query::history::{Content, Edit};
use annals_query::limits::Reading as LimitsReading;
use annals_query::search::{Hit, Snippet};
use annals_query::usage::{Tally, UsageRow};
use annals_query::why::{Origin, Story};
use annals_query::{Act, Criterion, Effect};

use super::masker::{Maskable, Masker};

/// Masks the fields before the semicolon. Those after it hold numbers, ids and words of our own.
macro_rules! texts {
    ($($type:ident { $($text:ident),*; $($other:ident),* })*) => {$(
        impl Maskable for $type {
            fn mask_with(&mut self, masker: &Masker) {
                let Self { $($text,)* $($other: _,)* } = self;
                $($text.mask_with(masker);)*
            }
        }
    )*};
}

texts! {
    Conversation {
        native_id, project, repository, branch, client_version, title, files, commits, recorded_models,
        response_models, ledger, behind, marks;
        id, source, kind, automated, parent, forked_from, started_at, ended_at, message_count, prompt_count, tool_calls,
        failed_tool_calls, images, lines_added, lines_removed, abandoned_count, usage, tokens_recorded,
        tokens_partial
    }
    Marks { tags, title, note; starred, hidden }
    Message {
        recorded_model, response_model, billed_model, blocks;
        id, role, time, abandoned, copied, usage, cache_write_hour, subagents, raw
    }
    ToolCall { id, name, input, changes; kind }
    ToolResult { id, text, status, changes, commits; failed, exit_code }
    Change { path, diff; }
    Act { path, prompt, title, project; conversation, message, time, how, source, parent }
    Effect { diff, command; }
    Origin { act, story; confidence, lines }
    Story { effect, reasoning, reply, ending; abandoned }
    Edit { act, effect; }
    Content { path, content; exact, as_of, doubts }
    Work { title, asked, ending, outcome; conversation, message, time, source, prompts, effort }
    Digest { sections; effort, conversations, automated_runs }
    Section { project, conversations, automated; day, effort }
    Runs { title, outcome; conversations, effort }
    Outcome { commits, pull_requests, files; lines_added, lines_removed }
    Commit { hash, subject; }
    Found { conversation, matches; }
    Passage { snippet, tools; conversation, message, part, role, time, abandoned }
    Reading { corrected, dropped; meaning }
    Correction { from, to; }
    Breakdown {
        title, spent;
        conversation, recorded_cost, active_seconds, elapsed_seconds, turns, cache_misses, cache_miss_cost
    }
    Spent { subagents; total, own, conversations_without_tokens }
    Subagent { title; conversation, own }
    LimitsReading { plan, name; source, recorded_at, age_seconds, conversation, windows }
    UsageRow { key, filter, title, name, folders, parts, tally; parent, start, end, source }
}

impl Maskable for Tally {
    fn mask_with(&mut self, _: &Masker) {
        let Self {
            models,
            usage: _,
            cost: _,
            unpriced_tokens: _,
            unpriced: _,
            recorded_cost: _,
            responses_with_recorded_cost: _,
            responses_without_input: _,
            responses_without_output: _,
            responses: _,
            conversations: _,
            conversations_without_tokens: _,
            calls: _,
            is_estimate: _,
        } = self;
        // Usage by model gives these names, masked.
        models.clear();
    }
}

impl Maskable for BTreeMap<Criterion, String> {
    fn mask_with(&mut self, masker: &Masker) {
        self.values_mut().for_each(|value| value.mask_with(masker));
    }
}

impl Maskable for Block {
    fn mask_with(&mut self, masker: &Masker) {
        match self {
            Self::Text { text } | Self::Reasoning { text } => text.mask_with(masker),
            Self::ToolCall(call) => call.mask_with(masker),
            Self::ToolResult(result) => result.mask_with(masker),
            Self::Image(image) => image.mask_with(masker),
        }
    }
}

impl Maskable for Image {
    fn mask_with(&mut self, masker: &Masker) {
        // An image's bytes can spell a key by chance, and masking would break it.
        if self.base64().is_none() {
            self.data.mask_with(masker);
        }
        let Self { media_type, reference, data: _ } = self;
        media_type.mask_with(masker);
        reference.mask_with(masker);
    }
}

impl Maskable for Ledger {
    fn mask_with(&mut self, masker: &Masker) {
        let Self {
            project,
            models,
            time: _,
            duration_ms: _,
            tool_calls: _,
            failed_tool_calls: _,
            lines_added: _,
            lines_removed: _,
        } = self;
        project.mask_with(masker);
        let masked = |(model, usage)| (masker.mask::<String>(model).into_inner(), usage);
        *models = std::mem::take(models).into_iter().map(masked).collect();
    }
}

/// A snippet of a message was cut from masked text. One that names a file was not.
impl Maskable for Snippet {
    fn mask_with(&mut self, masker: &Masker) {
        self.text.mask_with(masker);
        self.highlights.clear();
    }
}

impl Maskable for Hit {
    fn mask_with(&mut self, masker: &Masker) {
        let Self {
            snippet,
            tools,
            title,
            project,
            conversation: _,
            message: _,
            in_title: _,
            in_note: _,
            by_content: _,
            role: _,
            time: _,
            abandoned: _,
            source: _,
            kind: _,
        } = self;
        snippet.mask_with(masker);
        tools.mask_with(masker);
        title.mask_with(masker);
        project.mask_with(masker);
    }
}

impl<T: Maskable> Maskable for Option<T> {
    fn mask_with(&mut self, masker: &Masker) {
        self.iter_mut().for_each(|value| value.mask_with(masker));
    }
}

impl<T: Maskable> Maskable for Vec<T> {
    fn mask_with(&mut self, masker: &Masker) {
        self.iter_mut().for_each(|value| value.mask_with(masker));
    }
}
