//! The arguments that a model would send, going by a tool's schema alone.

use serde_json::{Map, Value};

/// The schema's own first example, and for the rest each property's default or first example.
pub(super) fn suggested_by(schema: &Value) -> Map<String, Value> {
    let mut arguments = schema["examples"][0].as_object().cloned().unwrap_or_default();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let is_required =
            schema["required"].as_array().is_some_and(|all| all.contains(&name.as_str().into()));
        if let Some(value) = value_for(property, is_required) {
            arguments.entry(name).or_insert(value);
        }
    }
    arguments
}

fn value_for(property: &Value, is_required: bool) -> Option<Value> {
    let stated = [&property["default"], &property["examples"][0], &property["example"]];
    // A model must choose for a required argument, and has no reason to for another.
    let choices = [&property["const"], &property["enum"][0]].into_iter().filter(|_| is_required);
    let nested = || {
        let inner = suggested_by(property);
        let mut required = property["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        (is_required && !inner.is_empty() && required.all(|name| inner.contains_key(name)))
            .then(|| inner.into())
    };
    stated.into_iter().chain(choices).find(|value| !value.is_null()).cloned().or_else(nested)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    #[rstest]
    #[case::default_first(json!({"properties": {"a": {"default": false, "examples": [true]}}}), json!({"a": false}))]
    #[case::example(json!({"properties": {"a": {"default": null, "examples": ["x"]}, "b": {}}}), json!({"a": "x"}))]
    #[case::whole_example(json!({"examples": [{"a": 1}], "properties": {"a": {"default": 2}}}), json!({"a": 1}))]
    #[case::choice(json!({"required": ["a"], "properties": {"a": {"enum": [1]}, "b": {"enum": [2]}}}), json!({"a": 1}))]
    #[case::nested(json!({"required": ["a"], "properties": {"a": {"properties": {"b": {"default": 1}}}}}), json!({"a": {"b": 1}}))]
    #[case::malformed(json!({"required": 1, "examples": "a", "properties": {"a": true}}), json!({}))]
    fn a_schema_suggests(#[case] schema: Value, #[case] expected: Value) {
        assert_eq!(Value::from(suggested_by(&schema)), expected);
    }
}
