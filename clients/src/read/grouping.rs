//! Says which group each record of a file belongs to.

use super::{Parsed, Reader};
use crate::Grouping;

impl Reader<'_> {
    /// The group of the file as a whole, where `header` is the first group that one of its records named.
    ///
    /// Records that name no group, such as the damaged lines of a shared file, belong here.
    pub fn file_group(&self, header: Option<&str>) -> String {
        match (&self.kind.grouping, header) {
            (Grouping::Path(group), _) => group.clone(),
            (Grouping::Header, Some(group)) => group.to_owned(),
            (Grouping::Header | Grouping::PerRecord, _) => format!("file:{}", self.path),
        }
    }

    /// Takes the group of a record that does not belong to the file's own, and notes the file's `header`.
    pub fn own_group(&self, parsed: &mut Parsed, header: &mut Option<String>) -> Option<String> {
        match self.kind.grouping {
            Grouping::PerRecord => return parsed.group.take(),
            Grouping::Header if header.is_none() => *header = parsed.group.take(),
            Grouping::Header | Grouping::Path(_) => {}
        }
        None
    }
}
