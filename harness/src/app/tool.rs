//! A tool as its server lists it, and how far the user lets it be used.

use serde_json::Value;

#[derive(Debug, Clone)]
pub struct Tool(pub Value);

pub(super) struct Use {
    pub arguments: Value,
    pub may_call: bool,
    /// Whether its view may call tools that are not marked read-only.
    pub view_may_call: bool,
    /// What it answered when a plan called it, to be shown again without another call.
    pub known_result: Option<Value>,
}

impl Tool {
    pub fn name(&self) -> &str {
        self.0["name"].as_str().unwrap_or_default()
    }

    /// As written, so perhaps no string. The flat key is deprecated, but hosts still read it.
    pub fn resource_uri(&self) -> &Value {
        let meta = &self.0["_meta"];
        meta["ui"].get("resourceUri").unwrap_or(&meta["ui/resourceUri"])
    }

    pub fn has_view(&self) -> bool {
        !self.resource_uri().is_null()
    }

    pub fn is_read_only(&self) -> bool {
        self.0["annotations"]["readOnlyHint"] == true
    }

    pub fn is_for_model(&self) -> bool {
        self.0["_meta"]["ui"]["visibility"]
            .as_array()
            .is_none_or(|list| list.iter().any(|one| one == "model"))
    }

    /// The required arguments that `arguments` lacks.
    pub fn missing(&self, arguments: &Value) -> Vec<&str> {
        let required = self.0["inputSchema"]["required"].as_array().into_iter().flatten();
        required.filter_map(Value::as_str).filter(|name| arguments.get(name).is_none()).collect()
    }
}
