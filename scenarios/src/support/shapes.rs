//! The shapes that the spec gives a host's messages. Unknown methods and fields are a host's own affair.

use super::prelude::*;

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Type {
    Object,
    Array,
    String,
    Boolean,
    Number,
}

impl Type {
    fn holds(self, value: &Value) -> bool {
        match self {
            Self::Object => value.is_object(),
            Self::Array => value.is_array(),
            Self::String => value.is_string(),
            Self::Boolean => value.is_boolean(),
            Self::Number => value.is_number(),
        }
    }
}

const REQUIRED: bool = true;
const OPTIONAL: bool = false;

/// A JSON pointer, the type of what it points at, and whether that must be there.
type Field = (&'static str, Type, bool);

const RESULT: &[Field] = &[
    ("/content", Type::Array, REQUIRED),
    ("/isError", Type::Boolean, OPTIONAL),
    ("/_meta", Type::Object, OPTIONAL),
];
const ERROR: &[Field] = &[("/code", Type::Number, REQUIRED), ("/message", Type::String, REQUIRED)];
const CONTEXT: &[Field] = &[
    ("/theme", Type::String, OPTIONAL),
    ("/displayMode", Type::String, OPTIONAL),
    ("/availableDisplayModes", Type::Array, OPTIONAL),
    ("/containerDimensions", Type::Object, OPTIONAL),
    ("/containerDimensions/height", Type::Number, OPTIONAL),
    ("/containerDimensions/maxHeight", Type::Number, OPTIONAL),
    ("/containerDimensions/width", Type::Number, OPTIONAL),
    ("/containerDimensions/maxWidth", Type::Number, OPTIONAL),
    ("/styles", Type::Object, OPTIONAL),
    ("/styles/variables", Type::Object, OPTIONAL),
    ("/locale", Type::String, OPTIONAL),
    ("/timeZone", Type::String, OPTIONAL),
    ("/toolInfo/tool", Type::Object, OPTIONAL),
];

fn wrong_field(value: &Value, fields: &[Field]) -> Option<String> {
    if !value.is_object() {
        return Some(format!("it holds {} in place of an object", brief(value)));
    }
    fields.iter().find_map(|(pointer, kind, required)| match value.pointer(pointer) {
        None => required.then(|| format!("{} is missing", pointer.trim_start_matches('/'))),
        Some(field) => (!kind.holds(field))
            .then(|| format!("{} is {}, not of type {kind}", pointer.trim_start_matches('/'), brief(field))),
    })
}

fn wrong_request(method: &str, message: &Value) -> Option<String> {
    let none = json!({});
    let params = message.get("params").unwrap_or(&none);
    match method {
        TOOL_INPUT => wrong_field(params, &[("/arguments", Type::Object, OPTIONAL)]),
        TOOL_RESULT => wrong_field(params, RESULT),
        CONTEXT_CHANGED => wrong_field(params, CONTEXT),
        "ui/resource-teardown" if message.get("id").is_none() => {
            Some("it has no id, so it cannot be answered".into())
        }
        _ => wrong_field(params, &[]),
    }
}

fn wrong_result(method: Option<&str>, result: &Value) -> Option<String> {
    match method {
        Some("tools/call") => wrong_field(result, RESULT),
        Some("resources/read") if result["isError"] != true => {
            wrong_field(result, &[("/contents", Type::Array, REQUIRED)])
        }
        Some("ui/initialize") => wrong_field(result.get("hostContext")?, CONTEXT),
        _ => wrong_field(result, &[]),
    }
}

/// What is wrong with a message, and which kind it is. `asked` is the method of the request that it answers.
pub fn flaw(message: &Value, asked: Option<&str>) -> Option<(String, String)> {
    let envelope = || Some(("envelope".into(), format!("this is not JSON-RPC 2.0: {}", brief(message))));
    if message["jsonrpc"] != "2.0" {
        return envelope();
    }
    let (subject, flaw) = match (message["method"].as_str(), message.get("result"), message.get("error")) {
        (Some(method), None, None) => (method.into(), wrong_request(method, message)),
        (None, Some(result), None) if message.get("id").is_some() => {
            (format!("result of {}", asked.unwrap_or("a request")), wrong_result(asked, result))
        }
        (None, None, Some(error)) => ("error".into(), wrong_field(error, ERROR)),
        _ => return envelope(),
    };
    Some((subject, flaw?))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    #[rstest]
    #[case::no_arguments(json!({"jsonrpc": "2.0", "method": "ui/notifications/tool-input"}), None)]
    #[case::own_method(json!({"jsonrpc": "2.0", "method": "vendor/hello", "params": {}}), None)]
    #[case::foreign(json!({"type": "resize"}), Some("envelope"))]
    #[case::both(json!({"jsonrpc": "2.0", "id": 1, "result": {}, "error": {}}), Some("envelope"))]
    #[case::bare_list(json!({"jsonrpc": "2.0", "id": 1, "result": []}), Some("result of tools/call"))]
    #[case::no_code(json!({"jsonrpc": "2.0", "id": 1, "error": {"message": "no"}}), Some("error"))]
    fn names_the_kind_of_message_that_is_wrong(#[case] message: Value, #[case] subject: Option<&str>) {
        assert_eq!(super::flaw(&message, Some("tools/call")).map(|(subject, _)| subject).as_deref(), subject);
    }
}
