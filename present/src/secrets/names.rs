//! What the name of a variable, a field or a flag says about its value.

use super::finding::Kind;
use super::lines::range_in;
use super::looks::{self, Form, is_listed, is_upper_name, words};

/// Every name that [`Name::of`] knows holds one of these.
pub(super) const CUES: [&str; 14] = [
    "pass",
    "pw",
    "psk",
    "secret",
    "token",
    "key",
    "credential",
    "creds",
    "auth",
    "cookie",
    "sig=",
    "signature",
    "dockerconfigjson",
    "_pat",
];

pub(super) const LONGEST_NAME: usize = 80;

/// Words after the telling one that change nothing, as in `DB_PASSWORD_PROD`.
const QUALIFIERS: &str = "prod production dev development staging stage test testing live local qa uat sandbox \
    old new current previous primary secondary backup default admin root ro rw readonly replica \
    value data plain plaintext raw text string str base b hex v confirm confirmation field input";

/// Words after the telling one that make it the name of something else, as in `PASSWORD_FILE`.
const OTHER_THINGS: &str = "id ids name file path dir url uri endpoint arn ref env var header prefix hash digest sha \
    length len size min max count limit ttl expiry expires timeout policy pattern regex type algorithm label \
    error message hint placeholder selector address fingerprint version stdin command \
    encryption encoder encoding method scheme mode format strength column";

const SECRET_KEYS: &str = "api secret private access signing encryption master auth license account subscription \
    role admin consumer preshared shared deploy write";

/// Keys that are secret where their value is random.
const DOUBTFUL_KEYS: &str = "app application client service session server hmac jwt aes tls ssh storage";

const OPEN_KEYS: &str = "public pub publishable cache idempotency site gpg";

const OPEN_TOKENS: &str = "page next continuation cancellation sync start end eos bos pad stop design \
    color colour theme style spacing font radius shadow";

/// Words with which a name asks or tells about a password, and does not hold it.
const ABOUT: &str =
    "forgot reset change show hide enter invalid wrong incorrect missing has is use require ask no";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Name {
    /// People choose these, so any word can be one.
    Password,
    /// A name that code also gives to harmless things, such as `pass`.
    DoubtfulPassword,
    Token,
    /// Such as `MAPS_KEY`.
    DoubtfulToken,
    /// A header whose value starts with a scheme.
    Authorization,
    Cookie,
}

#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    /// Several words in capitals, as in the environment.
    Variable,
    Other,
}

impl Name {
    pub(super) fn of(name: &str) -> Option<Self> {
        if name.len() > LONGEST_NAME {
            return None;
        }
        let lower = name.to_ascii_lowercase();
        let stems = words(name).map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()));
        let words = Vec::from_iter(stems.filter(|it| !it.is_empty()).map(|it| &lower[range_in(name, it)]));
        let spelling =
            if is_upper_name(name) && words.len() > 1 { Spelling::Variable } else { Spelling::Other };
        let telling = |at: usize| Some((at, Self::of_word(words[at], &words[..at], spelling)?));
        let (at, known) = (0..words.len()).rev().find_map(telling)?;
        let rest = &words[at + 1..];
        match known {
            _ if rest.iter().all(|word| is_listed(QUALIFIERS, word)) => Some(known),
            _ if rest.iter().any(|word| is_listed(OTHER_THINGS, word)) => None,
            Self::Password => Some(Self::DoubtfulPassword),
            _ => (spelling == Spelling::Variable).then_some(Self::DoubtfulToken),
        }
    }

    fn of_word(word: &str, before: &[&str], spelling: Spelling) -> Option<Self> {
        let is_variable = spelling == Spelling::Variable;
        let last = before.last().copied().unwrap_or_default();
        // What stands before an ending, in the same word as in `apikey`, or else in the last.
        let sort =
            |ending| word.strip_suffix(ending).map(|start| if start.is_empty() { last } else { start });
        if ["password", "passwd", "passphrase", "passcode"].iter().any(|ending| word.ends_with(ending)) {
            let is_about = before.iter().any(|word| is_listed(ABOUT, word)) && !is_variable;
            return Some(if is_about { Self::DoubtfulPassword } else { Self::Password });
        }
        if let Some(sort) = sort("token") {
            return (!is_listed(OPEN_TOKENS, sort)).then_some(Self::Token);
        }
        if let Some(sort) = sort("key").or_else(|| sort("keys")) {
            let is_doubtful = is_listed(DOUBTFUL_KEYS, sort) || is_variable && !is_listed(OPEN_KEYS, sort);
            let is_sure = is_listed(SECRET_KEYS, sort);
            return is_sure.then_some(Self::Token).or(is_doubtful.then_some(Self::DoubtfulToken));
        }
        match word {
            "pass" | "pwd" | "pw"
                if is_variable
                    || is_listed("db smtp mail mysql pg redis admin root user ftp ssh become", last) =>
            {
                Some(Self::Password)
            }
            "sshpass" | "storepass" | "keypass" | "srcstorepass" | "deststorepass" | "dbpass" | "rootpw"
            | "bindpw" | "requirepass" | "masterauth" => Some(Self::Password),
            "auth" if last == "rediscli" => Some(Self::Password),
            "pass" | "pwd" | "pw" | "psk" | "passwords" => Some(Self::DoubtfulPassword),
            "authorization" => Some(Self::Authorization),
            "cookie" => Some(Self::Cookie),
            "credential" | "credentials" | "creds" | "auth" | "tokens" | "dockerconfigjson" => {
                Some(Self::DoubtfulToken)
            }
            "signature" if last == "amz" || last == "goog" => Some(Self::DoubtfulToken),
            "pat" if is_variable => Some(Self::DoubtfulToken),
            _ => word.ends_with("secret").then_some(Self::Token),
        }
    }

    /// What a name such as `pass` means where a user's name is given beside it.
    pub(super) fn beside_a_user(self) -> Self {
        if self == Self::DoubtfulPassword { Self::Password } else { self }
    }

    pub(super) fn kind(self) -> Kind {
        match self {
            Self::Password | Self::DoubtfulPassword => Kind::Password,
            Self::Token | Self::DoubtfulToken | Self::Authorization => Kind::Token,
            Self::Cookie => Kind::Cookie,
        }
    }

    /// Where the secret starts in a value: after the scheme, in a header.
    pub(super) fn start_in(self, value: &str) -> usize {
        let starts_with =
            |scheme: &&str| value.get(..scheme.len()).is_some_and(|it| it.eq_ignore_ascii_case(scheme));
        let scheme = ["bearer ", "basic ", "token ", "apikey ", "api-key ", "key ", "bot "]
            .into_iter()
            .find(starts_with);
        scheme.filter(|_| self.kind() == Kind::Token).map_or(0, str::len)
    }

    /// Whether `value`, written in this form under this name, is a secret.
    pub(super) fn holds(self, value: &str, form: Form) -> bool {
        if looks::stands_for_one(value) || looks::is_code(value, form) {
            return false;
        }
        match (self, form) {
            (Self::Cookie, _) => {
                value.split(['=', ';']).skip(1).any(|it| looks::is_random(it) || looks::is_jumbled(it))
            }
            (Self::DoubtfulToken, _) => {
                let is_opaque = looks::is_random(value) || looks::is_jumbled(value);
                looks::is_encoded_login(value) || is_opaque && looks::is_token(value)
            }
            (Self::DoubtfulPassword, _) | (Self::Password, Form::Loose) => looks::is_chosen(value),
            (Self::Password, _) => looks::is_literal_password(value),
            (_, Form::Loose) => looks::is_token(value) && !looks::is_wordy(value) && value.len() >= 10,
            (_, Form::Variable) if value.len() >= 12 => true,
            _ => looks::is_encoded_login(value) || looks::is_token(value),
        }
    }
}
