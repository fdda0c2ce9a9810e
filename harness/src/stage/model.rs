//! What the model was shown.

use hostproof_evidence::journal::{Entry, Kind, Party, Seq};
use hostproof_mock_llm::Reply;

use super::Stage;
use super::waiting::Within;
use crate::events::{ModelRequest, Recorded};

#[derive(Clone, Copy)]
pub struct Model<'a>(&'a Stage);

impl Stage {
    pub fn model(&self) -> Model<'_> {
        Model(self)
    }
}

impl Model<'_> {
    /// Sets what the model says to the requests that hold `token`.
    pub(super) fn script(self, token: &str, replies: Vec<Reply>) {
        if let Some(model) = &self.0.0.providers.model {
            model.script(token, replies);
        }
    }

    /// Has the model say `text` to a request that holds `word`.
    pub fn answer_with(self, word: &str, text: &str) {
        self.script(word, vec![Reply::Text(text.into())]);
    }

    pub(super) fn release(self, token: &str) {
        self.0.0.providers.model.iter().for_each(|model| model.release(token));
    }

    pub fn requests(self, mark: Seq) -> Vec<ModelRequest> {
        let is_request = |entry: &Entry| entry.kind == Kind::Model && entry.to == Party::Model;
        self.0.journal().after(mark, is_request).into_iter().map(ModelRequest).collect()
    }

    /// The first request after `mark` that holds `text`.
    pub fn saw(self, mark: Seq, text: &str) -> Option<ModelRequest> {
        self.requests(mark).into_iter().find(|request| request.mentions(text))
    }

    /// Waits for the `count`th request after `mark` that holds `text`.
    pub async fn await_requests(self, mark: Seq, text: &str, count: usize) -> Option<ModelRequest> {
        let holding = || self.requests(mark).into_iter().filter(|request| request.mentions(text));
        self.0.witnessed(Within::Reply, || holding().nth(count.checked_sub(1)?)).await
    }

    /// Waits for the model to finish its answer to `request`, and returns the text of that answer.
    pub async fn reply_to(self, ModelRequest(request): &ModelRequest) -> Option<Recorded<String>> {
        let answers =
            |entry: &Entry| entry.kind == Kind::Model && entry.data["request"] == request.data["number"];
        let reply = self.0.journal().wait(request.seq, self.0.limit(Within::Reply), answers).await?;
        Some(Recorded::new(reply.clone(), reply.data["answer"]["text"].as_str().unwrap_or_default().into()))
    }
}
