//! Checks templates before anything starts, against examples of the names that they will be given.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use hostproof_evidence::text::{nearest, quoted, suggest};
use minijinja::{Error, ErrorKind, Value};
use serde::Serialize;
use serde_json::{Map, Value as Json, json};

use super::template::{ENGINE, compile_expression, explain, to_json};
use super::{Names, Place, Profile, Review, limits};

/// In the examples, the folder that holds the disposable ones.
pub(super) const EXAMPLE_WORKSPACE: &str = "/hostproof-sandbox";

const ELSEWHERE: [&str; 5] = ["prompt", "tool", "server_name", "arguments", "plugin"];

/// The names that the templates in one part of a file may use.
#[derive(Clone, Default)]
pub struct Scope {
    examples: Map<String, Json>,
    open: BTreeSet<String>,
    /// A part that `when` leaves out was written for other values than the examples.
    is_left_out: bool,
}

impl Scope {
    /// Adds a name. The keys of `example` are all that may follow it after a dot.
    #[must_use]
    pub fn with(mut self, name: &str, example: impl Serialize) -> Self {
        self.examples.insert(name.to_owned(), serde_json::to_value(example).unwrap_or_default());
        self
    }

    /// Adds a name whose contents are known only during the run.
    #[must_use]
    pub fn with_open(mut self, name: &str) -> Self {
        self.open.insert(name.to_owned());
        self.with(name, json!({}))
    }

    /// What files, processes and stubs may use.
    pub(super) fn of_session(profile: &Profile) -> Self {
        let server = |name| json!({"name": name, "command": "/hostproof", "args": ["a", "b", "c"], "url": "http://127.0.0.1:1/"});
        Self::of_build(profile)
            .with("hostproof", "/hostproof")
            .with("home", format!("{EXAMPLE_WORKSPACE}/home"))
            .with("tmp", format!("{EXAMPLE_WORKSPACE}/tmp"))
            .with("project", format!("{EXAMPLE_WORKSPACE}/project"))
            .with("ca_file", "/ca.pem")
            .with("port", json!({}))
            .with("secret", "secret")
            .with("env", BTreeMap::from_iter(profile.pass_env.iter().map(|name| (name, "value"))))
            .with("model", json!({"url": "http://127.0.0.1:1/v1", "origin": "http://127.0.0.1:1", "name": "mock", "key": "key"}))
            .with(
                "servers",
                ["demo", "other"].into_iter().take(profile.servers.max(1)).map(server).collect::<Vec<_>>(),
            )
            .with("server", server("demo"))
            .with("guarded_tool", "tool")
            .with("guarded_view_tool", "tool")
            .with("blocked_origin", "https://blocked.test")
    }

    pub(super) fn of_build(profile: &Profile) -> Self {
        let sources: BTreeMap<_, _> = profile.source.keys().map(|name| (name, "/source")).collect();
        Self::default().with("vars", &profile.vars).with("profile_dir", "/profile").with("source", sources)
    }

    pub(super) fn with_call(self) -> Self {
        self.with("tool", "tool").with("server_name", "demo").with_open("arguments")
    }

    pub(super) fn left_out(self) -> Self {
        Self { is_left_out: true, ..self }
    }

    pub(super) fn only(&self, name: &str) -> Self {
        Self::default().with(name, self.examples.get(name).unwrap_or(&json!({})))
    }

    pub(super) fn names(&self) -> Names {
        let names =
            self.examples.iter().fold(Names::default(), |names, (name, value)| names.with(name, value));
        if self.examples.contains_key("port") { names.with_ports(BTreeMap::new(), || Ok(1)) } else { names }
    }

    /// If a dotted name leads nowhere: its start, up to the part that is unknown, and a suggestion.
    fn unknown(&self, dotted: &str) -> Option<(String, String)> {
        let (mut known, mut prefix) = (&self.examples, String::new());
        let mut parts = dotted.split('.').peekable();
        while let Some(part) = parts.next() {
            let name = format!("{prefix}{part}");
            let Some(example) = known.get(part) else {
                let keys: Vec<_> = known.keys().cloned().collect();
                let help = match nearest(part, keys.iter().map(String::as_str)).filter(|_| !ELSEWHERE.contains(&name.as_str())) {
                    Some(key) if key.contains('-') => {
                        format!("did you mean `{}['{key}']`?", prefix.trim_end_matches('.'))
                    }
                    None if ELSEWHERE.contains(&name.as_str()) => {
                        "`prompt` is given to `send`; `tool`, `server_name` and `arguments` to `call`; and `plugin` to \
                         the plugin actions"
                            .to_owned()
                    }
                    Some(key) => format!("did you mean `{prefix}{key}`?"),
                    None if keys.is_empty() => format!("this file declares nothing under `{prefix}`"),
                    None => format!(
                        "here you can use {}",
                        quoted(keys.iter().map(|key| format!("{prefix}{key}")))
                    ),
                };
                return Some((name, help));
            };
            if name == "port" || self.open.contains(&name) || (prefix == "saved.") {
                return None;
            }
            let Json::Object(inner) = example else {
                return parts
                    .peek()
                    .map(|next| (format!("{name}.{next}"), format!("`{name}` has no named parts")));
            };
            (known, prefix) = (inner, format!("{name}."));
        }
        None
    }
}

impl Review<'_> {
    /// Checks a template, and returns what it gives with the examples of `scope`, if that can be told.
    pub fn template(&mut self, place: &Place, text: &str, scope: &Scope) -> Option<String> {
        let text = &*limits::with_checks(text).map_err(|error| self.flag_error(place, text, &error)).ok()?;
        let template =
            ENGINE.template_from_str(text).map_err(|error| self.flag_error(place, text, &error)).ok()?;
        self.try_out(place, text, scope, template.undeclared_variables(true), |names| template.render(names))
    }

    /// The same for an expression, which is written without braces.
    pub fn expression(&mut self, place: &Place, text: &str, scope: &Scope) -> Option<Json> {
        if text.trim_start().starts_with("{{") {
            self.flag(place, "this is an expression, not a template", "leave out the {{ and }}");
            return None;
        }
        let compiled = compile_expression(text).map_err(|error| self.flag_error(place, text, &error)).ok()?;
        self.try_out(place, text, scope, compiled.undeclared_variables(true), |names| {
            to_json(&compiled.eval(names)?)
        })
    }

    /// Checks every string at or under `place` as a template.
    pub fn templates(&mut self, place: &Place, scope: &Scope) {
        let Some(value) = self.get(place).map(toml::Spanned::get_ref) else { return };
        if value.is_datetime() {
            return self.flag(place, "JSON has no type for dates", "put it in quotes");
        }
        if let Some(text) = value.as_str().map(str::to_owned) {
            self.template(place, &text, scope);
            return;
        }
        let items = (0..value.as_array().map_or(0, |items| items.len())).map(|index| place.item(index));
        for inner in items.chain(self.keys(place).iter().map(|key| place.key(key))).collect::<Vec<_>>() {
            self.templates(&inner, scope);
        }
    }

    fn try_out<T>(
        &mut self,
        place: &Place,
        text: &str,
        scope: &Scope,
        mut used: HashSet<String>,
        run: impl Fn(Value) -> Result<T, Error>,
    ) -> Option<T> {
        used.retain(|name| ENGINE.globals().all(|(global, _)| global != name));
        let unknown: Vec<_> = used.iter().filter_map(|name| scope.unknown(name)).collect();
        for (name, help) in &unknown {
            self.flag_part(place, name, format!("unknown name `{name}`"), help.clone());
        }
        if !unknown.is_empty() || self.has_passed_a_limit {
            return None;
        }
        let error = match run(scope.names().context()) {
            Ok(_) if scope.is_left_out => return None,
            Ok(value) => {
                self.note_unset_variables(scope, &used, |names| run(names).is_ok());
                return Some(value);
            }
            Err(error) => error,
        };
        let mut roots = used.iter().filter_map(|name| name.split('.').next());
        let examples_are_whole =
            !scope.is_left_out && !roots.any(|root| root == "saved" || scope.open.contains(root));
        let is_unknown = matches!(error.kind(), ErrorKind::UnknownFilter | ErrorKind::UnknownTest);
        if examples_are_whole || is_unknown || limits::is_passed(&error) {
            self.flag_error(place, text, &error);
        }
        None
    }

    /// A template may use an unset variable and still render, as it does with a `default` filter.
    fn note_unset_variables(
        &mut self,
        scope: &Scope,
        used: &HashSet<String>,
        renders: impl Fn(Value) -> bool,
    ) {
        let Some(Json::Object(examples)) = scope.examples.get("env") else { return };
        let variables = used.iter().filter_map(|name| name.strip_prefix("env."));
        for unset in variables.filter(|name| std::env::var(name).is_err()) {
            let others = BTreeMap::from_iter(examples.iter().filter(|(name, _)| *name != unset));
            if !renders(scope.names().with("env", others).context()) {
                self.unset_variables.insert(unset.into());
            }
        }
    }

    fn flag_error(&mut self, place: &Place, text: &str, error: &Error) {
        if limits::is_passed(error) {
            self.has_passed_a_limit = true;
            return self.flag(place, format!("bad template: {}", explain(error)), limits::ADVICE);
        }
        let part = error.range().and_then(|range| text.get(range)).unwrap_or_default();
        let help = match error.kind() {
            ErrorKind::UnknownFilter => suggest(
                part,
                ["tojson", "urlencode", "base64url", "default", "join", "replace", "lower", "upper"],
            ),
            ErrorKind::SyntaxError => {
                "write {{ name }} or {% tag %}; put braces that are meant literally in {% raw %}…{% endraw %}"
                    .into()
            }
            ErrorKind::UndefinedError => {
                "check the spelling, and that `servers` is large enough for an index".into()
            }
            _ => "check the types of the values that are used here".into(),
        };
        self.flag_part(place, part, format!("bad template: {}", explain(error)), help);
    }
}
