//! `annals import FILE..`

use std::fs;
use std::io::{Cursor, Write};

use serde_json::{Value, json};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::home::{Home, noise, size_of};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\nzqpixels";
const ACCOUNT: &[u8] = br#"{"email": "zqaccount@shop.example"}"#;

/// A ChatGPT chat of these prompts, of which the first has the image `file_ID`.
fn chat(id: &str, prompts: &[&str]) -> Value {
    let image =
        json!({"content_type": "image_asset_pointer", "asset_pointer": format!("sediment://file_{id}")});
    let node = |(at, prompt): (usize, &&str)| {
        let parts = if at == 0 { json!([prompt, image]) } else { json!([prompt]) };
        let message = json!({"author": {"role": "user"}, "create_time": 1_767_607_200 + at, "content": {"parts": parts}});
        let parent = at.checked_sub(1).map(|it| it.to_string());
        (at.to_string(), json!({"id": at.to_string(), "parent": parent, "message": message}))
    };
    let mapping = Value::from_iter(prompts.iter().enumerate().map(node));
    json!({"id": id, "update_time": 1_767_607_200 + prompts.len(), "mapping": mapping})
}

fn list(chats: &[Value]) -> Vec<u8> {
    serde_json::to_vec(chats).unwrap()
}

fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// A zip of one entry, which now lists `size` for it.
fn listing(mut zip: Vec<u8>, size: u32) -> Vec<u8> {
    let entry = memchr::memmem::rfind(&zip, b"PK\x01\x02").unwrap();
    [22, entry + 24].into_iter().for_each(|at| zip[at..at + 4].copy_from_slice(&size.to_le_bytes()));
    zip
}

fn import(home: &Home, bytes: impl AsRef<[u8]>) -> Value {
    home.write("download", bytes);
    home.json(["import", "home/download"])
}

#[test]
fn a_zip_a_folder_and_a_file_of_any_name_give_the_same_chats() {
    let (home, chats) =
        (Home::new(), list(&[chat("cart", &["Why is it empty?"]), chat("tax", &["How much?"])]));
    let files =
        [("conversations-000.json", &chats[..]), ("user-1/file_cart-9f.dat", PNG), ("user.json", ACCOUNT)];
    home.write("export.zip", zip(&files));
    assert_eq!(home.json(["import", "--dry-run", "home/export.zip"])["files_stored"], 3);
    assert_eq!(home.conversations().len(), 0);
    home.annals(["import", "home/export.zip", "--explain-skips"]).success().says("export.zip/user.json");
    let answers = home.answers();

    files.iter().for_each(|(name, bytes)| home.write(&format!("unpacked/{name}"), bytes));
    assert_eq!(home.json(["import", "home/unpacked", "home/export.zip"])["files_stored"], 0);
    assert_eq!(import(&home, &chats)["files_stored"], 0);

    assert_eq!((home.answers(), home.conversations().len()), (answers, 2));
    assert_eq!(home.json(["show", "cart"])["messages"][0]["blocks"][1]["data"], "iVBORw0KGgp6cXBpeGVscw==");
    assert!(home.archive_files_with("zqaccount").is_empty());
}

#[test]
fn next_months_export_stores_only_what_is_new_in_whichever_order_they_come() {
    let (id, long) = ("11110000-0000-4000-8000-000000000001", noise(1, 400_000));
    let january = list(&[chat(id, &[&long]), chat("deleted", &["Gone soon"]), chat("same", &["Unchanged"])]);
    let february = list(&[chat("same", &["Unchanged"]), chat(id, &[&long, "And then?"])]);
    let (home, other) = (Home::new(), Home::new());
    import(&home, &january);
    let before = size_of(&home.archive().join("raw"));

    assert_eq!(import(&home, &february)["files_stored"], 1);

    assert!(size_of(&home.archive().join("raw")) - before < before / 4);
    assert_eq!((home.prompts(id).len(), home.prompts("deleted").len()), (2, 1));
    assert_eq!(import(&home, &january)["files_stored"], 0);
    [february, january].iter().for_each(|it| drop(import(&other, it)));
    assert_eq!(other.answers(), home.answers());
}

#[test]
fn an_export_that_was_imported_before_changes_nothing_though_its_chat_changed_under_one_time() {
    let home = Home::new();
    let exports = ["Before", "Behind"].map(|prompt| list(&[chat("cart", &[prompt])]));
    exports.iter().for_each(|it| assert_eq!(import(&home, it)["files_stored"], 1));

    for export in exports.iter().cycle().take(3) {
        assert_eq!(import(&home, export)["files_stored"], 0);
        assert_eq!(home.prompts("cart"), ["Behind"]);
    }
    assert_eq!(home.json(["import", "--dry-run", "home/download"])["files_stored"], 0);
}

#[test]
fn a_forgotten_chat_stays_out_of_the_next_export_with_its_image() {
    let home = Home::new();
    let export = |prompts: &[&str]| {
        zip(&[
            ("conversations.json", &list(&[chat("a", prompts), chat("b", &["Kept"])])),
            ("file_a.png", PNG),
        ])
    };
    import(&home, export(&["zqprivate"]));
    home.annals(["forget", "a", "--yes"]).success();

    assert_eq!(import(&home, export(&["zqprivate", "zqlater"]))["files_barred"], 2);

    assert!(["zqprivate", "zqlater", "zqpixels"].iter().all(|it| home.archive_files_with(it).is_empty()));
    assert_eq!(home.conversations().len(), 1);
}

#[test]
fn a_restored_chat_has_its_original_bytes_and_only_its_name_brings_it_back() {
    let (home, chat) = (Home::new(), chat("cart", &["Why?"]));
    import(&home, list(std::slice::from_ref(&chat)));
    home.annals(["restore", "cart"]).success();
    let restored = fs::read_to_string(home.path("annals-exports/chatgpt/20260105T100001Z/cart.json"));
    assert_eq!(restored.unwrap(), chat.to_string());
    assert_eq!(home.import()["sources"], json!([]));
    assert_eq!(home.json(["import", "home/annals-exports"])["files_unchanged"], 1);
}

#[test]
fn a_pointer_lets_in_no_file_but_an_image() {
    let home = Home::new();
    import(&home, zip(&[("conversations.json", &list(&[chat("a", &["Hi"])])), ("file_a.json", ACCOUNT)]));
    assert!(home.archive_files_with("zqaccount").is_empty());
}

#[test]
fn what_is_no_safe_export_is_refused_with_the_reason() {
    let (home, chats) = (Home::new(), list(&[chat("cart", &["Why?"])]));
    let sound = zip(&[("conversations.json", &chats)]);
    for (bytes, reason) in [
        (ACCOUNT.to_vec(), "Expected the zip"),
        (Vec::new(), "Expected the zip"),
        (zip(&[("user.json", ACCOUNT)]), "Expected the zip"),
        (zip(&[("inner.zip", &sound)]), "further zips"),
        (zip(&[("conversations.json", &chats), ("a/../../b", b"")]), "outside itself"),
        (zip(&[("conversations.json", &chats), ("/etc/b", b"")]), "outside itself"),
        (listing(sound.clone(), 1 << 30), "limit of 256 MiB"),
        (listing(sound.clone(), 20), "conversations.json"),
        (sound[..sound.len() - 30].to_vec(), "download the export again"),
    ] {
        home.write("download", bytes);
        home.annals(["import", "home/download"]).exits(1).says("home/download").says(reason);
    }
    home.annals(["import", "missing.zip"]).exits(1).says("missing.zip");
    assert_eq!(home.conversations().len(), 0);
}

#[test]
fn a_download_that_broke_off_gives_the_chats_before_the_break() {
    let (home, chats) = (Home::new(), list(&[chat("cart", &["Why?"]), chat("tax", &["How much?"])]));
    home.write("download", &chats[..chats.len() - 9]);
    home.annals(["import", "home/download"]).exits(1).says("cut off");
    assert_eq!(home.conversations().len(), 1);
}

#[test]
fn a_takeout_entry_is_the_same_once_a_later_export_links_it_to_its_chat() {
    let entry = |minute: u8, prompt: &str| json!({"header": "Gemini Apps", "title": format!("Prompted {prompt}"), "time": format!("2026-01-05T10:0{minute}:00Z")});
    let early = [entry(2, "zqthird"), entry(1, "zqsecond"), entry(0, "zqfirst")];
    let mut later = early.clone();
    later.iter_mut().for_each(|it| it["details"] = json!([{"url": "https://gemini.google.com/app/7b"}]));
    let home = Home::new();
    import(&home, list(&early));
    home.annals(["forget", "20260105T100100Z", "--yes"]).success();

    import(&home, list(&later));

    assert_eq!(
        (home.conversations().len(), home.prompts("7b")),
        (1, vec!["zqfirst".into(), "zqthird".into()])
    );
    assert!(home.archive_files_with("zqsecond").is_empty());
    home.annals(["forget", "7b", "--yes"]).success();
    import(&home, list(&early));
    assert!(home.conversations().is_empty() && home.archive_files_with("zqfirst").is_empty());
}

#[test]
fn a_takeout_chat_keeps_the_order_of_its_page_where_months_are_unknown() {
    // Of these Estonian months, only April's name is known.
    let days =
        ["30. dets 2025", "7. jaan 2026", "8. jaan 2026", "9. veebr 2026", "2. apr 2026", "1. juuni 2026"];
    let card = |at: usize| {
        format!(
            "<div class=\"outer-cell\"><div class=\"content-cell body-1\">Prompted {at}<br>{}, 11:00:05 EET<br></div>\
             <div class=\"content-cell caption\">Products:<br>Gemini<br>\
             <a href=\"https://gemini.google.com/app/7b\">Chat</a></div></div>",
            days[at]
        )
    };
    let [early, later] = [0..4, 2..6].map(|entries| String::from_iter(entries.rev().map(card)));
    let (home, other) = (Home::new(), Home::new());
    import(&home, &early);
    assert_eq!(home.prompts("7b"), ["0", "1", "2", "3"]);

    // Two entries and the order are new.
    assert_eq!(import(&home, &later)["files_stored"], 3);

    assert_eq!(import(&home, &early)["files_stored"], 0);
    home.annals(["restore", "7b"]).success();
    other.annals([std::path::Path::new("import"), home.path("annals-exports").as_path()]).success();
    assert_eq!([home.prompts("7b"), other.prompts("7b")], [["0", "1", "2", "3", "4", "5"]; 2]);

    // Of two pages that share no entry, only the years tell the order.
    let apart = Home::new();
    for entries in [0..3, 3..6] {
        import(&apart, String::from_iter(entries.rev().map(card)));
    }
    assert_eq!(apart.prompts("7b"), ["0", "1", "2", "3", "4", "5"]);
}

#[test]
fn a_forgotten_canvas_stays_out_once_a_later_export_links_it_to_its_chat() {
    let title = "Created Gemini Canvas titled Plan\nzqcanvas";
    let mut canvas = [json!({"header": "Gemini Apps", "title": title, "time": "2026-01-05T10:00:00Z"})];
    let home = Home::new();
    import(&home, list(&canvas));
    home.annals(["forget", "20260105T100000Z-event", "--yes"]).success();

    canvas[0]["titleUrl"] = json!("https://gemini.google.com/app/7b");
    import(&home, list(&canvas));

    assert!(home.archive_files_with("zqcanvas").is_empty());
}

#[test]
fn the_image_of_a_takeout_entry_goes_with_the_entry_or_with_its_chat() {
    let export = |minutes: &[u8], link: Option<&str>| {
        let entry = |minute: &u8| {
            json!({
                "header": "Gemini Apps", "title": format!("Prompted {minute}"), "titleUrl": link,
                "time": format!("2026-01-05T10:0{minute}:00Z"), "imageFile": format!("{minute}.png"),
            })
        };
        let entries = list(&Vec::from_iter(minutes.iter().map(entry)));
        let [a, b, c] = [b"0", b"1", b"2"].map(|it| [PNG, &it[..]].concat());
        zip(&[("MyActivity.json", &entries), ("0.png", &a), ("1.png", &b), ("2.png", &c)])
    };
    let (home, link) = (Home::new(), Some("https://gemini.google.com/app/7b"));
    import(&home, export(&[1], None));
    home.annals(["forget", "20260105T100100Z", "--yes"]).success();

    import(&home, export(&[1, 0], link));

    assert!(home.archive_files_with("zqpixels1").is_empty());
    assert_eq!(home.json(["show", "7b"])["messages"][0]["blocks"][1]["data"], "iVBORw0KGgp6cXBpeGVsczA=");
    home.annals(["forget", "7b", "--yes"]).success();
    import(&home, export(&[2, 1, 0], link));
    assert!(home.archive_files_with("zqpixels").is_empty());
}

/// A session of Qwen Code as its chat, its JSON export and its JSONL export.
fn qwen_session() -> [String; 3] {
    let tokens = json!({"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110});
    let record = |uuid, parent: Option<&str>, kind, text| {
        json!({
            "uuid": uuid, "parentUuid": parent, "sessionId": "s", "timestamp": "2026-01-05T10:00:00Z", "type": kind,
            "cwd": "/work/shop", "message": {"parts": [{"text": text}]}, "usageMetadata": parent.map(|_| &tokens),
        })
    };
    let records = [record("u", None, "user", "zqprompt"), record("a", Some("u"), "assistant", "Rounding.")];
    let shown = json!([{"type": "diff", "path": "/work/shop/cart.py", "oldText": "a", "newText": "b"}]);
    let call = json!({"toolCallId": "c", "kind": "edit", "title": "Edit: cart.py", "status": "completed", "content": shown});
    let messages = [&records[..], &[json!({"uuid": "a", "type": "tool_call", "toolCall": call})]].concat();
    let header = json!({"type": "session_metadata", "sessionId": "s", "startTime": "2026-01-05T10:00:00Z", "cwd": "/work/shop"});
    let document = json!({"sessionId": "s", "startTime": header["startTime"], "messages": messages, "metadata": {"cwd": "/work/shop"}});
    let lines = |records: &[Value]| records.iter().map(|it| format!("{it}\n")).collect::<String>();
    [lines(&records), format!("{document:#}"), lines(&[&[header], &messages[..]].concat())]
}

#[test]
fn an_export_of_qwen_code_stands_in_only_while_its_session_is_missing() {
    let (home, [chat, document, lines]) = (Home::new(), qwen_session());
    let facts = || {
        let [it] = &home.conversations()[..] else { panic!("not one conversation") };
        json!([it["project"], it["message_count"], it["abandoned_count"], it["files"], it["usage"]["input"]])
    };
    for export in [document, lines] {
        import(&home, export);
        assert_eq!(facts(), json!(["/work/shop", 4, 0, ["/work/shop/cart.py"], 100]));
    }
    home.annals(["resume", "s"]).success().says("only an export of it is archived, so this is a copy");
    home.remove(".qwen");
    home.write(".qwen/projects/-work-shop/chats/s.jsonl", chat);
    home.import();
    assert_eq!(facts(), json!(["/work/shop", 2, 0, [], 100]));
    home.annals(["forget", "s", "--yes"]).success();
    assert!(home.archive_files_with("zqprompt").is_empty());
}

#[test]
fn an_export_from_an_excluded_project_never_enters() {
    let (home, [_, exports @ ..]) = (Home::new(), qwen_session());
    home.write(".config/annals/config.toml", "[imports]\nexclude = [\"/work/shop\"]\n");
    exports.iter().for_each(|it| assert_eq!(import(&home, it)["files_barred"], 1));
    assert!(home.archive_files_with("zqprompt").is_empty());
}
