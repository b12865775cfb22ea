//! The view row from which reports are made: all that they need of one conversation.

use annals_ingest::event::{Millis, Usage};
use annals_ingest::thread::Kind;
use serde::{Deserialize, Serialize};

use crate::ConversationId;
use crate::prices::Bill;
use crate::views::rows::{Charge, ConversationRow};

/// By conversation id.
#[derive(Serialize, Deserialize)]
pub(crate) struct Spend {
    pub(super) about: About,
    pub(super) series: Vec<Series>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct About {
    pub id: ConversationId,
    pub parent: Option<ConversationId>,
    pub source: String,
    pub kind: Kind,
    pub title: String,
    pub project: Option<String>,
    pub repository: Option<String>,
    pub machines: Vec<String>,
    /// Set where the conversation has replies but records no tokens.
    pub unknown: Option<Unknown>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Unknown {
    pub started_at: Millis,
    pub ended_at: Millis,
    pub models: Vec<String>,
}

/// One model's responses, oldest first.
#[derive(Serialize, Deserialize)]
pub(super) struct Series {
    pub model: Option<String>,
    pub is_served: bool,
    responses: Vec<Spent>,
}

#[derive(Serialize, Deserialize)]
struct Spent {
    /// Milliseconds after the response before it, which takes half the bytes of a time.
    after: i64,
    usage: Usage,
    cache_write_hour: u64,
    is_sum: bool,
}

impl Spend {
    pub(crate) fn of(row: &ConversationRow, charges: &[Charge]) -> Self {
        let mut counted: Vec<_> =
            charges.iter().filter_map(|charge| Some((charge, charge.counted()?))).collect();
        counted.sort_by_key(|(charge, _)| (&charge.model, charge.is_served, charge.time));
        let same_model =
            counted.chunk_by(|(a, _), (b, _)| (&a.model, a.is_served) == (&b.model, b.is_served));
        Self { about: About::of(row), series: same_model.map(Series::of).collect() }
    }
}

impl About {
    fn of(row: &ConversationRow) -> Self {
        let it = &row.conversation;
        let models = [&it.response_models[..], &it.recorded_models].concat();
        let unknown = Unknown { started_at: it.started_at, ended_at: it.ended_at, models };
        Self {
            id: it.id,
            parent: it.parent,
            source: it.source.clone(),
            kind: it.kind,
            title: it.title.clone(),
            project: it.project.clone(),
            repository: it.repository.clone(),
            machines: row.machines.clone(),
            unknown: (row.has_replies && !it.tokens_recorded).then_some(unknown),
        }
    }
}

impl Series {
    fn of(charges: &[(&Charge, Usage)]) -> Self {
        let mut last = 0;
        let spent = |&(charge, usage): &(&Charge, Usage)| Spent {
            after: charge.time.0.wrapping_sub(std::mem::replace(&mut last, charge.time.0)),
            usage,
            cache_write_hour: charge.cache_write_hour,
            is_sum: charge.is_sum,
        };
        let first = charges.first().map(|(charge, _)| charge);
        Self {
            model: first.and_then(|charge| charge.model.clone()),
            is_served: first.is_some_and(|charge| charge.is_served),
            responses: charges.iter().map(spent).collect(),
        }
    }

    pub(super) fn bills(&self) -> impl Iterator<Item = (Millis, Bill)> {
        self.responses.iter().scan(Millis(0), |time, &Spent { after, usage, cache_write_hour, is_sum }| {
            time.0 = time.0.wrapping_add(after);
            Some((*time, Bill { time: Some(*time), usage, cache_write_hour, is_sum }))
        })
    }
}
