//! What all clients share, so that each states only what is its own. `pi.rs` is a whole example.
//!
//! | Part | Says |
//! | --- | --- |
//! | [`Profile`] | who the client is, where its folders lie, and how it names a project's |
//! | [`Rule`] | which files are history, and how each is cut into records, grouped and parsed |
//! | [`document`] | how a file that is rewritten whole is cut into messages |
//! | [`records!`] | the fields of its JSON |
//! | [`parts`] | the content of a message, where it has a usual form |
//! | [`Tools`] | what its tools do |
//! | [`Injected`] | which text in the person's name they did not type |
//! | [`Counting`] | which of its token counts include which; [`totals`] has those of a whole session |
//! | [`Shape`] | how its records make a conversation, by itself or with [`turns`], [`replay`] and [`shape`] |
//!
//! `use crate::kit::*` also brings the model's types that every parser needs.

mod client;
pub(crate) mod document;
pub(crate) mod export;
mod files;
pub(crate) mod images;
mod injected;
mod inside;
pub(crate) mod lists;
pub(crate) mod notes;
pub(crate) mod output;
mod parsed;
pub(crate) mod parts;
pub(crate) mod patch;
mod pattern;
mod profile;
pub(crate) mod projects;
mod records;
pub(crate) mod replay;
pub(crate) mod retention;
mod roots;
pub(crate) mod scrub;
mod settings;
pub(crate) mod shape;
mod strays;
pub(crate) mod tables;
mod tokens;
mod tools;
pub(crate) mod totals;
pub(crate) mod tree;
pub(crate) mod turns;

pub(crate) use annals_model::content::{Block, ToolResult};
pub(crate) use annals_model::event::{
    Key, Link, Response, ResponseKind, Role, Session, StateKind, TitleOrigin,
};
pub(crate) use annals_model::thread::{Assembly, File, Related};

pub use self::client::Client;
pub use self::files::{Encoding, FileKind, Framing, Grouping, Skip, is_mentions_group};
pub(crate) use self::files::{Group, Rule, mentions_group, own_group};
pub(crate) use self::injected::{Injected, between, is_command, trimmed};
pub use self::inside::{InProjects, Listed};
pub(crate) use self::lists::{in_vs_code, joined};
pub(crate) use self::parsed::COMMAND_FOLDERS;
pub use self::parsed::{Damage, Header, Parsed};
pub(crate) use self::parts::Part;
pub(crate) use self::pattern::Place;
pub(crate) use self::profile::Shape;
pub use self::profile::{Profile, SourceId};
pub(crate) use self::projects::ProjectFolder;
pub(crate) use self::records::records;
pub(crate) use self::retention::Retention;
pub use self::roots::{Location, Move, Os, Root};
pub use self::strays::opens_file;
pub(crate) use self::strays::{FILE_START, Reunited};
pub(crate) use self::tokens::{Counting, Counts, Input, Output};
pub(crate) use self::tools::{ExitCode, Tools};
pub(crate) use crate::loose::Loose;
