//! A file's text as changes are matched against it: without layout, and without the lines that are only that.

use std::ops::Range;

use annals_search::{Print, words};

#[derive(Default)]
pub(super) struct Page {
    /// All words, with nothing between them.
    pub bytes: Vec<u8>,
    /// Where each word starts.
    pub starts: Vec<usize>,
    pub rows: Vec<Row>,
}

/// A line that has words.
pub(super) struct Row {
    /// Counted from 1.
    pub number: usize,
    pub bytes: Range<usize>,
    pub print: Print,
}

impl Page {
    pub(super) fn new<'a>(lines: impl Iterator<Item = (usize, &'a str)>) -> Self {
        let mut page = Self::default();
        for (number, line) in lines {
            let start = page.bytes.len();
            for word in words(line) {
                page.starts.push(page.bytes.len());
                page.bytes.extend(word);
            }
            if page.bytes.len() > start {
                page.rows.push(Row {
                    number,
                    bytes: start..page.bytes.len(),
                    print: Print::of(&page.bytes[start..]),
                });
            }
        }
        page
    }

    /// The rows that hold any of these bytes.
    pub(super) fn rows_of(&self, bytes: &Range<usize>) -> Range<usize> {
        self.rows.partition_point(|it| it.bytes.end <= bytes.start)
            ..self.rows.partition_point(|it| it.bytes.start < bytes.end)
    }

    /// The numbers of the lines that hold any part of `text`.
    pub(super) fn lines_with(&self, text: &str) -> Vec<usize> {
        let wanted = Vec::from_iter(words(text).flatten().copied());
        let starts = memchr::memmem::find_iter(&self.bytes, &wanted).filter(|_| !wanted.is_empty());
        starts.flat_map(|at| &self.rows[self.rows_of(&(at..at + wanted.len()))]).map(|it| it.number).collect()
    }
}
