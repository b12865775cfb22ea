//! One meaning of a project, a model and a day, in every command.

use serde_json::{Value, json};

use crate::home::{Home, claude_chat, claude_path};

fn home_with(sessions: &[(&str, &str)]) -> Home {
    let home = Home::new();
    for (name, folder) in sessions {
        home.write(&claude_path(name), claude_chat(name, &["cart"]).replace("/work/shop", folder));
    }
    home.import();
    home
}

#[test]
fn a_project_is_the_same_in_list_search_usage_and_export() {
    let home = home_with(&[
        ("a", "/work/shop"),
        ("b", "/work/shop/.worktrees/tax"),
        ("c", "/old/shop"),
        ("d", "/work"),
    ]);
    let length = |value: &Value| value.as_array().unwrap().len();
    for (project, count) in [("/work/shop", 2), ("work/shop", 2), ("shop", 3), ("/work", 3), ("/work/.", 1)] {
        assert_eq!(length(&home.json(["list", "--project", project])["conversations"]), count, "{project}");
        assert_eq!(length(&home.json(["search", "cart", "--project", project])["hits"]), count, "{project}");
        assert_eq!(
            home.json(["usage", "--project", project])["summary"]["conversations"],
            count,
            "{project}"
        );
        let exported = home.annals(["export", "--project", project]).success().stdout;
        assert_eq!(exported.matches("- Client: ").count(), count, "{project}");
    }
    let rows = home.json(["usage", "--by", "project"])["rows"].clone();
    let names: Value = rows.as_array().unwrap().iter().map(|row| json!([row["key"], row["name"]])).collect();
    assert_eq!(names, json!([["/work/shop", "work/shop"], ["/old/shop", "old/shop"], ["/work/.", "work"]]));

    let listed = home.json(["projects"])["projects"].as_array().unwrap().clone();
    assert_eq!(listed.len(), 3);
    for it in &listed {
        let own = home.json(["list", "--kind", "all", "--project", it["name"].as_str().unwrap()]);
        assert_eq!(it["conversations"], length(&own["conversations"]), "{it}");
    }
    home.annals(["projects", "--project", "/old"]).success().says("old/shop");
}

#[test]
fn a_wrong_filter_is_named_with_its_cause() {
    let home = home_with(&[]);
    home.annals(["list", "--kind", "chat,talk"]).exits(2).says("--kind: expected chat, subagent");
    home.annals(["usage", "--since", "soon"]).exits(2).says("--since: expected `all`");
    home.annals(["search", "cart", "--project", ""]).exits(2).says("--project: it is empty");
}

#[test]
fn a_title_is_found_under_its_latest_name_and_its_hit_opens() {
    let home = Home::with_claude_chat(&["Why is the cart empty?"]);
    let name = |title: &str| {
        let line = json!({"type": "custom-title", "customTitle": title, "sessionId": "chat"});
        home.append(&claude_path("chat"), format!("{line}\n"));
        home.import();
    };
    let hits = |word: &str| home.json(["search", word])["hits"].as_array().unwrap().clone();
    let in_titles = |word| hits(word).iter().map(|hit| hit["in_title"] == true).collect::<Vec<_>>();
    name("Why is the cart…");
    assert_eq!(in_titles("cart"), [false]);

    name("Quokka cart");
    assert_eq!((in_titles("quokka"), hits("cart").len()), (vec![true], 1));
    let [id, at] =
        ["conversation", "message"].map(|field| hits("quokka")[0][field].as_str().unwrap().to_owned());
    home.annals(["show", &id, "--at", &at]).success().says("Why is the cart empty?");
    assert_eq!(home.json(["search", "quokka", "--role", "user"])["hits"], json!([]));

    name("Wombat release");
    assert_eq!((in_titles("quokka"), in_titles("wombat")), (vec![], vec![true]));
}
