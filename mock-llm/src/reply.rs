//! What a script tells the model to answer.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Text(String),
    Call(Call),
    /// Several calls in one answer. A request that rules this out gets only the first.
    Calls(Vec<Call>),
}

impl Reply {
    pub(crate) fn calls(&self) -> &[Call] {
        match self {
            Self::Text(_) => &[],
            Self::Call(call) => std::slice::from_ref(call),
            Self::Calls(calls) => calls,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    #[serde(default)]
    pub server: String,
    /// The server's name for the tool.
    pub tool: String,
    /// Text in the tool's description, such as `[demo/show_counter]`, that survives any renaming.
    pub mark: Option<String>,
    /// Null is sent as `{}`.
    #[serde(default)]
    pub arguments: Value,
    /// Call the tool even when it is not offered.
    #[serde(default)]
    pub force: bool,
    /// Pause in the middle of the arguments until released.
    #[serde(default)]
    pub hold: bool,
}
