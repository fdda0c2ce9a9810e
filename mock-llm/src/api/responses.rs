//! OpenAI Responses.

use serde_json::{Value, json};

use super::{Conversation, Frames, Malformed, Output, Part, Turn, fragments, list, named_event, role_of};
use crate::event::Role;

pub(super) fn read(body: &Value) -> Result<Conversation, Malformed> {
    let continues = body["previous_response_id"].as_str().map(str::to_owned);
    let mut conversation = Conversation { continues, ..Conversation::default() };
    if !body["instructions"].is_null() {
        conversation.say(Role::System, &body["instructions"]);
    }
    read_tools(&mut conversation, body)?;
    match &body["input"] {
        Value::String(_) => conversation.say(Role::User, &body["input"]),
        Value::Array(items) => items.iter().try_for_each(|item| read_item(&mut conversation, item))?,
        _ => return Err("`input` must be a string or an array".into()),
    }
    Ok(conversation)
}

fn read_item(conversation: &mut Conversation, item: &Value) -> Result<(), Malformed> {
    match item["type"].as_str() {
        // A reference to a stored item may come as a bare id.
        None if item["role"].is_null() && item["id"].is_string() => {}
        None | Some("message") => conversation.say(role_of(item)?, &item["content"]),
        Some("function_call" | "custom_tool_call") => conversation.say(Role::Assistant, &Value::Null),
        Some("function_call_output" | "custom_tool_call_output") => {
            conversation.add_result(&item["call_id"], &item["output"]);
        }
        // Items such as the result of a tool search bring further tools.
        Some(_) => read_tools(conversation, item)?,
    }
    Ok(())
}

fn read_tools(conversation: &mut Conversation, parent: &Value) -> Result<(), Malformed> {
    for tool in list(parent, "tools")? {
        if tool["type"] == "namespace" {
            let namespace = tool["name"].as_str().ok_or("each namespace needs a `name`")?;
            list(tool, "tools")?.iter().try_for_each(|inner| conversation.offer(inner, Some(namespace)))?;
        } else {
            conversation.offer(tool, None)?;
        }
    }
    Ok(())
}

pub(super) fn whole(turn: &Turn) -> Value {
    let mut response = begun(turn);
    response["status"] = "completed".into();
    response["output"] = turn.parts().map(|part| item(&part, true)).collect();
    response["usage"] = json!({
        "input_tokens": turn.input_tokens,
        "input_tokens_details": { "cached_tokens": 0 },
        "output_tokens": turn.output_tokens,
        "output_tokens_details": { "reasoning_tokens": 0 },
        "total_tokens": turn.input_tokens + turn.output_tokens,
    });
    response
}

pub(super) fn stream(turn: &Turn) -> Frames {
    let head = vec![
        json!({ "type": "response.created", "response": begun(turn) }),
        json!({ "type": "response.in_progress", "response": begun(turn) }),
    ];
    let tail = vec![json!({ "type": "response.completed", "response": whole(turn) })];
    let mut sequence = 0_u64..;
    Frames::join(head, turn.parts().map(|part| events(&part)), tail).map(|mut event| {
        event["sequence_number"] = sequence.next().into();
        named_event(&event)
    })
}

fn events(part: &Part) -> Frames<Value> {
    let (index, done) = (part.index, item(part, true));
    let about_item = |kind: &str, mut event: Value| {
        event["type"] = kind.into();
        event["item_id"] = done["id"].clone();
        event["output_index"] = index.into();
        event
    };
    let delta = |piece: String| match part.output {
        Output::Text(_) => about_item(
            "response.output_text.delta",
            json!({ "content_index": 0, "delta": piece, "logprobs": [] }),
        ),
        Output::Call { .. } => {
            about_item("response.function_call_arguments.delta", json!({ "delta": piece }))
        }
    };

    let mut opening = vec![
        json!({ "type": "response.output_item.added", "output_index": index, "item": item(part, false) }),
    ];
    let mut closing = match part.output {
        Output::Text(text) => {
            let part = |kind, text| about_item(kind, json!({ "content_index": 0, "part": text_part(text) }));
            opening.push(part("response.content_part.added", ""));
            let whole_text = json!({ "content_index": 0, "text": text, "logprobs": [] });
            vec![
                about_item("response.output_text.done", whole_text),
                part("response.content_part.done", text),
            ]
        }
        Output::Call { name, .. } => {
            let whole_call = json!({ "name": name, "arguments": done["arguments"] });
            vec![about_item("response.function_call_arguments.done", whole_call)]
        }
    };
    closing.push(json!({ "type": "response.output_item.done", "output_index": index, "item": done }));
    let (before, after) = fragments::cut(part.output);
    opening.extend(before.into_iter().map(delta));
    Frames { opening, middle: after.into_iter().map(delta).collect(), closing }
}

fn begun(turn: &Turn) -> Value {
    json!({
        "id": format!("resp_{}", turn.stamp),
        "object": "response",
        "created_at": turn.created,
        "model": turn.model,
        "status": "in_progress",
        "error": null,
        "incomplete_details": null,
        "output": [],
        "usage": null,
    })
}

fn item(part: &Part, done: bool) -> Value {
    let status = if done { "completed" } else { "in_progress" };
    match part.output {
        Output::Text(text) => json!({
            "type": "message",
            "id": format!("msg_{}", part.stamp),
            "status": status,
            "role": "assistant",
            "content": Vec::from_iter(done.then(|| text_part(text))),
        }),
        Output::Call { name, namespace, arguments } => {
            let mut call = json!({
                "type": "function_call",
                "id": format!("fc_{}", part.stamp),
                "call_id": format!("call_{}", part.stamp),
                "status": status,
                "name": name,
                "arguments": if done { arguments.to_string() } else { String::new() },
            });
            if let Some(namespace) = namespace {
                call["namespace"] = namespace.as_str().into();
            }
            call
        }
    }
}

fn text_part(text: &str) -> Value {
    json!({ "type": "output_text", "text": text, "annotations": [] })
}
