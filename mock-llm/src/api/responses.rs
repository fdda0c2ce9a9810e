//! OpenAI Responses.

use serde_json::{Value, json};

use super::{
    Conversation, Frames, Malformed, Output, Part, TOOL_SEARCH, Turn, fragments, list, named_event, role_of,
};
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
        Some("tool_search_output") => {
            conversation.add_result(&item["call_id"], &Value::Null);
            read_tools(conversation, item)?;
        }
        // Some other items bring further tools too.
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
    response["output"] = turn.parts().map(|part| item(turn, &part, true)).collect();
    response["usage"] = usage(turn.input_tokens, turn.output_tokens);
    response
}

pub(crate) fn usage(input_tokens: usize, output_tokens: usize) -> Value {
    json!({
        "input_tokens": input_tokens,
        "input_tokens_details": { "cached_tokens": 0 },
        "output_tokens": output_tokens,
        "output_tokens_details": { "reasoning_tokens": 0 },
        "total_tokens": input_tokens + output_tokens,
    })
}

/// What a response repeats of its request, with the defaults.
pub(super) fn settings(body: &Value) -> Value {
    let defaults = [
        ("instructions", Value::Null),
        ("metadata", json!({})),
        ("parallel_tool_calls", json!(true)),
        ("temperature", json!(1)),
        ("tool_choice", json!("auto")),
        ("tools", json!([])),
        ("top_p", json!(1)),
    ];
    defaults.into_iter().map(|(key, default)| (key, body.get(key).cloned().unwrap_or(default))).collect()
}

pub(super) fn stream(turn: &Turn) -> Frames {
    let head = vec![
        json!({ "type": "response.created", "response": begun(turn) }),
        json!({ "type": "response.in_progress", "response": begun(turn) }),
    ];
    let tail = vec![json!({ "type": "response.completed", "response": whole(turn) })];
    let mut sequence = 0_u64..;
    Frames::join(head, turn.parts().map(|part| events(turn, &part)), tail).map(|mut event| {
        event["sequence_number"] = sequence.next().into();
        named_event(&event)
    })
}

fn events(turn: &Turn, part: &Part) -> Frames<Value> {
    let (index, done) = (part.index, item(turn, part, true));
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
        json!({ "type": "response.output_item.added", "output_index": index, "item": item(turn, part, false) }),
    ];
    let item_done = json!({ "type": "response.output_item.done", "output_index": index, "item": done });
    if done["type"] == "tool_search_call" {
        return Frames { opening, middle: Vec::new(), closing: vec![item_done] };
    }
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
    closing.push(item_done);
    let (before, after) = fragments::cut(part.output);
    opening.extend(before.into_iter().map(delta));
    Frames { opening, middle: after.into_iter().map(delta).collect(), closing }
}

fn begun(turn: &Turn) -> Value {
    let own = json!({
        "id": format!("resp_{}", turn.stamp),
        "object": "response",
        "created_at": turn.created,
        "model": turn.model,
        "status": "in_progress",
        "error": null,
        "incomplete_details": null,
        "output": [],
        "usage": null,
    });
    [&own, &turn.settings]
        .into_iter()
        .filter_map(Value::as_object)
        .flatten()
        .map(|(key, value)| (key, value.clone()))
        .collect()
}

fn is_search(turn: &Turn, name: &str) -> bool {
    let mut tools = turn.settings["tools"].as_array().into_iter().flatten();
    name == TOOL_SEARCH && tools.any(|tool| tool["type"] == TOOL_SEARCH)
}

fn item(turn: &Turn, part: &Part, done: bool) -> Value {
    let status = if done { "completed" } else { "in_progress" };
    match part.output {
        Output::Text(text) => json!({
            "type": "message",
            "id": format!("msg_{}", part.stamp),
            "status": status,
            "role": "assistant",
            "content": Vec::from_iter(done.then(|| text_part(text))),
        }),
        Output::Call { name, arguments, .. } if is_search(turn, name) => json!({
            "type": "tool_search_call",
            "id": format!("ts_{}", part.stamp),
            "call_id": format!("call_{}", part.stamp),
            "status": status,
            "execution": "client",
            "arguments": arguments,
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
