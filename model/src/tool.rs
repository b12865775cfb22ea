//! What a tool's name tells.

/// Starts the name of an MCP server's group of tools, as in Claude Code's permission rules.
const SERVER: &str = "mcp__";

/// The name under which a tool is summed: its own, or `mcp__SERVER`.
pub fn group_of(name: &str) -> String {
    server_of(name).map_or_else(|| name.to_owned(), |server| format!("{SERVER}{server}"))
}

/// Whether `wanted` is a tool's name or its group, in any letter case.
pub fn is_named(name: &str, wanted: &str) -> bool {
    let is_of = |wanted: &str| server_of(name).is_some_and(|server| server.eq_ignore_ascii_case(wanted));
    name.eq_ignore_ascii_case(wanted) || wanted.strip_prefix(SERVER).is_some_and(is_of)
}

fn server_of(name: &str) -> Option<&str> {
    // Gemini CLI and Cursor have single separators, and older versions no prefix.
    let forms = [(SERVER, "__"), ("mcp_", "_"), ("mcp--", "--"), ("mcp-", "-")];
    let marked = forms.iter().find_map(|(prefix, end)| name.strip_prefix(prefix)?.split(end).next());
    marked.or_else(|| Some(name.split_once("__")?.0)).filter(|server| !server.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_servers_tools_are_one_group_in_every_clients_spelling() {
        for name in
            ["mcp__wiki__get_page", "mcp_wiki_get_page", "mcp-wiki-get_page", "wiki__get_page", "mcp__wiki"]
        {
            assert_eq!(group_of(name), "mcp__wiki");
            assert!(is_named(name, "mcp__Wiki") && is_named(name, name) && !is_named(name, "mcp__wik"));
        }
        assert_eq!(["read_file", "__private"].map(group_of), ["read_file", "__private"]);
    }
}
