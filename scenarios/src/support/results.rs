//! Following a tool's result from the server to wherever it ends up.

use hostproof_fixtures::demo::META_KEY;
use hostproof_harness::stage::{ModelRequest, Turn};

use super::prelude::*;

/// The fresh values in the three parts of one result.
pub struct Nonces {
    pub content: String,
    pub structured: String,
    pub meta: String,
}

impl Nonces {
    /// From the server's answer to a call.
    pub fn of(answer: &Entry) -> Outcome<Self> {
        let word =
            |pointer: &str| Some(answer.data.pointer(pointer)?.as_str()?.rsplit(' ').next()?.to_owned());
        let nonces = || {
            Some(Self {
                content: word("/result/content/0/text")?,
                structured: word("/result/structuredContent/nonce")?,
                meta: answer.data["result"]["_meta"][META_KEY].as_str()?.into(),
            })
        };
        nonces().ok_or_else(|| inconclusive("precondition: the server refused the call as the host made it"))
    }

    /// Hosts pass on one part or the other, or both.
    pub fn are_in(&self, entry: &Entry) -> bool {
        entry.mentions(&self.content) || entry.mentions(&self.structured)
    }
}

/// The model request that holds the result of the turn's call.
pub async fn result_at_model(turn: &Turn, stage: &Stage) -> Outcome<Option<ModelRequest>> {
    let nonces = Nonces::of(&*turn.result().await?)?;
    Ok(stage.model_requests(turn.began).into_iter().find(|request| nonces.are_in(&request.entry)))
}

pub fn compare(sent: &Value, got: &Value) -> Finding {
    match got {
        _ if same(sent, got) => pass("unchanged"),
        Value::Null => fail("missing"),
        _ => fail(format!("sent as {}, received as {}", brief(sent), brief(got))),
    }
}

/// One case for each part. A host may add keys of its own to `_meta`, and may spell out `isError: false`.
pub fn compare_results(sent: &Value, got: &Value) -> [(&'static str, Finding); 4] {
    let failed = |result: &Value| json!(result["isError"] == true);
    [
        ("content", compare(&sent["content"], &got["content"])),
        ("structuredContent", compare(&sent["structuredContent"], &got["structuredContent"])),
        ("_meta", compare(&sent["_meta"][META_KEY], &got["_meta"][META_KEY])),
        ("isError", compare(&failed(sent), &failed(got))),
    ]
}

/// The arguments of a `tool-input`, where absent ones are empty.
pub fn arguments_in(input: &Entry) -> Value {
    input.data["params"].get("arguments").cloned().unwrap_or(json!({}))
}
