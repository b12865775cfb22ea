//! A remote's one key, which encrypts and names its objects.

use std::io::{Read, Write};

use age::secrecy::{ExposeSecret, SecretString};
use age::{pq, scrypt};
use annals_store::Hash;

use crate::error::Error;

const FORMAT_LABEL: &str = "# annals remote format ";
const FORMAT_VERSION: u32 = 1;
const NAMING_CONTEXT: &str = "annals remote format 1 names";
/// scrypt takes 128 MiB at this cost. age would choose by the machine's speed, up to gigabytes.
const WORK_FACTOR: u8 = 17;
const HEADER_ROOM: usize = 4 << 10;

pub(crate) struct Key {
    identity: pq::Identity,
    /// Never published, so only a holder of the key can write an object that decrypts.
    recipient: pq::Recipient,
    naming: [u8; 32],
}

impl Key {
    pub(crate) fn generate() -> Self {
        Self::new(pq::Identity::generate())
    }

    fn new(identity: pq::Identity) -> Self {
        let naming = blake3::derive_key(NAMING_CONTEXT, identity.to_string().expose_secret().as_bytes());
        Self { recipient: identity.to_public(), identity, naming }
    }

    /// An age identity file.
    pub(crate) fn text(&self) -> String {
        format!("{FORMAT_LABEL}{FORMAT_VERSION}\n{}\n", self.identity.to_string().expose_secret())
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let identity = text.strip_prefix(&format!("{FORMAT_LABEL}{FORMAT_VERSION}\n"))?;
        identity.trim_end().parse().ok().map(Self::new)
    }

    pub(crate) fn wrap(&self, passphrase: &str) -> Result<Vec<u8>, age::EncryptError> {
        let mut recipient = scrypt::Recipient::new(SecretString::from(passphrase));
        recipient.set_work_factor(WORK_FACTOR);
        age::encrypt(&recipient, self.text().as_bytes())
    }

    /// `location` is for errors.
    pub(crate) fn unwrap(wrapped: &[u8], passphrase: &str, location: String) -> Result<Self, Error> {
        let mut identity = scrypt::Identity::new(SecretString::from(passphrase));
        identity.set_max_work_factor(WORK_FACTOR + 1);
        match age::decrypt(&identity, wrapped) {
            Ok(text) => Self::parse(&String::from_utf8_lossy(&text)).ok_or(Error::NewerFormat(location)),
            Err(age::DecryptError::DecryptionFailed) => Err(Error::WrongPassphrase(location)),
            Err(_) => Err(Error::Damaged(format!("{location}/key"))),
        }
    }

    /// What a pack is called on the remote.
    pub(crate) fn name(&self, pack: Hash) -> Hash {
        blake3::keyed_hash(&self.naming, pack.as_bytes()).into()
    }

    pub(crate) fn encrypt(&self, plain: &[u8]) -> Result<Vec<u8>, age::EncryptError> {
        // `age::encrypt` reserves too little, and growing a pack's buffer doubles it.
        let sealed = Vec::with_capacity(plain.len() + plain.len() / 1024 + HEADER_ROOM);
        let encryptor =
            age::Encryptor::with_recipients(std::iter::once(&self.recipient as &dyn age::Recipient))?;
        let mut writer = encryptor.wrap_output(sealed)?;
        writer.write_all(plain)?;
        Ok(writer.finish()?)
    }

    pub(crate) fn decrypt(&self, sealed: &[u8]) -> Option<Vec<u8>> {
        let decryptor = age::Decryptor::new_buffered(sealed).ok()?;
        let mut reader = decryptor.decrypt(std::iter::once(&self.identity as &dyn age::Identity)).ok()?;
        let mut plain = Vec::with_capacity(sealed.len());
        reader.read_to_end(&mut plain).ok().map(|_| plain)
    }
}
