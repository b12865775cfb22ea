//! Lists each distinct secret in an archive, with the places where it appears.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use annals_ingest::Text;
use annals_model::{ConversationId, Hash, Id, Millis};
use annals_query::{Queries, Result, Sighting, Stored};
use serde::Serialize;

use crate::mask::RULES;
use crate::secrets::{Finding, Kind, Likelihood, find_in_stored, finder_of, spellings_of, without_colours};

const ID_DIGITS: usize = 10;
/// A preview of a shorter secret would give away too much of it.
const SHORTEST_PREVIEWED: usize = 20;

/// It has no `Debug`, and its JSON has no more of the secret than the preview.
#[derive(Serialize)]
pub struct Leak {
    pub id: String,
    pub kind: Kind,
    pub likelihood: Likelihood,
    pub preview: String,
    /// A place for each message, newest first.
    pub places: Vec<Sighting>,
    #[serde(skip)]
    secret: String,
}

/// The secrets in the messages of all conversations: the likeliest first, and of those the latest.
pub fn list(archive: &Queries) -> Result<Vec<Leak>> {
    given_away_by(archive, |_| true)
}

/// The secrets that only the `going` conversations give away, with their places in those that stay.
pub fn left_bare(archive: &Queries, going: &BTreeSet<ConversationId>) -> Result<Vec<Leak>> {
    let mut leaks = given_away_by(archive, |id| going.contains(&id))?;
    leaks.iter_mut().for_each(|it| it.places.retain(|place| !going.contains(&place.conversation)));
    leaks.retain(|it| !it.places.is_empty());
    Ok(leaks)
}

/// Leaves out the secrets that any other conversation gives away too.
fn given_away_by(archive: &Queries, is_asked: impl Fn(ConversationId) -> bool) -> Result<Vec<Leak>> {
    let Some(mask) = archive.mask(*RULES)? else { return Ok(Vec::new()) };
    let (mut marking, mut spellings) = (BTreeSet::<(u64, u64)>::new(), Vec::<(String, &str)>::new());
    let asked = mask.secrets().iter().filter(|(_, places)| places.iter().all(|it| is_asked(Id(it.0))));
    for (secret, places) in asked.filter(|(secret, _)| !Text::is_filler(secret)) {
        marking.extend(places.iter().copied());
        spellings.extend(spellings_of(secret).into_iter().map(|it| (it, secret.as_str())));
    }
    if marking.is_empty() {
        return Ok(Vec::new());
    }
    let finder = finder_of(spellings.iter().map(|it| &it.0));
    // A bare repeat comes without a description.
    let found = archive.scan(|stored| {
        let plain = without_colours(stored.text);
        let repeats = finder.find_overlapping_iter(&*plain).map(|it| spellings[it.pattern().as_usize()].1);
        let mut all: Vec<(String, Option<Found>)> =
            BTreeSet::from_iter(repeats).into_iter().map(|it| (it.to_owned(), None)).collect();
        if marking.contains(&(stored.conversation, stored.message)) {
            all.extend(leaks_in(stored).into_iter().map(|it| (it.secret.clone(), Some(it))));
        }
        all
    })?;
    let key = archive.id_key()?;
    let mut by_name: BTreeMap<Hash, Vec<_>> = BTreeMap::new();
    for ((secret, found), place) in found {
        by_name.entry(Text::name(&secret, key)).or_default().push((found, place));
    }
    let mut leaks = Vec::from_iter(by_name.into_iter().filter_map(|(name, found)| Leak::new(name, found)));
    leaks.sort_by_key(|it| Reverse((it.likelihood, it.last_seen())));
    Ok(leaks)
}

impl Leak {
    /// The secret itself, to redact it by.
    pub fn reveal(&self) -> &str {
        &self.secret
    }

    pub fn last_seen(&self) -> Option<Millis> {
        self.places.first()?.time
    }

    /// Its newest place in each conversation, newest first.
    pub fn conversations(&self) -> Vec<&Sighting> {
        let mut seen = rustc_hash::FxHashSet::default();
        self.places.iter().filter(|it| seen.insert(it.conversation)).collect()
    }

    fn new(name: Hash, found: Vec<(Option<Found>, Sighting)>) -> Option<Self> {
        let (found, mut places): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let Found { likelihood, kind, secret } =
            found.into_iter().flatten().min_by(|a, b| a.rank().cmp(&b.rank()))?;
        places.sort_by_key(|it| (Reverse(it.time), it.conversation, it.message));
        places.dedup();
        let id = format!("{name:.ID_DIGITS$}");
        Some(Self { id, kind, likelihood, preview: preview(&secret, kind), places, secret })
    }
}

struct Found {
    likelihood: Likelihood,
    kind: Kind,
    secret: String,
}

impl Found {
    fn of(Finding { secret, kind, likelihood, .. }: Finding<'_>) -> Self {
        Self { likelihood, kind, secret: secret.to_owned() }
    }

    /// Of a secret's findings, the surest and least escaped describes it.
    fn rank(&self) -> impl Ord {
        (Reverse(self.likelihood), self.kind, self.secret.len(), &self.secret)
    }
}

fn leaks_in(stored: Stored<'_>) -> Vec<Found> {
    let mut found = find_in_stored(stored, Found::of);
    found.retain(|it| !Text::is_filler(&it.secret));
    found
}

/// Enough to tell one's keys apart: an issuer's prefix is public, and consoles show a key's end.
fn preview(secret: &str, kind: Kind) -> String {
    let all = Vec::from_iter(secret.chars());
    let (start, end) = match kind {
        Kind::Password | Kind::PrivateKey => (0, 0),
        _ if all.len() < SHORTEST_PREVIEWED => (0, 0),
        Kind::Issued(_) => (4, 3),
        _ => (0, 3),
    };
    format!("{}••••••{}", String::from_iter(&all[..start]), String::from_iter(&all[all.len() - end..]))
}
