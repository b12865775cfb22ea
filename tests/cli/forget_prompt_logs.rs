//! `forget` in the prompt logs that name no session, but only a folder.

use serde_json::json;

use crate::home::Home;

#[test]
fn forgetting_an_amp_thread_spares_the_same_words_in_another_folder() {
    let home = Home::new();
    let log =
        ["/shop", "/shop/api", "/blog"].map(|cwd| format!("{}\n", json!({"text": "Go on", "cwd": cwd})));
    home.write(".local/share/amp/history.jsonl", log.concat());
    let prompt = json!({"role": "user", "content": [{"type": "text", "text": "Go on"}]});
    let thread = json!({"env": {"initial": {"trees": [{"uri": "file:///shop"}]}}, "messages": [prompt]});
    home.write(".local/share/amp/threads/T-1.json", thread.to_string());
    home.import();
    home.annals(["forget", "--yes", "T-1"]).success();
    let logs = home.json(["list", "--kind", "prompt-log"]).to_string();
    assert!(logs.contains("/blog") && !logs.contains("/shop"), "{logs}");
}

#[test]
fn forgetting_an_amp_thread_takes_a_logged_prompt_that_follows_another_of_its_folder() {
    let home = Home::new();
    let log = ["zqother", "zqown"].map(|text| format!("{}\n", json!({"text": text, "cwd": "/shop"})));
    home.write(".local/share/amp/history.jsonl", log.concat());
    let prompt = json!({"role": "user", "content": [{"type": "text", "text": "zqown"}]});
    let thread = json!({"env": {"initial": {"trees": [{"uri": "file:///shop"}]}}, "messages": [prompt]});
    home.write(".local/share/amp/threads/T-1.json", thread.to_string());
    home.import();
    home.annals(["forget", "--yes", "T-1"]).success();
    assert!(home.archive_files_with("zqown").is_empty() && !home.archive_files_with("zqother").is_empty());
}

#[test]
fn forgetting_a_kimi_session_takes_its_prompts_out_of_the_input_history() {
    let home = Home::new();
    let said =
        |message| format!("{}\n", json!({"type": "context.append_message", "time": 1, "message": message}));
    let skill = json!({"kind": "skill_activation", "trigger": "user-slash", "skillName": "review", "skillArgs": "zqskill"});
    let parts = ["zqbefore ", " zqafter"].map(|text| json!({"type": "text", "text": text}));
    let wire = said(json!({"role": "user", "content": parts}))
        + &said(json!({"role": "user", "content": "Review", "origin": skill}));
    home.write(".kimi-code/sessions/wd_shop/session_1/agents/main/wire.jsonl", wire);
    let typed = ["zqbefore [image #1 (8×8)] zqafter", "/skill:review zqskill", "zqother"];
    let log = typed.map(|content| format!("{}\n", json!({"content": content})));
    home.write(".kimi-code/user-history/0a.jsonl", log.concat());
    home.import();
    home.annals(["forget", "--yes", "session_1"]).success();
    home.import();
    assert_eq!(home.prompts("prompts:0a"), ["zqother"]);
    assert!(["zqafter", "zqskill"].iter().all(|it| home.archive_files_with(it).is_empty()));
}

#[test]
fn a_line_of_kimis_input_history_stays_while_a_kept_session_of_its_folder_has_all_its_words() {
    // The MD5 of `/shop`.
    let (home, log) = (Home::new(), "a4309ff6cdbc7cb4c2f2776cfb45bdb8");
    let history = format!(".kimi-code/user-history/{log}.jsonl");
    let session = |id: &str, project: &str, prompts: &[&str]| {
        let folder = format!(".kimi-code/sessions/wd_a/{id}");
        let said = |prompt: &&str| {
            let parts =
                Vec::from_iter(prompt.split("[image #1]").map(|it| json!({"type": "text", "text": it})));
            let message = json!({"role": "user", "content": parts});
            format!("{}\n", json!({"type": "context.append_message", "time": 1, "message": message}))
        };
        home.write(&format!("{folder}/state.json"), json!({"cwd": project}).to_string());
        home.write(&format!("{folder}/agents/main/wire.jsonl"), String::from_iter(prompts.iter().map(said)));
        for prompt in prompts.iter().filter(|_| project == "/shop") {
            home.append(&history, format!("{}\n", json!({"content": prompt})));
        }
        home.import();
    };
    let logged = || home.prompts(&format!("prompts:{log}"));
    home.write(&history, "{\"content\":\"Other\"}\n");
    session("first", "/shop", &["Go", "See [image #1] zqprivate", "Test"]);
    session("kept", "/shop", &["See [image #1] this", "Go"]);
    session("elsewhere", "/acme", &["Test"]);

    home.annals(["forget", "--yes", "first"]).success();
    home.import();

    assert_eq!(logged(), ["Other", "Go", "See [image #1] this", "Go"]);
    assert!(home.archive_files_with("zqprivate").is_empty());
    home.annals(["forget", "--yes", "kept"]).success();
    assert_eq!(logged(), ["Other"]);
    session("later", "/shop", &["Test"]);
    assert_eq!(logged(), ["Other", "Test", "Test"]);
}

#[test]
fn forgetting_a_kimi_session_leaves_the_same_words_in_another_folders_input_history() {
    // The MD5 of `/shop` and of `/acme`.
    let logs = ["a4309ff6cdbc7cb4c2f2776cfb45bdb8", "ac611f33cdc3ef09a58d11eeecbde774"];
    let line = |value: serde_json::Value| format!("{value}\n");
    let said = |text: &&str| {
        line(
            json!({"type": "context.append_message", "time": 1, "message": {"role": "user", "content": text}}),
        )
    };
    let home = Home::new();
    let type_everywhere = |prompts: &[&str]| {
        let wire = String::from_iter(prompts.iter().map(said));
        home.write(".kimi-code/sessions/wd_shop/session_1/agents/main/wire.jsonl", wire);
        for log in logs {
            let typed = ["Other"].iter().chain(prompts).map(|it| line(json!({"content": it})));
            home.write(&format!(".kimi-code/user-history/{log}.jsonl"), String::from_iter(typed));
        }
        home.import();
    };
    // As with a migrated session, only the index has the folder.
    home.write(".kimi-code/session_index.jsonl", line(json!({"sessionId": "session_1", "workDir": "/shop"})));
    type_everywhere(&["Go"]);
    home.annals(["forget", "--yes", "session_1"]).success();
    home.import();
    type_everywhere(&["Go", "Later"]);
    assert_eq!(home.prompts(&format!("prompts:{}", logs[0])), ["Other"]);
    assert_eq!(home.prompts(&format!("prompts:{}", logs[1])), ["Other", "Go", "Later"]);
}
