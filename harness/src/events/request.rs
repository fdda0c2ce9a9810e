//! The requests and notifications that a view can send.

use serde_json::{Value, json};

pub fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

#[derive(Clone)]
pub struct Request {
    pub method: String,
    pub params: Value,
}

impl Request {
    /// For a method or params that no spec defines.
    pub fn custom(method: &str, params: Value) -> Self {
        Self { method: method.into(), params }
    }

    pub fn ping() -> Self {
        Self::custom("ping", json!({}))
    }

    pub fn unknown() -> Self {
        Self::custom("hostproof/no-such-method", json!({}))
    }

    pub fn list_tools() -> Self {
        Self::list("tools")
    }

    /// `things` is the start of the method's name, such as `prompts`.
    pub fn list(things: &str) -> Self {
        Self::custom(&format!("{things}/list"), json!({}))
    }

    /// A call that can be told from every other by `key`.
    pub fn call(tool: &str, key: &str) -> Self {
        Self::call_with(tool, json!({"key": key}))
    }

    pub fn call_with(tool: &str, arguments: Value) -> Self {
        Self::custom("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    pub fn read(uri: &str) -> Self {
        Self::custom("resources/read", json!({"uri": uri}))
    }

    pub fn open_link(url: &str) -> Self {
        Self::custom("ui/open-link", json!({"url": url}))
    }

    pub fn display_mode(mode: &str) -> Self {
        Self::custom("ui/request-display-mode", json!({"mode": mode}))
    }

    pub fn message(role: &str, content: Value) -> Self {
        Self::custom("ui/message", json!({"role": role, "content": content}))
    }

    pub fn update_context(blocks: Vec<Value>) -> Self {
        Self::custom("ui/update-model-context", json!({"content": blocks}))
    }

    pub fn update_structured_context(content: Value) -> Self {
        Self::custom("ui/update-model-context", json!({"structuredContent": content}))
    }

    pub fn set_view_state(state: &Value) -> Self {
        Self::custom("ui/set-view-state", json!({"state": state}))
    }

    pub fn download(content: Value) -> Self {
        Self::custom("ui/download-file", json!({"contents": [content]}))
    }

    pub fn sample(text: &str) -> Self {
        let messages = json!([{"role": "user", "content": text_block(text)}]);
        Self::custom("sampling/createMessage", json!({"messages": messages, "maxTokens": 50}))
    }

    pub fn log(text: &str) -> Self {
        Self::custom("notifications/message", json!({"level": "error", "logger": "probe", "data": text}))
    }

    /// `size` is any value, since some checks send sizes that make no sense.
    pub fn size_changed(size: Value) -> Self {
        Self::custom(Self::SIZE_CHANGED, size)
    }

    pub fn teardown() -> Self {
        Self::custom("ui/notifications/request-teardown", json!({}))
    }

    pub const SIZE_CHANGED: &str = "ui/notifications/size-changed";

    /// Adds a field to its params.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.params[name] = value.into();
        self
    }

    pub fn as_notification(&self) -> Value {
        json!({"jsonrpc": "2.0", "method": self.method, "params": self.params})
    }

    pub fn with_id(&self, id: impl Into<Value>) -> Value {
        json!({"jsonrpc": "2.0", "id": id.into(), "method": self.method, "params": self.params})
    }

    pub(crate) fn is_for_server(&self) -> bool {
        matches!(self.method.as_str(), "tools/call" | "resources/read")
    }
}
