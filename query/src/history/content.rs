//! A file's content at some point: its last whole copy before that, and the edits since.

use annals_clients::touch::Touch;
use annals_model::content::How;
use annals_model::event::Millis;
use annals_model::{ConversationId, Id, MessageId};
use annals_rebuild::Result;
use annals_search::{Cue, Traced};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::patching::{Places, apply, fits};
use super::target::Target;
use crate::acts::{Acts, Exchange, is_same_act};
use crate::paths::{last_part, normal, upwards};
use crate::{Filter, Queries, Transcript};

/// What `redact` leaves of a text, at the least.
const FILLERS: [&str; 2] = ["xxxx", "1111"];

#[derive(Clone, Debug, Serialize)]
pub struct Content {
    pub path: String,
    pub content: String,
    /// The file was just this at `as_of`, and also at any later point that was asked for.
    pub exact: bool,
    /// The last call that went into it.
    pub as_of: Moment,
    /// Why it is not exact, oldest first.
    pub doubts: Vec<Doubt>,
    /// Those whose text it may hold.
    #[serde(skip)]
    pub conversations: Vec<ConversationId>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Moment {
    pub conversation: ConversationId,
    pub message: MessageId,
    pub time: Option<Millis>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Doubt {
    pub cause: Cause,
    #[serde(flatten)]
    pub at: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    Replayed,
    Misfit,
    Command,
    Sweep,
    Unwatched,
    Elsewhere,
    Hidden,
}

impl Cause {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Replayed => "edits from here on fit, but the rest of the file was not seen again",
            Self::Misfit => {
                "something unseen changed the file, so this change and all later ones are missing"
            }
            Self::Command => "a command may have changed or removed the file",
            Self::Sweep => "a formatter, git or a command that does not name the file may have changed it",
            Self::Unwatched => {
                "it was this here, and nothing shows that it stayed so up to the point asked for"
            }
            Self::Elsewhere => {
                "its path only ends like the one asked for, so it may be another project's file"
            }
            Self::Hidden => "a part of it is masked, or looks redacted",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoContent {
    #[error("no conversation changed or read a file at this path")]
    NoFile,
    #[error("the path stands for several files; give more of it, or a project")]
    Several,
    #[error("no conversation that touched the file has this message")]
    NoMessage,
    #[error("no whole copy of the file was recorded up to that point; its history has the edits")]
    NeverWhole,
}

impl Content {
    /// Notes a doubt about it as a whole.
    pub fn note(&mut self, cause: Cause) {
        self.exact = false;
        self.doubts.push(Doubt { cause, at: self.as_of });
    }
}

impl Queries {
    /// The file after its last change, or at the message whose id starts with `at`.
    pub fn content(
        &self,
        target: &Target,
        at: Option<&str>,
        filter: &Filter,
    ) -> Result<Result<Content, NoContent>> {
        if !self.exists() {
            return Ok(Err(NoContent::NoFile));
        }
        // A change that the filter leaves out has happened all the same, so it only chooses the file and the point.
        let unfiltered = Filter { mask: filter.mask.clone(), ..Filter::default() };
        let cues = [Cue::Changed(target.name()), Cue::Read(target.name())];
        let found = self.with_acts(filter, |acts| target.find(self, acts, &cues))?;
        match found.files {
            0 => return Ok(Err(NoContent::NoFile)),
            1 => {}
            _ => return Ok(Err(NoContent::Several)),
        }
        self.with_acts(&unfiltered, |acts| {
            let Some(point) = Point::of(acts, &found.traced, at, filter.until)? else {
                return Ok(Err(NoContent::NoMessage));
            };
            // Each checkout has a file of its own. The one that was named comes first, and then the latest.
            let mut lasts = Vec::from_iter(found.traced[..point.count].iter().rev());
            lasts.sort_by_key(|it| at.is_none() && normal(&it.path) != target.full);
            let (all, mut tried) = (acts.traced(&cues)?, Vec::new());
            for last in lasts {
                if tried.contains(&&last.path) {
                    continue;
                }
                tried.push(&last.path);
                let mut own = Vec::from_iter(all.iter().filter(|it| it.path == last.path));
                own.dedup_by(|a, b| is_same_act(a, b));
                let (before, after) =
                    own.split_at(own.iter().rposition(|it| is_same_act(it, last)).map_or(0, |at| at + 1));
                let mut rebuilt = rebuild(acts, before, &point)?;
                if rebuilt.is_none() {
                    let former = acts.before_move(before.first().copied())?;
                    if !former.is_empty() {
                        let both = Vec::from_iter(former.iter().chain(before.iter().copied()));
                        rebuilt = rebuild(acts, &both, &point)?;
                    }
                }
                if let Some(mut content) = rebuilt {
                    if point.is_later
                        && content.exact
                        && !is_seen_again(acts, &content.content, after.first().copied())?
                    {
                        content.note(Cause::Unwatched);
                    }
                    if found.is_elsewhere {
                        content.note(Cause::Elsewhere);
                    }
                    return Ok(Ok(content));
                }
            }
            Ok(Err(NoContent::NeverWhole))
        })
    }
}

/// How far the history counts.
struct Point {
    /// Of its traces.
    count: usize,
    /// The last time that counts.
    time: Option<Millis>,
    /// It is a time of its own, rather than that of the last trace that counts.
    is_later: bool,
}

impl Point {
    fn of(
        acts: &Acts<'_>,
        traced: &[Traced],
        at: Option<&str>,
        until: Option<Millis>,
    ) -> Result<Option<Self>> {
        let Some(prefix) = at else {
            return Ok(Some(Self { count: traced.len(), time: until, is_later: until.is_some() }));
        };
        let is_it = |id: u64| !prefix.is_empty() && Id::<'m'>(id).to_string().starts_with(prefix);
        if let Some(last) = traced.iter().rposition(|it| is_it(it.message) || is_it(it.trace.outcome)) {
            return Ok(Some(Self { count: last + 1, time: traced[last].time, is_later: false }));
        }
        let transcripts = acts.transcripts(traced)?;
        let time = transcripts.values().find_map(|it| it.outline[it.position(prefix)?].time);
        Ok(time.map(|time| Self {
            count: traced.partition_point(|it| it.time <= Some(time)),
            time: Some(time),
            is_later: true,
        }))
    }
}

/// One thing that a call did to the file.
struct Step<'a> {
    traced: &'a Traced,
    touch: Touch,
    /// The diff as the call has it.
    asked: Option<String>,
    places: Places,
}

fn rebuild(acts: &Acts<'_>, traced: &[&Traced], point: &Point) -> Result<Option<Content>> {
    let (mut transcripts, mut steps) = (FxHashMap::default(), Vec::new());
    for &it in traced.iter().rev() {
        if !transcripts.contains_key(&it.conversation) {
            transcripts.extend(acts.transcripts([it])?);
        }
        let Some(transcript) = transcripts.get(&it.conversation) else { continue };
        steps.extend(steps_of(transcript, it)?.into_iter().rev());
        if let Some(whole) = steps.iter().position(|it| it.touch.content.is_some()) {
            steps.truncate(whole + 1);
            break;
        }
    }
    let Some(Step { traced: mut last, touch: Touch { content: Some(mut content), .. }, .. }) = steps.pop()
    else {
        return Ok(None);
    };
    let mut doubts = Vec::<Doubt>::new();
    for step in steps.iter().rev() {
        if step.touch.how == How::Read {
            if fits(&content, step.touch.change.diff.as_deref().unwrap_or_default()) {
                continue;
            }
            doubts.push(doubt(Cause::Misfit, step.traced));
            break;
        }
        let applied = step.touch.change.diff.as_deref().filter(|_| step.touch.how == How::Edit);
        let diffs =
            applied.into_iter().flat_map(|applied| step.asked.as_deref().into_iter().chain([applied]));
        let mut edited = diffs.filter_map(|diff| apply(&content, diff, step.places));
        match edited.find(|it| fits(it, applied.unwrap_or_default())) {
            Some(edited) => {
                let is_first = doubts.iter().all(|it| it.cause != Cause::Replayed);
                doubts.extend(is_first.then(|| doubt(Cause::Replayed, step.traced)));
                (content, last) = (edited, step.traced);
            }
            // A patch that deletes or moves a file has no diff.
            None if step.touch.how == How::Command || step.touch.change.diff.is_none() => {
                doubts.push(doubt(Cause::Command, step.traced));
            }
            None => {
                doubts.push(doubt(Cause::Misfit, step.traced));
                break;
            }
        }
    }
    doubts.extend(unnamed_changes(acts, last, point)?);
    if FILLERS.iter().any(|it| content.contains(it)) && acts.has_redactions()? {
        doubts.push(doubt(Cause::Hidden, last));
    }
    doubts.sort_by_key(|it| it.at.time);
    let (path, conversations) = (last.path.clone(), transcripts.into_keys().map(Id).collect());
    Ok(Some(Content { path, content, exact: doubts.is_empty(), as_of: moment(last), doubts, conversations }))
}

/// The first sweep, and the first command on a folder above the file, between `last` and the point.
fn unnamed_changes(acts: &Acts<'_>, last: &Traced, point: &Point) -> Result<Vec<Doubt>> {
    let path = normal(&last.path);
    let folders = Vec::from_iter(upwards(&path).skip(1).filter(|it| !it.is_empty()));
    let cues = folders.iter().copied().map(last_part).flat_map(|name| [Cue::Swept(name), Cue::Changed(name)]);
    let mut all = acts.traced(&Vec::from_iter(cues.chain([Cue::Sweep(last.conversation)])))?;
    all.retain(|it| {
        let is_above = folders.contains(&normal(&it.path).as_str());
        let is_in_time = point.time.is_none_or(|time| it.time <= Some(time));
        if it.conversation == last.conversation {
            (is_above || it.trace.how == How::Sweep)
                && (it.trace.ordinal == last.trace.ordinal
                    || it.trace.ordinal > last.trace.ordinal && is_in_time)
        } else {
            is_above && it.time >= last.time && is_in_time
        }
    });
    let first = |how: How, cause: Cause| all.iter().find(|it| it.trace.how == how).map(|it| doubt(cause, it));
    Ok(first(How::Sweep, Cause::Sweep).into_iter().chain(first(How::Command, Cause::Command)).collect())
}

/// Whether the `next` call found the file with just this content.
fn is_seen_again(acts: &Acts<'_>, content: &str, next: Option<&Traced>) -> Result<bool> {
    let transcripts = acts.transcripts(next)?;
    let Some((next, transcript)) = next.zip(transcripts.values().next()) else { return Ok(false) };
    let Some(step) = steps_of(transcript, next)?.into_iter().next() else { return Ok(false) };
    let expected = match step.touch.how {
        How::Read => Some(content.to_owned()),
        How::Edit => step.asked.and_then(|diff| apply(content, &diff, step.places)),
        _ => None,
    };
    Ok(expected.is_some() && expected == step.touch.content)
}

fn steps_of<'a>(transcript: &Transcript, traced: &'a Traced) -> Result<Vec<Step<'a>>> {
    let exchange = Exchange::read(transcript, traced)?;
    let mut touches = exchange.steps();
    let asked = match (&exchange.asked()[..], &touches[..]) {
        ([asked], [_]) => asked.diff.clone(),
        _ => None,
    };
    if let [only] = &mut touches[..] {
        only.content = exchange.snapshot()?.or(only.content.take());
        if only.how == How::Read && only.content.is_none() {
            only.change.diff = exchange.excerpt()?;
        }
    }
    let places = if exchange.replaces_all() { Places::All } else { Places::One };
    let step = |mut touch: Touch| {
        let diff = touch.change.diff.as_deref().unwrap_or_default();
        touch.content.take_if(|content| !fits(content, diff));
        Step { traced, asked: asked.clone(), places, touch }
    };
    Ok(touches.into_iter().map(step).collect())
}

fn moment(traced: &Traced) -> Moment {
    Moment { conversation: Id(traced.conversation), message: Id(traced.message), time: traced.time }
}

fn doubt(cause: Cause, traced: &Traced) -> Doubt {
    Doubt { cause, at: moment(traced) }
}
