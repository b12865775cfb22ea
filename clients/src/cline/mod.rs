//! Cline, and Roo Code, which is a fork of it. A group is a session of Cline's SDK, or a task's folder, or both
//! where a task was resumed as a session.

mod calls;
mod request;
mod sent;
mod session;
mod shown;
pub(crate) mod task;
#[cfg(test)]
mod tests;

use annals_model::thread::Kind;

use crate::kit::*;

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("cline"),
    name: "Cline",
    parser_version: 2,
    injected: &session::INJECTED,
    locations: joined![
        &[
            Location::new(
                ".cline/data",
                &[Move::Variable("CLINE_DATA_DIR"), Move::Below("CLINE_DIR", "data")]
            ),
            Location::part(".cline/data/sessions", &[Move::Variable("CLINE_SESSION_DATA_DIR")]),
        ],
        in_vs_code!("/globalStorage/saoudrizwan.claude-dev"),
    ],
    resume: Some("cline --id "),
    files: joined![task::OF_CLINE, task::FILES, session::FILES],
    related: |_, files| files.iter().filter_map(session::parent).map(str::to_owned).collect(),
    shape: Shape::Own(assemble),
    ..Profile::USUAL
};

pub(crate) const ROO_CODE: Profile = Profile {
    id: SourceId("roo-code"),
    name: "Roo Code",
    parser_version: 3,
    locations: joined![
        in_vs_code!("/globalStorage/rooveterinaryinc.roo-cline"),
        in_vs_code!("/globalStorage/zoocodeorganization.zoo-code"),
        &[
            Location::new(".vscode-mock/global-storage", &[]),
            Location::part(
                ".config/Code/User/globalStorage/rooveterinaryinc.roo-cline",
                &[Move::InEditors("roo-cline.customStoragePath")]
            ),
            Location::part(
                ".config/Code/User/globalStorage/zoocodeorganization.zoo-code",
                &[Move::InEditors("zoo-code.customStoragePath")]
            )
        ],
    ],
    files: joined![task::OF_FORKS, task::FILES],
    owns: task::owns,
    shape: Shape::Own(|group, files, _| task::assemble(group, files)),
    ..Profile::USUAL
};

fn assemble<'a>(group: &str, files: &[File<'a>], parent: &Related<'a>) -> Assembly<'a> {
    let mut thread = task::thread(group, files);
    if let Some(id) = files.iter().find_map(session::parent) {
        let mut manifest =
            parent.values().flatten().flat_map(|file| file.records).flat_map(|it| it.sessions());
        thread.project = manifest.find_map(|it| it.project.clone());
        (thread.kind, thread.parent) = (Kind::Subagent, Some(id.to_owned()));
    }
    session::append(&mut thread, files);
    turns::assembly([thread])
}
