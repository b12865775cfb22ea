//! Kilo Code: a fork of OpenCode, and before April 2026 one of Roo Code.

use crate::cline::task;
use crate::kit::*;
use crate::opencode;

const IN_HOME: &str = ".local/share/kilo";
pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("kilo"),
    name: "Kilo Code",
    parser_version: opencode::PROFILE.parser_version + 2,
    locations: joined![
        &[
            Location::new(IN_HOME, &[Move::Below("XDG_DATA_HOME", "kilo")]),
            Location::part(IN_HOME, &[Move::File("KILO_DB")]),
            Location::new(".kilocode/cli/global", &[]),
        ],
        in_vs_code!("/globalStorage/kilocode.kilo-code"),
        &[Location::part(
            ".config/Code/User/globalStorage/kilocode.kilo-code",
            &[Move::InEditors("kilo-code.customStoragePath")]
        )],
    ],
    resume: Some("kilo --session "),
    files: joined![
        task::OF_FORKS,
        task::FILES,
        opencode::PROFILE.files,
        &[Rule::skip(Skip::RUNTIME, &["repos", "telemetry-id", "storage/session_diff_base"])],
    ],
    owns: task::owns,
    shape: Shape::Own(|group, files, related| {
        match files.iter().any(|file| file.path.starts_with("tasks/")) {
            true => task::assemble(group, files),
            false => opencode::assemble(group, files, related),
        }
    }),
    ..opencode::PROFILE
};
