//! The view row from which reports are made: all that they need of one conversation.

use annals_model::ConversationId;
use annals_model::event::{Bill, Millis, Usage};
use annals_model::thread::Kind;
use serde::{Deserialize, Serialize};

use super::Row;
use super::rows::{Charge, ConversationRow};

const DAY: i64 = 24 * 60 * 60 * 1000;

/// By conversation id.
#[derive(Serialize, Deserialize)]
pub struct Spend {
    pub about: About,
    pub series: Vec<Series>,
}

impl Row for Spend {
    const TAG: u8 = b'u';
}

#[derive(Serialize, Deserialize)]
pub struct About {
    pub id: ConversationId,
    pub parent: Option<ConversationId>,
    pub source: String,
    pub kind: Kind,
    pub title: annals_model::Title,
    pub project: Option<String>,
    pub repository: Option<String>,
    pub machines: Vec<String>,
    /// Set where the conversation has replies but records no tokens.
    pub unknown: Option<Unknown>,
}

#[derive(Serialize, Deserialize)]
pub struct Unknown {
    pub started_at: Millis,
    pub ended_at: Millis,
    pub models: Vec<String>,
}

/// One model's responses on one day in UTC. Most queries need only their sum, so they stay encoded.
#[derive(Default, Serialize, Deserialize)]
pub struct Series {
    pub model: Option<String>,
    pub is_served: bool,
    pub first: Millis,
    pub last: Millis,
    pub count: u64,
    pub usage: Usage,
    pub longest_prompt: u64,
    cache_write_hour: u64,
    /// A list of [`Spent`], oldest first.
    #[serde(with = "serde_bytes")]
    responses: Vec<u8>,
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
    pub fn of(row: &ConversationRow, charges: &[Charge]) -> Self {
        let mut counted: Vec<_> =
            charges.iter().filter_map(|charge| Some((charge, charge.counted()?))).collect();
        counted.sort_by_key(|(charge, _)| (&charge.model, charge.is_served, charge.time));
        let day = |charge: &Charge| charge.time.0.div_euclid(DAY);
        let series = counted
            .chunk_by(|(a, _), (b, _)| (&a.model, a.is_served, day(a)) == (&b.model, b.is_served, day(b)));
        Self { about: About::of(row), series: series.map(Series::of).collect() }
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
        let Some((first, _)) = charges.first() else { return Self::default() };
        let Charge { is_served, time, .. } = **first;
        let mut series =
            Self { model: first.model.clone(), is_served, first: time, last: time, ..Self::default() };
        let responses: Vec<_> = charges.iter().map(|&(charge, usage)| series.add(charge, usage)).collect();
        series.responses = postcard::to_stdvec(&responses).expect("numbers can be encoded");
        series
    }

    fn add(&mut self, charge: &Charge, usage: Usage) -> Spent {
        let after = charge.time.0 - std::mem::replace(&mut self.last, charge.time).0;
        let cache_write_hour = charge.cache_write_hour.min(usage.cache_write);
        let spent = Spent { after, usage, cache_write_hour, is_sum: charge.is_sum };
        self.count += 1;
        self.usage += usage;
        self.cache_write_hour = self.cache_write_hour.saturating_add(cache_write_hour);
        self.longest_prompt = self.longest_prompt.max(spent.bill(charge.time).prompt());
        spent
    }

    pub fn sum(&self) -> Bill {
        Bill {
            time: Some(self.first),
            usage: self.usage,
            cache_write_hour: self.cache_write_hour,
            is_sum: true,
        }
    }

    pub fn bills(&self) -> postcard::Result<impl Iterator<Item = (Millis, Bill)>> {
        let responses: Vec<Spent> = postcard::from_bytes(&self.responses)?;
        Ok(responses.into_iter().scan(self.first, |time, spent| {
            time.0 = time.0.saturating_add(spent.after);
            Some((*time, spent.bill(*time)))
        }))
    }
}

impl Spent {
    fn bill(&self, time: Millis) -> Bill {
        Bill {
            time: Some(time),
            usage: self.usage,
            cache_write_hour: self.cache_write_hour,
            is_sum: self.is_sum,
        }
    }
}
