//! A key, which encrypts and names objects, and the files in which a remote keeps its keys.

use std::io::{Read, Write};

use age::secrecy::{ExposeSecret, SecretString};
use age::{DecryptError, EncryptError, pq, scrypt};
use annals_store::Hash;
use serde::{Deserialize, Serialize};

const FORMAT_LABEL: &str = "# annals remote format ";
pub(crate) const FORMAT_VERSION: u32 = 2;
const NAMING_CONTEXT: &str = "annals remote format 1 names";
/// scrypt takes 128 MiB at this cost. age would choose by the machine's speed, up to gigabytes.
const WORK_FACTOR: u8 = 17;
const HEADER_ROOM: usize = 4 << 10;
/// The stopgap holds no key, so its passphrase is no secret.
const STOPGAP_PASSPHRASE: &str = "upgrade annals";

#[derive(Clone)]
pub(crate) struct Key {
    identity: pq::Identity,
    /// Never published, so only a holder of the key can write an object that decrypts.
    recipient: pq::Recipient,
    naming: [u8; 32],
}

/// Why a key did not open something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unopened {
    /// Or the bytes that name its key were altered, which looks the same.
    OtherKey,
    Damaged,
}

impl Key {
    pub(crate) fn generate() -> Self {
        Self::new(pq::Identity::generate())
    }

    fn new(identity: pq::Identity) -> Self {
        let naming = blake3::derive_key(NAMING_CONTEXT, identity.to_string().expose_secret().as_bytes());
        Self { recipient: identity.to_public(), identity, naming }
    }

    pub(crate) fn parse(line: &str) -> Option<Self> {
        line.parse().ok().map(Self::new)
    }

    /// What a pack is called on the remote.
    pub(crate) fn name(&self, pack: Hash) -> Hash {
        blake3::keyed_hash(&self.naming, pack.as_bytes()).into()
    }

    pub(crate) fn encrypt(&self, plain: &[u8]) -> Result<Vec<u8>, EncryptError> {
        encrypt_to(std::slice::from_ref(self), plain)
    }

    pub(crate) fn decrypt(&self, sealed: &[u8]) -> Result<Vec<u8>, Unopened> {
        let identity = std::iter::once(&self.identity as &dyn age::Identity);
        let mut plain = Vec::with_capacity(sealed.len());
        match age::Decryptor::new_buffered(sealed).and_then(|it| it.decrypt(identity)) {
            Ok(mut reader) => reader.read_to_end(&mut plain).map(|_| plain).map_err(|_| Unopened::Damaged),
            Err(DecryptError::NoMatchingKeys) => Err(Unopened::OtherKey),
            Err(_) => Err(Unopened::Damaged),
        }
    }
}

fn encrypt_to(keys: &[Key], plain: &[u8]) -> Result<Vec<u8>, EncryptError> {
    // `age::encrypt` reserves too little, and growing a pack's buffer doubles it.
    let sealed = Vec::with_capacity(plain.len() + plain.len() / 1024 + HEADER_ROOM);
    let recipients = keys.iter().map(|key| &key.recipient as &dyn age::Recipient);
    let mut writer = age::Encryptor::with_recipients(recipients)?.wrap_output(sealed)?;
    writer.write_all(plain)?;
    Ok(writer.finish()?)
}

/// A key file that has been opened.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct KeyFile {
    /// An age identity file, whose first line names the format.
    #[serde(rename = "key")]
    text: String,
    /// The file as it lies on the remote.
    pub wrapped: Vec<u8>,
}

impl KeyFile {
    pub(crate) fn under_passphrase(keys: &[Key], passphrase: &str) -> Result<Self, EncryptError> {
        let text = text_of(keys);
        Ok(Self { wrapped: wrap(&text, passphrase, WORK_FACTOR)?, text })
    }

    /// A file that gives all of `keys` to whoever has one of them.
    pub(crate) fn joining(keys: &[Key]) -> Result<Self, EncryptError> {
        let text = text_of(keys);
        Ok(Self { wrapped: encrypt_to(keys, text.as_bytes())?, text })
    }

    pub(crate) fn open_with_passphrase(wrapped: &[u8], passphrase: &str) -> Option<Self> {
        unwrap(wrapped, passphrase, WORK_FACTOR + 1).map(|text| Self::new(wrapped, &text))
    }

    pub(crate) fn open_with_key(wrapped: &[u8], key: &Key) -> Option<Self> {
        key.decrypt(wrapped).ok().map(|text| Self::new(wrapped, &text))
    }

    fn new(wrapped: &[u8], text: &[u8]) -> Self {
        Self { text: String::from_utf8_lossy(text).into_owned(), wrapped: wrapped.to_vec() }
    }

    /// What names no format can only be of a later one.
    pub(crate) fn format(&self) -> u32 {
        let named = self.text.lines().next().and_then(|it| it.strip_prefix(FORMAT_LABEL)?.parse().ok());
        named.unwrap_or(u32::MAX)
    }

    /// The text of each of its keys.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
    }
}

/// A file for the place of `key` that stops format 1, for a machine that lacks the passphrase to write a real one.
pub(crate) fn stopgap() -> Result<Vec<u8>, EncryptError> {
    wrap(&text_of(&[]), STOPGAP_PASSPHRASE, 1)
}

pub(crate) fn is_stopgap(wrapped: &[u8]) -> bool {
    unwrap(wrapped, STOPGAP_PASSPHRASE, 1).is_some()
}

/// Whether somebody's passphrase may open it.
pub(crate) fn takes_passphrase(wrapped: &[u8]) -> bool {
    age::Decryptor::new_buffered(wrapped).is_ok_and(|it| it.is_scrypt()) && !is_stopgap(wrapped)
}

fn text_of(keys: &[Key]) -> String {
    let lines = keys.iter().map(|key| format!("{}\n", key.identity.to_string().expose_secret()));
    format!("{FORMAT_LABEL}{FORMAT_VERSION}\n{}", lines.collect::<String>())
}

fn wrap(text: &str, passphrase: &str, work_factor: u8) -> Result<Vec<u8>, EncryptError> {
    let mut recipient = scrypt::Recipient::new(SecretString::from(passphrase));
    recipient.set_work_factor(work_factor);
    age::encrypt(&recipient, text.as_bytes())
}

fn unwrap(wrapped: &[u8], passphrase: &str, max_work_factor: u8) -> Option<Vec<u8>> {
    let mut identity = scrypt::Identity::new(SecretString::from(passphrase));
    identity.set_max_work_factor(max_work_factor);
    age::decrypt(&identity, wrapped).ok()
}
