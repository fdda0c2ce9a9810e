//! Faults and variants. Each replaces a few named functions of the host from outside, so the host knows of none.
//!
//! They are declared in `reference-host/web/overlays/`, each TOML file beside the module that holds the replacements.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::files::{inline, texts};
use super::plugins::REPLACEMENTS as IN_PLUGIN_LOADER;
use super::rules::{Rules, declare_views};

/// A fault, which breaks a requirement, or a variant, which is another legal way to meet it.
///
/// The lists of checks hold ids or globs. A check that no list names must end as it does on the clean host.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Overlay {
    #[serde(skip_deserializing)]
    pub id: String,
    /// What the host does under it.
    pub does: String,
    /// The bug of a real host that it reproduces.
    pub mirrors: Option<String>,
    /// The built-in profile that it is for, if that is not `reference`.
    pub host: Option<String>,
    /// Other variables of the profile that it needs.
    #[serde(default)]
    pub set: BTreeMap<String, String>,
    /// For a variant: it copies a real host that is known to lack part of the specification, so it may declare any
    /// finding. Every other variant must meet every requirement.
    #[serde(default)]
    pub incomplete: bool,
    #[serde(default)]
    pub fail: Vec<String>,
    #[serde(default)]
    pub unsupported: Vec<String>,
    #[serde(default)]
    pub skipped: Vec<String>,
    #[serde(default)]
    pub inconclusive: Vec<String>,
    #[serde(default)]
    pub error: Vec<String>,
    /// The checks that it could plausibly upset. `selftest --quick` keeps a variant to these. A fault runs their
    /// scenarios too.
    #[serde(default)]
    pub bears_on: Vec<String>,
}

pub fn faults() -> &'static [Overlay] {
    static FAULTS: LazyLock<Vec<Overlay>> = LazyLock::new(|| declared("overlays/faults/"));
    &FAULTS
}

pub fn variants() -> &'static [Overlay] {
    static VARIANTS: LazyLock<Vec<Overlay>> = LazyLock::new(|| declared("overlays/variants/"));
    &VARIANTS
}

fn declared(folder: &str) -> Vec<Overlay> {
    let parse = |text: &String| {
        toml::from_str::<BTreeMap<String, Overlay>>(text)
            .expect("the embedded declarations are checked by a test")
    };
    texts(folder, ".toml").iter().flat_map(parse).map(|(id, overlay)| Overlay { id, ..overlay }).collect()
}

/// The modules that hold replacements for `id` on one side, the page or the proxy.
fn modules_of(side: &str, id: &str) -> Vec<String> {
    let registration = format!("{side}Overlay(\"{id}\",");
    texts("overlays/", ".js").into_iter().filter(|module| module.contains(&registration)).collect()
}

/// What to add to one side's script so that `overlays` are applied before it starts.
pub fn script(side: &str, overlays: &[&Overlay]) -> String {
    if overlays.is_empty() {
        return String::new();
    }
    let mut script = inline(&texts("overlays/kit", ".js"));
    for overlay in overlays {
        for module in modules_of(side, &overlay.id) {
            // In a block of its own, since one module may serve two overlays.
            script += &format!("{{\n{}}}\n", inline(&[module]));
        }
        script += &format!("applyOverlay({});\n", json!(overlay.id));
    }
    script
}

/// The backend's rules, with the replacements that `overlays` make there.
pub fn rules(overlays: &[&Overlay]) -> Rules {
    let mut rules = Rules::default();
    for overlay in overlays {
        if let Some((_, replace)) = IN_BACKEND.iter().find(|(id, _)| *id == overlay.id) {
            replace(&mut rules);
        }
        if let Some((_, replace)) = IN_PLUGIN_LOADER.iter().find(|(id, _)| *id == overlay.id) {
            replace(&mut rules.plugins);
        }
    }
    rules
}

type Replacement = fn(&mut Rules);

const IN_BACKEND: &[(&str, Replacement)] = &[
    ("no-apps", |rules| rules.client_capabilities = |_| json!({})),
    ("extension-undeclared", |rules| rules.client_capabilities = |_| json!({})),
    ("extension-outdated-type", |rules| {
        rules.client_capabilities = |server| match server {
            "other" => declare_views("text/html+mcp"),
            first => (Rules::default().client_capabilities)(first),
        }
    }),
    ("framed-chat-no-proxy", |rules| rules.page_policy = || "object-src 'none'"),
    ("framed-chat-shared-origin", |rules| rules.page_policy = || "object-src 'none'"),
    ("callback-new-connection", |rules| rules.callback_connection = |shared| Arc::new(shared.another())),
    ("callback-any-view-id", |rules| {
        rules.server_of_view = |views, id| views.server_of(id).or_else(|| Some("demo".into()))
    }),
];

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn declarations_and_replacements_agree() {
        let declared: Vec<_> = faults().iter().chain(variants()).map(|overlay| overlay.id.as_str()).collect();
        let unique = BTreeSet::from_iter(declared.iter().copied());
        assert_eq!(unique.len(), declared.len(), "an id is declared twice");

        let modules = texts("overlays/", ".js").concat();
        let in_browser = modules.split("Overlay(\"").skip(1).filter_map(|rest| rest.split('"').next());
        let in_backend =
            IN_BACKEND.iter().map(|(id, _)| *id).chain(IN_PLUGIN_LOADER.iter().map(|(id, _)| *id));
        // The selftest shows that these are in their profile's own files.
        let in_shell = faults().iter().filter(|fault| fault.host.is_some()).map(|fault| fault.id.as_str());
        let replaced: BTreeSet<_> = in_browser.chain(in_backend).chain(in_shell).collect();
        assert_eq!(unique.symmetric_difference(&replaced).collect::<Vec<_>>(), Vec::<&&str>::new());
    }
}
