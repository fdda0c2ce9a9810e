//! Which JavaScript realm belongs to which frame, as BiDi's events tell it.

use std::collections::HashMap;

use serde_json::Value;

use super::frame::Element;

pub(super) const EVENTS: [&str; 2] = ["script.realmCreated", "script.realmDestroyed"];

#[derive(Default)]
pub(super) struct Realms {
    /// The realm of the page's own script, in each browsing context.
    pub of_context: HashMap<String, String>,
    /// The browsing context in each iframe that a script has returned.
    pub context_in: HashMap<Element, String>,
}

impl Realms {
    /// Takes one of [`EVENTS`].
    pub fn follow(&mut self, method: &str, params: &Value) {
        let realm = params["realm"].as_str().unwrap_or_default();
        if method == "script.realmDestroyed" {
            self.of_context.retain(|_, known| known != realm);
        } else if let (Some(context), Value::Null) = (params["context"].as_str(), &params["sandbox"]) {
            self.of_context.insert(context.into(), realm.into());
        }
    }
}
