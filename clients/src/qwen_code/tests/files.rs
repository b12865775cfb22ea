use annals_model::event::Role;
use annals_model::thread::Kind;

use super::*;
use crate::{Client, Homes, Skip};

#[test]
fn credentials_and_runtime_files_stay_out() {
    for name in ["settings.json", ".env", "oauth_creds.json", "mcp-oauth-tokens.json"] {
        assert_eq!(PROFILE.classify(name).err(), Some(Skip::SECRET), "{name}");
    }
    for ending in [".ledger.jsonl", ".runtime.json", ".jsonl.stream"] {
        assert_eq!(PROFILE.classify(&CHAT.replace(".jsonl", ending)).err(), Some(Skip::RUNTIME), "{ending}");
    }
    assert!(PROFILE.enter("tmp/p/background-shells").is_err());
    assert_eq!(PROFILE.enter("projects/-shop/chats/drafts"), Err(Skip::UNKNOWN));
    assert_eq!(PROFILE.classify("tmp/p/chats/session-1.yaml").err(), Some(Skip::UNKNOWN));
}

#[test]
fn settings_move_the_runtime_folder_but_never_out_of_a_backup() {
    let home = tempfile::tempdir().unwrap();
    let (base, elsewhere) = (home.path().join(".qwen"), home.path().join("elsewhere"));
    std::fs::create_dir(&base).unwrap();
    let moved_to = |homes: &Homes, folder: Value| {
        let settings =
            format!("\u{feff}{{ // mine\r\n\"advanced\": {{\"runtimeOutputDir\": {folder}}}}}\r\n");
        std::fs::write(base.join("settings.json"), settings).unwrap();
        PROFILE.roots(homes).get(1).map(|root| root.folder.clone())
    };
    let own = Homes::new(home.path().to_owned(), [("HOME".into(), home.path().into())]);
    let backup = Homes::without_overrides(home.path().to_owned());
    assert_eq!(moved_to(&own, json!(elsewhere)), Some(elsewhere.clone()));
    assert_eq!(moved_to(&own, json!("relative")), None);
    assert_eq!(moved_to(&backup, json!(elsewhere)), None);
    assert_eq!(moved_to(&backup, json!("~/elsewhere")), Some(elsewhere.clone()));
    assert_eq!(moved_to(&backup, json!("${HOME}/elsewhere")), Some(elsewhere.clone()));
    assert_eq!(moved_to(&own, json!("$HOME/$PLACE")), None);
    std::fs::write(home.path().join(".env"), "PLACE=elsewhere").unwrap();
    assert_eq!(moved_to(&own, json!("$HOME/$PLACE")), Some(elsewhere));
}

#[test]
fn a_dot_env_moves_the_folders_unless_the_environment_does() {
    let home = tempfile::tempdir().unwrap();
    let path = |name: &str| home.path().join(name);
    std::fs::create_dir(path("moved")).unwrap();
    std::fs::write(path(".env"), "QWEN_HOME=~/moved").unwrap();
    std::fs::write(path("moved/.env"), "QWEN_RUNTIME_DIR=~/runs").unwrap();
    let folders = |homes| Vec::from_iter(PROFILE.roots(&homes).into_iter().map(|root| root.folder));
    assert_eq!(folders(Homes::without_overrides(home.path().into())), ["moved", ".qwen", "runs"].map(path));
    assert_eq!(
        folders(Homes::new(home.path().into(), [("QWEN_HOME".into(), "~/own".into())])),
        [path("own")]
    );
}

#[test]
fn a_prompt_log_stands_in_only_where_there_is_no_transcript() {
    let entries = [(SESSION, "Hello"), ("s2", "/about"), ("s2", "/etc/hosts is empty"), ("s3", "/quit")];
    let log =
        Value::from_iter(entries.map(|(id, text)| json!({"sessionId": id, "type": "user", "message": text})));
    let outcome =
        testing::read(&PROFILE, &[(CHAT, chain([user("Hello")])), ("tmp/p/logs.json", log.to_string())]);
    assert_eq!(
        outcome.conversations.iter().map(|it| it.kind).collect::<Vec<_>>(),
        [Kind::Chat, Kind::PromptLog]
    );
    assert_eq!(outcome.conversations[1].texts(Role::User), ["/etc/hosts is empty"]);
}

#[test]
fn a_single_file_chat_has_no_project() {
    let document = json!({"sessionId": "s1", "projectHash": "ab", "messages": [
        {"id": "a", "type": "user", "content": "Look"},
        {"id": "b", "type": "user", "content": "[Function Response: read_file]<image/png>"},
        {"id": "c", "type": "qwen", "content": "Red.", "tokens": {"input": 9, "output": 3, "thoughts": 1, "total": 12}},
    ]});
    let outcome = testing::read(&PROFILE, &[("tmp/ab/chats/session-1.json", document.to_string())]);
    let chat = &outcome.conversations[0];
    assert_eq!(
        chat.messages.iter().map(|it| it.0).collect::<Vec<_>>(),
        [Role::User, Role::Tool, Role::Assistant]
    );
    assert_eq!((&*chat.native_id, &chat.project, outcome.usage.output), ("s1", &None, 3));
}

#[test]
fn a_checkpoint_is_its_own_conversation() {
    let opening = "This is the Qwen Code. We are setting up the context.\nI'm currently working in the directory: /shop\n";
    let entries = [
        ("user", opening),
        ("model", "Got it. Thanks for the context!"),
        ("user", "Hello"),
        ("model", "Hi."),
    ];
    let history =
        Value::from_iter(entries.map(|(role, text)| json!({"role": role, "parts": [{"text": text}]})));
    let files = [
        ("tmp/p/checkpoint-my%20tag.json", history.to_string()),
        ("tmp/p/checkpoint-torn.json", "[{".to_owned()),
    ];
    let outcome = testing::read(&PROFILE, &files);
    let [checkpoint] = &outcome.conversations[..] else { panic!("{outcome:?}") };
    assert_eq!((&*checkpoint.native_id, checkpoint.project.as_deref()), ("my tag", Some("/shop")));
    assert_eq!(checkpoint.title.as_deref(), Some("my tag"));
    assert_eq!([checkpoint.texts(Role::User), checkpoint.texts(Role::Assistant)], [["Hello"], ["Hi."]]);
    assert_eq!(outcome.rejected, [(files[1].0.to_owned(), "the JSON ends early".to_owned())]);
}
