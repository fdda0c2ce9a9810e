//! The JSON Schema of a profile as it is written, before its variables are applied.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::Profile;
use super::vars::Choice;

pub fn schema() -> Value {
    // Draft 7 is the newest that the TOML plugins of editors all read.
    let mut generator = SchemaSettings::draft07().into_generator();
    let choice = generator.subschema_for::<Choice>();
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
    if let Some(description) = schema.get_mut("description") {
        *description = json!("All that hostproof knows of a host.");
    }
    schema
}
