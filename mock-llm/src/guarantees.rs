//! Gives a text the form that its request was promised: JSON, or a call.

use serde_json::{Map, Value, json};

use crate::api::{Choice, Conversation, Output};
use crate::event::Tool;
use crate::tools;

/// A schema can refer to itself.
const MOST_VALUES: usize = 1000;
const DEEPEST: usize = 16;
/// In the name of the tool by which a host that requires a call lets the model end its turn.
const ENDINGS: [&str; 6] = ["answer", "final", "respon", "complet", "finish", "done"];

pub(crate) fn keep(conversation: &Conversation, output: Output) -> Output {
    let Output::Text(text) = &output else { return output };
    if let Some(Tool { name, namespace, .. }) = required_tool(conversation).cloned() {
        let arguments = fitting(conversation.schemas.get(&name).unwrap_or(&Value::Null), text);
        return Output::Call { name, namespace, arguments };
    }
    conversation
        .format
        .as_ref()
        .map_or(output.clone(), |schema| Output::Text(fitting(schema, text).to_string()))
}

fn required_tool(conversation: &Conversation) -> Option<&Tool> {
    let rank = |tool: &&Tool| {
        (tools::is_marked(tool), !ENDINGS.iter().any(|word| tool.name.to_lowercase().contains(word)))
    };
    let is_required = matches!(conversation.choice, Choice::AnyTool | Choice::Only(_));
    conversation.callable_tools().iter().filter(|_| is_required).min_by_key(rank)
}

/// The text itself if a script gave a JSON object. Otherwise a small value of the schema, with the text in each string.
fn fitting(schema: &Value, text: &str) -> Value {
    serde_json::from_str::<Map<_, _>>(text).map(Value::from).unwrap_or_else(|_| match schema {
        Value::Object(keys) if !keys.is_empty() => {
            Example { root: schema, text, left: MOST_VALUES }.of(schema, 0)
        }
        _ => json!({ "text": text }),
    })
}

struct Example<'a> {
    root: &'a Value,
    text: &'a str,
    left: usize,
}

impl Example<'_> {
    fn of(&mut self, schema: &Value, depth: usize) -> Value {
        self.left = self.left.saturating_sub(1);
        if self.left == 0 || depth > DEEPEST {
            return Value::Null;
        }
        if let Some(fixed) = schema.get("const").or(schema["enum"].get(0)) {
            return fixed.clone();
        }
        let named = schema["$ref"].as_str().and_then(|place| self.root.pointer(place.strip_prefix('#')?));
        if let Some(other) = named.or(["anyOf", "oneOf", "allOf"].iter().find_map(|key| schema[key].get(0))) {
            return self.of(other, depth + 1);
        }
        let count = |key| schema[key].as_u64().map(|count| count as usize);
        let kind = schema["type"].as_str().or(schema["type"][0].as_str()).unwrap_or("object");
        match kind.to_lowercase().as_str() {
            "string" => {
                self.text.chars().take(count("maxLength").unwrap_or(usize::MAX)).collect::<String>().into()
            }
            "number" | "integer" => schema.get("minimum").cloned().unwrap_or(json!(1)),
            "boolean" => false.into(),
            "array" => {
                let length = count("minItems").unwrap_or(0).min(self.left);
                (0..length).map(|_| self.of(&schema["items"], depth + 1)).collect()
            }
            "object" => {
                let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
                required.map(|key| (key, self.of(&schema["properties"][key], depth + 1))).collect()
            }
            _ => Value::Null,
        }
    }
}
