//! Says which group each record of a file belongs to.

use annals_model::event::{Event, Link, Record, StateKind};

use super::sections::Sections;
use super::{Parsed, Reader};
use crate::Grouping;
use crate::kit::{FILE_START, own_group};

/// What stands for the header of a file whose own records have not begun.
const BEFORE_TREE: &str = "/";
const AMONG_COPIES: &str = "";

/// What the records so far say of the groups of those to come. A reading that carries on starts from it.
#[derive(Clone, Debug, Default)]
pub struct Heading {
    /// The first group that a record named. Where the path names it, this is no name until its own records begin.
    pub header: Option<String>,
    pub sections: Sections,
}

impl Reader<'_> {
    /// The group of the file as a whole, where `header` is the first group that one of its records named.
    ///
    /// Records that name no group, such as the damaged lines of a shared file, belong here.
    pub fn file_group(&self, header: Option<&str>) -> String {
        match (&self.kind.grouping, header) {
            (Grouping::Path(group), _) => group.clone(),
            (Grouping::Header, Some(group)) => group.to_owned(),
            (Grouping::Header | Grouping::PerRecord, _) => own_group(self.path),
        }
    }

    /// Takes the group of a record that does not belong to the file's own.
    pub fn own_group(
        &self,
        parsed: &mut Parsed,
        Heading { header, sections }: &mut Heading,
    ) -> Option<String> {
        match self.kind.grouping {
            Grouping::PerRecord => return parsed.group.take(),
            Grouping::Header if header.is_none() => *header = parsed.group.take(),
            Grouping::Path(ref own) if header.as_ref() != Some(own) => {
                let Record { id, parent, offset, .. } = parsed.record;
                // Forgetting a session blanks its records, and leaves the strays, which continue another's.
                let follows_blanks = header.is_none() && offset > FILE_START;
                let is_before_tree = header.as_deref().is_none_or(|it| it == BEFORE_TREE);
                // Claude Code links a fork's copies anew, so the first has no parent, but for a compaction's logical one.
                let is_compaction = || parsed.record.states().any(|it| it.kind == StateKind::Compaction);
                let continues_another =
                    is_before_tree && parent.is_some() && (follows_blanks || !is_compaction());
                let has_begun =
                    parsed.owner.as_ref().is_some_and(|it| it == own && id.is_some() || continues_another);
                // A fork copies only the tree, so a title belongs to the session that it names wherever it lies.
                let stray = parsed.owner.take_if(|it| it != own && id.is_none() && parent.is_none());
                if stray.is_none() || !follows_blanks {
                    let so_far = if is_before_tree && id.is_none() { BEFORE_TREE } else { AMONG_COPIES };
                    *header = Some(if has_begun { own } else { so_far }.to_owned());
                }
                if stray.is_some() {
                    return stray;
                }
            }
            Grouping::Header | Grouping::Path(_) => {}
        }
        let own = if let Grouping::Path(own) = &self.kind.grouping { Some(own) } else { header.as_ref() };
        sections.follow(parsed.opens.take(), &parsed.record, own.map(String::as_str));
        if let Some(stray) = sections.stray() {
            return Some(stray.to_owned());
        }
        let owner = parsed.owner.take().filter(|owner| {
            header.as_ref().is_some_and(|own| ![BEFORE_TREE, AMONG_COPIES, owner].contains(&&**own))
        })?;
        unmark_copy(&mut parsed.record.events, &owner);
        Some(owner)
    }
}

/// A parser sees one record, and so takes a stray of `owner` for a fork's copy from there.
fn unmark_copy(events: &mut Vec<Event>, owner: &str) {
    let mut sessions =
        events.iter_mut().filter_map(|it| if let Event::Session(it) = it { Some(it) } else { None });
    if sessions.any(|session| session.forked_from.take_if(|from| from == owner).is_some()) {
        events.retain(|event| *event != Event::Link(Link::Copy));
    }
}
