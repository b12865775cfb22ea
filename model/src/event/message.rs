//! What the log keeps of a message: enough to count and order it, without its text.

use serde::{Deserialize, Serialize};

use super::commits::Committing;
use super::git_output::{self, Listed};
use super::{Key, is_default, signs};
use crate::content::{Block, Change, ToolKind, leaves};
use crate::title;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Only what the person typed.
    User,
    Assistant,
    Tool,
    #[default]
    Context,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Tool => "tool",
            Self::Context => "context",
        }
    }
}

/// A message, or a piece of one, as one record holds it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Message {
    pub role: Role,
    /// Which of the record's messages this is.
    #[serde(skip_serializing_if = "is_default")]
    pub slot: u32,
    /// Stands for the content: equal for copies, wherever they lie.
    pub digest: Key,
    /// The client's id of the message, where it is not the record's.
    #[serde(skip_serializing_if = "is_default")]
    pub id: Option<Key>,
    /// The model that the client recorded on the message.
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    /// The start of a prompt, to make a title of.
    #[serde(skip_serializing_if = "is_default")]
    pub opening: Option<String>,
    /// The bytes of text in it.
    #[serde(skip_serializing_if = "is_default")]
    pub size: u32,
    /// Those of them that are neither reasoning nor a tool's.
    #[serde(skip_serializing_if = "is_default")]
    pub words: u32,
    /// The images whose bytes it holds.
    #[serde(skip_serializing_if = "is_default")]
    pub images: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub tools: Vec<ToolFact>,
    /// The skill that it loads, or under which the client counts it.
    #[serde(skip_serializing_if = "is_default")]
    pub skill: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolFact {
    Call(CallFact),
    Result(ResultFact),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CallFact {
    pub id: Key,
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub kind: ToolKind,
    #[serde(skip_serializing_if = "is_default")]
    pub opens_pull_request: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub changes: Vec<ChangeFact>,
    #[serde(skip_serializing_if = "is_default")]
    pub committing: Committing,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ResultFact {
    pub id: Key,
    #[serde(skip_serializing_if = "is_default")]
    pub failed: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub exit_code: Option<i32>,
    /// The bytes of its text.
    #[serde(skip_serializing_if = "is_default")]
    pub size: u32,
    /// The address of one that it names.
    #[serde(skip_serializing_if = "is_default")]
    pub pull_request: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub changes: Vec<ChangeFact>,
    #[serde(skip_serializing_if = "is_default")]
    pub commits: Vec<String>,
    /// The first commits that it lists, whoever made them.
    #[serde(skip_serializing_if = "is_default")]
    pub listed: Vec<Listed>,
    /// git found nothing to commit.
    #[serde(skip_serializing_if = "is_default")]
    pub finds_nothing: bool,
}

impl ResultFact {
    /// Every commit that it names. Only the thread's outline tells which were made there.
    pub fn hashes(&self) -> impl Iterator<Item = &String> {
        self.commits.iter().chain(self.listed.iter().map(|it| &it.hash))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangeFact {
    pub path: String,
    pub added: u32,
    pub removed: u32,
}

impl Message {
    pub fn describe(role: Role, slot: u32, blocks: &[Block]) -> Self {
        let mut message = Self { role, slot, ..Self::default() };
        blocks.iter().for_each(|block| message.note(block));
        message
    }

    pub fn calls(&self) -> impl Iterator<Item = &CallFact> {
        self.tools.iter().filter_map(|fact| if let ToolFact::Call(it) = fact { Some(it) } else { None })
    }

    pub fn results(&self) -> impl Iterator<Item = &ResultFact> {
        self.tools.iter().filter_map(|fact| if let ToolFact::Result(it) = fact { Some(it) } else { None })
    }

    fn note(&mut self, block: &Block) {
        match block {
            Block::Text { text } => {
                self.note_text(text);
                if !text.trim().is_empty() {
                    self.words = self.words.saturating_add(text.len() as u32);
                }
                if self.role == Role::User && self.opening.is_none() {
                    self.opening = title::opening(text);
                } else if self.role == Role::Context && self.skill.is_none() {
                    self.skill = signs::skill_of_context(text);
                }
            }
            Block::Reasoning { text } => self.note_text(text),
            Block::Image(image) => {
                self.images += u32::from(image.data.is_some());
                self.digest = self.digest.and(image.data.as_deref().unwrap_or_default());
            }
            Block::ToolCall(call) => {
                let mut input = String::new();
                block.write_text(&mut input);
                self.note_text(&input);
                self.digest = self.digest.and(&call.id).and(&call.name);
                self.skill = self.skill.take().or_else(|| signs::skill_of_call(call, &input));
                let words = leaves(&call.input).filter_map(|it| it.as_str());
                self.tools.push(ToolFact::Call(CallFact {
                    committing: Committing::of(words.filter(|_| call.kind == ToolKind::Shell)),
                    id: Key::of(&call.id),
                    name: call.name.clone(),
                    kind: call.kind,
                    opens_pull_request: signs::opens_pull_request(call, &input),
                    changes: change_facts(&call.changes),
                }));
            }
            Block::ToolResult(result) => {
                self.note_text(&result.text);
                self.digest = self.digest.and(&result.id);
                let mut commits: Vec<_> = git_output::reported(&result.text).map(str::to_owned).collect();
                commits.extend(result.commits.iter().cloned());
                self.tools.push(ToolFact::Result(ResultFact {
                    id: Key::of(&result.id),
                    failed: result.failed,
                    exit_code: result.exit_code,
                    size: result.text.len() as u32,
                    pull_request: signs::pull_request_in(&result.text),
                    changes: change_facts(&result.changes),
                    commits,
                    listed: git_output::listed(&result.text),
                    finds_nothing: git_output::finds_nothing(&result.text),
                }));
            }
        }
    }

    fn note_text(&mut self, text: &str) {
        self.size = self.size.saturating_add(text.len() as u32);
        self.digest = self.digest.and(text);
    }
}

fn change_facts(changes: &[Change]) -> Vec<ChangeFact> {
    let fact = |change: &Change| {
        let (added, removed) = change.line_counts();
        ChangeFact { path: change.path.clone(), added, removed }
    };
    changes.iter().map(fact).collect()
}
