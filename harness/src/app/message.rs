//! Reads the parts of a journalled JSON-RPC message. The app under test may have written it, so any part may be odd.

use std::sync::Arc;

use hostproof_evidence::journal::Entry;
use serde_json::Value;

#[derive(Clone)]
pub struct Message {
    pub entry: Arc<Entry>,
}

impl Message {
    pub(super) fn of(entry: &Arc<Entry>) -> Self {
        Self { entry: entry.clone() }
    }

    /// The whole message, for checks of its form.
    pub fn raw(&self) -> &Value {
        &self.entry.data
    }

    pub fn has_method(&self, method: &str) -> bool {
        self.raw()["method"] == method
    }

    pub fn is_reply(&self) -> bool {
        self.raw().get("method").is_none()
    }

    pub fn id(&self) -> Option<&Value> {
        self.raw().get("id")
    }

    /// Null if there are none.
    pub fn params(&self) -> &Value {
        &self.raw()["params"]
    }

    pub fn result(&self) -> Option<&Value> {
        self.raw().get("result")
    }

    pub fn error(&self) -> Option<&Value> {
        self.raw().get("error")
    }

    /// One field of the result. Null if the field or the result is missing.
    pub fn result_field(&self, name: &str) -> &Value {
        &self.raw()["result"][name]
    }

    /// For a request `tools/call`: whether it calls `tool`.
    pub fn calls(&self, tool: &str) -> bool {
        self.params()["name"] == tool
    }

    /// For the reply to `tools/call`.
    pub fn tool_result(&self) -> ToolResult<'_> {
        ToolResult(&self.raw()["result"])
    }
}

/// The result of a tool's call. Null if the call had none.
#[derive(Clone, Copy)]
pub struct ToolResult<'a>(pub &'a Value);

impl<'a> ToolResult<'a> {
    pub fn is_error(self) -> bool {
        self.0["isError"] == true
    }

    pub fn is_success(self) -> bool {
        self.0.is_object() && !self.is_error()
    }

    pub fn content(self) -> &'a Value {
        &self.0["content"]
    }

    pub fn structured_content(self) -> &'a Value {
        &self.0["structuredContent"]
    }

    /// The text of each block of the content, and of each embedded resource.
    pub fn texts(self) -> impl Iterator<Item = &'a str> {
        let blocks = self.content().as_array().into_iter().flatten();
        blocks.filter_map(|block| block["text"].as_str().or(block["resource"]["text"].as_str()))
    }
}
