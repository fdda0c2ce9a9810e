//! What the model was shown.

use std::sync::Arc;

use hostproof_mock_llm::{Message, Model, Role, Tool};
use serde::Deserialize;

use super::Stage;
use crate::journal::{Entry, Kind, Party, Seq};

#[derive(Clone)]
pub struct ModelRequest {
    pub entry: Arc<Entry>,
}

impl ModelRequest {
    /// Whether `text` is anywhere in the request, whichever part of it the host chose.
    pub fn mentions(&self, text: &str) -> bool {
        crate::json::mentions(&self.entry.data["body"], text)
    }

    pub fn messages(&self) -> Vec<Message> {
        Vec::deserialize(&self.entry.data["messages"]).unwrap_or_default()
    }

    pub fn tools(&self) -> Vec<Tool> {
        Vec::deserialize(&self.entry.data["tools"]).unwrap_or_default()
    }

    /// Whether a message of this role holds `text`.
    pub fn says(&self, role: Role, text: &str) -> bool {
        self.messages().iter().any(|message| message.role == role && message.text.contains(text))
    }
}

impl Stage {
    pub fn model(&self) -> &Model {
        &self.session().witnesses.model
    }

    pub fn model_requests(&self, mark: Seq) -> Vec<ModelRequest> {
        let entries =
            self.journal().after(mark, |entry| entry.kind == Kind::Model && entry.to == Party::Model);
        entries.into_iter().map(|entry| ModelRequest { entry }).collect()
    }

    /// The first request after `mark` that holds `text`.
    pub fn model_saw(&self, mark: Seq, text: &str) -> Option<ModelRequest> {
        self.model_requests(mark).into_iter().find(|request| request.mentions(text))
    }

    /// Waits for the model to finish its answer to `request`.
    pub async fn model_answer(&self, request: &ModelRequest) -> Option<Arc<Entry>> {
        let answers = |entry: &Entry| {
            entry.kind == Kind::Model && entry.data["request"] == request.entry.data["number"]
        };
        self.journal().wait(request.entry.seq, self.limits().reply, answers).await
    }
}
