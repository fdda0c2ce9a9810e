//! The JSON Schema of a profile as it is written, before its variables are applied.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::vars::Choice;
use super::{Action, Profile, Step};

pub fn schema() -> Value {
    // Draft 7 is the newest that the TOML plugins of editors all read.
    let mut generator = SchemaSettings::draft07().into_generator();
    let choice = generator.subschema_for::<Choice>();
    let steps = generator.subschema_for::<Vec<Step>>().to_value();
    let mut schema = generator.into_root_schema_for::<Profile>().to_value();
    let template = json!({"type": "string", "pattern": r"\{[{%]", "description": "A template over `vars`."});
    for pointer in [
        "/properties/kind",
        "/properties/transport",
        "/properties/model",
        "/properties/servers",
        "/properties/expects/items",
        "/properties/expects",
        "/definitions/Source/properties/npm",
    ] {
        if let Some(plain) = schema.pointer_mut(pointer) {
            let description = plain.get("description").cloned().unwrap_or_else(|| json!(""));
            *plain = json!({"description": description, "anyOf": [plain.take(), template]});
        }
    }
    if let Some(var) = schema.pointer_mut("/properties/vars/additionalProperties") {
        *var = json!({"anyOf": [var.take(), choice]});
    }
    if let Some(actions) = schema.pointer_mut("/properties/steps") {
        *actions =
            json!({"type": "object", "properties": each_action(&steps), "additionalProperties": false});
    }
    if let Some(description) = schema.get_mut("description") {
        *description = json!("Everything that hostproof knows about a host.");
    }
    schema
}

/// A property for each action, with its description, so that editors complete and explain them.
fn each_action(steps: &Value) -> serde_json::Map<String, Value> {
    let actions = schemars::schema_for!(Action);
    let variants = actions.get("oneOf").and_then(Value::as_array).into_iter().flatten();
    let property = |variant: &Value| {
        let name = variant.get("const")?.as_str()?.to_owned();
        Some((name, json!({"description": variant.get("description")?, "allOf": [steps]})))
    };
    variants.filter_map(property).collect()
}
