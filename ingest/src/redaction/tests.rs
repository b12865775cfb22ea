use std::io::Read;
use std::sync::LazyLock;

use annals_store::Redaction;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::reader::BLOCK;
use super::{Redactions, Stumps, Text, Unfit};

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
    let stored = Vec::from_iter(Text::key_lines(&key).iter().map(|it| it.redaction().unwrap()));
    let numbered =
        |text: &str| String::from_iter(text.lines().zip(1..).map(|(line, at)| format!("{at}\t{line}\n")));
    let covered = key.replace(body[0], &"x".repeat(40)).replace(&body[1][1..21], &"x".repeat(20));
    assert_eq!(
        read(Redactions::new(&stored).reader(numbered(&key).as_bytes())),
        numbered(&covered).as_bytes()
    );
}

const KEY: &str = "sk-ant-api03-Qm7Zk2LwV9xTb4Rv8Hs1Yc6Nd3Fg5Jp0Aw2Ek9";
const UUID: &str = "0b5e1c1a-7d2f-4e8b-9a3c-5f6d7e8f9a0b";
const PHRASE: &str = "correct horse battery staple grüßt purple monkey dishwasher";
const HEADER: &str = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9";

fn token(claims: &str, signature: &str) -> String {
    format!("{HEADER}.{}.{signature}", BASE64_URL_SAFE_NO_PAD.encode(claims))
}

/// The redactions of `text`, if it is redacted while the archive holds `archived`.
fn with_stumps(text: &str, archived: &str) -> Redactions {
    let text = Text::new(text).unwrap();
    let stumps = Stumps::of([&text]);
    stumps.look_into(archived.as_bytes()).unwrap();
    let parts = Vec::from_iter(stumps.seen().chain(stumps.unseen()));
    Redactions::new(&Vec::from_iter(parts.iter().chain([&text]).map(|it| it.redaction().unwrap())))
}

/// Both sides of `text` at each length from `shortest` on, as clients write them, and what is to become of those.
fn cut_copies(text: &str, shortest: usize) -> [String; 2] {
    let marks = [("", ""), ("Use ", "..."), ("\n", "…12 tokens truncated…"), ("a ", "\n[truncated]")];
    let (mut copies, mut covered) = (Vec::new(), Vec::new());
    for (at, (open, mark)) in
        (1..text.len()).filter(|at| text.is_char_boundary(*at)).zip(marks.iter().cycle())
    {
        let (start, end) = text.split_at(at);
        for (before, part, after) in [(open, start, mark), (mark, end, open)] {
            if part.len() >= shortest && part.trim_matches([' ', '.']) == part {
                copies.push(format!("{before}{part}{after}"));
                covered.push(format!("{before}{}{after}", "x".repeat(part.len())));
            }
        }
    }
    [copies, covered].map(|it| format!("{:#}", json!(it)))
}

#[test]
fn a_copy_that_was_cut_on_either_side_goes() {
    let jwt = token(r#"{"sub":"4711","name":"Zed Quill"}"#, "SflKxw2JSMeKKF2QT4fwp7eJf36POk6yJV1adQssw5c");
    for (text, archived, later) in [(KEY, 21, 29), (UUID, 8, 23), (PHRASE, 16, 40), (&jwt, 46, 54)] {
        for (shortest, is_archived) in [(archived, true), (later, false)] {
            let [copies, covered] = cut_copies(text, shortest);
            let redactions = with_stumps(text, if is_archived { &copies } else { "" });
            assert_eq!(String::from_utf8(read(redactions.reader(copies.as_bytes()))).unwrap(), covered);
        }
    }
}

#[test]
fn a_cut_copy_goes_in_a_blob_too() {
    let blob = |title: &str| BASE64_STANDARD.encode(format!("\n\x14{title}\x12\x09more of it"));
    let archived = blob(&PHRASE[..20]);
    assert_eq!(
        read(with_stumps(PHRASE, &archived).reader(archived.as_bytes())),
        blob(&"x".repeat(20)).as_bytes()
    );
}

#[test]
fn what_only_starts_or_ends_like_a_text_stays() {
    let jwt = token(
        r#"{"iss":"https://shop.example","sub":"4711"}"#,
        "SflKxw2JSMeKKF2QT4fwp7eJf36POk6yJV1adQssw5c",
    );
    let sibling =
        token(r#"{"iss":"https://shop.example","sub":"9"}"#, "Tq81xw2JSMeKKF2QT4fwp7eJf36POk6yJV1adQs7Hb2");
    let url = "postgres://shop:Qm7Zk2LwV9xTb4Rv8Hs1@db.internal.example.com/production";
    for (text, others) in [
        (KEY, json!(["sk-ant-api03-...", "sk-ant-api03-Bw5Rn8Kc2Vt6Xj9Md3Lq7Gz4Ph1Sy0FaTe"])),
        (&jwt, json!([sibling, format!("{HEADER}...")])),
        (url, json!(["postgres://shop:...", "postgres://shop:me@db.internal.example.com/production"])),
        (PHRASE, json!(["correct horse", "correct horse battery is a comic", "a monkey dishwasher"])),
        (
            "import numpy as np\npin = 'open sesame, said he'",
            json!(["import numpy as np", "import numpy as np\nx"]),
        ),
    ] {
        let archived = others.to_string();
        assert!(!with_stumps(text, &archived).occur_in(archived.as_bytes()), "{archived}");
    }
}

#[test]
fn whole_copies_make_no_stump_and_a_growing_one_makes_few() {
    let text = Text::new(PHRASE).unwrap();
    let stumps = Stumps::of([&text]);
    stumps.look_into(format!("{PHRASE} ").repeat(2 * BLOCK / PHRASE.len()).as_bytes()).unwrap();
    assert_eq!(stumps.seen().count(), 0);
    stumps
        .look_into(json!(Vec::from_iter((1..30).map(|end| &PHRASE[..end]))).to_string().as_bytes())
        .unwrap();
    assert_eq!(stumps.seen().count(), 1);
}

#[test]
fn a_text_goes_from_a_list_of_its_bytes() {
    for text in [TOKEN, PASSWORD, LINES] {
        let redacted = redact(&json!({"stdout": format!("key {text} end").into_bytes()}).to_string());
        let lists: std::collections::BTreeMap<String, Vec<u8>> = serde_json::from_str(&redacted).unwrap();
        let filler = lists["stdout"].strip_prefix(b"key ").unwrap().strip_suffix(b" end").unwrap();
        assert!(filler.iter().all(|byte| b"xX\n".contains(byte)), "{redacted}");
    }
}
