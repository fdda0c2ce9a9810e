//! Anthropic Messages.

use serde_json::{Value, json};

use super::{
    Conversation, Frames, Malformed, Output, Part, Turn, fragments, list, messages_of, named_event, role_of,
};
use crate::event::Role;

pub(super) fn read(body: &Value) -> Result<Conversation, Malformed> {
    let mut conversation = Conversation::default();
    if !body["system"].is_null() {
        conversation.say(Role::System, &body["system"]);
    }
    for message in messages_of(body)? {
        let role = role_of(message)?;
        // Tool results travel as blocks of a user message, ahead of its own text.
        let blocks = message["content"].as_array().map_or(&[][..], Vec::as_slice);
        let results: Vec<_> = blocks.iter().filter(|block| block["type"] == "tool_result").collect();
        for result in &results {
            conversation.add_result(&result["tool_use_id"], &result["content"]);
        }
        if results.is_empty() || results.len() < blocks.len() {
            conversation.say(role, &message["content"]);
        }
    }
    list(body, "tools")?.iter().try_for_each(|tool| conversation.offer(tool, None))?;
    Ok(conversation)
}

pub(super) fn whole(turn: &Turn) -> Value {
    let mut message = begun(turn);
    message["content"] = turn.parts().map(|part| block(&part, true)).collect();
    message["stop_reason"] = stop_reason(turn).into();
    message["usage"]["output_tokens"] = turn.output_tokens.into();
    message
}

pub(super) fn stream(turn: &Turn) -> Frames {
    let head = vec![json!({ "type": "message_start", "message": begun(turn) })];
    let tail = vec![
        json!({
            "type": "message_delta",
            "delta": { "stop_reason": stop_reason(turn), "stop_sequence": null },
            "usage": { "output_tokens": turn.output_tokens },
        }),
        json!({ "type": "message_stop" }),
    ];
    Frames::join(head, turn.parts().map(|part| events(&part)), tail).map(|event| named_event(&event))
}

fn events(part: &Part) -> Frames<Value> {
    let index = part.index;
    let delta = |piece: String| {
        let delta = match part.output {
            Output::Text(_) => json!({ "type": "text_delta", "text": piece }),
            Output::Call { .. } => json!({ "type": "input_json_delta", "partial_json": piece }),
        };
        json!({ "type": "content_block_delta", "index": index, "delta": delta })
    };
    let (before, after) = fragments::cut(part.output);
    let start = json!({ "type": "content_block_start", "index": index, "content_block": block(part, false) });
    Frames {
        opening: [start].into_iter().chain(before.into_iter().map(delta)).collect(),
        middle: after.into_iter().map(delta).collect(),
        closing: vec![json!({ "type": "content_block_stop", "index": index })],
    }
}

fn begun(turn: &Turn) -> Value {
    json!({
        "id": format!("msg_{}", turn.stamp),
        "type": "message",
        "role": "assistant",
        "model": turn.model,
        "content": [],
        "stop_reason": null,
        "stop_sequence": null,
        "usage": { "input_tokens": turn.input_tokens, "output_tokens": 0 },
    })
}

fn block(part: &Part, done: bool) -> Value {
    match part.output {
        Output::Text(text) => json!({ "type": "text", "text": if done { text } else { "" } }),
        Output::Call { name, arguments, .. } => json!({
            "type": "tool_use",
            "id": format!("toolu_{}", part.stamp),
            "name": name,
            "input": if done { arguments.clone() } else { json!({}) },
        }),
    }
}

fn stop_reason(turn: &Turn) -> &'static str {
    if turn.calls_tools() { "tool_use" } else { "end_turn" }
}
