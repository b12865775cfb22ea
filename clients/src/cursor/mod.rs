//! Cursor: abridged transcripts, the terminal client's `store.db` and the editor's `state.vscdb`.
//!
//! Cursor is closed and its formats change often, so every field is optional, and a file that does not fit
//! is rejected with a reason. A group is one chat in all the places where it lies, or one workspace.

mod assemble;
mod bubble;
mod editor;
mod lists;
mod message;
mod paths;
mod scrub;
mod side;
mod store;
mod tools;
mod transcript;
mod workspace;

use self::paths::*;
use crate::kit::*;

const OWN_TERMINAL: Skip = Skip("a mirror of a terminal in the editor, not history");
pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("cursor"),
    name: "Cursor",
    parser_version: 5,
    injected: &message::INJECTED,
    locations: &[
        Location::new(".cursor", &[]),
        Location::new(".config/cursor", &[]),
        Location::part(
            ".cursor",
            &[Move::Variable("CURSOR_CONFIG_DIR"), Move::Below("XDG_CONFIG_HOME", "cursor")],
        ),
        Location::new(".config/Cursor/User", &[Move::Below("XDG_CONFIG_HOME", "Cursor/User")]).on(Os::Linux),
        Location::new("Library/Application Support/Cursor/User", &[]).on(Os::MacOs),
        Location::new("AppData/Roaming/Cursor/User", &[Move::Below("APPDATA", "Cursor/User")])
            .on(Os::Windows),
    ],
    has_times: false,
    resume: Some("cursor-agent --resume "),
    project_folders: &[
        ProjectFolder("projects/", projects::ascii_words),
        ProjectFolder("projects/", projects::words),
        ProjectFolder("chats/", projects::md5),
    ],
    files: &[
        Rule::lines(DATABASES, Group::PerRecord, editor::row)
            .encoded(Encoding::Rows(&editor::HISTORY))
            .named("{path}"),
        Rule::document(WORKSPACE_FOLDERS, Group::Named("workspace:{workspace}"), workspace::folder)
            .named("{path}"),
        Rule::lines(TRANSCRIPTS, Group::SESSION, transcript::line),
        Rule::text(TEXTS, Group::SESSION, transcript::text).split_by(transcript::split),
        Rule::lines(STORES, Group::SESSION, store::row).encoded(Encoding::Rows(&store::HISTORY)),
        Rule::document(STORE_NOTES, Group::SESSION, store::note),
        Rule::skip(Skip::SECRET, &["mcp.json", "auth.json", "**/mcp-auth.json"]),
        Rule::text(side::OUTPUTS, Group::Header, side::saved_output)
            .only_if(side::is_history)
            .refined_by(side::identify)
            .naming_no_session(),
        Rule::binary(side::ASSETS, Group::Header, side::image)
            .only_if(|place| images::name_in(place.path).is_some())
            .refined_by(side::identify)
            .naming_no_session(),
        Rule::opaque(side::FILES, Group::Header).refined_by(side::identify).naming_no_session(),
        Rule::notes(&["plans/*.md"]).naming_no_session(),
        Rule::skip(OWN_TERMINAL, &["projects/*/terminals"]),
        Rule::skip(Skip::RUNTIME, &["extensions", "History", "snippets", "*.json", "**.log", "**.backup"]),
    ],
    // A relative `CURSOR_CONFIG_DIR` moves the CLI's chats.
    owns: |path, _| [STORES, STORE_NOTES].into_iter().any(|it| Place::of(it, path).is_some()),
    related,
    shape: Shape::Own(assemble::chat),
    ..Profile::USUAL
};

fn related(group: &str, files: &[File<'_>]) -> Vec<String> {
    let mut groups = workspace::wanted(group, files);
    groups.extend(output::groups_wanted(files));
    groups
}
