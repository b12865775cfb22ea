//! `annals secrets`

use serde_json::{Value, json};

use crate::home::{Home, claude_chat, claude_path};

/// In two parts, so that no scanner takes this file for a leak.
pub(crate) const TOKEN: &str = concat!("ghp_", "Qm7Zk2LwV9xTb4Rv8Hs1Yc6Nd3Fg5Jp0AeUi");
const PASSWORD: &str = "tr0ub4dor-Zq8";

fn leaky_home() -> Home {
    let home = Home::with_claude_chat(&[&format!("Use {TOKEN}, yes {TOKEN}"), "Thanks"]);
    let input = json!({"host": "db", "password": PASSWORD});
    let call = json!({
        "type": "assistant", "uuid": "call", "parentUuid": "other-1", "sessionId": "other",
        "timestamp": "2026-02-01T10:00:00Z",
        "message": {"id": "call", "role": "assistant", "content": [{"type": "tool_use", "id": "t1", "name": "connect", "input": input}]},
    });
    home.write(
        &claude_path("other"),
        format!("{}{call}\n", claude_chat("other", &[&format!("Is {TOKEN} valid?")])),
    );
    home.import();
    home
}

pub(crate) fn listed(home: &Home) -> Vec<Value> {
    home.json(["secrets"])["secrets"].as_array().unwrap().clone()
}

#[test]
fn each_secret_is_listed_once_with_its_messages_and_the_likeliest_first() {
    let home = leaky_home();
    let [token, password] = &listed(&home)[..] else { panic!("{:#?}", listed(&home)) };
    assert!(token["preview"].as_str().unwrap().ends_with("••••••eUi"));
    assert_eq!(token["likelihood"], "high");
    assert_eq!(token["places"].as_array().unwrap().len(), 2);

    // Only the name of its field gives the password away.
    assert_eq!((&password["kind"], &password["preview"]), (&json!("password"), &json!("••••••")));
    let place = &password["places"][0];
    assert_eq!(
        (&place["time"], &place["source"]),
        (&json!("2026-02-01T10:00:00.000Z"), &json!("claude-code"))
    );
    let shown = home.json(["show", place["conversation"].as_str().unwrap()]);
    assert_eq!(shown["messages"][2]["id"], place["message"]);
}

#[test]
fn no_listing_shows_a_secret() {
    let home = leaky_home();
    let id = listed(&home)[0]["id"].as_str().unwrap().to_owned();
    for flags in [&["-vv"][..], &["--places"], &["--json"]] {
        let run = format!("{:?}", home.annals([&["secrets"], flags].concat()).success().says(&id));
        assert!(!run.contains(&TOKEN[4..12]) && !run.contains(&PASSWORD[..6]), "{run}");
    }
}

#[test]
fn ids_last_in_their_archive_and_mean_nothing_in_another() {
    let home = leaky_home();
    let before = listed(&home);
    home.annals(["rebuild", "--from-raw"]).success();
    std::fs::remove_dir_all(home.archive().join("derived")).unwrap();
    assert_eq!(listed(&home), before);
    assert_ne!(listed(&leaky_home())[0]["id"], before[0]["id"]);
}

#[test]
fn without_an_archive_there_are_none() {
    let home = Home::new();
    assert_eq!(home.json(["secrets"]), json!({"secrets": []}));
    assert!(!home.archive().exists());
}
