//! The names that a profile's templates may use, and rendering with them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, anyhow};
use minijinja::value::Object;
use minijinja::{Error, ErrorKind, Value};
use serde::Serialize;
use serde_json::Value as Json;

use super::template::{ENGINE, compile_expression, explain, from_json, lone_expression, to_json};
use super::{Profile, limits};

/// A template context. Clones share the ports that have been handed out.
#[derive(Clone, Default)]
pub struct Names {
    values: BTreeMap<String, Value>,
}

impl Names {
    /// Has `vars.*`, and `port.ANY`: a port that is free on first use, unless the profile's `ports` fixes it.
    pub fn new(profile: &Profile) -> Self {
        Self::default().with("vars", &profile.vars).with_ports(profile.ports.clone(), crate::os::free_port)
    }

    pub(super) fn with_ports(mut self, fixed: BTreeMap<String, u16>, find: fn() -> Result<u16>) -> Self {
        self.values.insert("port".into(), Value::from_object(Ports { known: Mutex::new(fixed), find }));
        self
    }

    /// Adds or replaces a name. A value that has no JSON form, such as a path that is not Unicode, is an error on use.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        let value = match serde_json::to_value(value) {
            Ok(json) => from_json(&json),
            Err(error) => Value::from(Error::new(ErrorKind::BadSerialization, format!("{name}: {error}"))),
        };
        self.values.insert(name.to_owned(), value);
        self
    }

    pub fn render(&self, template: &str) -> Result<String> {
        limits::with_checks(template)
            .and_then(|checked| ENGINE.render_str(&checked, self.context()))
            .map_err(|error| cannot_render(template, &error))
    }

    pub fn render_values(&self, templates: &BTreeMap<String, String>) -> Result<BTreeMap<String, String>> {
        templates.iter().map(|(key, template)| Ok((key.clone(), self.render(template)?))).collect()
    }

    /// A relative path starts at the profile's folder.
    pub fn path(&self, path: &str) -> PathBuf {
        let folder = self.evaluate("profile_dir").unwrap_or_default();
        Path::new(folder.as_str().unwrap_or_default()).join(path)
    }

    /// The same for a command's program, unless it is a bare name, which is looked for on PATH.
    pub fn locate_program(&self, command: &mut [String]) {
        if let Some(program) = command.first_mut().filter(|program| program.contains('/')) {
            *program = self.path(program).to_string_lossy().into();
        }
    }

    /// Renders every key and string. A string that is exactly one `{{ expression }}` takes that expression's type.
    pub fn render_json(&self, value: &Json) -> Result<Json> {
        Ok(match value {
            Json::String(text) => match lone_expression(text).map(|expression| self.evaluate(expression)) {
                Some(Ok(value)) => value,
                // Rendering tells an unknown name from `{{ x if false }}`, which is just empty.
                Some(Err(_)) | None => Json::String(self.render(text)?),
            },
            Json::Array(items) => {
                Json::Array(items.iter().map(|item| self.render_json(item)).collect::<Result<_>>()?)
            }
            Json::Object(map) => Json::Object(
                map.iter()
                    .map(|(key, value)| Ok((self.render(key)?, self.render_json(value)?)))
                    .collect::<Result<_>>()?,
            ),
            other => other.clone(),
        })
    }

    /// The value of an expression written without braces. An undefined result is an error.
    pub fn evaluate(&self, expression: &str) -> Result<Json> {
        compile_expression(expression)
            .and_then(|compiled| to_json(&compiled.eval(self.context())?))
            .map_err(|error| cannot_render(expression, &error))
    }

    pub(super) fn context(&self) -> Value {
        Value::from_pairs(self.values.clone())
    }
}

fn cannot_render(template: &str, error: &Error) -> anyhow::Error {
    let line = template.lines().nth(error.line().unwrap_or(1).saturating_sub(1)).unwrap_or(template);
    anyhow!("cannot render `{}`: {}", line.trim(), explain(error))
}

#[derive(Debug)]
struct Ports {
    known: Mutex<BTreeMap<String, u16>>,
    find: fn() -> Result<u16>,
}

impl Object for Ports {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let name = key.as_str()?;
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let port = match known.get(name).copied().map_or_else(self.find, Ok) {
            Ok(port) => port,
            Err(error) => return Some(Error::new(ErrorKind::InvalidOperation, format!("{error:#}")).into()),
        };
        known.insert(name.to_owned(), port);
        Some(port.into())
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    fn names() -> Names {
        let profile = toml::from_str("format = 1\nname = 'h'\nports = { model = 4010 }\nvars = { a = 'b' }");
        Names::new(&profile.unwrap())
            .with("text", "<é> \"{{ x }}\" & /")
            .with("arguments", json!({"n": 1, "on": true}))
    }

    #[rstest]
    #[case("{{ vars.a }}:{{ port.model }}\n", "b:4010\n")]
    #[case("{{ text }}", "<é> \"{{ x }}\" & /")]
    #[case("{{ text | tojson }}", r#""<é> \"{{ x }}\" & /""#)]
    #[case("{{ 'http://a/b c' | urlencode }}", "http%3A%2F%2Fa%2Fb%20c")]
    #[case("{{ '???' | base64url }} {{ arguments | base64url }}", "Pz8_ eyJuIjoxLCJvbiI6dHJ1ZX0")]
    #[case("{{ arguments.on }} {{ arguments }}", r#"true {"n":1,"on":true}"#)]
    #[case("a{{ 'b' if false }}", "a")]
    #[case("{% set n = namespace(a=1) -%} {% set n.a, b = n.a + 1, '%}' %} {{ n }}{{ b }}", r#" {"a":2}%}"#)]
    #[case("{% set a = nope %}{% set b = port %}{{ a | default(b.model) }}", "4010")]
    #[case("{% raw %}{% set a = 1 %}{% endraw %}{{ '{% set b = 2 %}' }}", "{% set a = 1 %}{% set b = 2 %}")]
    #[case("{# it's #}{% set a %}x = y{% endset %}{{ a }}", "x = y")]
    #[case("{{ {'a': {'b': '{% set c = 1 %}'}} }}", r#"{"a":{"b":"{% set c = 1 %}"}}"#)]
    fn renders(#[case] template: &str, #[case] expected: &str) {
        assert_eq!(names().render(template).unwrap(), expected);
    }

    #[rstest]
    fn an_unknown_name_is_an_error(
        #[values("nope", "vars.nope", "vars.nope | tojson", "nope | urlencode", "nope | base64url")]
        name: &str,
    ) {
        let error = names().render_json(&json!(format!("{{{{ {name} }}}}"))).unwrap_err();
        assert!(error.to_string().contains(name), "{error}");
    }

    #[test]
    fn a_lone_expression_keeps_its_type() {
        let given = json!(["{{ arguments }}", "{{ port.model }}", "{{ 1 }}{{ 2 }}", {"{{ vars.a }}": 1.5}]);
        assert_eq!(
            names().render_json(&given).unwrap(),
            json!([{"n": 1, "on": true}, 4010, "12", {"b": 1.5}])
        );
    }

    #[test]
    fn the_largest_answer_of_an_http_step_is_within_the_limits() {
        let names = Names::default().with("body", "a".repeat(8 << 20));
        assert_eq!(names.render("{% set text = body %}{{ text | tojson }}").unwrap().len(), (8 << 20) + 2);
    }

    #[test]
    fn clones_share_ports() {
        let names = names();
        let web = names.clone().evaluate("port.web").unwrap();
        assert_eq!(names.evaluate("port.web").unwrap(), web);
        assert_ne!(names.evaluate("port.api").unwrap(), web);
    }
}
