//! Follows a file whose records name no session from one session's header to another's.

use annals_model::event::{Key, Record, Role};
use serde::{Deserialize, Serialize};

use crate::kit::{FILE_START, Header};

/// So many sessions can write to one file in turns, and be told apart by their records' parents.
const MAX_OPEN: usize = 8;

/// This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sections {
    stage: Stage,
    /// The id in the file's own header, which need not be its group's name.
    own: Option<String>,
    /// The last is that of the latest record.
    open: Vec<Section>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Stage {
    #[default]
    Unread,
    /// Nothing was said yet.
    Opening,
    Begun,
    /// The file is a fork's, so all in it is its own.
    Forked,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Section {
    /// `None` for the file's own.
    session: Option<String>,
    last: Option<Key>,
}

impl Sections {
    /// The session of the latest record, unless that is the file's own.
    pub fn stray(&self) -> Option<&str> {
        self.open.last()?.session.as_deref()
    }

    /// Takes in the next record of a file whose own group is `group`.
    pub(super) fn follow(&mut self, header: Option<Header>, record: &Record, group: Option<&str>) {
        if self.stage == Stage::Unread {
            // Forgetting a session blanks its records, and leaves those of another.
            self.stage = if record.offset > FILE_START { Stage::Begun } else { Stage::Opening };
            self.open.push(Section::default());
        }
        let continued = match header {
            Some(header) => {
                let session = self.opened_by(header, record, group);
                self.open.iter().position(|it| it.session == session).or_else(|| {
                    self.open.push(Section { session, last: None });
                    None
                })
            }
            None => self.open.iter().rposition(|it| it.last.is_some() && it.last == record.parent),
        };
        if let Some(at) = continued {
            self.open[at..].rotate_left(1);
        } else if self.open.len() > MAX_OPEN {
            self.open.remove(0);
        }
        if let Some(section) = self.open.last_mut() {
            section.last = record.id.or(section.last);
        }
        if self.stage == Stage::Opening && record.messages().any(|it| it.role != Role::Context) {
            self.stage = Stage::Begun;
        }
    }

    fn opened_by(&mut self, header: Header, record: &Record, group: Option<&str>) -> Option<String> {
        if self.stage == Stage::Opening {
            let descends = || record.sessions().any(|it| it.forked_from.is_some() || it.parent.is_some());
            match &header {
                Header::SessionOrCopy(id) if group != Some(id.as_str()) || descends() => {
                    self.stage = Stage::Forked
                }
                Header::SessionOrCopy(_) => {}
                Header::Session(id) => _ = self.own.get_or_insert_with(|| id.clone()),
            }
        }
        let (Header::Session(id) | Header::SessionOrCopy(id)) = header;
        let is_own = self.stage == Stage::Forked || [group, self.own.as_deref()].contains(&Some(id.as_str()));
        (!is_own).then_some(id)
    }
}
