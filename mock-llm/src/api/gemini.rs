//! Google's Gemini. It streams a text in pieces, and each call whole.

use serde_json::{Value, json};

use super::{Choice, Conversation, Frames, Malformed, Output, Part, Turn, fragments, list};
use crate::event::Role;

pub(super) fn read(body: &Value) -> Result<Conversation, Malformed> {
    let mut conversation = Conversation::default();
    if let Some(instruction) = body.get("systemInstruction") {
        conversation.say(Role::System, &instruction["parts"]);
    }
    for content in
        Some(list(body, "contents")?).filter(|all| !all.is_empty()).ok_or("`contents` must not be empty")?
    {
        let parts = list(content, "parts")?;
        let results = Vec::from_iter(parts.iter().filter_map(|part| part.get("functionResponse")));
        results.iter().for_each(|result| conversation.add_result(&result["id"], &result["response"]));
        if results.len() < parts.len() {
            conversation.say(
                if content["role"] == "model" { Role::Assistant } else { Role::User },
                &content["parts"],
            );
        }
    }
    for tool in list(body, "tools")? {
        list(tool, "functionDeclarations")?
            .iter()
            .try_for_each(|function| conversation.offer(function, None))?;
    }
    let calling = &body["toolConfig"]["functionCallingConfig"];
    conversation.choice = match (calling["mode"].as_str(), list(calling, "allowedFunctionNames")?) {
        (Some("NONE"), _) => Choice::NoTool,
        (Some("ANY"), [Value::String(name)]) => Choice::Only(name.clone()),
        (Some("ANY"), _) => Choice::AnyTool,
        _ => Choice::Free,
    };
    let settings = &body["generationConfig"];
    let schema = settings.get("responseJsonSchema").unwrap_or(&settings["responseSchema"]);
    conversation.format = (settings["responseMimeType"] == "application/json").then(|| schema.clone());
    Ok(conversation)
}

pub(super) fn whole(turn: &Turn) -> Value {
    last(turn, turn.parts().map(|part| write(&part)).collect())
}

pub(super) fn stream(turn: &Turn) -> Frames {
    let (pieces, end) = match turn.outputs.as_slice() {
        [text @ Output::Text(_)] => (fragments::cut(text).0, last(turn, json!([{ "text": "" }]))),
        _ => (Vec::new(), whole(turn)),
    };
    let opening = pieces.into_iter().map(|piece| chunk(turn, json!([{ "text": piece }]))).collect();
    Frames { opening, middle: Vec::new(), closing: vec![end] }.map(|chunk| format!("data: {chunk}\n\n"))
}

fn write(part: &Part) -> Value {
    match part.output {
        Output::Text(text) => json!({ "text": text }),
        Output::Call { name, arguments, .. } => {
            json!({ "functionCall": { "id": format!("call_{}", part.stamp), "name": name, "args": arguments } })
        }
    }
}

fn chunk(turn: &Turn, parts: Value) -> Value {
    let candidate = json!({ "index": 0, "content": { "role": "model", "parts": parts } });
    json!({ "responseId": turn.stamp, "modelVersion": turn.model, "candidates": [candidate] })
}

fn last(turn: &Turn, parts: Value) -> Value {
    let mut last = chunk(turn, parts);
    last["candidates"][0]["finishReason"] = "STOP".into();
    last["usageMetadata"] = json!({
        "promptTokenCount": turn.input_tokens,
        "candidatesTokenCount": turn.output_tokens,
        "totalTokenCount": turn.input_tokens + turn.output_tokens,
    });
    last
}
