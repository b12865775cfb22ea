//! The gate's verdict on a whole file, in the form in which it can be stored.

use std::io::{self, Read};
use std::ops::Range;

use annals_clients::read::{Reader, expansion_limit, redaction_mark};
use annals_clients::{Encoding, Framing, Grouping};
use annals_model::Hash;

use super::claim::Claim;
use super::gate::Gate;
use super::holes::{Blanked, Fingerprint, Fingerprinting, with_commas};
use super::judge::Origin;
use super::reason::{Reason, Withheld};
use super::survey::{Findings, Prefix, Survey};

/// Gives a file's bytes from their start, each time that it is called. For a database, that is its journal.
pub type Opener<'a> = &'a (dyn Fn() -> io::Result<Box<dyn Read + 'a>> + Sync);

#[derive(Debug)]
pub struct Verdict {
    pub form: Form,
    pub withheld: Option<Withheld>,
    /// The hash of the file, with its redactions made, where it has holes or is cut short.
    pub original: Option<Hash>,
}

/// What the archive may hold of a file.
#[derive(Debug)]
pub enum Form {
    Nothing,
    /// These bytes: a compressed file, a marked one, or the start of a forgotten session's file that a fork continues.
    Bytes(Vec<u8>),
    /// The file as [`Gate::edited`] reads it.
    Edited(Edits),
}

#[derive(Debug)]
pub struct Edits {
    bytes: Fingerprint,
    length: u64,
    /// Sorted.
    holes: Vec<Range<u64>>,
}

impl Verdict {
    fn nothing(reason: Reason) -> Self {
        Self { form: Form::Nothing, withheld: Some(Withheld { reason, records: 1 }), original: None }
    }

    /// Whether a text was redacted in a file that has this hash.
    pub fn is_redacted(&self, file: Hash) -> bool {
        match &self.form {
            Form::Nothing => false,
            Form::Bytes(_) => self.original.is_none(),
            Form::Edited(edits) => edits.bytes.hash != file,
        }
    }

    /// Whether it leaves a file that has this hash as it is.
    pub fn keeps(&self, file: Hash) -> bool {
        match &self.form {
            Form::Nothing => false,
            Form::Bytes(bytes) => Hash::of(bytes) == file,
            Form::Edited(edits) => self.original.is_none() && edits.bytes.hash == file,
        }
    }
}

impl Gate {
    /// Reads what a file's records claim. A `prefix` of it that is archived is not judged again.
    pub fn survey(
        &self,
        reader: Reader<'_>,
        file: Opener<'_>,
        prefix: Option<&Prefix>,
    ) -> io::Result<(Survey, Findings)> {
        let prefix = prefix.filter(|_| !matches!(reader.kind.encoding, Encoding::Zstd));
        let (mut survey, findings) =
            Survey::of(reader, &|| self.readable(reader, file), prefix, &self.exclusions)?;
        // A trace is a hash of text, and what was forgotten before a redaction left it of the text as it was.
        if !self.redactions.is_empty()
            && !self.traces.is_empty()
            && survey.bears_traces_of_text(reader)
            && self.redactions.occur_in_stream(decoded(reader, file)?)?
        {
            let (unredacted, _) = Survey::of(reader, &|| decoded(reader, file), None, &self.exclusions)?;
            survey.add_traces(unredacted, |trace| self.traces.contains(trace));
        }
        Ok((survey, findings))
    }

    /// Judges a file by its `survey`, or by a new one.
    pub fn screen(
        &self,
        reader: Reader<'_>,
        file: Opener<'_>,
        survey: Option<Survey>,
        origin: Origin<'_>,
    ) -> io::Result<Verdict> {
        if !matches!(reader.kind.encoding, Encoding::Zstd) {
            return self.screen_decoded(reader, file, survey, origin);
        }
        // It is judged and stored from one reading.
        let packed = read_all(file()?)?;
        let file: Opener<'_> = &|| Ok(Box::new(&packed[..]));
        let verdict = self.screen_decoded(reader, file, None, origin)?;
        let form = match &verdict.form {
            Form::Nothing => return Ok(verdict),
            _ if verdict.keeps(Fingerprinting::new(decoded(reader, file)?).finish()?.hash) => packed.clone(),
            Form::Bytes(bytes) => zstd::encode_all(&bytes[..], 0)?,
            Form::Edited(edits) => zstd::encode_all(self.edited(edits, decoded(reader, file)?), 0)?,
        };
        Ok(Verdict { form: Form::Bytes(form), ..verdict })
    }

    /// The verdict on a stored file that only a redaction can concern.
    pub fn redact(&self, file: impl Read) -> io::Result<Verdict> {
        let bytes = Fingerprinting::new(self.redactions.reader(file)).finish()?;
        let form = Form::Edited(Edits { length: bytes.size, bytes, holes: Vec::new() });
        Ok(Verdict { form, withheld: None, original: None })
    }

    /// The admitted bytes of `file`. Reading fails with [`io::ErrorKind::ResourceBusy`] if it was rewritten since.
    pub fn edited<'a>(&'a self, edits: &'a Edits, file: impl Read + 'a) -> impl Read + 'a {
        Blanked::new(edits.bytes.checked(self.redactions.reader(file)), &edits.holes).take(edits.length)
    }

    fn screen_decoded(
        &self,
        reader: Reader<'_>,
        file: Opener<'_>,
        survey: Option<Survey>,
        origin: Origin<'_>,
    ) -> io::Result<Verdict> {
        let (survey, reasons) = self.with_judge(reader, origin, |judge| {
            let survey = match survey {
                Some(survey) if !judge.needs_detail(&survey) => survey,
                Some(Survey { archived, bytes, .. }) => {
                    let (survey, _) = self.survey(reader, file, None)?;
                    Survey { archived: if survey.bytes.hash == bytes.hash { archived } else { 0 }, ..survey }
                }
                None => self.survey(reader, file, None)?.0,
            };
            let reasons = judge.file(&survey).map_or_else(|| Ok(judge.claims(&survey)), Err);
            io::Result::Ok((survey, reasons))
        })?;
        if let Some(start) = self.kept_start(reader, file, &survey, origin)? {
            let original = (start.len() as u64 != survey.bytes.size).then_some(survey.bytes.hash);
            return Ok(Verdict { form: Form::Bytes(start), original, ..Verdict::nothing(Reason::Forgotten) });
        }
        match reasons {
            Ok(reasons) => self.verdict(reader, file, survey, &reasons, origin),
            Err(reason) => Ok(Verdict::nothing(reason)),
        }
    }

    fn verdict(
        &self,
        reader: Reader<'_>,
        file: Opener<'_>,
        survey: Survey,
        reasons: &[Option<Reason>],
        origin: Origin<'_>,
    ) -> io::Result<Verdict> {
        let is_shared = reader.kind.grouping == Grouping::PerRecord;
        let judged = || survey.claims.iter().zip(reasons.iter().copied());
        // What is archived is no longer to be decided, and a tombstone has it erased there.
        let is_new = |(claim, _): &(&Claim, _)| claim.range.end > survey.archived;
        let mut withheld = None;
        judged().filter(is_new).filter_map(|(_, it)| it).for_each(|it| Withheld::add(&mut withheld, it));
        let mut holes: Vec<_> =
            judged().filter(is_new).filter_map(|(claim, it)| it.map(|_| claim.range.clone())).collect();
        let mut length = survey.bytes.size;
        let is_any_in =
            survey.archived > 0 || judged().any(|(claim, it)| it.is_none() && claim.says_something());
        match reader.kind.framing {
            _ if holes.is_empty() => {}
            // Other files have bytes that lie in no record.
            framing
                if !is_shared && framing != Framing::Lines
                    || !is_any_in && (!is_shared || framing != Framing::Lines) =>
            {
                return Ok(Verdict { form: Form::Nothing, withheld, original: None });
            }
            Framing::Lines if matches!(origin, Origin::Client { .. }) => {
                // Left off the end, what waits can follow as growth.
                let is_left_off =
                    |(_, it): &(_, Option<Reason>)| it.is_some_and(|it| !is_shared || it.is_waiting());
                if let Some((first, _)) = judged().rev().take_while(is_left_off).last() {
                    length = first.range.start.max(survey.archived);
                    holes.retain(|hole| hole.start < first.range.start);
                }
            }
            Framing::Lines | Framing::Text => {}
            _ => holes = with_commas(read_all(survey.bytes.checked(self.readable(reader, file)?))?, holes),
        }
        let original = (!holes.is_empty() || length < survey.bytes.size).then_some(survey.bytes.hash);
        let form = if length == 0 && original.is_some() {
            Form::Nothing
        } else if reader.is_known_by_text() && self.redactions.occur_in_stream(file()?)? {
            Form::Bytes(read_all(survey.bytes.checked(self.readable(reader, file)?))?)
        } else {
            Form::Edited(Edits { bytes: survey.bytes, length, holes })
        };
        Ok(Verdict { form, withheld, original })
    }

    /// The start of a forgotten session's file that stays, because a fork reads its first turns from it.
    fn kept_start(
        &self,
        reader: Reader<'_>,
        file: Opener<'_>,
        survey: &Survey,
        origin: Origin<'_>,
    ) -> io::Result<Option<Vec<u8>>> {
        for &(size, hash) in self.source(reader).atlas.forgotten.get(&survey.group).into_iter().flatten() {
            let start = read_all(self.readable(reader, file)?.take(size))?;
            // A later redaction changes the start, and not its length.
            let is_redacted = !self.redactions.is_empty()
                && (matches!(origin, Origin::Stored { .. }) && size == survey.bytes.size
                    || Hash::of(&read_all(decoded(reader, file)?.take(size))?) == hash);
            if Hash::of(&start) == hash || is_redacted {
                return Ok(Some(start));
            }
        }
        Ok(None)
    }

    fn readable<'s, 'a: 's>(
        &'s self,
        reader: Reader<'_>,
        file: Opener<'a>,
    ) -> io::Result<Box<dyn Read + 's>> {
        if !reader.is_known_by_text() || self.redactions.is_empty() {
            return Ok(Box::new(self.redactions.reader(decoded(reader, file)?)));
        }
        let original = read_all(file()?)?;
        let mut text = read_all(self.redactions.reader(&original[..]))?;
        if text != original {
            text.extend(redaction_mark(&original).bytes());
        }
        Ok(Box::new(io::Cursor::new(text)))
    }
}

/// The bytes that spans count. A compressed file ends where it is damaged.
fn decoded<'a>(reader: Reader<'_>, file: Opener<'a>) -> io::Result<Box<dyn Read + 'a>> {
    if !matches!(reader.kind.encoding, Encoding::Zstd) {
        return file();
    }
    let packed = read_all(file()?)?;
    let limit = expansion_limit(packed.len() as u64);
    Ok(Box::new(UntilDamage(zstd::Decoder::with_buffer(io::Cursor::new(packed))?.take(limit))))
}

struct UntilDamage<R>(R);

impl<R: Read> Read for UntilDamage<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        Ok(self.0.read(into).unwrap_or(0))
    }
}

fn read_all(mut bytes: impl Read) -> io::Result<Vec<u8>> {
    let mut all = Vec::new();
    bytes.read_to_end(&mut all).map(|_| all)
}
