//! Secrets that are known by their name: `DB_PASSWORD=…`, `<apiKey>…`, `--token …`, "the password is …".
//!
//! Source code assigns to the same names all the time, so the way in which the value is written counts too.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::finding::{Kind, Spot};
use super::looks::{self, Form, is_upper_name};
use super::names::{LONGEST_NAME, Name};
use super::rule::compile;
use super::{diffs, tables};

/// A name is judged by this much of what follows it, which keeps the search linear.
const SIGHT: usize = 400;
/// How far before `pass` a user's name may stand.
const BESIDE: usize = 60;

/// What joins a name to its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Joint {
    /// The name is the value of one field, and the secret that of the next.
    Pair,
    /// The name finds a form's field, and a browser test types the value into it.
    Typed,
    /// A flag is one item of a list in YAML, and the value the next.
    Item,
    /// `${NAME:-…}`.
    Fallback,
    /// A setter, a comparison or a table's row, in which only looks tell.
    Aside,
    Assignment,
    Element,
    /// The name is one argument of a call, and the value the next.
    Argument,
    Sentence,
    Space,
}

/// Tried in this order. Between two fields there may be the number of a line or the sign of a diff.
const JOINTS: [(Joint, &str); 10] = [
    (
        Joint::Pair,
        r#"(?:\\*["'])? (?: </\w+>\s*<(?:value|string)> | (?:[\s,:{+-]|\\[nt]|\d+(?:\t|→|[:-]))+ (?:type\x20*=\x20*string\s+)?
           (?:\\*["'])? (?:(?:Parameter)?[Vv]alue|default) (?:\\*["'])? \x20*(?:=>|[:=])\x20* )"#,
    ),
    (
        Joint::Typed,
        r#"["'/\]] [^\n()]{0,30} \)\s*\.(?:fill|type|pressSequentially|sendKeys|send_keys|setValue)\("#,
    ),
    (Joint::Item, r#"["']?\r?\n \x20*(?:\d+(?:\t|→)\x20*)? -\x20+"#),
    (Joint::Fallback, r":-"),
    (Joint::Aside, r#"\( | (?:["'][\])])? \x20* (?:[=!]==?|\|\||\?\?|\x20(?:or|\|)\x20) \x20*"#),
    (
        Joint::Assignment,
        r#"(?:\\*["'`]\]?)? \*{0,2} (?: \??:\x20?(?:[Ss]tring|&(?:'static\x20)?str|str) | \x20string | \x20\[(?:None|\*+[\w/+]*)\] )? [\x20\t]*
           (?:[:?]=|=>|[:=]|：) (?:\*\*\x20)? [\x20\t]* (?:[|>]-?\r?\n\s* | \r?\n[\x20\t]+)?"#,
    ),
    (Joint::Element, r#"(?: ["'] | \x20[^<>\n]* )? >\s* (?:<!\[CDATA\[)?"#),
    (Joint::Argument, r#"\\*["'],\s*"#),
    (
        Joint::Sentence,
        r"(?:\x20(?:for|of|to|on)(?:\x20\S+){1,4}?)?? \x20(?:(?:is|was)(?:\x20(?:now|still|just|set\x20to))?:?|(?:set\x20|changed\x20)?to)\x20+ | \x20for(?:\x20\S+){1,4}?:\x20+ | 's\x20",
    ),
    (Joint::Space, r"(?:[\x20\t]|\\\r?\n)+"),
];

/// A name in a text, and what stands around it.
struct Mention<'a> {
    name: Name,
    before: &'a str,
    written: &'a str,
    /// What stands between it and the value.
    joining: &'a str,
    joint: Joint,
}

/// Adds the secret of the name around `cue`, if it has one. Returns from where the next name may be sought.
pub(super) fn find_at(text: &str, cue: Range<usize>, spots: &mut Vec<Spot>) -> usize {
    let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let bytes = text.as_bytes();
    let start = cue.start - bytes[..cue.start].iter().rev().take(LONGEST_NAME).take_while(is_name).count();
    // The `n` of an escaped line break is no part of the name.
    let start = start + usize::from(text[..start].ends_with('\\') && start < cue.start);
    let end = cue.start + bytes[cue.start..].iter().take_while(is_name).count();
    // No joint starts so, and code is full of these.
    if text[end..].starts_with([')', ';', '[', '}', '&']) {
        return end;
    }
    spots.extend(tables::find_under(text, start..end));
    let lead = text.ceil_char_boundary(start.saturating_sub(BESIDE));
    for side in diffs::sides(text, lead..end, || Name::of(&text[start..end]).is_some()) {
        let spot = spot_of(&side.text, start - lead..end - lead);
        spots.extend(spot.map(|spot| Spot { range: side.original(&spot.range), ..spot }));
    }
    let spot = spot_of(text, start..end);
    let next = spot.as_ref().map_or(end, |spot| spot.range.end);
    spots.extend(spot);
    next
}

fn spot_of(text: &str, name: Range<usize>) -> Option<Spot> {
    let mention = Mention::at(text, name.clone())?;
    let from = name.end + mention.joining.len();
    let value = mention.secret(&text[from..])?;
    Some(Spot { range: from + value.start..from + value.end, kind: mention.name.kind() })
}

impl<'a> Mention<'a> {
    fn at(text: &'a str, name: Range<usize>) -> Option<Self> {
        static PATTERNS: LazyLock<[(Joint, Regex); 10]> =
            LazyLock::new(|| JOINTS.map(|(joint, pattern)| (joint, compile(&format!("^(?:{pattern})")))));
        let (before, written, after) =
            (&text[..name.start], &text[name.clone()], in_sight(&text[name.end..]));
        let before = &before[before.ceil_char_boundary(before.len().saturating_sub(BESIDE))..];
        let name = match written {
            "sig" | "key" if before.ends_with(['?', '&']) => Name::DoubtfulToken,
            "pass" | "pwd" | "Pwd" | "PWD" if names_a_user(before) => Name::Password,
            "key" | "Key" | "KEY" if is_a_sort_of_key(before) => Name::Token,
            // The name of a file, as `grep` prints it.
            _ if after.starts_with(':')
                && (before.ends_with('/') && !after.starts_with(": ") || is_numbered(&after[1..])) =>
            {
                return None;
            }
            // A test's verdict, and the end of a sentence.
            "PASS" if after.starts_with([':', ' ']) => return None,
            _ if written.ends_with('.') => return None,
            _ => Name::of(written)?,
        };
        let (joint, joining) = PATTERNS.iter().find_map(|(joint, pattern)| {
            Some((*joint, after.get(..pattern.find(after.as_bytes())?.end())?))
        })?;
        Some(Self { name, before, written, joining, joint })
    }

    /// Where the secret lies in `rest`, which starts with the value.
    fn secret(&self, rest: &str) -> Option<Range<usize>> {
        let seen = in_sight(rest);
        let (value, form) = self.value(seen)?;
        let lower = |text| looks::words(text).map(str::to_ascii_lowercase);
        let is_own_name = lower(&seen[value.clone()]).eq(lower(self.written));
        if is_own_name || !self.name.holds(&seen[value.clone()], form) {
            return None;
        }
        let is_a_field = lower(self.written).last().is_some_and(|it| looks::is_listed("field input", &it));
        if is_a_field && looks::is_code(&seen[value.clone()], Form::Loose) {
            return None;
        }
        if seen.len() < rest.len() { self.value(rest).map(|(whole, _)| whole) } else { Some(value) }
    }

    fn value(&self, rest: &str) -> Option<(Range<usize>, Form)> {
        let (value, form) = match quoted(rest).filter(|_| !closes_a_string(rest)) {
            _ if self.joint == Joint::Element || self.joining.starts_with("</") => {
                (self.content(rest)?, Form::Literal)
            }
            Some(value) => (value, self.quoted_form(rest)?),
            None => {
                let value = self.bare(rest);
                (value.clone(), self.bare_form(&rest[value.end..])?)
            }
        };
        Some((value.start + self.name.start_in(&rest[value.clone()])..value.end, form))
    }

    /// The text of an XML element.
    fn content(&self, rest: &str) -> Option<Range<usize>> {
        let is_opened = self.joint == Joint::Pair
            || self.before.rsplit_once('<').is_some_and(|(_, tag)| match tag.split_once(' ') {
                Some(_) => ["name=\"", "key=\""].iter().any(|attribute| tag.ends_with(attribute)),
                None => tag.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b':'),
            });
        let end = if self.joining.ends_with('[') { rest.find("]]>") } else { rest.find('<') }?;
        (is_opened && rest[end + 1..].starts_with(['/', ']'])).then(|| 0..rest[..end].trim_end().len())
    }

    fn quoted_form(&self, rest: &str) -> Option<Form> {
        let is_called = self.before.trim_end_matches(['"', '\'', '\\', '#']).trim_end().ends_with('(');
        Some(match self.joint {
            Joint::Argument if self.is_flag() || is_called && is_upper_name(self.written) => Form::Literal,
            Joint::Argument | Joint::Space if self.name == Name::Authorization => Form::Loose,
            Joint::Item => self.is_flag().then_some(Form::Literal)?,
            // Gradle's signing settings.
            Joint::Space if matches!(self.written, "storePassword" | "keyPassword") => Form::Literal,
            Joint::Argument => is_called.then_some(Form::Loose)?,
            Joint::Space if self.is_flag() || self.is_set() => Form::Literal,
            Joint::Sentence if self.name == Name::Password && !rest.starts_with('`') => Form::Literal,
            Joint::Space => self.is_told().then_some(Form::Loose)?,
            Joint::Aside if self.joining == "(" => self.is_setter().then_some(Form::Loose)?,
            Joint::Aside | Joint::Sentence => Form::Loose,
            _ => Form::Literal,
        })
    }

    fn bare_form(&self, after: &str) -> Option<Form> {
        let tail = after.trim_start_matches([' ', '\t']);
        let ends_line = tail.is_empty() || tail.starts_with(['\n', '\r', '#']) || tail.starts_with("\\n");
        let is_tight = self.joining == "=";
        let is_property = self.written.contains('.') && is_tight && ends_line;
        // Among a call's arguments, a comma or a bracket would follow.
        let is_among_settings =
            self.before.ends_with(['?', '&', ';']) || after.starts_with([' ', ';', '&', '"', '\'']);
        Some(match self.joint {
            Joint::Argument | Joint::Element | Joint::Typed => return None,
            Joint::Item => (self.is_flag() && ends_line).then_some(Form::Variable)?,
            Joint::Aside if self.joining.trim() != "|" => return None,
            Joint::Fallback => self.before.ends_with("${").then_some(Form::Variable)?,
            Joint::Pair if ends_line || !self.joining.ends_with(' ') => Form::Variable,
            Joint::Space if self.is_set() => Form::Variable,
            Joint::Space
                if self.is_flag()
                    && (ends_line || tail.starts_with(['-', '\\']) || self.before.contains(" -")) =>
            {
                Form::Variable
            }
            Joint::Space => (self.is_flag() || self.is_told()).then_some(Form::Loose)?,
            Joint::Pair | Joint::Aside | Joint::Sentence => Form::Loose,
            // A value on the next line may be the body of an `if`.
            Joint::Assignment if self.joining.contains('\n') && !self.joining.contains(['|', '>']) => {
                Form::Loose
            }
            Joint::Assignment if matches!(self.name, Name::Authorization | Name::Cookie) => Form::Setting,
            Joint::Assignment
                if is_tight && (is_upper_name(self.written) || self.is_flag() || is_property) =>
            {
                Form::Variable
            }
            Joint::Assignment
                if ends_line && is_upper_name(self.written) && self.joining.starts_with(':') =>
            {
                Form::Variable
            }
            Joint::Assignment if ends_line || is_tight && is_among_settings => Form::Setting,
            Joint::Assignment => Form::Loose,
        })
    }

    fn is_flag(&self) -> bool {
        self.written.starts_with('-')
            && (self.before.is_empty() || self.before.ends_with([' ', '\t', '\n', '"', '\'']))
    }

    /// Whether a value may follow with no more ado, as in "with password hunter22" or `add-authtoken …`.
    fn is_told(&self) -> bool {
        looks::is_listed("password Password PASSWORD rootpw bindpw", self.written)
            || self.written.to_ascii_lowercase().ends_with("authtoken")
    }

    /// Whether a function of this name takes the secret, as `setPassword` does and `readToken` does not.
    fn is_setter(&self) -> bool {
        let function = self.written.rsplit('.').next().unwrap_or_default();
        let verb = looks::words(function).next().unwrap_or_default().to_ascii_lowercase();
        looks::is_listed("set with password api access", &verb)
    }

    /// Whether a command sets it, as in `ENV NAME value` or `aws configure set name value`.
    fn is_set(&self) -> bool {
        const SETTERS: [&str; 7] =
            ["ENV ", "setx ", "setenv ", "set -x ", "set -gx ", "configure set ", "config set "];
        SETTERS.iter().any(|setter| self.before.ends_with(setter))
    }

    /// A value without quotes. A password may hold any sign, so it ends only where something else starts.
    fn bare(&self, rest: &str) -> Range<usize> {
        let from = self.name.start_in(rest);
        let ends = |&(at, c): &(usize, char)| match self.name.kind() {
            Kind::Cookie => "\n\r\"'`\\".contains(c),
            _ if !(c.is_ascii_graphic() || c.is_alphabetic() && c < '\u{2000}') || "\"'`\\".contains(c) => {
                true
            }
            _ if ",;&".contains(c) && starts_with_setting(&rest[from + at + 1..]) => true,
            Kind::Password => c == '<' && rest[from + at..].starts_with("</"),
            _ => ";&".contains(c) || c == '<' && at > 0 && rest[from + at..].starts_with("</"),
        };
        let length = rest[from..].char_indices().find(ends).map_or(rest.len() - from, |(at, _)| at);
        let mut value = &rest[from..from + length];
        // What closes the sentence or the brackets around the value is no part of it.
        let unopened: Vec<_> = [('(', ')'), ('[', ']'), ('{', '}')]
            .iter()
            .filter(|(open, _)| !value.contains(*open))
            .map(|&(_, close)| close)
            .collect();
        if !value.ends_with("...") {
            value = value.trim_end_matches(|c| ",;.:".contains(c) || unopened.contains(&c));
        }
        0..from + value.len()
    }
}

fn in_sight(text: &str) -> &str {
    &text[..text.floor_char_boundary(SIGHT)]
}

/// Whether the quote that starts `rest` ends a string, as in `"token=" + token`.
fn closes_a_string(rest: &str) -> bool {
    rest.starts_with(['"', '\'', '`']) && rest[1..].starts_with([' ', ',', ')', ';', '\n', '+', ']'])
}

/// Whether the word before "key" makes it a secret one.
fn is_a_sort_of_key(before: &str) -> bool {
    let sort = before.strip_suffix(' ').and_then(|it| it.rsplit(|c: char| !c.is_alphabetic()).next());
    sort.is_some_and(|sort| looks::is_listed("api secret access license", &sort.to_ascii_lowercase()))
}

/// Whether it starts with the number of a line.
fn is_numbered(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.len() < text.len() && rest.starts_with(':')
}

fn names_a_user(text: &str) -> bool {
    looks::words(text)
        .any(|word| ["user", "username", "uid", "login"].iter().any(|it| word.eq_ignore_ascii_case(it)))
}

/// Whether it starts like `name=`, or like `User Id=`.
fn starts_with_setting(text: &str) -> bool {
    let name =
        text.bytes().take(40).take_while(|byte| byte.is_ascii_alphabetic() || b"_ ".contains(byte)).count();
    name > 1 && text[name..].starts_with('=') && !text[..name].ends_with(' ') && !text.starts_with(' ')
}

/// The inside of the quotes that open `rest`, which may themselves be escaped. A cut line ends them.
fn quoted(rest: &str) -> Option<Range<usize>> {
    const WRAPPERS: [&str; 8] = ["Some(", "String::from(", "[]byte(", "SecretStr(", "b", "r", "N", "@"];
    let wrapper = WRAPPERS.iter().find(|it| rest.starts_with(**it)).map_or(0, |it| it.len());
    let escapes = rest[wrapper..].bytes().take(7).take_while(|&byte| byte == b'\\').count();
    let quote = rest.as_bytes().get(wrapper + escapes).copied().filter(|byte| b"\"'`".contains(byte))?;
    let (start, mut backslashes) = (wrapper + escapes + 1, 0);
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
