//! Cuts a document into its items as it is read, whatever its size.

use std::io::{self, Read};

use annals_clients::Client;
use annals_clients::exports::{self, CARD};
use annals_clients::read::MAX_RECORD;
use memchr::memmem;
use serde::de::IgnoredAny;

/// How much is read at a time, and so how much of a file must show that it may be an export.
const BLOCK: usize = 2 << 20;
const BOM: &[u8] = b"\xef\xbb\xbf";

pub(super) struct Items<R> {
    bytes: R,
    buffer: Vec<u8>,
    /// Where the unread part of `buffer` starts.
    start: usize,
    /// How many bytes came before `buffer`.
    passed: u64,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// In a JSON array.
    Elements,
    /// On a Takeout page.
    Cards,
    /// Before a JSON object, or lines of them, which are one item.
    Whole,
    Ended,
}

impl<R: Read> Items<R> {
    /// `None` if its start shows that it is no export of `clients`.
    pub(super) fn of(bytes: R, clients: &[&dyn Client]) -> io::Result<Option<Self>> {
        let mut items = Self { bytes, buffer: Vec::new(), start: 0, passed: 0, stage: Stage::Ended };
        items.read_more()?;
        if matches!(
            items.buffer[..],
            [0xff, 0xfe, b'[' | b'{' | b'<', ..] | [0xfe, 0xff, 0, b'[' | b'{' | b'<', ..]
        ) {
            return Err(io::Error::other("the text is UTF-16; save the file as UTF-8 and import again"));
        }
        let head = items.buffer.strip_prefix(BOM).unwrap_or(&items.buffer).trim_ascii_start();
        let opening = match (head.first(), after(head, &["{", "\"conversations\"", ":", "["])) {
            _ if !exports::may_open(clients, head) => None,
            (_, Some(rest)) => Some((Stage::Elements, rest)),
            (Some(b'['), _) => Some((Stage::Elements, &head[1..])),
            (Some(b'{'), _) => Some((Stage::Whole, head)),
            (Some(b'<'), _) => memmem::find(head, CARD.as_bytes()).map(|at| (Stage::Cards, &head[at..])),
            _ => None,
        };
        let opening = opening.map(|(stage, rest)| (stage, items.buffer.len() - rest.len()));
        Ok(opening.map(|(stage, start)| Self { stage, start, ..items }))
    }

    fn element(&mut self) -> io::Result<Option<Vec<u8>>> {
        loop {
            let unread = &self.buffer[self.start..];
            self.start += unread.iter().take_while(|it| it.is_ascii_whitespace() || **it == b',').count();
            if self.buffer.get(self.start) == Some(&b']') {
                // A zip checks its entry at the very end.
                return io::copy(&mut self.bytes, &mut io::sink()).map(|_| None);
            }
            let mut values =
                serde_json::Deserializer::from_slice(&self.buffer[self.start..]).into_iter::<IgnoredAny>();
            let (value, length) = (values.next(), values.byte_offset());
            match value {
                Some(Ok(_)) => return Ok(Some(self.take(length))),
                // A number that the buffer cuts after its point is no mere early end to serde_json.
                Some(Err(error)) if !error.is_eof() && !self.is_at_end(&error) => {
                    return Err(self.damage(&error));
                }
                _ if self.read_more()? => {}
                _ => return Err(self.ends_early()),
            }
        }
    }

    /// Whether the parser gave up at the buffer's last byte.
    fn is_at_end(&self, error: &serde_json::Error) -> bool {
        let unread = &self.buffer[self.start..];
        let last_line = unread.rsplit(|it| *it == b'\n').next().unwrap_or_default();
        error.line() > memchr::memchr_iter(b'\n', unread).count() && error.column() >= last_line.len()
    }

    fn card(&mut self) -> io::Result<Option<Vec<u8>>> {
        loop {
            if let Some(next) = memmem::find(&self.buffer[self.start + 1..], CARD.as_bytes()) {
                let mut card = self.take(next + 1);
                card.truncate(card.trim_ascii_end().len());
                return Ok(Some(card));
            }
            if !self.read_more()? {
                self.stage = Stage::Ended;
                let length = element_length(&self.buffer[self.start..]).ok_or_else(|| self.ends_early())?;
                return Ok(Some(self.take(length)));
            }
        }
    }

    fn whole(&mut self) -> io::Result<Option<Vec<u8>>> {
        while self.read_more()? {}
        self.stage = Stage::Ended;
        match serde_json::Deserializer::from_slice(&self.buffer).into_iter::<IgnoredAny>().next() {
            Some(Err(error)) if error.is_eof() => Err(self.ends_early()),
            Some(Err(error)) => Err(self.damage(&error)),
            _ => Ok(Some(std::mem::take(&mut self.buffer))),
        }
    }

    fn take(&mut self, length: usize) -> Vec<u8> {
        self.start += length;
        self.buffer[self.start - length..self.start].to_vec()
    }

    /// Drops what was taken and at least doubles the rest, so that a long item is scanned only a few times.
    fn read_more(&mut self) -> io::Result<bool> {
        self.buffer.drain(..self.start);
        self.passed += std::mem::take(&mut self.start) as u64;
        let room = (MAX_RECORD + 1).saturating_sub(self.buffer.len());
        if room == 0 {
            return Err(self.fault(&format!("is longer than the limit of {} MiB", MAX_RECORD >> 20)));
        }
        let wanted = self.buffer.len().max(BLOCK).min(room) as u64;
        Ok(self.bytes.by_ref().take(wanted).read_to_end(&mut self.buffer)? > 0)
    }

    fn ends_early(&self) -> io::Error {
        self.fault("is cut off; download the export again")
    }

    /// A message about syntax never quotes the text.
    fn damage(&self, error: &serde_json::Error) -> io::Error {
        self.fault(&format!("is not valid JSON ({error} of it); download the export again"))
    }

    fn fault(&self, what: &str) -> io::Error {
        io::Error::other(format!("the entry at byte {} {what}", self.passed + self.start as u64))
    }
}

impl<R: Read> Iterator for Items<R> {
    type Item = io::Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        let item = match self.stage {
            Stage::Elements => self.element(),
            Stage::Cards => self.card(),
            Stage::Whole => self.whole(),
            Stage::Ended => Ok(None),
        };
        if !matches!(item, Ok(Some(_))) {
            self.stage = Stage::Ended;
        }
        item.transpose()
    }
}

/// What follows `tokens`, if `json` starts with them.
fn after<'a>(json: &'a [u8], tokens: &[&str]) -> Option<&'a [u8]> {
    tokens.iter().try_fold(json, |rest, token| rest.trim_ascii_start().strip_prefix(token.as_bytes()))
}

/// The length of the `div` that starts `html`, if it ends.
fn element_length(html: &[u8]) -> Option<usize> {
    const END: &[u8] = b"</div>";
    let mut depth = 0;
    let end = memchr::memchr_iter(b'<', html).find(|&at| {
        depth += i64::from(html[at..].starts_with(b"<div")) - i64::from(html[at..].starts_with(END));
        depth == 0
    });
    end.map(|at| at + END.len())
}

#[cfg(test)]
mod tests {
    use annals_clients::CLIENTS;

    use super::*;

    fn cut(document: &str) -> io::Result<Vec<String>> {
        let items = Items::of(document.as_bytes(), CLIENTS)?.into_iter().flatten();
        items.map(|it| Ok(String::from_utf8_lossy(&it?).into_owned())).collect()
    }

    #[test]
    fn an_element_is_whole_wherever_a_block_ends_in_it() {
        let second = "{\"a\": [-1.5e+3, true, null, \"\\ud83d]\\\"é\"],\n \"b\": {}}";
        for overhang in 0..second.len() + 4 {
            let first = format!("{{\"mapping\": \"{}\"}}", "x".repeat(BLOCK - 16 - overhang));
            assert!(cut(&format!("[{first}, {second}]\n")).unwrap() == [&first, second], "{overhang}");
        }
    }

    #[test]
    fn a_list_may_be_wrapped_and_must_end() {
        let chat = r#"{"mapping": {}}"#;
        assert_eq!(cut(&format!("\u{feff}{{ \"conversations\": [\r\n{chat}\r\n]}}")).unwrap(), [chat]);
        assert!(cut(&format!("[{chat},")).unwrap_err().to_string().contains("byte 17 is cut off"));
        assert!(cut(&format!("[{chat}, {{oops}}]")).unwrap_err().to_string().contains("not valid JSON"));
    }

    #[test]
    fn a_card_is_the_same_wherever_it_lies_on_its_page() {
        let card = format!("{CARD}\"><div>Gemini Apps</div></div>");
        assert_eq!(cut(&format!("<html><div>{card}\n{card}</div></html>")).unwrap(), [&*card, &*card]);
        assert!(cut(&card[..card.len() - 1]).is_err());
    }
}
