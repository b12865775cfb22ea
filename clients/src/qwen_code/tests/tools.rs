use annals_model::event::Role;

use super::*;
use crate::kit::projects::sha256;

fn result(id: &str, name: &str, output: &str, display: Value) -> Value {
    let parts = json!([{"functionResponse": {"id": id, "name": name, "response": {"output": output}}}]);
    let outcome = json!({"callId": id, "status": "success", "resultDisplay": display});
    with(message("tool_result", parts), json!({"toolCallResult": outcome}))
}

fn command(id: &str, output: &str, display: Value) -> [Value; 2] {
    [call(id, "run_shell_command", json!({})), result(id, "run_shell_command", output, display)]
}

#[test]
fn a_command_fails_by_its_exit_code_whatever_its_status() {
    let report =
        |code| format!("Command: x\nOutput: [main 1a2b3c4] Fix\nExit Code: {code}\nProcess Group PGID: 7");
    let shown = json!({"type": "shell_result", "exitCode": 1, "output": "no match"});
    let chat = chat(
        [
            command("a", &report(0), json!("")),
            command("b", &report(2), json!("")),
            command("c", &report(1), shown),
        ]
        .concat(),
    );
    assert_eq!((chat.outline.tool_calls, chat.outline.failed_tool_calls), (3, 2));
    assert_eq!(chat.outline.commits, ["1a2b3c4"]);
    assert_eq!(chat.texts(Role::Tool)[2], "no match");
}

#[test]
fn the_applied_patch_counts_before_the_requested_edit() {
    let lines = |display| {
        let outline = chat([
            call("a", "edit", json!({"file_path": "/shop/src/tax.py", "old_string": "a", "new_string": "b"})),
            result("a", "edit", "The file: /shop/src/tax.py has been updated.", display),
        ])
        .outline;
        assert_eq!(outline.files, ["/shop/src/tax.py"]);
        (outline.lines_added, outline.lines_removed)
    };
    let diff = "--- tax.py\n+++ tax.py\n@@ -1 +1,2 @@\n-a\n+b\n+c\n";
    assert_eq!(lines(json!({"fileDiff": diff, "filePath": "/shop/src/tax.py"})), (2, 1));
    assert_eq!(lines(json!({"fileDiff": diff, "fileName": "tax.py"})), (2, 1));
    assert_eq!(
        lines(json!({"fileDiff": "--- a\n+++ b", "fileName": "tax.py", "fileDiffTruncated": true})),
        (1, 1)
    );
}

#[test]
fn a_deferred_tool_changes_files_too() {
    let wrapped = json!({"name": "notebook_edit", "arguments": {"notebook_path": "/shop/a.ipynb"}});
    let chat = chat([call("a", "tool_call", wrapped), result("a", "tool_call", "Edited.", json!(""))]);
    assert_eq!(chat.outline.files, ["/shop/a.ipynb"]);
}

#[test]
fn a_cut_result_is_joined_with_its_full_output() {
    let cut = "Tool output was too large and has been truncated.\nThe full output has been saved to: C:\\q\\sh_1.output\n";
    let stub =
        |text| format!("<persisted-output>\nOutput too large.\nFull output sha256: {}\n", sha256(text));
    let records = [
        command("a", cut, json!("")),
        command("b", &stub("two"), json!("")),
        command("c", &stub("replaced"), json!("")),
    ];
    let files = [
        (CHAT, chain(records.concat())),
        ("tmp/p/sh_1.output", "one".to_owned()),
        ("tmp/p/tool-results/b.txt", "two".to_owned()),
        ("tmp/p/tool-results/c.txt", "another session's".to_owned()),
    ];
    let results = testing::read(&PROFILE, &files).conversations[0].texts(Role::Tool);
    assert!(results[0].ends_with("\none") && results[1].ends_with("\ntwo"), "{results:?}");
    assert!(!results[2].contains("another"));
}
