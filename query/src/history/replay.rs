//! Works out a file from its last whole copy and the edits since.

use annals_clients::touch::Touch;
use annals_model::content::How;
use annals_model::event::Millis;
use annals_rebuild::Result;
use annals_search::{Cue, Traced};
use rustc_hash::FxHashMap;

use super::content::{Cause, Content, Doubt, Moment};
use super::patching::{Places, apply, fits};
use crate::Transcript;
use crate::acts::Acts;
use crate::exchange::Exchange;
use crate::paths::{last_part, normal, upwards};

/// What `redact` leaves of a text, at the least.
const FILLERS: [&str; 2] = ["xxxx", "1111"];

/// One thing that a call did to the file.
struct Step<'a> {
    traced: &'a Traced,
    touch: Touch,
    /// The diff as the call has it.
    asked: Option<String>,
    places: Places,
}

/// The file after the last of `traced`, with the doubts that arise up to `until`. `None` without a whole copy.
pub(super) fn replay(acts: &Acts<'_>, traced: &[&Traced], until: Option<Millis>) -> Result<Option<Content>> {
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
    doubts.extend(unnamed_changes(acts, last, until)?);
    if FILLERS.iter().any(|it| content.contains(it)) && acts.has_redactions()? {
        doubts.push(doubt(Cause::Hidden, last));
    }
    doubts.sort_by_key(|it| it.at.time);
    let (path, as_of) = (last.path.clone(), Moment::of(last));
    Ok(Some(Content { path, content, exact: doubts.is_empty(), as_of, doubts }))
}

/// The first sweep, and the first command on a folder above the file, between `last` and `until`.
fn unnamed_changes(acts: &Acts<'_>, last: &Traced, until: Option<Millis>) -> Result<Vec<Doubt>> {
    let path = normal(&last.path);
    let folders = Vec::from_iter(upwards(&path).skip(1).filter(|it| !it.is_empty()));
    let cues = folders.iter().copied().map(last_part).flat_map(|name| [Cue::Swept(name), Cue::Changed(name)]);
    let mut all = acts.traced(&Vec::from_iter(cues.chain([Cue::Sweep(last.conversation)])))?;
    all.retain(|it| {
        let is_above = folders.contains(&normal(&it.path).as_str());
        let is_in_time = until.is_none_or(|time| it.time <= Some(time));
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
pub(super) fn is_seen_again(acts: &Acts<'_>, content: &str, next: Option<&Traced>) -> Result<bool> {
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

fn doubt(cause: Cause, traced: &Traced) -> Doubt {
    Doubt { cause, at: Moment::of(traced) }
}
