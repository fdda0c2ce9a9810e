//! OpenAI Chat Completions.

use serde_json::{Value, json};

use super::{Conversation, Frames, Malformed, Output, Part, Turn, fragments, list, messages_of, role_of};
use crate::event::Role;

pub(super) fn read(body: &Value) -> Result<Conversation, Malformed> {
    let mut conversation = Conversation::default();
    for message in messages_of(body)? {
        match role_of(message)? {
            Role::Tool => conversation.add_result(&message["tool_call_id"], &message["content"]),
            role => conversation.say(role, &message["content"]),
        }
    }
    for tool in list(body, "tools")? {
        conversation.offer(tool.get("function").or(tool.get("custom")).unwrap_or(tool), None)?;
    }
    Ok(conversation)
}

pub(super) fn whole(turn: &Turn) -> Value {
    let mut message = json!({ "role": "assistant", "content": null, "refusal": null });
    let mut calls = Vec::new();
    for part in turn.parts() {
        match part.output {
            Output::Text(text) => message["content"] = text.as_str().into(),
            Output::Call { name, arguments, .. } => {
                calls.push(tool_call(&part, name, &arguments.to_string()))
            }
        }
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    let choice =
        json!({ "index": 0, "message": message, "logprobs": null, "finish_reason": finish_reason(turn) });
    let mut completion = envelope(turn, "chat.completion", json!([choice]));
    completion["usage"] = usage(turn);
    completion
}

pub(super) fn stream(turn: &Turn) -> Frames {
    let chunk = |delta: Value, finish_reason: Option<&str>| {
        let choice = json!({ "index": 0, "delta": delta, "logprobs": null, "finish_reason": finish_reason });
        format!("data: {}\n\n", envelope(turn, "chat.completion.chunk", json!([choice])))
    };
    let head = vec![chunk(json!({ "role": "assistant", "content": "" }), None)];
    let mut tail = vec![chunk(json!({}), Some(finish_reason(turn)))];
    if turn.stream_usage {
        let mut last = envelope(turn, "chat.completion.chunk", json!([]));
        last["usage"] = usage(turn);
        tail.push(format!("data: {last}\n\n"));
    }
    tail.push("data: [DONE]\n\n".to_owned());
    Frames::join(head, turn.parts().map(|part| deltas(&part).map(|delta| chunk(delta, None))), tail)
}

fn deltas(part: &Part) -> Frames<Value> {
    let piece = |piece: String| match part.output {
        Output::Text(_) => json!({ "content": piece }),
        Output::Call { .. } => {
            json!({ "tool_calls": [{ "index": part.index, "function": { "arguments": piece } }] })
        }
    };
    let mut opening = Vec::new();
    if let Output::Call { name, .. } = part.output {
        let mut call = tool_call(part, name, "");
        call["index"] = part.index.into();
        opening.push(json!({ "tool_calls": [call] }));
    }
    let (before, after) = fragments::cut(part.output);
    opening.extend(before.into_iter().map(piece));

    // Some clients run a tool as soon as its arguments parse, so the last piece already belongs to the end.
    let mut middle: Vec<_> = after.into_iter().map(piece).collect();
    Frames { closing: Vec::from_iter(middle.pop()), opening, middle }
}

fn envelope(turn: &Turn, object: &str, choices: Value) -> Value {
    json!({
        "id": format!("chatcmpl-{}", turn.stamp),
        "object": object,
        "created": turn.created,
        "model": turn.model,
        "choices": choices,
    })
}

fn tool_call(part: &Part, name: &str, arguments: &str) -> Value {
    json!({
        "id": format!("call_{}", part.stamp),
        "type": "function",
        "function": { "name": name, "arguments": arguments },
    })
}

fn finish_reason(turn: &Turn) -> &'static str {
    if turn.calls_tools() { "tool_calls" } else { "stop" }
}

fn usage(turn: &Turn) -> Value {
    json!({
        "prompt_tokens": turn.input_tokens,
        "completion_tokens": turn.output_tokens,
        "total_tokens": turn.input_tokens + turn.output_tokens,
    })
}
