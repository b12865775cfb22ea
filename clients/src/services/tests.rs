use annals_model::content::Block;
use annals_model::event::Role;
use serde_json::{Value, json};

use super::CARD;
use crate::testing::{self, Conversation};
use crate::{CLIENTS, exports};

/// The conversations in the items of an export, and in `images`.
fn read_with(items: &[String], images: &[(&str, &[u8])]) -> Vec<Conversation> {
    let known = Vec::from_iter(items.iter().map(|it| exports::identify(CLIENTS, it.as_bytes()).unwrap()));
    let files = known.iter().zip(items).map(|((_, item), text)| (&*item.path, text.as_bytes()));
    testing::read(known[0].0, &Vec::from_iter(files.chain(images.iter().copied()))).conversations
}

fn read(item: Value) -> Conversation {
    read_with(&[item.to_string()], &[]).remove(0)
}

/// A ChatGPT chat whose messages follow each other, under ids that sort the other way.
fn chain(messages: &[Value]) -> Value {
    let id = |at: usize| format!("n{}", 99 - at);
    let node = |(at, message): (usize, &Value)| {
        (id(at), json!({"id": id(at), "parent": at.checked_sub(1).map(id), "message": message}))
    };
    let mapping = Value::from_iter(messages.iter().enumerate().map(node));
    json!({"id": "chat", "mapping": mapping, "current_node": id(messages.len() - 1)})
}

fn said(role: &str, parts: Value) -> Value {
    json!({"author": {"role": role}, "content": {"content_type": "text", "parts": parts}})
}

fn result_ids(chat: &Conversation) -> Vec<&str> {
    let blocks = chat.messages.iter().flat_map(|(_, blocks)| blocks);
    blocks.filter_map(|it| if let Block::ToolResult(it) = it { Some(&*it.id) } else { None }).collect()
}

#[test]
fn chatgpt_shows_the_branch_that_was_last_shown() {
    let mut chat = chain(&[Value::Null, said("user", json!(["Why?"])), said("assistant", json!(["Kept"]))]);
    chat["mapping"]["later"] =
        json!({"id": "later", "parent": "n98", "message": said("assistant", json!(["Left"]))});
    chat["mapping"]["later"]["message"]["create_time"] = json!(1_767_607_200.5);
    let chat = read(chat);
    assert_eq!((chat.texts(Role::Assistant), chat.abandoned.len()), (vec!["Kept".to_owned()], 1));
}

#[test]
fn chatgpt_answers_a_call_once_however_many_messages_that_takes() {
    let mut call = said("assistant", json!([r#"{"query": "tides"}"#]));
    call["recipient"] = json!("web.run");
    let quote =
        |text| json!({"author": {"role": "tool"}, "content": {"content_type": "tether_quote", "text": text}});
    let chat = read(chain(&[call, quote("High"), quote("Low")]));
    assert_eq!((chat.outline.tool_calls, result_ids(&chat)[0]), (1, "n99"));
    assert_eq!(chat.texts(Role::Tool), ["High\nLow"]);
}

#[test]
fn chatgpt_keeps_instructions_and_citation_marks_out_of_what_was_said() {
    let instructions = json!({"content_type": "user_editable_context", "user_instructions": "Be brief"});
    let mut reply = said(
        "assistant",
        json!(["\u{e200}i\u{e202}a\u{e201}\u{e203}Yes.\u{e204} \u{e200}cite\u{e202}b\u{e201}"]),
    );
    reply["metadata"] =
        json!({"content_references": [{"matched_text": "\u{e200}cite\u{e202}b\u{e201}", "alt": "[B](b)"}]});
    let chat = read(chain(&[json!({"author": {"role": "user"}, "content": instructions}), reply]));
    assert_eq!((chat.outline.prompts, chat.texts(Role::Context)), (0, vec!["Be brief".to_owned()]));
    assert_eq!(chat.texts(Role::Assistant), ["Yes. [B](b)"]);
}

#[test]
fn an_image_takes_the_place_of_its_pointer_if_its_file_came() {
    let pointer = |to| json!({"content_type": "image_asset_pointer", "asset_pointer": to});
    let chat =
        chain(&[said("user", json!([pointer("sediment://file_a"), pointer("file-service://file-b")]))]);
    let chat = read_with(&[chat.to_string()], &[("images/chat/file_a.gif", b"GIF89a")]).remove(0);
    let images = json!([
        {"type": "image", "media_type": "image/gif", "data": "R0lGODlh"},
        {"type": "image", "media_type": "", "data": null, "reference": "file-b"},
    ]);
    assert_eq!(json!(chat.messages), json!([["user", images]]));
}

#[test]
fn an_id_cannot_leave_its_folder() {
    let (_, item) = exports::identify(CLIENTS, br#"{"uuid": "../../x", "chat_messages": []}"#).unwrap();
    assert_eq!(item.path, format!("undated/{}.json", item.session));
    assert!(item.session.bytes().all(|it| it.is_ascii_hexdigit()));
}

#[test]
fn claude_pairs_results_without_ids_by_their_tool() {
    let part = |kind, name| json!({"type": kind, "name": name});
    let content =
        [part("tool_use", "a"), part("tool_use", "b"), part("tool_result", "b"), part("tool_result", "a")];
    let messages = [
        json!({"uuid": "old", "sender": "human", "text": "Only a text"}),
        json!({"uuid": "m", "sender": "assistant", "text": "Repeats the content", "content": content}),
    ];
    let chat = read(json!({"uuid": "chat", "chat_messages": messages}));
    assert_eq!(
        (result_ids(&chat), chat.texts(Role::User)),
        (vec!["m-1", "m-0"], vec!["Only a text".to_owned()])
    );
    assert_eq!(chat.texts(Role::Assistant), [""]);
}

fn card(product: &str, body: &str) -> String {
    format!(
        "{CARD}\"><p>{product}<br></p><div class=\"content-cell body-1\">{body}</div><div class=\"content-cell caption\">\
         <b>Products:</b><br>&emsp;{product}<br><a href=\"https://gemini.google.com/app/7b\">x</a></div></div>"
    )
}

#[test]
fn a_card_parts_the_prompt_from_its_verb_files_and_date() {
    let body = "A demandé\u{a0}Is a &lt; b?<br>Jan 1, 2026, 1:00:00 AM UTC<br>1 fichier joint.<br>\
                -  <a href=\"my%20cart-1e.jpg\">cart.jpg</a><br>5 janv. 2026, 11:00:00 CET<br><p>Oui.</p>";
    let card = card("Applications Gemini", body);
    let (_, item) = exports::identify(CLIENTS, card.as_bytes()).unwrap();
    assert!(item.path.starts_with("7b/20260105T100000Z-") && item.images == ["my cart-1e"], "{item:?}");
    let chat = read_with(&[card], &[]).remove(0);
    assert_eq!(chat.texts(Role::User), ["Is a < b?\nJan 1, 2026, 1:00:00 AM UTC"]);
    assert_eq!(chat.texts(Role::Assistant), ["Oui."]);
}

#[test]
fn an_entry_counts_once_in_any_format_and_zone_and_other_products_never() {
    let entry = json!({
        "header": "Gemini Apps", "title": "Prompted First", "time": "2026-01-05T10:00:00.250Z",
        "details": [{"url": "https://gemini.google.com/app/7b"}],
    });
    let lines = [
        "Prompted Second<br>Jan 5, 2026, 10:00:09 AM UTC<br>",
        "Prompted Second<br>5 Jan 2026, 11:00:09 GMT+01:00<br>",
        "Gave feedback: Good response<br>Jan 5, 2026, 10:00:05 AM UTC<br>",
        "Prompted First<br>Jan 5, 2026, 10:00:00 AM UTC<br>",
    ];
    let items =
        Vec::from_iter(lines.map(|it| card("Gemini Apps", it)).into_iter().chain([entry.to_string()]));
    assert_eq!(read_with(&items, &[])[0].texts(Role::User), ["First", "Second"]);
    assert!(
        exports::identify(CLIENTS, card("Search", lines[0].replace("Second", "Gemini").as_str()).as_bytes())
            .is_none()
    );
}
