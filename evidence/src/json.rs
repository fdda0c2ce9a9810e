//! Comparing and quoting what witnesses saw.

use serde_json::Value;

/// Whether any string in `value` contains `text`.
pub fn mentions(value: &Value, text: &str) -> bool {
    match value {
        Value::String(string) => string.contains(text),
        Value::Array(items) => items.iter().any(|item| mentions(item, text)),
        Value::Object(fields) => {
            fields.iter().any(|(key, field)| key.contains(text) || mentions(field, text))
        }
        _ => false,
    }
}

/// Equality that lets 1 be 1.0, since hosts in other languages write numbers differently.
pub fn same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => left.as_f64() == right.as_f64(),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| same(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, left)| right.get(key).is_some_and(|right| same(left, right)))
        }
        _ => left == right,
    }
}

/// `value` as JSON, short enough for a sentence.
pub fn brief(value: &Value) -> String {
    const LONGEST: usize = 160;
    let text = value.to_string();
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}…", text.get(..end).unwrap_or_default()),
        None => text,
    }
}

/// One line about a JSON-RPC message, for a diagram.
pub fn describe_message(message: &Value) -> String {
    let subject = message["params"]["name"].as_str().or(message["params"]["uri"].as_str());
    match (message["method"].as_str(), subject) {
        (Some(method), Some(subject)) => format!("{method} {subject}"),
        (Some(method), None) => method.into(),
        _ if message.get("error").is_some() => format!("error {}", brief(&message["error"]["message"])),
        _ if message["result"]["isError"] == true => "result, with isError".into(),
        _ if message.get("result").is_some() => "result".into(),
        _ => "not JSON-RPC".into(),
    }
}
