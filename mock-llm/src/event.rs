//! What the model tells its witness. The same for all APIs.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// Comes before any byte of the answer.
    Request(Request),
    /// A held call waits for [`Model::release`](crate::Model::release).
    Holding { token: String },
    /// Comes just before the answer's last bytes, or when the client has left without them.
    Replied { request: u64, token: Option<String>, answer: Answer },
    /// A request that was answered with an HTTP error.
    Refused { path: String, status: u16, reason: String },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// Counts from 1.
    pub number: u64,
    pub api: Api,
    /// Set only when a script gives the answer: not for side requests, nor once the script is used up.
    pub token: Option<String>,
    pub tools: Vec<Tool>,
    pub messages: Vec<Message>,
    pub body: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    Chat,
    Responses,
    Messages,
    Gemini,
    Ollama,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// The Responses API's `namespace` tool that holds this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Message {
    pub role: Role,
    /// All text parts, joined by line breaks.
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    System,
    User,
    Assistant,
    Tool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Answer {
    Text {
        text: String,
    },
    /// `name` is the host's name for the tool.
    Call {
        name: String,
        arguments: Value,
    },
    /// Several calls in one answer. Each is a `Call`.
    Calls {
        calls: Vec<Answer>,
    },
    /// The script's tool was not offered, so the model asks the host's tool search for it.
    Search {
        query: String,
    },
    /// The script wanted a tool that the request did not offer. The host got a text that says so.
    NotOffered {
        tool: String,
    },
}

impl Answer {
    /// The host's name for each tool that it calls.
    pub fn tools_called(&self) -> Vec<&str> {
        match self {
            Self::Call { name, .. } => vec![name],
            Self::Calls { calls } => calls.iter().flat_map(Self::tools_called).collect(),
            Self::Text { .. } | Self::Search { .. } | Self::NotOffered { .. } => Vec::new(),
        }
    }
}
