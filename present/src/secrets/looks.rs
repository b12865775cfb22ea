//! What a value looks like: something random, something a person chose, code, or a blank to fill in.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// Types, keywords, and what is said of a password rather than being one.
const LABELS: &str = "string str bool boolean true false null nil none undefined any unknown object number int \
    integer text char varchar nvarchar bytes bytea binary blob buffer required optional hidden missing empty unset \
    invalid incorrect wrong correct hashed hash encrypted plain plaintext value input field prompt await async \
    function yes no on off enabled disabled changed reset expired set same todo tbd include omit \
    authentication auth login passwort kennwort senha wachtwoord passwd current-password new-password";

/// Words of which code makes names for a secret.
const SECRET_WORDS: &str =
    "password passwd passphrase pass pwd pw secret token key credential credentials hash";

/// How the names of types end.
const TYPE_ENDS: &str = "string str type field array buffer bytes schema input text value controller";

/// How a value is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// In quotes, or a field of its own: certainly data.
    Literal,
    /// After `NAME=` or a flag, where code is rare.
    Variable,
    /// Alone after `name:` or `name=`, as in YAML or a connection string.
    Setting,
    /// Anything else, which may be an expression or prose.
    Loose,
}

/// Whether it can be a password, where only a password or a blank can stand.
pub(super) fn is_literal_password(value: &str) -> bool {
    value.len() >= 4 && !stands_for_one(value) && !is_label(value)
}

/// The same for a command's argument, where the flag may have meant a port or been `find`'s.
pub(super) fn is_argument(value: &str) -> bool {
    let is_port =
        value.split([':', '.']).all(|part| part.len() <= 5 && part.bytes().all(|b| b.is_ascii_digit()));
    is_literal_password(value) && !is_port && !is_listed("rint rint0 rintf rune assword", value)
}

/// Whether it looks like a password with no help from its place: it mixes letters with digits or signs.
pub(super) fn is_chosen(value: &str) -> bool {
    const TERMS: &str = "argon argon2id argon2i pbkdf sha md aes utf base rfc oauth scram";
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    let has_sign =
        value.trim_end_matches('!').trim_matches('*').contains(['!', '@', '#', '$', '%', '^', '&', '*']);
    let first = value.split(['-', '_']).next().unwrap_or_default().to_ascii_lowercase();
    let is_term = is_listed(TERMS, first.trim_end_matches(|c: char| c.is_ascii_digit()));
    // Such as `12-character` and `256-bit`.
    let is_measure = value.split_once(['-', '+']).is_some_and(|(count, unit)| {
        count.parse::<u16>().is_ok() && unit.bytes().all(|byte| byte.is_ascii_lowercase())
    });
    value.len() >= 6
        && (has_digit || has_sign)
        && (value.contains(char::is_alphabetic) || !value.contains(['/', '.', ':']))
        && value.bytes().all(|byte| byte.is_ascii_graphic())
        && !(is_term || is_measure)
        && is_literal_password(value)
        && !is_code(value, Form::Loose)
}

/// Whether a known secret would hardly be met by chance, unlike `postgres`, `admin` or `8080`.
pub(crate) fn is_distinctive(secret: &str) -> bool {
    let length = secret.chars().count();
    if !secret.contains(char::is_alphabetic) {
        return length >= 8 && !is_made_up(secret);
    }
    let is_mixed = secret.contains(|c: char| !c.is_alphabetic() && !" -_./".contains(c));
    length >= 16 || length >= 8 && (is_mixed || words(secret).count() >= 4) || is_chosen(secret)
}

/// Whether it can be a key or a token, where a name says that it is one.
pub(super) fn is_token(value: &str) -> bool {
    let is_data = if is_wordy(value) {
        // People do make up their own, and long ones.
        let least = if words(value).count() == 1 { 12 } else { 16 };
        // Kubernetes names its secrets so.
        let is_name = words(value).last().is_some_and(|word| is_listed("password credentials tls", word));
        value.len() >= least
            && !is_name
            && !is_made_up(value)
            && !is_lower_camel(value)
            && !value.contains(['.', '/', ':'])
    } else {
        value.len() >= 16 || value.contains(char::is_alphabetic)
    };
    value.len() >= 8 && value.bytes().all(|byte| byte.is_ascii_graphic()) && is_data
}

/// Whether it is too short to tell as random, but has both cases, and digits among its letters.
pub(super) fn is_jumbled(value: &str) -> bool {
    let is_mixed = |run: &str| run.contains(char::is_uppercase) && run.contains(char::is_lowercase);
    let has_inner_digits = |word: &str| word.trim_matches(char::is_numeric).contains(char::is_numeric);
    let mut runs = value.split(|c: char| !c.is_ascii_alphanumeric());
    runs.any(|run| run.len() >= 10 && is_mixed(run) && words(run).any(has_inner_digits))
}

/// Whether what follows a telling prefix came from an issuer, unlike `sk-your-key-goes-here` or `ghp_xxxx`.
pub(super) fn is_generated(token: &str) -> bool {
    let is_plain = |part: &str| {
        let is_short =
            part.len() < 16 && (part.len() < 8 || part.bytes().all(|byte| byte.is_ascii_alphabetic()));
        is_short && words(part).count() <= 3 || part.bytes().skip(4).all(|byte| part.as_bytes()[4] == byte)
    };
    !token.split(['-', '_', '.', '/']).all(is_plain)
}

/// Whether it has a long run that keeps changing between digits and the two cases, as no name does.
pub(super) fn is_random(value: &str) -> bool {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let changes = |run: &[u8]| run.windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count();
    let runs = value.as_bytes().split(|byte| !byte.is_ascii_alphanumeric() && !b"+/-".contains(byte));
    runs.filter(|run| run.len() >= 16).any(|run| {
        let has_digits = run.iter().filter(|byte| byte.is_ascii_digit()).count() >= 3;
        changes(run) * if has_digits { 5 } else { 2 } >= run.len()
    })
}

/// Whether it is `user:password` in base64, as in Docker's and npm's files.
pub(super) fn is_encoded_login(value: &str) -> bool {
    STANDARD.decode(value).is_ok_and(|login| login.contains(&b':') && login.iter().all(u8::is_ascii_graphic))
}

/// Whether it reads as written for a test or a manual.
pub(super) fn is_made_up(value: &str) -> bool {
    const MARKS: &str = "test fake dummy mock example sample demo invalid valid expired my some foo bar";
    let lower = value.to_ascii_lowercase();
    ["example", "123456", "abcdef", "abc123"].iter().any(|run| lower.contains(run))
        || !is_random(value) && lower.split(['-', '_', '.']).any(|word| is_listed(MARKS, word))
}

/// Whether it consists of words, with no more digits than names have.
pub(super) fn is_wordy(value: &str) -> bool {
    has_only_words(value) && !is_random(value)
}

fn has_only_words(value: &str) -> bool {
    let is_word = |word: &str| {
        let (stem, number) = word.split_at(word.find(|c: char| c.is_ascii_digit()).unwrap_or(word.len()));
        number.len() <= 1
            || !stem.is_empty() && is_listed("16 32 64 128 256 256k1 384 448 512 2048 4096 25519", number)
    };
    words(value).all(is_word)
}

/// Whether it only stands for a secret: a variable, a template, a blank to fill in, or where the secret lies.
pub(super) fn stands_for_one(value: &str) -> bool {
    is_placeholder(value) || is_reference(value)
}

pub(super) fn is_placeholder(value: &str) -> bool {
    const TEMPLATES: [&str; 7] = ["${", "$(", "{{", "#{", "<%", "[masked]", "[redacted"];
    const BLANKS: [&str; 9] = ["your", "xxx", "***", "...", "…", "•", "placeholder", "redacted", "scrubbed"];
    let lower = value.to_ascii_lowercase();
    let is_variable = value.strip_prefix('$').is_some_and(|name| is_wordy(name) || is_upper_name(name));
    let is_wrapped = [('<', '>'), ('{', '}'), ('[', ']'), ('(', ')'), ('%', '%'), ('%', 's'), ('%', 'v')]
        .iter()
        .any(|&(open, close)| value.starts_with(open) && value.ends_with(close));
    is_variable
        || is_wrapped
        || is_listed("password pass pwd secret token", &lower)
        || TEMPLATES.iter().any(|mark| lower.contains(mark))
        || !is_random(value) && BLANKS.iter().any(|blank| lower.contains(blank))
}

fn is_reference(value: &str) -> bool {
    const STARTS: [&str; 13] = [
        "./",
        "../",
        "~/",
        "http://",
        "https://",
        "file://",
        "op://",
        "arn:",
        "env:",
        "env.",
        "vault:",
        "process.env",
        "os.environ",
    ];
    let is_path = value.strip_prefix('/').is_some_and(|rest| {
        rest.contains('.') || !is_random(value) && (rest.contains('/') || is_wordy(rest))
    });
    let is_flag = value.starts_with(['-', '=', '<', '>']) && is_wordy(value);
    let number = value.trim_start_matches(['^', '~', '>', '<', '=', 'v']);
    let is_number = |part: &&str| part.starts_with(|c: char| c.is_ascii_digit()) && part.len() < 12;
    let is_version = number.splitn(3, ['.', '-']).take_while(is_number).count() >= 2
        && number.get(..4).is_some_and(|it| it.contains('.'));
    is_path
        || is_flag
        || is_version
        || is_upper_name(value) && value.contains('_') && is_wordy(value)
        || STARTS.iter().any(|start| value.starts_with(start))
}

/// Whether it reads as an expression, such as `args.db_password2` or `getpass()`.
pub(super) fn is_code(value: &str, form: Form) -> bool {
    let (head, brackets) = value.split_at(value.find(['(', '[', '<', '{']).unwrap_or(value.len()));
    let path = head.trim_start_matches(['&', '*', '!', '@', ':']).trim_end_matches(['!', '?']);
    let path = path.replace("->", ".").replace("?.", ".").replace("::", ".");
    let is_path = path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.|".contains(&byte));
    let is_method = path.contains('.') && brackets.starts_with('(') && brackets.ends_with(['(', ')']);
    // The digits of `Ed25519PrivateKey` make it look random.
    let is_type =
        || ["Key", "Secret", "Token"].iter().any(|end| path.ends_with(end)) && has_only_words(&path);
    if form == Form::Literal || !is_path || !(is_method || is_wordy(&path) || is_type()) {
        return false;
    }
    let words: Vec<_> = words(&path)
        .map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()).to_ascii_lowercase())
        .collect();
    let ends_in = |list| words.last().is_some_and(|word| is_listed(list, word));
    match form {
        Form::Variable if brackets.is_empty() => path.contains('.') && ends_in(SECRET_WORDS),
        Form::Variable => path.contains('.') || brackets.ends_with(['(', '[', ')', ']']),
        _ if !brackets.is_empty() || path.contains(['.', '|']) || head.starts_with(['&', '*', '!']) => true,
        Form::Setting => is_lower_camel(&path) || ends_in(SECRET_WORDS) || ends_in(TYPE_ENDS),
        _ => {
            words.len() > 1 && path.starts_with(|c: char| !c.is_uppercase())
                || ends_in(SECRET_WORDS)
                || ends_in(TYPE_ENDS)
        }
    }
}

/// Whether it is a type, a keyword, the text beside a form's field, or what lies between two strings.
fn is_label(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    let is_sentence = value.contains(' ')
        && (lower.contains("password")
            || value.starts_with(char::is_uppercase)
            || value.ends_with(['.', '?']));
    let names_itself = is_lower_camel(value) && lower.contains("password") && !has_digit;
    let is_fragment = value.starts_with([' ', ',', ')', '+', ';', ']', '}']) && value.contains(' ')
        || value.ends_with([' ', '(', ':']);
    is_listed(LABELS, lower.split('|').next().unwrap_or_default())
        || is_sentence
        || names_itself
        || is_fragment
        || !has_digit && !value.is_ascii() && !value.starts_with(|c: char| c.is_ascii_lowercase())
        || !value.contains(char::is_alphanumeric)
}

/// The words of a name in any style: `dbPassword`, `DB_PASSWORD` and `DBPassword` have two.
pub(super) fn words(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        let bytes = rest.as_bytes();
        let starts_another = |&at: &usize| {
            let goes_on_small = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            !bytes[at].is_ascii_alphanumeric()
                || bytes[at].is_ascii_uppercase() && (!bytes[at - 1].is_ascii_uppercase() || goes_on_small)
        };
        let word;
        (word, rest) = rest.split_at((1..bytes.len()).find(starts_another).unwrap_or(bytes.len()));
        (!word.is_empty()).then_some(word)
    })
}

fn is_lower_camel(name: &str) -> bool {
    name.starts_with(char::is_lowercase) && name.contains(char::is_uppercase)
}

pub(super) fn is_upper_name(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
}

/// Whether `word` is one of the words of `list`, which spaces part.
pub(crate) fn is_listed(list: &str, word: &str) -> bool {
    // Most words are not, which one vector search shows.
    list.contains(word) && list.as_bytes().split(|&byte| byte == b' ').any(|listed| listed == word.as_bytes())
}
