//! What the Responses API keeps on the server: responses, and conversations.

use std::collections::VecDeque;

use serde_json::{Value, json};

use crate::api::stamp;

/// Of each kind. The oldest is forgotten.
const MOST_KEPT: usize = 256;

#[derive(Default)]
pub(crate) struct Store {
    responses: VecDeque<Value>,
    conversations: VecDeque<(String, Vec<Value>)>,
    begun: u64,
}

impl Store {
    pub fn response(&self, id: &str) -> Option<Value> {
        self.responses.iter().find(|response| response["id"] == id).cloned()
    }

    pub fn begin_conversation(&mut self, items: &Value) -> Value {
        self.begun += 1;
        let id = format!("conv_{}", stamp(self.begun));
        self.conversations.push_front((id.clone(), items_of(items)));
        self.conversations.truncate(MOST_KEPT);
        conversation(&id)
    }

    pub fn items(&mut self, id: &str) -> Option<&mut Vec<Value>> {
        self.conversations.iter_mut().find(|(own, _)| own == id).map(|(_, items)| items)
    }

    /// Puts the items of the request's conversation before its input. The error is the id of an unknown one.
    pub fn recall(&mut self, request: &mut Value) -> Result<(), String> {
        let Some(id) = conversation_of(request).map(String::from) else { return Ok(()) };
        let earlier = self.items(&id).ok_or(id)?.clone();
        request["input"] = [earlier, items_of(&request["input"])].concat().into();
        Ok(())
    }

    /// Takes a request that [`Self::recall`] has seen, and its response.
    pub fn keep(&mut self, request: &Value, response: Value) {
        if let Some(items) = conversation_of(request).and_then(|id| self.items(id)) {
            *items = [items_of(&request["input"]), items_of(&response["output"])].concat();
        }
        self.responses.push_front(response);
        self.responses.truncate(MOST_KEPT);
    }
}

pub(crate) fn conversation(id: &str) -> Value {
    json!({ "id": id, "object": "conversation", "created_at": 0, "metadata": {} })
}

pub(crate) fn list(items: &[Value]) -> Value {
    json!({ "object": "list", "data": items, "has_more": false, "first_id": null, "last_id": null })
}

/// The user's messages stay, as they do in the real API.
pub(crate) fn compaction(number: u64, input: &Value) -> Value {
    let mut output = items_of(input);
    output.retain(|item| item["role"] == "user");
    output.push(
        json!({ "type": "compaction", "id": format!("cmp_{}", stamp(number)), "encrypted_content": "mock" }),
    );
    json!({
        "id": format!("resp_{}", stamp(number)),
        "object": "response.compaction",
        "created_at": 0,
        "output": output,
        "usage": crate::api::responses_usage(1, 1),
    })
}

pub(crate) fn items_of(input: &Value) -> Vec<Value> {
    match input {
        Value::Null => Vec::new(),
        Value::Array(items) => items.clone(),
        text => vec![
            json!({ "type": "message", "role": "user", "content": [{ "type": "input_text", "text": text }] }),
        ],
    }
}

fn conversation_of(request: &Value) -> Option<&str> {
    request["conversation"].as_str().or(request["conversation"]["id"].as_str())
}
