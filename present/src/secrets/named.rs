//! Secrets that are known by their name: `DB_PASSWORD=…`, `"apiKey": "…"`, `--token …`.
//!
//! Source code assigns to the same names all the time, so the value must look like data too.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::shapes::compile;

/// The end of a name that may be a secret's, and what joins it to its value.
const ASSIGNMENT: &str = r#"(?i)
    (pass(?:word|wd|phrase)?|pwd|secret|token|key(?:_base)?|credentials?|auth(?:orization)?|cookie|sig(?:nature)?)
    (?: (?:\\*["'])? [\]`*]{0,2} (?::\x20(?:string|&?str))? [\x20\t]* (?::=|=>|[:=]) \*{0,2} [\x20\t]* | \x20+ )
"#;

const LONGEST_NAME: usize = 80;

/// Past this length a value that is no secret is stepped over, which keeps the search linear.
const LONGEST_REREAD: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Name {
    /// People choose these, so any word can be one.
    Password,
    Token,
    /// A name that code also gives to harmless things, such as `CACHE_KEY`.
    Doubtful,
    /// A header whose value starts with a scheme.
    Authorization,
    Cookie,
}

/// How a value is written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// In quotes, or after `NAME=` or a flag: certainly data.
    Literal,
    /// Alone on its line after `name:`, as in YAML.
    Setting,
    /// Anything else, which may be an expression or prose.
    Loose,
}

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(ASSIGNMENT));
    let mut found = Vec::new();
    let mut from = 0;
    while let Some(joint) = PATTERN.find_at(text.as_bytes(), from).map(|found| found.range()) {
        from = joint.end;
        let Some((name, value, form)) = assignment(text, joint) else { continue };
        let is_secret = is_secret(name, &text[value.clone()], form);
        if is_secret || value.len() > LONGEST_REREAD {
            from = value.end;
        }
        found.extend(is_secret.then_some(value));
    }
    found
}

pub(super) fn is_secret_field(name: &str, value: &str) -> bool {
    classify(name).is_some_and(|name| is_secret(name, &value[scheme_length(name, value)..], Form::Literal))
}

/// Whether a value only stands for a secret: a variable, a template or a blank to fill in.
pub(super) fn is_placeholder(value: &str) -> bool {
    const BLANKS: [&str; 12] =
        ["your", "xxx", "***", "...", "…", "example", "placeholder", "redacted", "masked]", "${", "$(", "{{"];
    let lower = value.to_ascii_lowercase();
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.bytes().all(|b| b.is_ascii_alphabetic() || b"_:.".contains(&b)) || is_upper_name(name)
    });
    let is_wrapped = [('<', '>'), ('{', '}'), ('[', ']'), ('%', '%'), ('%', 's')]
        .iter()
        .any(|&(open, close)| value.starts_with(open) && value.ends_with(close));
    is_variable
        || is_wrapped
        || matches!(&*lower, "password" | "pass" | "pwd" | "secret" | "token")
        || !is_random(value) && BLANKS.iter().any(|blank| lower.contains(blank))
}

fn assignment(text: &str, joint: Range<usize>) -> Option<(Name, Range<usize>, Form)> {
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let bytes = text.as_bytes();
    let start =
        joint.start - bytes[..joint.start].iter().rev().take(LONGEST_NAME).take_while(|b| is_name(b)).count();
    let end = joint.start + bytes[joint.clone()].iter().take_while(|b| is_name(b)).count();
    // The `n` of an escaped line break is no part of the name.
    let start = start + usize::from(text[..start].ends_with('\\') && start < joint.start);
    let (written, operator) = (&text[start..end], &text[end..joint.end]);
    if operator.trim().is_empty() && !written.starts_with("--") {
        return None;
    }
    // Azure's signed URLs call their secret `sig`.
    let name = if (written, operator) == ("sig", "=") { Name::Doubtful } else { classify(written)? };
    let rest = &text[joint.end..];
    let (value, is_quoted) = quoted(rest).map_or_else(|| (bare(name, rest), false), |value| (value, true));
    let after = &rest[value.end..];
    let ends_line = after.is_empty() || after.starts_with(['\n', '\r']) || after.starts_with("\\n");
    let form = match operator.trim_end() {
        _ if is_quoted || matches!(name, Name::Authorization | Name::Cookie) => Form::Literal,
        _ if after.starts_with(['(', '[', '<']) => Form::Loose,
        "=" if operator == "=" && (is_upper_name(written) || written.starts_with("--")) => Form::Literal,
        "=" if operator == "=" && (ends_line || text[..start].ends_with(['?', '&', ';'])) => Form::Setting,
        ":" if ends_line => Form::Setting,
        _ => Form::Loose,
    };
    let start = value.start + scheme_length(name, &rest[value.clone()]);
    Some((name, joint.end + start..joint.end + value.end, form))
}

/// The inside of the quotes that open `rest`, which may themselves be escaped. A cut line ends them.
fn quoted(rest: &str) -> Option<Range<usize>> {
    let escapes = rest.bytes().take(7).take_while(|&byte| byte == b'\\').count();
    let quote = rest.as_bytes().get(escapes).copied().filter(|byte| b"\"'`".contains(byte))?;
    let (start, mut backslashes) = (escapes + 1, 0);
    for (at, byte) in rest.bytes().enumerate().skip(start) {
        match byte {
            _ if byte == quote && backslashes == escapes => return Some(start..at - escapes),
            b'\n' | b'\r' => return Some(start..at),
            b'\\' => backslashes += 1,
            _ => backslashes = 0,
        }
    }
    Some(start..rest.len())
}

fn bare(name: Name, rest: &str) -> Range<usize> {
    let from = scheme_length(name, rest);
    let ends = |c: char| match name {
        Name::Cookie => "\n\r\"'`\\".contains(c),
        Name::Password => c.is_whitespace() || "\"'`\\,;([<".contains(c),
        _ => !c.is_ascii_graphic() || "\"'`\\,;&([<>".contains(c),
    };
    let value = rest[from..].split(ends).next().unwrap_or_default();
    let is_template = value.starts_with(['$', '{']);
    0..from + if is_template { value.len() } else { value.trim_end_matches([')', ']', '}', '.', ':']).len() }
}

fn scheme_length(name: Name, value: &str) -> usize {
    let starts_with =
        |scheme: &&str| value.get(..scheme.len()).is_some_and(|it| it.eq_ignore_ascii_case(scheme));
    let scheme = ["bearer ", "basic ", "token ", "apikey ", "bot "].into_iter().find(starts_with);
    scheme.filter(|_| name == Name::Authorization).map_or(0, str::len)
}

fn classify(name: &str) -> Option<Name> {
    const KEYS: [&str; 13] = [
        "api",
        "secret",
        "private",
        "access",
        "signing",
        "encryption",
        "master",
        "auth",
        "license",
        "account",
        "subscription",
        "role",
        "admin",
    ];
    const NOT_TOKENS: [&str; 8] =
        ["page", "next", "continuation", "cancellation", "sync", "start", "end", "eos"];
    if name.len() > LONGEST_NAME {
        return None;
    }
    let joined: String =
        name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
    let ends = |text: &str, endings: &[&str]| endings.iter().any(|ending| text.ends_with(ending));
    if ends(&joined, &["password", "passwd", "passphrase"]) || ends(name, &["_PASS", "_pass", "_PWD", "Pwd"])
    {
        Some(Name::Password)
    } else if let Some(kind) = joined.strip_suffix("token") {
        (!ends(kind, &NOT_TOKENS)).then_some(Name::Token)
    } else if let Some(kind) = joined.strip_suffix("key") {
        let is_doubtful = name.ends_with("_KEY") && !ends(kind, &["public", "pub", "publishable"]);
        ends(kind, &KEYS).then_some(Name::Token).or(is_doubtful.then_some(Name::Doubtful))
    } else if ends(&joined, &["secret", "secretkeybase"]) {
        Some(Name::Token)
    } else if joined.ends_with("authorization") {
        Some(Name::Authorization)
    } else if joined.ends_with("cookie") {
        Some(Name::Cookie)
    } else {
        let is_doubtful = ends(&joined, &["credential", "credentials", "auth", "amzsignature"]);
        (is_doubtful || matches!(name, "pass" | "pwd")).then_some(Name::Doubtful)
    }
}

fn is_secret(name: Name, value: &str, form: Form) -> bool {
    if is_placeholder(value) || is_reference(value) {
        return false;
    }
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    let is_one_word = !value.contains(char::is_whitespace);
    match (name, form) {
        (Name::Cookie, _) => value.split(['=', ';']).skip(1).any(is_random),
        (Name::Doubtful, _) => is_one_word && is_random(value),
        (_, Form::Setting | Form::Loose) if is_code(value) => false,
        (Name::Password, Form::Literal) => value.len() >= 4 && !is_label(value),
        (Name::Password, Form::Setting) => {
            value.len() >= 4 && !is_label(value) && (has_digit || !is_camel(value))
        }
        (Name::Password, Form::Loose) => value.len() >= 6 && has_digit && value.is_ascii(),
        (_, Form::Literal) => {
            is_one_word && (value.len() >= 8 && has_digit || value.len() >= 12 && !is_label(value))
        }
        (_, Form::Setting) => value.len() >= 8 && has_digit && !value.ends_with("Array") || is_random(value),
        (_, Form::Loose) => is_random(value),
    }
}

/// Whether it has a long run that keeps changing between digits and the two cases, as no name does.
fn is_random(value: &str) -> bool {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let changes = |run: &[u8]| run.windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count();
    let runs = value.as_bytes().split(|byte| !byte.is_ascii_alphanumeric() && !b"+/-".contains(byte));
    runs.filter(|run| run.len() >= 16).any(|run| {
        let has_digits = run.iter().filter(|byte| byte.is_ascii_digit()).count() >= 3;
        changes(run) * if has_digits { 5 } else { 2 } >= run.len()
    })
}

/// Whether it says where the secret is, such as a path or the name of a variable.
fn is_reference(value: &str) -> bool {
    const STARTS: [&str; 12] = [
        "./",
        "../",
        "~/",
        "http://",
        "https://",
        "op://",
        "env:",
        "env.",
        "process.env",
        "os.environ",
        "=",
        "-",
    ];
    let is_path = value.starts_with('/') && (value.contains('.') || !is_random(value));
    is_path
        || is_upper_name(value) && value.contains('_')
        || STARTS.iter().any(|start| value.starts_with(start) && (start.len() > 1 || !is_random(value)))
}

/// Whether it reads as an expression, such as `args.db_password2`.
fn is_code(value: &str) -> bool {
    let is_path = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.:?&*!|".contains(&byte));
    is_path && value.contains(['.', '_', ':', '&', '|']) && !is_random(value) && value.len() < 60
}

/// Whether it is a type, a keyword or the text beside a form's field.
fn is_label(value: &str) -> bool {
    const WORDS: [&str; 12] = [
        "string",
        "bool",
        "boolean",
        "true",
        "false",
        "null",
        "none",
        "undefined",
        "required",
        "optional",
        "text",
        "bytes",
    ];
    let lower = value.to_ascii_lowercase();
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    let names_itself = value.contains(' ') && lower.contains("password")
        || is_camel(value) && !is_random(value) && {
            ["password", "token", "key", "secret"].iter().any(|word| lower.ends_with(word))
        };
    let is_fragment = value.starts_with([' ', ',', ')', '+']) || value.ends_with([' ', '(', ':']);
    WORDS.contains(&&*lower) || is_fragment || !has_digit && (names_itself || !value.is_ascii())
}

fn is_camel(value: &str) -> bool {
    value.bytes().all(|b| b.is_ascii_alphabetic()) && value.bytes().skip(1).any(|b| b.is_ascii_uppercase())
}

fn is_upper_name(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
}
