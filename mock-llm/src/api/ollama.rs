//! Ollama's own chat API. Its requests read like those of Chat Completions. It streams each call whole.

use serde_json::{Value, json};

use super::{Frames, Output, Turn, fragments};
use crate::listings::EPOCH;

pub(super) fn format(body: &Value) -> Option<Value> {
    let format = &body["format"];
    format.is_object().then(|| format.clone()).or((format == "json").then_some(Value::Null))
}

pub(super) fn whole(turn: &Turn) -> Value {
    last(turn, message(turn))
}

pub(super) fn stream(turn: &Turn) -> Frames {
    let saying = |text: &str| json!({ "role": "assistant", "content": text });
    let (opening, calls) = match turn.outputs.as_slice() {
        [text @ Output::Text(_)] => {
            (fragments::cut(text).0.iter().map(|piece| line(turn, saying(piece))).collect(), None)
        }
        _ => (Vec::new(), Some(line(turn, message(turn)))),
    };
    let closing = calls.into_iter().chain([last(turn, saying(""))]).collect();
    Frames { opening, middle: Vec::new(), closing }.map(|line| format!("{line}\n"))
}

fn message(turn: &Turn) -> Value {
    let (mut content, mut calls) = ("", Vec::new());
    for part in turn.parts() {
        match part.output {
            Output::Text(text) => content = text,
            Output::Call { name, arguments, .. } => calls.push(json!({
                "id": format!("call_{}", part.stamp),
                "function": { "index": part.index, "name": name, "arguments": arguments },
            })),
        }
    }
    let mut message = json!({ "role": "assistant", "content": content });
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

fn line(turn: &Turn, message: Value) -> Value {
    json!({ "model": turn.model, "created_at": EPOCH, "message": message, "done": false })
}

fn last(turn: &Turn, message: Value) -> Value {
    let mut last = line(turn, message);
    last["done"] = true.into();
    last["done_reason"] = "stop".into();
    last["prompt_eval_count"] = turn.input_tokens.into();
    last["eval_count"] = turn.output_tokens.into();
    last
}
