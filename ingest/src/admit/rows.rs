//! Judges a database row by row, as its new lines are stored.

use std::io;

use annals_clients::read::Reader;

use super::claim::Claim;
use super::gate::Gate;
use super::judge::Origin;
use super::reason::Withheld;
use super::survey::{Findings, Survey};

impl Gate {
    /// Reads the new lines of a database's journal, which `lines` passes on with their redactions made.
    pub fn survey_rows(
        &self,
        reader: Reader<'_>,
        lines: impl FnOnce(&mut dyn FnMut(&[u8]) -> io::Result<()>) -> io::Result<()>,
    ) -> io::Result<Findings> {
        let mut findings = Findings::default();
        let mut sink = |parsed| drop(findings.add(reader, parsed, &self.exclusions));
        lines(&mut |line| reader.read(line, 0, &mut sink).map(drop))?;
        Ok(findings)
    }

    /// Runs `work` with a test of whether a new line of a database's journal may be stored.
    pub fn screen_rows<T>(
        &self,
        reader: Reader<'_>,
        origin: Origin<'_>,
        work: impl FnOnce(&mut dyn FnMut(&[u8]) -> bool) -> T,
    ) -> io::Result<(Option<T>, Option<Withheld>)> {
        let (survey, _) = Survey::of(reader, &|| Ok(Box::new(io::empty())), None, &self.exclusions)?;
        Ok(self.with_judge(reader, origin, |judge| {
            if let Some(reason) = judge.file(&survey) {
                return (None, Some(Withheld { reason, records: 1 }));
            }
            let mut withheld = None;
            let result = work(&mut |line| {
                let mut claim = match reader.record(line.trim_ascii_end(), 0) {
                    Ok(mut parsed) => {
                        let group = reader.own_group(&mut parsed, &mut Default::default());
                        Claim::of(reader, group.as_deref(), &parsed.record, &self.exclusions)
                    }
                    Err(_) => Claim::unreadable(0..0),
                };
                if claim.is_unreadable() {
                    // Reading from memory cannot fail.
                    _ = claim.salvage(line, &self.exclusions);
                }
                judge.claim(&survey, &claim).map(|reason| Withheld::add(&mut withheld, reason)).is_none()
            });
            (Some(result), withheld)
        }))
    }
}
