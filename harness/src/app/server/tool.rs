//! A tool as its server lists it.

use std::sync::Arc;

use hostproof_evidence::journal::Entry;
use serde_json::Value;

use super::arguments;
use crate::app::message::Message;

#[derive(Clone)]
pub struct Tool {
    definition: Value,
    /// The server's reply to `tools/list` that holds it.
    pub listed_in: Arc<Entry>,
}

impl Tool {
    /// The tools in these replies to `tools/list`.
    pub(in crate::app) fn all_in(pages: &[Message]) -> Vec<Self> {
        let mut tools = Vec::new();
        for page in pages {
            let definitions = page.result_field("tools").as_array().into_iter().flatten().cloned();
            tools.extend(definitions.map(|definition| Self { definition, listed_in: page.entry.clone() }));
        }
        tools
    }

    /// Its `_meta.ui`, as written.
    pub fn ui_meta(&self) -> &Value {
        &self.definition["_meta"]["ui"]
    }

    pub fn name(&self) -> &str {
        self.definition["name"].as_str().unwrap_or_default()
    }

    /// As written, so it may not be a string. The flat key is deprecated, but hosts still read it.
    pub fn resource_uri(&self) -> &Value {
        self.ui_meta().get("resourceUri").unwrap_or(&self.definition["_meta"]["ui/resourceUri"])
    }

    pub fn has_view(&self) -> bool {
        !self.resource_uri().is_null()
    }

    pub fn is_read_only(&self) -> bool {
        self.definition["annotations"]["readOnlyHint"] == true
    }

    pub fn is_for_model(&self) -> bool {
        self.ui_meta()["visibility"].as_array().is_none_or(|list| list.iter().any(|one| one == "model"))
    }

    /// The defaults and examples of its schema.
    pub fn suggested_arguments(&self) -> Value {
        arguments::suggested_by(&self.definition["inputSchema"]).into()
    }

    /// The required arguments that `arguments` lacks.
    pub fn missing(&self, arguments: &Value) -> Vec<&str> {
        let required = self.definition["inputSchema"]["required"].as_array().into_iter().flatten();
        required.filter_map(Value::as_str).filter(|name| arguments.get(name).is_none()).collect()
    }
}
