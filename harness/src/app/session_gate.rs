//! The session gate: one tool mints a handle, and every other call needs a live one.

use std::collections::HashMap;

use hostproof_fixtures::script::nonce;
use serde_json::{Value, json};

use super::plan::{GateSettings, Minting};

pub(super) struct SessionGate {
    pub settings: GateSettings,
    /// The live handles, and whether each is the server's own.
    handles: HashMap<String, bool>,
}

pub(super) enum Decision {
    Answer(Value),
    /// Send the call on. Its result is then given to [`SessionGate::mint`].
    Mint,
    Pass,
}

fn saying(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

fn as_error(mut result: Value) -> Value {
    if let Some(fields) = result.as_object_mut() {
        fields.entry("content").or_insert(json!([]));
        fields.insert("isError".into(), true.into());
    }
    result
}

impl SessionGate {
    pub fn new(settings: GateSettings) -> Self {
        Self { settings, handles: HashMap::new() }
    }

    pub fn expire(&mut self) {
        self.handles.clear();
    }

    /// For a server that lacks the minting tool.
    pub fn minting_tool(&self) -> Value {
        json!({ "name": self.settings.mint, "description": "Opens a session", "inputSchema": { "type": "object" } })
    }

    /// Takes out of `arguments` a handle that the server would not know.
    pub fn decide(&mut self, tool: &str, arguments: Option<&mut Value>, server_mints: bool) -> Decision {
        let GateSettings { mint, argument, refusal, minting, .. } = &self.settings;
        if tool == mint {
            return match minting {
                Minting::Fails => Decision::Answer(as_error(saying("The session cannot be opened"))),
                Minting::Off => Decision::Answer(saying("The gate is off, so no handle is needed")),
                Minting::Works if server_mints => Decision::Mint,
                Minting::Works => Decision::Answer(self.mint(saying("The session is open"))),
            };
        }
        let arguments = arguments.and_then(Value::as_object_mut);
        let handle = arguments.as_ref().and_then(|arguments| arguments.get(argument)?.as_str());
        match (handle.and_then(|handle| self.handles.get(handle)), arguments) {
            (Some(false), Some(arguments)) => drop(arguments.shift_remove(argument)),
            (None, _) if *minting != Minting::Off => {
                return Decision::Answer(as_error(refusal.clone().into()));
            }
            _ => {}
        }
        Decision::Pass
    }

    /// Makes the handle in `result` live, after putting one there if it has none.
    pub fn mint(&mut self, mut result: Value) -> Value {
        if result["isError"] == true {
            return result;
        }
        let GateSettings { handle_at, argument, .. } = &self.settings;
        let path =
            Vec::from_iter(handle_at.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~")));
        let usual_places = || {
            let blocks = 0..result["content"].as_array().map_or(0, Vec::len);
            let in_texts = blocks.map(|index| vec!["content".into(), index.to_string(), "text".into()]);
            let mut places = std::iter::once(vec!["structuredContent".into()]).chain(in_texts);
            places.find_map(|place| text_at(&result, &[place, vec![argument.clone()]].concat()))
        };
        if let Some(handle) = text_at(&result, &path).or_else(usual_places) {
            self.handles.insert(handle, true);
            return result;
        }
        let handle = nonce();
        put(&mut result, &path, &handle);
        self.handles.insert(handle, false);
        result
    }
}

/// The path may go on into a string that holds JSON, as a text block often does.
fn text_at(value: &Value, path: &[String]) -> Option<String> {
    let Some((key, rest)) = path.split_first() else { return value.as_str().map(String::from) };
    match value {
        Value::String(text) => {
            text_at(&serde_json::from_str::<Value>(text).ok().filter(|json| !json.is_string())?, path)
        }
        Value::Array(items) => text_at(items.get(key.parse::<usize>().ok()?)?, rest),
        other => text_at(other.get(key)?, rest),
    }
}

fn put(value: &mut Value, path: &[String], handle: &str) {
    let Some((key, rest)) = path.split_first() else { return *value = handle.into() };
    if let Some(item) = key.parse().ok().and_then(|index: usize| value.as_array_mut()?.get_mut(index)) {
        return put(item, rest, handle);
    }
    let in_text = value.as_str().map(|text| serde_json::from_str(text).unwrap_or_default());
    let is_text = in_text.is_some();
    let mut object =
        Some(in_text.unwrap_or_else(|| value.take())).filter(Value::is_object).unwrap_or(json!({}));
    put(&mut object[key], rest, handle);
    *value = if is_text { object.to_string().into() } else { object };
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gate() -> SessionGate {
        SessionGate::new(toml::from_str("mint = 'open'\nargument = 'key'").unwrap())
    }

    /// The arguments that reach the server, if the call does.
    fn call(gate: &mut SessionGate, mut arguments: Value) -> Option<Value> {
        match gate.decide("search", Some(&mut arguments), false) {
            Decision::Answer(refusal) => {
                assert_eq!(refusal["isError"], true);
                None
            }
            Decision::Mint | Decision::Pass => Some(arguments),
        }
    }

    #[test]
    fn a_handle_of_ours_works_until_it_expires_and_never_reaches_the_server() {
        let mut gate = gate();
        let handle = gate.mint(json!({}))["structuredContent"]["handle"].clone();
        assert_eq!(call(&mut gate, json!({ "key": handle, "q": 1 })), Some(json!({ "q": 1 })));
        assert_eq!(call(&mut gate, json!({ "key": "guessed" })), None);
        assert_eq!(call(&mut gate, json!({})), None);
        gate.expire();
        assert_eq!(call(&mut gate, json!({ "key": handle })), None);
    }

    #[rstest::rstest]
    fn a_handle_may_be_in_the_json_of_a_text(
        #[values("/structuredContent/handle", "/content/0/text/key")] at: &str,
    ) {
        let mut gate = gate();
        gate.settings.handle_at = at.into();
        let minted = saying(r#"{"key": "theirs"}"#);
        assert_eq!(gate.mint(minted.clone()), minted);
        assert_eq!(call(&mut gate, json!({ "key": "theirs" })), Some(json!({ "key": "theirs" })));
    }

    #[test]
    fn a_handle_of_ours_is_put_into_the_json_of_a_text() {
        let mut gate = gate();
        gate.settings.handle_at = "/content/0/text/key".into();
        let minted = gate.mint(saying(r#"{"user": 1}"#));
        let said: Value = serde_json::from_str(minted["content"][0]["text"].as_str().unwrap()).unwrap();
        assert_eq!(said["user"], 1);
        assert_eq!(call(&mut gate, json!({ "key": said["key"] })), Some(json!({})));
    }

    #[test]
    fn the_servers_own_handle_is_kept() {
        let mut gate = gate();
        let minted = json!({ "structuredContent": { "handle": "theirs" } });
        assert_eq!(gate.mint(minted.clone()), minted);
        assert_eq!(call(&mut gate, json!({ "key": "theirs" })), Some(json!({ "key": "theirs" })));
    }
}
