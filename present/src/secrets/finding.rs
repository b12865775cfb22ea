//! A secret that was found.

use std::ops::Range;

use serde::Serialize;

use super::looks;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding<'a> {
    /// The secret as it is written, with any escapes.
    pub secret: &'a str,
    /// Where it lies in the text that holds it.
    pub range: Range<usize>,
    pub kind: Kind,
    pub likelihood: Likelihood,
}

/// Where a secret lies in some text.
#[derive(Clone, Debug)]
pub(crate) struct Spot {
    pub range: Range<usize>,
    pub kind: Kind,
}

impl Spot {
    pub(super) fn finding(self, text: &str) -> Finding<'_> {
        let secret = &text[self.range.clone()];
        let likelihood = match self.kind {
            _ if looks::is_made_up(secret) => Likelihood::Low,
            Kind::Issued(_) | Kind::PrivateKey => Likelihood::High,
            _ if looks::is_wordy(secret) => Likelihood::Low,
            _ => Likelihood::Medium,
        };
        Finding { secret, range: self.range, kind: self.kind, likelihood }
    }
}

/// The more telling kinds sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// A key with its issuer's prefix, by a name such as `github_token`.
    Issued(&'static str),
    PrivateKey,
    Password,
    Token,
    Cookie,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Issued(name) => name,
            Self::PrivateKey => "private_key",
            Self::Password => "password",
            Self::Token => "token",
            Self::Cookie => "cookie",
        }
    }
}

impl Serialize for Kind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// How likely a finding is a real secret. The likeliest sorts last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Likelihood {
    /// It reads as plain words, or as made up for a test.
    Low,
    /// It stands where a secret does, and looks like one.
    Medium,
    /// Its own shape gives it away.
    High,
}
