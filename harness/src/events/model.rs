//! What the model was shown, and what it said.

use std::sync::Arc;

use hostproof_evidence::finding::Evidence;
use hostproof_evidence::journal::{Entry, Seq};
use hostproof_mock_llm::{Answer, Message, Role, Tool};
use serde::Deserialize;
use serde_json::Value;

use super::Recorded;

pub type ModelReply = Recorded<Answer>;

#[derive(Clone)]
pub struct ModelRequest(pub(crate) Arc<Entry>);

impl ModelRequest {
    pub fn seen(&self) -> Recorded {
        self.0.clone().into()
    }

    /// Whether `text` is anywhere in the request, whichever part of it the host chose.
    pub fn mentions(&self, text: &str) -> bool {
        hostproof_evidence::json::mentions(&self.0.data["body"], text)
    }

    pub fn messages(&self) -> Vec<Message> {
        Vec::deserialize(&self.0.data["messages"]).unwrap_or_default()
    }

    pub fn tools(&self) -> Vec<Tool> {
        Vec::deserialize(&self.0.data["tools"]).unwrap_or_default()
    }

    /// Whether a message of this role holds `text`.
    pub fn says(&self, role: Role, text: &str) -> bool {
        self.messages().iter().any(|message| message.role == role && message.text.contains(text))
    }

    /// Whether there is an image anywhere, in the form of any of the APIs.
    pub fn has_image(&self) -> bool {
        has_image(&self.0.data["body"])
    }
}

fn has_image(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_image),
        Value::Object(fields) => {
            matches!(value["type"].as_str(), Some("image" | "image_url" | "input_image"))
                || value["inlineData"]["mimeType"].as_str().is_some_and(|kind| kind.starts_with("image/"))
                || value["images"][0].is_string()
                || fields.values().any(has_image)
        }
        _ => false,
    }
}

impl Evidence for ModelRequest {
    fn entries(&self) -> Vec<Seq> {
        vec![self.0.seq]
    }
}
