use std::io::Read;
use std::sync::LazyLock;

use annals_store::Redaction;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::reader::BLOCK;
use super::{Redactions, Text, Unfit};

const TOKEN: &str = "nq7Zk2LmW9xTb4Rv8Hs1";
const OVERLAPPING: &str = "Rv8Hs1-and-more";
const PASSWORD: &str = "t0p/s\"e\\c <r&é> 😀+%41'z";
const LINES: &str = "first-Hq81\nsecond-Lp02";
const NUMBER: &str = "4929173650284417";
const DOCUMENT: &str = r#"{"user":"zed","pin":90417,"on":true}"#;

static STORED: LazyLock<[Redaction; 6]> = LazyLock::new(|| {
    [TOKEN, OVERLAPPING, PASSWORD, LINES, NUMBER, DOCUMENT]
        .map(|it| Text::new(it).unwrap().redaction().unwrap())
});
static ALL: LazyLock<Redactions> = LazyLock::new(|| Redactions::new(&*STORED));

fn read(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

/// Also checks that the length and the encoding hold, and that a second pass changes nothing.
fn redact(text: &str) -> String {
    let once = read(ALL.reader(text.as_bytes()));
    assert_eq!(once.len(), text.len());
    assert!(!ALL.occur_in(&once), "{text}");
    String::from_utf8(once).unwrap()
}

fn escape_each(text: &str, escape: impl Fn(char) -> Option<String>) -> String {
    text.chars().map(|it| escape(it).unwrap_or_else(|| it.to_string())).collect()
}

fn in_json(text: &str) -> String {
    let quoted = json!(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn in_ascii_json(text: &str) -> String {
    let units = |it: char| it.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
    escape_each(&in_json(text), |it| (!it.is_ascii()).then(|| units(it))).replace('/', "\\/")
}

fn in_html_safe_json(text: &str) -> String {
    escape_each(&in_json(text), |it| "<>&'+".contains(it).then(|| format!("\\u{:04X}", it as u32)))
}

fn in_url(text: &str) -> String {
    let bytes = |it: char| it.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect();
    escape_each(text, |it| (!it.is_ascii_alphanumeric()).then(|| bytes(it)))
}

fn in_form(text: &str) -> String {
    in_url(text).replace("%20", "+")
}

fn in_html(text: &str) -> String {
    let named = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    named.replace('\'', "&#39;").replace('é', "&#xE9;")
}

#[test]
fn a_text_goes_in_every_escaped_form_at_any_depth() {
    let jsons = [in_json, in_ascii_json, in_html_safe_json];
    let mut random = fastrand::Rng::with_seed(1);
    for text in [TOKEN, PASSWORD] {
        for inner in [str::to_owned, in_url, in_form, in_html, |it: &str| in_url(&in_json(it))] {
            for depth in [0, 1, 1, 2, 2, 3, 4] {
                let form = (0..depth).fold(inner(text), |form, _| jsons[random.usize(..3)](&form));
                assert_eq!(redact(&format!("a={form};")), format!("a={};", "x".repeat(form.len())), "{form}");
            }
        }
    }
}

#[test]
fn other_text_stays() {
    let text = format!("{} {} 100% \\q &c; \\ud83d \\", &TOKEN[1..], TOKEN.replace('k', "K"));
    assert_eq!(redact(&text), text);
    assert_eq!(read(Redactions::new(&[]).reader(TOKEN.as_bytes())), TOKEN.as_bytes());
}

#[test]
fn line_ends_of_either_kind_match_and_stay() {
    for end in ["\n", "\r\n", "\\n", "\\r\\n", "\\\\r\\\\n"] {
        assert_eq!(redact(&LINES.replace('\n', end)), format!("xxxxxxxxxx{end}xxxxxxxxxxx"));
    }
}

#[test]
fn an_escape_in_which_a_text_starts_stays_whole() {
    for backslashes in ["\\", "\\\\"] {
        assert_eq!(redact(&format!("{backslashes}{TOKEN}")), format!("{backslashes}n{}", "x".repeat(19)));
    }
    assert_eq!(redact(&format!("%{NUMBER}")), "%4911111111111111");
    assert_eq!(redact(&format!("D\\\\{OVERLAPPING}")), format!("D\\\\{}", "x".repeat(15)));
}

#[test]
fn the_syntax_of_json_stays() {
    let value = |text: &str| serde_json::from_str::<Value>(&redact(text)).unwrap();
    assert_eq!(value(&format!("[{NUMBER},0.{NUMBER}]"))[0], json!(1111111111111111_u64));
    let covered = json!({"xxxx": "xxx", "xxx": 11111, "xx": true});
    assert_eq!(value(DOCUMENT), covered);
    assert_eq!(value(&json!(DOCUMENT).to_string()), json!(covered.to_string()));
}

#[test]
fn base64_is_redacted_at_each_alignment_and_stays_valid() {
    for engine in [BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD] {
        for (before, after) in (0..3).flat_map(|before| (0..3).map(move |after| (before, after))) {
            let blob =
                |text: &str| [&b"\xff\xfe\0"[..before], text.as_bytes(), &b"\xfb\x01"[..after]].concat();
            for text in [TOKEN, &in_json(PASSWORD)] {
                let redacted = redact(&format!("at/{}", engine.encode(blob(text))));
                assert_eq!(redacted, format!("at/{}", engine.encode(blob(&"x".repeat(text.len())))));
            }
        }
    }
}

#[test]
fn wrapped_nested_and_hex_encodings_are_redacted() {
    let wrapped = |text: &str| {
        let digits = BASE64_STANDARD.encode(format!("{}{text}", ". ".repeat(20)));
        format!("{}\\n{}", &digits[..76], &digits[76..])
    };
    let nested = |text: &str| {
        BASE64_STANDARD.encode(format!("Basic {}", BASE64_STANDARD.encode(format!("me:{text}"))))
    };
    let hex = |text: &str| format!("title {text}.").bytes().map(|byte| format!("{byte:02x}")).collect();
    for encode in [wrapped, nested, hex] {
        assert_eq!(redact(&encode(TOKEN)), encode(&"x".repeat(20)));
    }
}

#[test]
fn neither_the_cuts_nor_the_order_of_redactions_matter() {
    let reversed = Redactions::new(&Vec::from_iter(STORED.iter().rev().copied()));
    let planted = format!("\\{TOKEN}-and-more {}", BASE64_STANDARD.encode(TOKEN));
    let covered = format!("\\n{} {}", "x".repeat(28), BASE64_STANDARD.encode("x".repeat(20)));
    for before in [0, 1, 2, 17, 25, 40, 57] {
        let around = |text: &str| format!("{}{text}{}", " ".repeat(BLOCK - before), " ".repeat(3000));
        let text = around(&planted);
        let (first, second) = text.as_bytes().split_at(BLOCK - 9);
        assert!(read(reversed.reader(first.chain(second))) == around(&covered).as_bytes(), "{before}");
    }
}

#[test]
fn any_bytes_keep_their_length() {
    let pieces =
        ["\\", "u", "d83d", "%", "5C", "&", "#", "x", ";", "amp", "\r", "\n", "\"", "é", TOKEN, NUMBER];
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..2000 {
        let text = String::from_iter((0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]));
        assert!(!redact(&text).contains(TOKEN), "{text}");
        let _: String = serde_json::from_str(&redact(&json!(text).to_string())).unwrap();
    }
}

#[test]
fn a_text_that_would_match_by_chance_is_unfit() {
    let unfit = |text: &str| Text::new(text).err();
    assert_eq!(unfit(" \"hunter2\"\n"), Some(Unfit::Short));
    assert_eq!(unfit("xxxxxxxxxxxx"), Some(Unfit::Repetitive));
    assert_eq!(unfit("pass\0word1"), Some(Unfit::Binary));
    assert_eq!(unfit(&TOKEN.repeat(1000)), Some(Unfit::Long));
}

#[test]
fn the_lines_of_a_key_go_where_a_tool_has_parted_them() {
    let body = ["MIIBVgIBADANBgkqhkiG9w0BAQEFAASC/UAwggE8", "+k2LmW9xTb4Rv8Hs1Qq7Z=="];
    let key = format!("-----BEGIN PRIVATE KEY-----\n{}\n/home/me/projects/shop2\n", body.join("\n"));
    let stored = Vec::from_iter(Text::with_parts(&key).unwrap().iter().map(|it| it.redaction().unwrap()));
    let numbered =
        |text: &str| String::from_iter(text.lines().zip(1..).map(|(line, at)| format!("{at}\t{line}\n")));
    let covered = key.replace(body[0], &"x".repeat(40)).replace(&body[1][1..21], &"x".repeat(20));
    assert_eq!(
        read(Redactions::new(&stored).reader(numbered(&key).as_bytes())),
        numbered(&covered).as_bytes()
    );
}

#[test]
fn only_a_start_that_no_other_key_has_is_known() {
    let (random, hex) = ("Qm7Zk2LwV9xTb4Rv8Hs1Yc6Nd3Fg5Jp0", "9f3a7c1e5b2d8f4a6c0e1b7d3f9a5c2e");
    for (prefix, rest, length) in [
        ("sk-ant-api03-", random, 16),
        ("xoxb-1234567890-9876543210987-", random, 16),
        ("", random, 20),
        ("", hex, 24),
    ] {
        assert_eq!(super::start::of(&[prefix, rest].concat()), Some(&*[prefix, &rest[..length]].concat()));
    }
    for text in [
        &random[..23],
        "correct-horse-battery-staple-again",
        "MyDogIsCalledRexAndLikesBones",
        "0b5e1c1a-7d2f-4e8b-9a3c-5f6d7e8f9a0b",
        &format!("eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.{random}"),
        &format!("postgres://shop:{random}@db"),
    ] {
        assert_eq!(super::start::of(text), None, "{text}");
    }
}
