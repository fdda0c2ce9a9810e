//! The template engine, set up for configuration files: strict about unknown names, and never escaping.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::ValueKind;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, Expression, State, UndefinedBehavior, Value};
use serde_json::Value as Json;

use super::limits;

pub(super) static ENGINE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut engine = Environment::new();
    limits::impose(&mut engine);
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    engine.set_auto_escape_callback(|_| AutoEscape::None);
    // Debug output would quote values, and some of those are secrets.
    engine.set_debug(false);
    if let Ok(syntax) = SyntaxConfig::builder().keep_trailing_newline(true).build() {
        engine.set_syntax(syntax);
    }
    // The engine would write `True` and `None`, which no configuration file understands.
    engine.set_formatter(|output, state, value| match value.kind() {
        ValueKind::Undefined | ValueKind::String => minijinja::escape_formatter(output, state, value),
        _ => Ok(output.write_str(&to_text(state, value)?)?),
    });
    engine.add_filter("tojson", |state: &State, value: &Value| {
        limits::charge(state, value)?;
        Ok::<_, Error>(convert(value)?.to_string())
    });
    engine.add_filter("fromjson", |text: &str| {
        let json = serde_json::from_str::<Json>(text)
            .map_err(|_| Error::new(ErrorKind::InvalidOperation, "the text is not JSON"))?;
        Ok::<_, Error>(from_json(&json))
    });
    engine.add_filter("base64url", |state: &State, value: &Value| {
        Ok::<_, Error>(URL_SAFE_NO_PAD.encode(to_text(state, value)?))
    });
    engine.add_filter("urlencode", |state: &State, value: &Value| {
        let encoded = match value.kind() {
            ValueKind::Map => {
                limits::charge(state, value).and_then(|()| minijinja::filters::urlencode(value))?
            }
            _ => minijinja::filters::urlencode(&Value::from(to_text(state, value)?))?,
        };
        Ok::<_, Error>(encoded.replace('/', "%2F"))
    });
    engine
});

pub(super) fn compile_expression(text: &str) -> Result<Expression<'_, '_>, Error> {
    limits::check_length(text)?;
    ENGINE.compile_expression(text)
}

/// The expression, if `template` is exactly one `{{ expression }}`.
pub(super) fn lone_expression(template: &str) -> Option<&str> {
    let inside = template.strip_prefix("{{")?.strip_suffix("}}")?;
    let trims_whitespace = inside.starts_with(['-', '+']);
    (!trims_whitespace && compile_expression(inside).is_ok()).then_some(inside)
}

pub(super) fn is_template(text: &str) -> bool {
    text.contains("{{") || text.contains("{%")
}

/// What went wrong, without the engine's own position.
pub(super) fn explain(error: &Error) -> String {
    match error.detail() {
        _ if limits::is_passed(error) => limits::explain(error),
        Some(detail) => format!("{}: {detail}", error.kind()),
        None => error.kind().to_string(),
    }
}

pub(super) fn from_json(json: &Json) -> Value {
    match json {
        Json::Null => Value::from(()),
        Json::Bool(flag) => Value::from(*flag),
        Json::Number(number) => number
            .as_i128()
            .map(Value::from)
            .unwrap_or_else(|| Value::from(number.as_f64().unwrap_or_default())),
        Json::String(text) => Value::from(text.as_str()),
        Json::Array(items) => items.iter().map(from_json).collect(),
        Json::Object(map) => {
            Value::from_pairs(map.iter().map(|(key, value)| (key.as_str(), from_json(value))))
        }
    }
}

pub(super) fn to_json(value: &Value) -> Result<Json, Error> {
    limits::measure(value)?;
    convert(value)
}

/// Only for a value that is known to be within the limits.
fn convert(value: &Value) -> Result<Json, Error> {
    Ok(match value.kind() {
        ValueKind::Undefined => return Err(Error::from(ErrorKind::UndefinedError)),
        ValueKind::None => Json::Null,
        ValueKind::Bool => Json::Bool(value.is_true()),
        ValueKind::Number => value.to_string().parse().map_or(Json::Null, Json::Number),
        ValueKind::String => Json::String(value.to_string()),
        ValueKind::Seq | ValueKind::Iterable => {
            Json::Array(value.try_iter()?.map(|item| convert(&item)).collect::<Result<_, _>>()?)
        }
        ValueKind::Map => Json::Object(
            value
                .try_iter()?
                .map(|key| Ok((key.to_string(), convert(&value.get_item(&key)?)?)))
                .collect::<Result<_, Error>>()?,
        ),
        _ => return Err(Error::new(ErrorKind::InvalidOperation, "this value cannot be written as JSON")),
    })
}

/// A string as it is, and anything else as JSON.
fn to_text(state: &State, value: &Value) -> Result<String, Error> {
    limits::charge(state, value)?;
    Ok(match convert(value)? {
        Json::String(text) => text,
        other => other.to_string(),
    })
}
