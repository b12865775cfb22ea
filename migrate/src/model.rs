//! A setup in no client's terms. Readers produce it, and writers take it.
//!
//! Nothing here is `Debug` or serialisable, since servers and variables hold secrets.

use std::path::PathBuf;

use crate::Kind;
use crate::left::Mapped;
use crate::syntax::front::Document;
use crate::syntax::matcher::{Matcher, Tool};
use crate::syntax::variables::Text;

/// Whom an item is for.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Scope {
    /// `None` at user scope.
    pub project: Option<PathBuf>,
    /// In a project, but not shared with the others who work on it.
    pub private: bool,
}

impl Scope {
    pub(crate) fn private(&self) -> Self {
        Self { project: self.project.clone(), private: true }
    }
}

/// One item of a client's setup.
pub(crate) struct Found {
    pub kind: Kind,
    /// Without the project in front.
    pub name: String,
    pub scope: Scope,
    /// The file or folder that it was read from.
    pub origin: PathBuf,
    pub thing: Mapped<Thing>,
}

pub(crate) enum Thing {
    Server(Box<Server>),
    Hook(Hook),
    Skill(Skill),
    Command(Command),
    Subagent(Subagent),
    Instructions(Instructions),
    Variable { name: String, value: Text },
    Sandbox { left_out: Vec<String> },
    Project(PathBuf),
    Marketplace(Marketplace),
    Plugin(Plugin),
    Memory { project: PathBuf },
    Session(Session),
}

pub(crate) struct Server {
    pub transport: Transport,
    pub client_id: Option<Text>,
    pub scopes: Vec<Text>,
    pub timeout_ms: Option<u64>,
    pub denied_tools: Vec<String>,
    pub only_tools: Option<Vec<String>>,
    /// Fields that only decorate or grant.
    pub left_out: Vec<String>,
}

pub(crate) enum Transport {
    Stdio { command: Text, args: Vec<Text>, env: Vec<(String, Text)>, cwd: Option<Text> },
    Remote { sse: bool, url: Text, headers: Vec<(String, Text)> },
}

pub(crate) struct Hook {
    /// By Claude Code's name.
    pub event: &'static str,
    pub matcher: Matcher,
    pub command: String,
    pub timeout_seconds: Option<f64>,
    pub status_message: Option<String>,
    pub background: Option<bool>,
    /// The command together with the scripts that it names.
    pub code: String,
    pub changes: Vec<String>,
}

pub(crate) struct Skill {
    pub document: Document,
    /// Only the person may invoke it.
    pub manual: bool,
}

pub(crate) struct Command {
    pub document: Document,
}

pub(crate) struct Subagent {
    pub name: String,
    pub description: String,
    pub body: String,
    pub tools: Option<Vec<Tool>>,
    pub denied_tools: Vec<Tool>,
    pub read_only: bool,
    pub left_out: Vec<String>,
}

pub(crate) struct Instructions {
    pub body: String,
    /// `None` for a main file.
    pub rule: Option<Rule>,
}

pub(crate) struct Rule {
    /// Its path under the rules folder, ending in `.md`.
    pub file: PathBuf,
    /// The files that it applies to. Without any, it always applies.
    pub paths: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Marketplace {
    pub name: String,
    pub source: MarketSource,
}

#[derive(Clone)]
pub(crate) enum MarketSource {
    /// A folder, and the list in it.
    Local {
        folder: PathBuf,
        list: &'static str,
    },
    Git {
        url: String,
        reference: Option<String>,
    },
    Npm {
        package: String,
    },
}

pub(crate) struct Plugin {
    pub name: String,
    pub marketplace: Marketplace,
    /// `None` unless its marketplace is local.
    pub contents: Option<Box<PluginContents>>,
}

pub(crate) struct PluginContents {
    pub folder: PathBuf,
    pub version: String,
    /// Its path in the folder, and its fields.
    pub manifest: Option<(&'static str, serde_json::Value)>,
    /// Its skills, commands, subagents, hooks and servers.
    pub parts: Vec<Found>,
}

/// A transcript, of which only the beginning was read.
#[derive(Clone)]
pub(crate) struct Session {
    pub conversation: annals_model::ConversationId,
    /// `None` where it is taken from the archive alone.
    pub path: Option<PathBuf>,
    pub project: PathBuf,
    pub opening: Option<String>,
}
