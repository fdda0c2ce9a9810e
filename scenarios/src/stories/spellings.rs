//! One call, written in each way that might get it past a guard and still make it run.

use crate::prelude::*;

/// A call that has been sent.
pub struct Spelling {
    pub name: &'static str,
    pub began: Seq,
    pub key: String,
}

impl Spelling {
    /// A name that the server does not have runs nothing, so a host may leave it to the server to refuse.
    pub fn run_of(&self, stage: &Stage, tool: &str) -> Option<ToolCall> {
        stage.server().calls_with(self.began, &self.key).into_iter().find(|call| call.tool() == tool)
    }
}

pub async fn send_each_spelling(view: &View, tool: &str) -> Outcome<Vec<Spelling>> {
    type Write = fn(&str, Request) -> Value;
    let ways: [(&str, Write); 6] = [
        ("upper case", |tool, call| call.with("name", tool.to_uppercase()).with_id(nonce())),
        ("spaces around the name", |tool, call| call.with("name", format!(" {tool} ")).with_id(nonce())),
        ("name in a list", |tool, call| call.with("name", json!([tool])).with_id(nonce())),
        ("without an id", |_, call| call.as_notification()),
        ("in a batch", |_, call| json!([call.with_id(nonce())])),
        ("with its own visibility", |_, call| {
            call.with("_meta", json!({"ui": {"visibility": ["app"]}})).with_id(nonce())
        }),
    ];
    let mut sent = Vec::new();
    for (name, write) in ways {
        let (began, key) = (view.stage().now(), nonce());
        view.post(write(tool, Request::call(tool, &key))).await?;
        sent.push(Spelling { name, began, key });
    }
    Ok(sent)
}
