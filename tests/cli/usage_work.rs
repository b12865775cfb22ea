//! Usage by hour, block, branch, pull request, skill, tool and family.

use annals_query::usage::Grouping;
use serde_json::{Value, json};

use crate::home::{Home, claude_path};
use crate::mcp::Client;

const PULL: &str = "https://git.test/acme/shop/pull/12";

/// Writes a Claude Code transcript, in which each reply has ten times the input tokens of the one before.
struct Session {
    name: &'static str,
    lines: Vec<Value>,
    branch: &'static str,
    input: u64,
}

impl Session {
    fn new(name: &'static str, input: u64) -> Self {
        Self { name, lines: Vec::new(), branch: "main", input }
    }

    fn line(&mut self, clock: &str, message: Value) -> &mut Self {
        let id = |at: usize| format!("{}-{at}", self.name);
        let at = self.lines.len();
        let line = json!({
            "type": message["role"], "uuid": id(at), "parentUuid": at.checked_sub(1).map(id), "sessionId": "chat",
            "cwd": "/work/shop", "gitBranch": self.branch, "timestamp": format!("2026-06-01T{clock}:00Z"),
            "isSidechain": self.name != "chat", "message": message,
        });
        self.lines.push(line);
        self
    }

    fn prompt(&mut self, clock: &str) -> &mut Self {
        self.line(clock, json!({"role": "user", "content": "Go on."}))
    }

    /// Each call is a name, an input and an output.
    fn reply(&mut self, clock: &str, calls: &[(&str, Value, &str)]) -> &mut Self {
        let id = format!("{}-{}", self.name, self.input);
        let calls = || calls.iter().enumerate().map(|(at, call)| (format!("{id}-{at}"), call));
        let said = calls().map(
            |(id, (name, input, _))| json!({"type": "tool_use", "id": id, "name": name, "input": input}),
        );
        let content = Vec::from_iter(said.chain([json!({"type": "text", "text": "Done."})]));
        let usage = json!({"input_tokens": self.input, "output_tokens": 1});
        self.input *= 10;
        self.line(clock, json!({"id": id, "role": "assistant", "model": "claude-haiku-4-5", "content": content, "usage": usage}));
        for (id, (.., output)) in calls() {
            let result = json!({"type": "tool_result", "tool_use_id": id, "content": output, "is_error": *output == "denied"});
            self.line(clock, json!({"role": "user", "content": [result]}));
        }
        self
    }

    fn text(&self) -> String {
        self.lines.iter().map(|line| format!("{line}\n")).collect()
    }
}

fn a_day_of_work() -> Home {
    let mut chat = Session::new("chat", 1);
    let wiki = [
        ("mcp__wiki__get", json!({}), "12345"),
        ("mcp__wiki__put", json!({}), "denied"),
        ("Read", json!({}), "1"),
    ];
    chat.prompt("09:30").reply("09:31", &wiki);
    chat.branch = "fix/tax";
    chat.prompt("10:00").reply("10:01", &[("Skill", json!({"skill": "kit:audit"}), "ok")]);
    chat.reply("13:59", &[("Bash", json!({"command": "gh pr create --fill"}), PULL)]);
    chat.prompt("14:00").reply("14:01", &[]);
    chat.branch = "main";
    chat.prompt("14:10").reply("14:11", &[]);
    let mut helper = Session::new("helper", 100_000);
    helper.branch = "fix/tax";
    helper.prompt("10:05").reply("10:06", &[]);
    let home = Home::new();
    home.write(&claude_path("chat"), chat.text());
    home.write(&claude_path("chat/subagents/agent-helper"), helper.text());
    home.import();
    home
}

fn columns<const N: usize>(report: &Value, pointers: [&str; N]) -> Value {
    let cells = |row: &Value| json!(pointers.map(|pointer| row.pointer(pointer)).to_vec());
    report["rows"].as_array().unwrap().iter().map(cells).collect()
}

#[test]
fn each_response_counts_for_what_it_was_spent_on() {
    let home = a_day_of_work();
    let by = |grouping| columns(&home.json(["usage", "--by", grouping]), ["/key", "/usage/input"]);
    assert_eq!(by("branch"), json!([["fix/tax", 101_110], ["main", 10_001]]));
    assert_eq!(by("pr"), json!([[PULL, 101_111], [null, 10_000]]));
    assert_eq!(by("skill"), json!([["kit:audit", 100_110], [null, 11_001]]));
    assert_eq!(by("block"), json!([["2026-06-01T09:00:00Z", 100_111], ["2026-06-01T14:00:00Z", 11_000]]));
    assert_eq!(by("hour")[1], json!(["2026-06-01T10+00:00", 100_010]));
    assert_eq!(by("machine")[0][1], 111_111);
    for name in [PULL, "acme/shop#12", "shop#12", "#12", "12"] {
        assert_eq!(home.json(["usage", "--pr", name])["total"]["input"], 101_111, "{name}");
    }
    assert_eq!(home.json(["usage", "--pr", "blog#12"])["rows"], json!([]));
}

#[test]
fn a_filter_does_not_move_a_block() {
    let report = a_day_of_work().json(["usage", "--by", "block", "--branch", "fix/tax"]);
    let filter =
        json!({"source": "claude-code", "since": "2026-06-01T09:00:00Z", "until": "2026-06-01T14:00:00Z"});
    assert_eq!(columns(&report, ["/filter", "/usage/input"])[0], json!([filter, 100_110]));
}

#[test]
fn tools_have_calls_failures_output_and_an_estimated_share() {
    let home = a_day_of_work();
    let report = home.json(["usage", "--by", "tool"]);
    assert_eq!(
        columns(
            &report,
            ["/key", "/calls", "/failed_calls", "/output_bytes", "/usage/input", "/is_estimate"]
        ),
        json!([
            [null, 0, 0, 0, 111_000, true],
            ["Bash", 1, 0, PULL.len(), 100, true],
            ["Skill", 1, 0, 2, 10, true],
            ["mcp__wiki", 2, 1, 11, 1, true],
            ["Read", 1, 0, 1, 0, true],
        ])
    );
    home.annals(["usage", "--by", "tool"])
        .success()
        .says("Cost (est.)")
        .says("(no tool)")
        .says("is an estimate");
    let csv = home.annals(["usage", "--by", "tool", "--csv"]).success();
    csv.says("calls,failed_calls,output_bytes,is_estimate\n").says(",2,1,11,true\n");
    assert_eq!(home.json(["usage", "--tool", "mcp__wiki__put"])["summary"]["calls"], 1);
    assert_eq!(home.json(["search", "denied", "--tool", "mcp__wiki"])["hits"].as_array().unwrap().len(), 1);
}

#[test]
fn a_copied_session_adds_no_calls() {
    let home = a_day_of_work();
    let original = std::fs::read_to_string(home.path(&claude_path("chat"))).unwrap();
    home.write(&claude_path("copy"), original.replace(r#""sessionId":"chat""#, r#""sessionId":"copy""#));
    home.import();
    assert_eq!(home.json(["usage", "--by", "tool"])["summary"]["calls"], 5);
}

#[test]
fn subagents_can_be_added_to_their_parent() {
    let home = a_day_of_work();
    let report = home.json(["usage", "--by", "conversation", "--with-subagents"]);
    let id = &home.json(["show", "chat"])["id"];
    assert_eq!(columns(&report, ["/key", "/usage/input", "/conversations"]), json!([[id, 111_111, 2]]));
    assert_eq!(home.json(["usage", "--conversation", "chat", "--with-subagents"])["total"]["input"], 111_111);
    assert_eq!(home.json(["list", "--family", "chat"])["conversations"].as_array().unwrap().len(), 2);
}

#[test]
fn every_row_leads_back_to_itself_on_the_command_line_and_over_mcp() {
    let home = a_day_of_work();
    let mut client = Client::start(&home);
    for by in Grouping::ALL {
        let row = &home.json(["usage", "--by", by.name()])["rows"][0];
        let filter = row["filter"].as_object().unwrap().iter();
        let flags =
            filter.flat_map(|(name, value)| [format!("--{name}"), value.as_str().unwrap().to_owned()]);
        let report =
            home.annals(["usage", "--json"].map(str::to_owned).into_iter().chain(flags)).success().json();
        assert_eq!(report["total"], row["usage"], "{by:?}");

        for row in client.call("usage", json!({"by": by}))["rows"].as_array().unwrap() {
            let key = &row[by.name()];
            let by_key =
                if by.is_time() { json!({"since": key, "until": key}) } else { json!({by.name(): key}) };
            let mut filter = row.get("filter").cloned().unwrap_or(by_key);
            assert_eq!(client.call("usage", filter.clone())["total"]["usage"], row["usage"], "{filter}");
            filter["kind"] = json!("all");
            let listed = client.call("list", filter)["conversations"].as_array().unwrap().len();
            assert_eq!(row["conversations"], listed, "{row}");
        }
    }
}
