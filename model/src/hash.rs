//! Names made with BLAKE3.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The BLAKE3 of a file, a chunk or a pack.
pub type Hash = Digest<32, Bytes>;
/// Names one capture, on every machine.
pub type CaptureId = Digest<16, Captures>;
/// Names one file of one machine.
pub type FileKey = Digest<16, Files>;
/// Stands for something by which a session can be known, where its text must not be kept.
pub type Trace = Digest<16, Traces>;
/// Names a chunk, a capture or a tombstone on a remote.
pub type Item = Digest<16, Items>;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytes;
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Captures;
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Files;
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Items;
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Traces;

/// The first `N` bytes of a BLAKE3 hash. JSON shows it in hex; binary formats keep the bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest<const N: usize, Of>([u8; N], Of);

impl<const N: usize, Of: Default> Digest<N, Of> {
    pub fn of(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }

    /// The hash of `fields`, each followed by a NUL.
    pub fn of_fields(fields: &[&[u8]]) -> Self {
        let mut hasher = blake3::Hasher::new();
        for field in fields {
            hasher.update(field).update(&[0]);
        }
        hasher.finalize().into()
    }

    pub fn as_bytes(&self) -> &[u8; N] {
        &self.0
    }
}

impl<const N: usize, Of: Default> From<blake3::Hash> for Digest<N, Of> {
    fn from(hash: blake3::Hash) -> Self {
        Self(std::array::from_fn(|at| hash.as_bytes()[at]), Of::default())
    }
}

impl<const N: usize, Of> fmt::Display for Digest<N, Of> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut whole = [0; 32];
        whole[..N].copy_from_slice(&self.0);
        f.pad(&blake3::Hash::from_bytes(whole).to_hex()[..2 * N])
    }
}

impl<const N: usize, Of> fmt::Debug for Digest<N, Of> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<const N: usize, Of: Default> FromStr for Digest<N, Of> {
    type Err = &'static str;

    fn from_str(hex: &str) -> Result<Self, Self::Err> {
        let mut whole = [b'0'; 64];
        (hex.len() == 2 * N).then(|| whole[..2 * N].copy_from_slice(hex.as_bytes())).ok_or("not a hash")?;
        blake3::Hash::from_hex(whole).map(Self::from).map_err(|_| "not a hash")
    }
}

impl<const N: usize, Of> Serialize for Digest<N, Of> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() { to.collect_str(self) } else { to.serialize_bytes(&self.0) }
    }
}

impl<'de, const N: usize, Of: Default> Deserialize<'de> for Digest<N, Of> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        if from.is_human_readable() {
            String::deserialize(from)?.parse().map_err(de::Error::custom)
        } else {
            serde_bytes::ByteArray::deserialize(from).map(|bytes| Self(bytes.into_array(), Of::default()))
        }
    }
}
