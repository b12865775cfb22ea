//! The protocol buffers in a conversation's database. No schema is published, so these are only the fields that are read.

use prost::Message;

#[derive(Clone, PartialEq, Message)]
pub(super) struct Conversation {
    #[prost(message, repeated, tag = "1")]
    pub workspaces: Vec<Workspace>,
    #[prost(message, optional, tag = "2")]
    pub created: Option<Time>,
    #[prost(string, optional, tag = "5")]
    pub parent: Option<String>,
    #[prost(string, repeated, tag = "7")]
    pub workspace_uris: Vec<String>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Workspace {
    #[prost(string, tag = "1")]
    pub uri: String,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Time {
    #[prost(int64, tag = "1")]
    pub seconds: i64,
    #[prost(int32, tag = "2")]
    pub nanos: i32,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Step {
    #[prost(int32, tag = "4")]
    pub status: i32,
    #[prost(message, optional, tag = "5")]
    pub metadata: Option<Metadata>,
    #[prost(message, optional, tag = "13")]
    pub search: Option<Output>,
    #[prost(message, optional, tag = "14")]
    pub viewed: Option<Viewed>,
    #[prost(message, optional, tag = "19")]
    pub prompt: Option<Prompt>,
    #[prost(message, optional, tag = "20")]
    pub reply: Option<Reply>,
    #[prost(message, optional, tag = "28")]
    pub command: Option<Command>,
    #[prost(message, optional, tag = "30")]
    pub checkpoint: Option<Checkpoint>,
    #[prost(message, optional, tag = "47")]
    pub mcp: Option<Output>,
    #[prost(message, optional, tag = "140")]
    pub generic: Option<Generic>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Metadata {
    #[prost(message, optional, tag = "1")]
    pub created: Option<Time>,
    /// The call that the step runs.
    #[prost(message, optional, tag = "4")]
    pub call: Option<Call>,
    #[prost(message, optional, tag = "9")]
    pub tokens: Option<Tokens>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Prompt {
    #[prost(string, tag = "2")]
    pub text: String,
    #[prost(message, repeated, tag = "3")]
    pub items: Vec<Text>,
    #[prost(message, repeated, tag = "5")]
    pub images: Vec<Picture>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Picture {
    #[prost(string, tag = "1")]
    pub base64: String,
    #[prost(string, tag = "2")]
    pub media_type: String,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Reply {
    #[prost(string, optional, tag = "1")]
    pub text: Option<String>,
    #[prost(string, optional, tag = "3")]
    pub thinking: Option<String>,
    #[prost(message, repeated, tag = "7")]
    pub calls: Vec<Call>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Call {
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(string, tag = "3")]
    pub arguments: String,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Command {
    #[prost(int32, optional, tag = "6")]
    pub exit_code: Option<i32>,
    #[prost(message, optional, tag = "21")]
    pub output: Option<Text>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Viewed {
    #[prost(string, tag = "4")]
    pub content: String,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Output {
    #[prost(string, tag = "3")]
    pub text: String,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Generic {
    #[prost(message, optional, tag = "2")]
    pub result: Option<Text>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Text {
    #[prost(string, tag = "1")]
    pub text: String,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Checkpoint {
    /// Its first line is a title.
    #[prost(string, tag = "4")]
    pub intent: String,
    #[prost(string, optional, tag = "10")]
    pub title: Option<String>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Generation {
    #[prost(message, optional, tag = "1")]
    pub request: Option<Request>,
    #[prost(uint32, repeated, tag = "2")]
    pub steps: Vec<u32>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Request {
    /// [`Tokens`], which stay encoded so that a scrub keeps them whole.
    #[prost(bytes = "vec", tag = "4")]
    pub tokens: Vec<u8>,
    #[prost(string, optional, tag = "19")]
    pub served_model: Option<String>,
    #[prost(string, tag = "21")]
    pub label: String,
}

/// Input is without the cache, and output with thinking. Field 1 is a model's number, and no count.
#[derive(Clone, PartialEq, Message)]
pub(super) struct Tokens {
    #[prost(uint64, tag = "2")]
    pub input: u64,
    #[prost(uint64, tag = "3")]
    pub output: u64,
    #[prost(uint64, tag = "4")]
    pub cache_write: u64,
    #[prost(uint64, tag = "5")]
    pub cache_read: u64,
    #[prost(string, optional, tag = "11")]
    pub response_id: Option<String>,
}
