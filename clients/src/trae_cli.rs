//! TRAE CLI 2, a fork of Codex that keeps its files and records.

use crate::codex;
use crate::kit::*;

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("trae-cli"),
    name: "TRAE CLI",
    locations: &[Location::new(".trae/cli", &[])],
    resume: Some("traex resume "),
    ..codex::PROFILE
};
