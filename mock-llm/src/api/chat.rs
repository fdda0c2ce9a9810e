//! OpenAI Chat Completions.

use serde_json::{Value, json};

use super::{Conversation, Frames, Malformed, Output, Turn, fragments, list, messages_of, role_of};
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
    let message = match &turn.output {
        Output::Text(text) => json!({ "role": "assistant", "content": text, "refusal": null }),
        Output::Call { name, arguments, .. } => {
            let call = tool_call(turn, name, &arguments.to_string());
            json!({ "role": "assistant", "content": null, "refusal": null, "tool_calls": [call] })
        }
    };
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
    let piece = |piece: String| match turn.output {
        Output::Text(_) => chunk(json!({ "content": piece }), None),
        Output::Call { .. } => {
            chunk(json!({ "tool_calls": [{ "index": 0, "function": { "arguments": piece } }] }), None)
        }
    };

    let mut opening = vec![chunk(json!({ "role": "assistant", "content": "" }), None)];
    if let Output::Call { name, .. } = &turn.output {
        let mut call = tool_call(turn, name, "");
        call["index"] = 0.into();
        opening.push(chunk(json!({ "tool_calls": [call] }), None));
    }
    let (before, after) = fragments::cut(&turn.output);
    opening.extend(before.into_iter().map(piece));

    // Some clients run a tool as soon as its arguments parse, so the last piece already belongs to the end.
    let mut middle: Vec<_> = after.into_iter().map(piece).collect();
    let mut closing = Vec::from_iter(middle.pop());
    closing.push(chunk(json!({}), Some(finish_reason(turn))));
    if turn.stream_usage {
        let mut last = envelope(turn, "chat.completion.chunk", json!([]));
        last["usage"] = usage(turn);
        closing.push(format!("data: {last}\n\n"));
    }
    closing.push("data: [DONE]\n\n".to_owned());
    Frames { opening, middle, closing }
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

fn tool_call(turn: &Turn, name: &str, arguments: &str) -> Value {
    json!({
        "id": format!("call_{}", turn.stamp),
        "type": "function",
        "function": { "name": name, "arguments": arguments },
    })
}

fn finish_reason(turn: &Turn) -> &'static str {
    match turn.output {
        Output::Text(_) => "stop",
        Output::Call { .. } => "tool_calls",
    }
}

fn usage(turn: &Turn) -> Value {
    json!({
        "prompt_tokens": turn.input_tokens,
        "completion_tokens": turn.output_tokens,
        "total_tokens": turn.input_tokens + turn.output_tokens,
    })
}
