//! Cuts the exports that a person hands in into small files: one for each conversation, entry and image.
//!
//! Only what a client knows as its own comes out, so account files never do. Nothing is unpacked to disk, and
//! memory follows the largest conversation.

mod bundle;
mod items;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};

use annals_clients::read::MAX_RECORD;
use annals_clients::{Client, exports};

use self::bundle::Bundle;
pub use self::bundle::Given;
use self::items::Items;
use crate::discover::Remark;

const EXPECTED: &str = "it holds no conversation that annals knows. Expected the zip or the unpacked folder of an \
    account export, or in it the conversations.json of ChatGPT or Claude.ai, or Gemini's MyActivity.json or .html; \
    or the .json or .jsonl of Qwen Code's /export";
const NOT_HISTORY: &str = "neither conversations nor one of their images";

/// A file for the archive, with the bytes that it has in its export.
pub struct Part {
    pub client: &'static dyn Client,
    /// Which of the given files it came from.
    pub given: usize,
    pub path: String,
    pub bytes: Vec<u8>,
}

/// Exports that are open for reading.
pub struct Exports<'a> {
    given: &'a [Given],
    clients: &'a [&'static dyn Client],
    bundle: Bundle,
    /// The members from which something came, or that could not be read.
    used: BTreeSet<usize>,
    /// By how its name starts, the sessions that point to each image.
    images: BTreeMap<String, BTreeMap<(&'static str, String), &'static dyn Client>>,
    failed: Vec<Remark>,
}

/// What did not come out.
pub struct Rest {
    pub skipped: Vec<Remark>,
    pub failed: Vec<Remark>,
}

impl<'a> Exports<'a> {
    /// Lists what is in them, and refuses each zip that is unsafe.
    pub fn open(given: &'a [Given], clients: &'a [&'static dyn Client]) -> Self {
        let (used, images, failed) = Default::default();
        Self { given, clients, bundle: Bundle::of(given), used, images, failed }
    }

    /// Passes each part to `take`, with how many bytes have been read, and of how many.
    pub fn cut<E>(mut self, take: &mut dyn FnMut(Part, [u64; 2]) -> Result<(), E>) -> Result<Rest, E> {
        let (mut done, total) = (0, self.bundle.members.iter().map(|it| it.size).sum());
        let mut take = |part: Part| {
            done += part.bytes.len() as u64;
            take(part, [done.min(total), total])
        };
        for member in 0..self.bundle.members.len() {
            if self.bundle.members[member].may_be_document
                && let Err(error) = self.cut_document(member, &mut take)?
            {
                self.fail(member, error);
            }
        }
        // A large export comes in several zips, so an image may lie in any of them.
        let names: BTreeMap<_, _> = self.bundle.members.iter().map(|it| it.file_name()).zip(0..).collect();
        for (name, sessions) in std::mem::take(&mut self.images) {
            let longer =
                names.range(name.clone()..).map_while(|(own, &at)| Some((own.strip_prefix(&name)?, at)));
            // The name with only an ending comes before one that goes on.
            let (exact, further): (Vec<_>, Vec<_>) =
                longer.partition(|(rest, _)| rest.is_empty() || rest.starts_with('.'));
            for (_, member) in
                exact.into_iter().chain(further.into_iter().filter(|(rest, _)| rest.starts_with('-')))
            {
                if self.take_image(member, &name, &sessions, &mut take)? {
                    break;
                }
            }
        }
        Ok(self.rest())
    }

    /// The inner error is the document's, whose conversations up to there have been taken.
    fn cut_document<E>(
        &mut self,
        member: usize,
        take: &mut impl FnMut(Part) -> Result<(), E>,
    ) -> Result<io::Result<()>, E> {
        let (given, mut unknown) = (self.bundle.members[member].given, 0);
        let items = match self.bundle.open(member).and_then(|it| Items::of(it, self.clients)) {
            Ok(items) => items,
            Err(error) => return Ok(Err(error)),
        };
        let (mut ordered, mut outcome) = (Vec::new(), Ok(()));
        for bytes in items.into_iter().flatten() {
            let bytes = match bytes {
                Ok(bytes) => bytes,
                Err(error) => {
                    outcome = Err(error);
                    break;
                }
            };
            let Some((client, item)) = exports::identify(self.clients, &bytes) else {
                unknown += 1;
                continue;
            };
            self.used.insert(member);
            for image in item.images {
                self.images.entry(image).or_default().insert((client.id(), item.session.clone()), client);
            }
            ordered.extend(exports::needs_order(client).then(|| item.path.clone()));
            take(Part { client, given, path: item.path, bytes })?;
        }
        for bytes in exports::orders(self.clients, &ordered).into_iter().map(String::into_bytes) {
            if let Some((client, item)) = exports::identify(self.clients, &bytes) {
                take(Part { client, given, path: item.path, bytes })?;
            }
        }
        if unknown > 0 && self.used.contains(&member) {
            let reason = format!("entries that are no conversation: {unknown}");
            self.bundle.skipped.push(Remark::new(&self.bundle.members[member].path, reason));
        }
        Ok(outcome)
    }

    /// Tells whether the member is an image.
    fn take_image<E>(
        &mut self,
        member: usize,
        name: &str,
        sessions: &BTreeMap<(&'static str, String), &'static dyn Client>,
        take: &mut impl FnMut(Part) -> Result<(), E>,
    ) -> Result<bool, E> {
        let given = self.bundle.members[member].given;
        let bytes = match self.bundle.open(member).and_then(|file| read_image(file, name, MAX_RECORD)) {
            Ok(bytes) => bytes,
            Err(error) => {
                self.fail(member, error);
                return Ok(false);
            }
        };
        for ((_, session), &client) in sessions {
            let Some(path) = exports::image_path(session, name, &bytes) else { return Ok(false) };
            self.used.insert(member);
            take(Part { client, given, path, bytes: bytes.clone() })?;
        }
        Ok(true)
    }

    fn fail(&mut self, member: usize, error: io::Error) {
        self.used.insert(member);
        self.failed.push(Remark::new(&self.bundle.members[member].path, error));
    }

    fn rest(self) -> Rest {
        let Bundle { members, mut skipped, refused, .. } = self.bundle;
        let mut accounted: BTreeSet<_> = self.used.iter().map(|&at| members[at].given).collect();
        accounted.extend(refused.iter().map(|(given, _)| *given));
        let unused = members.iter().enumerate().filter(|(at, _)| !self.used.contains(at)).map(|(_, it)| it);
        let unused = unused.filter(|it| accounted.contains(&it.given));
        skipped.extend(unused.map(|it| Remark::new(&it.path, NOT_HISTORY)));
        let has_zips = |given| members.iter().any(|it| it.given == given && it.is_inner_zip());
        let unknown = self.given.iter().enumerate().filter(|(at, _)| !accounted.contains(at));
        let unknown = unknown.map(|(at, it)| {
            let reason = if has_zips(at) {
                "it holds further zips; unpack it, and import the folder"
            } else {
                EXPECTED
            };
            Remark::new(it.name(), reason)
        });
        let failed = refused.into_iter().map(|(_, it)| it).chain(self.failed).chain(unknown).collect();
        Rest { skipped, failed }
    }
}

/// All of an image of up to `limit` bytes. Of any other file, only the start that tells it from one.
fn read_image(mut file: impl Read, name: &str, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.by_ref().take(16).read_to_end(&mut bytes)?;
    if exports::image_path("", name, &bytes).is_some() {
        file.take((limit + 1).saturating_sub(bytes.len()) as u64).read_to_end(&mut bytes)?;
    }
    if bytes.len() > limit {
        return Err(io::Error::other(format!(
            "it is larger than the limit of {} MiB for an image",
            limit >> 20
        )));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::read_image;

    #[test]
    fn an_image_is_read_whole_or_refused() {
        let mut image = b"\x89PNG\r\n\x1a\n".to_vec();
        image.resize(1 << 20, 7);
        assert!(read_image(&image[..], "a", 1 << 20).is_ok_and(|bytes| bytes == image));
        image.push(7);
        let refusal = read_image(&image[..], "a", 1 << 20).err().map(|error| error.to_string());
        assert_eq!(refusal.as_deref(), Some("it is larger than the limit of 1 MiB for an image"));
    }
}
