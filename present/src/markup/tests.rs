use annals_model::content::{Change, Image, ToolCall, ToolKind};
use serde_json::json;

use super::*;

fn shown(role: Role, block: Block) -> String {
    Reader::new([(role, &[block][..])]).message(0).into_string()
}

fn shell(id: &str, command: &str) -> Block {
    let (id, name) = (id.to_owned(), "Bash".to_owned());
    Block::ToolCall(ToolCall {
        id,
        name,
        kind: ToolKind::Shell,
        input: json!({"command": command}),
        changes: vec![],
    })
}

fn result(id: &str, text: &str, exit_code: i32) -> Block {
    let (id, text) = (id.to_owned(), text.to_owned());
    Block::ToolResult(ToolResult {
        id,
        text,
        failed: exit_code != 0,
        exit_code: Some(exit_code),
        ..Default::default()
    })
}

#[test]
fn html_stays_text_in_every_field() {
    let text = "\"><marquee onstart=x>";
    let changes = vec![Change { path: text.into(), diff: Some(format!("@@ {text}\n+{text}")) }];
    let call = ToolCall {
        name: text.into(),
        input: json!({text: text, "n": [text]}),
        changes,
        ..Default::default()
    };
    let result =
        ToolResult { text: text.into(), failed: true, status: Some(text.into()), ..Default::default() };
    let prose = format!(
        "{text}\n\n<marquee>\n\n```{text}\n{text}\n```\n[a](<https://a/\"onstart=x>) ![{text}](b\"onstart=x)"
    );
    let blocks = [
        Block::text(&prose),
        Block::reasoning(&prose),
        Block::ToolCall(call),
        Block::ToolResult(result),
        Block::Image(Image::embedded("image/png", text)),
        Block::Image(Image::embedded(text, "AAAA")),
        Block::Image(Image::from_url(text)),
    ];
    for role in [Role::User, Role::Assistant, Role::Tool, Role::Context] {
        let html = Reader::new([(role, &blocks[..])]).message(0).into_string();
        assert!(
            html.contains("&lt;marquee") && !html.contains("<marquee") && !html.contains("\"onstart"),
            "{html}"
        );
    }
}

#[test]
fn only_web_and_mail_links_are_live() {
    let is_live = |link: &str| markdown(link).into_string().contains("href");
    assert!(["[a](https://a.test)", "[a](HTTP://a.test)", "<dev@a.test>"].into_iter().all(is_live));
    let inert =
        ["[a](javascript:x)", "[a](java&#115;cript:x)", "[a](/forget)", "[a](//a.test)", "<file:///a>"];
    assert!(!inert.into_iter().any(is_live));
}

#[test]
fn only_embedded_raster_images_are_loaded() {
    let is_loaded = |url: &str| {
        let in_prose = markdown(&format!("![a]({url})")).into_string().contains("<img");
        assert_eq!(shown(Role::User, Block::Image(Image::from_url(url))).contains("<img"), in_prose);
        in_prose
    };
    assert!(is_loaded("data:image/png;base64,AAAA"));
    assert!(!is_loaded("data:image/svg+xml;base64,AAAA") && !is_loaded("https://a.test/a.png"));
}

#[test]
fn tables_are_aligned_without_inline_styles() {
    let html = markdown("| a | b |\n|:-|-:|\n| 1 | 2 |").into_string();
    assert!(html.contains(r#"<td>1</td><td class="to-right">2</td>"#) && !html.contains("style"), "{html}");
}

#[test]
fn a_prompt_is_shown_as_it_was_typed() {
    assert!(
        shown(Role::User, Block::text("see __init__.py\n    # here")).contains("see __init__.py\n    # here")
    );
}

#[test]
fn a_result_is_shown_with_the_latest_call_of_its_id() {
    let blocks = [
        [result("0", "from an earlier page", 0)],
        [shell("1", "make")],
        [result("1", "\u{1b}[31mno rule", 2)],
        [shell("1", "ls")],
    ];
    let reader = Reader::new(blocks.iter().map(|blocks| (Role::Assistant, &blocks[..])));
    assert_eq!([0, 1, 2, 3].map(|message| reader.is_empty(message)), [false, false, true, false]);
    let make = reader.message(1).into_string();
    assert!(make.contains("failed") && make.contains(">exit 2<") && make.contains(">no rule<"), "{make}");
    assert!(reader.message(3).into_string().contains(">no result<"));
}

#[test]
fn a_diff_numbers_its_lines() {
    let text = "--- a\n+++ b\n@@ -7,2 +9,2 @@\n same\n--- old\n+new\n".to_owned();
    let html = diff(&Change { path: "notes".into(), diff: Some(text) }).into_string();
    for line in [
        r#""kept" data-line="9"> same"#,
        r#""removed" data-line="8">--- old"#,
        r#""added" data-line="10">+new"#,
    ] {
        assert!(html.contains(line), "{html}");
    }
    assert!(!html.contains("+++"));
}

#[test]
fn highlighting_marks_tokens_and_keeps_every_character() {
    let html = code("let a = \"if\"; // 2", "rust").into_string();
    assert!(html.contains(r#"keyword">let</span> a = <span class="hl-string">&quot;if&quot;</span>; <span class="hl-comment">// 2<"#));

    let tags = regex::Regex::new("<[^>]*>").unwrap();
    let text = "é\"\\密 '''a\n/* <!-- $é 1é `\\` # \"\"\" fn x(';";
    for (start, _) in text.char_indices() {
        for language in ["rs", "ts", "py", "sh", "sql", "yaml", "html", "none"] {
            let html = code(&text[start..], language).into_string();
            assert_eq!(
                tags.replace_all(&html, ""),
                html! { (text[start..].trim_start_matches('\n')) }.into_string()
            );
        }
    }
}
