//! What a host tells a view about itself: its capabilities and its context.

use std::sync::Arc;

use hostproof_evidence::finding::Evidence;
use hostproof_evidence::journal::{Entry, Seq};
use serde_json::{Map, Value};

#[derive(Debug, Clone, Copy, PartialEq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "camelCase")]
pub enum Capability {
    ServerTools,
    ServerResources,
    Logging,
    OpenLinks,
    Message,
    UpdateModelContext,
    DownloadFile,
    Sampling,
    ViewState,
}

#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Dimension {
    Height,
    Width,
}

/// A host's successful answer to `ui/initialize`.
#[derive(Clone)]
pub struct Handshake(pub(crate) Arc<Entry>);

impl Handshake {
    fn result(&self) -> &Value {
        &self.0.data["result"]
    }

    fn capability(&self, capability: Capability) -> &Value {
        &self.result()["hostCapabilities"][<&str>::from(capability)]
    }

    fn sandbox(&self) -> &Value {
        &self.result()["hostCapabilities"]["sandbox"]
    }

    /// The name and value of each field that must be there, and whether it has its type.
    pub fn required_fields(&self) -> [(&'static str, &Value, bool); 3] {
        let [version, info, capabilities] =
            ["protocolVersion", "hostInfo", "hostCapabilities"].map(|name| &self.result()[name]);
        [
            ("protocolVersion", version, version.is_string()),
            ("hostInfo", info, info["name"].is_string() && info["version"].is_string()),
            ("hostCapabilities", capabilities, capabilities.is_object()),
        ]
    }

    pub fn host_name(&self) -> Option<&str> {
        self.result()["hostInfo"]["name"].as_str()
    }

    pub fn advertises(&self, capability: Capability) -> bool {
        !matches!(self.capability(capability), Value::Null | Value::Bool(false))
    }

    /// The kinds of content that a capability lists.
    pub fn content_kinds(&self, capability: Capability) -> Vec<&str> {
        self.capability(capability).as_object().into_iter().flat_map(Map::keys).map(String::as_str).collect()
    }

    pub fn announces_changes(&self, capability: Capability) -> bool {
        self.capability(capability)["listChanged"] == true
    }

    pub fn most_view_state_bytes(&self) -> Option<u64> {
        self.capability(Capability::ViewState)["maxBytes"].as_u64()
    }

    pub fn is_view_state_read_only(&self) -> bool {
        self.capability(Capability::ViewState)["readOnly"] == true
    }

    /// Whether the host lists the origins that it approved, and this one is not in the list of that name.
    pub fn withholds_origin(&self, list: &str, origin: &str) -> bool {
        let approved = &self.sandbox()["csp"];
        approved.is_object() && !approved[list].as_array().is_some_and(|all| all.contains(&origin.into()))
    }

    pub fn grants_permission(&self, name: &str) -> bool {
        !self.sandbox()["permissions"][name].is_null()
    }

    pub fn context(&self) -> HostContext {
        HostContext(self.result()["hostContext"].clone())
    }
}

impl Evidence for Handshake {
    fn entries(&self) -> Vec<Seq> {
        vec![self.0.seq]
    }
}

/// A field whose wrong type is itself a finding is given as it came.
#[derive(Clone, Default)]
pub struct HostContext(pub(super) Value);

impl HostContext {
    /// This context after a notified change.
    pub(crate) fn changed(self, change: Self) -> Self {
        let Value::Object(changed) = change.0 else { return self };
        let mut fields = self.0.as_object().cloned().unwrap_or_default();
        fields.extend(changed);
        Self(fields.into())
    }

    pub fn is_given(&self) -> bool {
        self.0.is_object()
    }

    /// Whether it has none of the fields that the spec names.
    pub fn is_empty(&self) -> bool {
        const FIELDS: &str = "toolInfo theme styles displayMode availableDisplayModes containerDimensions \
            locale timeZone userAgent platform deviceCapabilities safeAreaInsets";
        FIELDS.split(' ').all(|field| self.0[field].is_null())
    }

    pub fn theme(&self) -> &Value {
        &self.0["theme"]
    }

    pub fn locale(&self) -> &Value {
        &self.0["locale"]
    }

    pub fn time_zone(&self) -> &Value {
        &self.0["timeZone"]
    }

    pub fn view_state(&self) -> &Value {
        &self.0["viewState"]
    }

    /// The name in `toolInfo`, if there is a `toolInfo`.
    pub fn tool_name(&self) -> Option<&Value> {
        Some(&self.0["toolInfo"]).filter(|info| !info.is_null()).map(|info| &info["tool"]["name"])
    }

    pub fn style_variables(&self) -> Map<String, Value> {
        self.0["styles"]["variables"].as_object().cloned().unwrap_or_default()
    }

    pub fn font_css(&self) -> Option<&str> {
        self.0["styles"]["css"]["fonts"].as_str().filter(|css| !css.trim().is_empty())
    }

    pub fn display_mode(&self) -> Option<&str> {
        self.0["displayMode"].as_str()
    }

    pub fn offers_mode(&self, mode: &str) -> bool {
        self.0["availableDisplayModes"].as_array().is_some_and(|modes| modes.contains(&mode.into()))
    }

    pub fn is_fixed(&self, dimension: Dimension) -> bool {
        self.fixed(dimension).is_some()
    }

    pub fn fixed(&self, dimension: Dimension) -> Option<f64> {
        self.0["containerDimensions"][dimension.to_string()].as_f64()
    }

    pub fn maximum(&self, dimension: Dimension) -> Option<f64> {
        let name = if dimension == Dimension::Height { "maxHeight" } else { "maxWidth" };
        self.0["containerDimensions"][name].as_f64()
    }
}
