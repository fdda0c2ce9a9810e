//! A profile's variables: their declarations, `--set`, and the keys that are settled by them while loading.

use std::collections::BTreeMap;

use hostproof_evidence::text::suggest;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;
use toml::Spanned;
use toml::de::{DeArray, DeValue};

use super::template::{is_template, lone_expression};
use super::{Place, ProfileError, Review, Scope};

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Text,
    Count,
    List,
}

/// The keys whose templates are rendered while loading, and so may use only `vars`.
const TOP_KEYS: [(&str, Shape); 6] = [
    ("version", Shape::Text),
    ("kind", Shape::Text),
    ("transport", Shape::Text),
    ("model", Shape::Text),
    ("servers", Shape::Count),
    ("expects", Shape::List),
];
const SOURCE_KEYS: [(&str, Shape); 4] =
    [("npm", Shape::List), ("git", Shape::Text), ("rev", Shape::Text), ("patches", Shape::Text)];

/// A variable that takes only certain values.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Choice {
    default: String,
    /// The values that `--set` accepts.
    one_of: Option<Vec<String>>,
}

/// Applies `--set`, and leaves plain values in place of the declarations and of the keys that depend on them.
pub(super) fn settle(review: &mut Review, set: &[(String, String)]) -> Result<(), ProfileError> {
    let table = Place::of("vars");
    let mut declared = BTreeMap::new();
    for name in review.keys(&table) {
        if let Some(choice) = declaration(review, &table.key(&name)) {
            declared.insert(name, choice);
        }
    }
    review.finish()?;

    let mut vars: BTreeMap<_, _> = declared.iter().map(|(name, var)| (name, &var.default)).collect();
    for (name, value) in set {
        check_setting(&declared, name, value)?;
        vars.insert(name, value);
    }
    for (name, value) in &vars {
        review.replace(&table.key(name), DeValue::String((*value).clone().into()));
    }

    let scope = Scope::default().with("vars", vars);
    for (key, shape) in TOP_KEYS {
        settle_key(review, &Place::of(key), shape, &scope);
    }
    for name in review.keys(&Place::of("source")) {
        for (key, shape) in SOURCE_KEYS {
            settle_key(review, &Place::of("source").key(&name).key(key), shape, &scope);
        }
    }
    review.finish()
}

fn declaration(review: &mut Review, place: &Place) -> Option<Choice> {
    if !review.get(place)?.get_ref().is_table() {
        return Some(Choice { default: review.value_at(place)?, one_of: None });
    }
    let choice: Choice = review.value_at(place)?;
    if choice.one_of.as_ref().is_some_and(|values| !values.contains(&choice.default)) {
        review.flag(
            &place.key("default"),
            "the default is not among `one_of`",
            "add it there, or choose another",
        );
    }
    Some(choice)
}

fn check_setting(declared: &BTreeMap<String, Choice>, name: &str, value: &str) -> Result<(), ProfileError> {
    let Some(var) = declared.get(name) else {
        let help = if declared.is_empty() {
            "declare it under [vars]".into()
        } else {
            suggest(name, declared.keys())
        };
        return Err(ProfileError(format!("--set {name}: the profile has no such variable; {help}")));
    };
    match &var.one_of {
        Some(values) => check_value(name, value, values),
        None => Ok(()),
    }
}

/// Refuses `--set name=value` unless the value is one of `allowed`.
pub fn check_value(name: &str, value: &str, allowed: &[String]) -> Result<(), ProfileError> {
    if allowed.iter().any(|allowed| allowed == value) {
        return Ok(());
    }
    let help = suggest(value, allowed);
    Err(ProfileError(format!("--set {name}={value}: `{name}` does not take this value; {help}")))
}

fn settle_key(review: &mut Review, place: &Place, shape: Shape, scope: &Scope) {
    let template = match review.get(place).map(Spanned::get_ref) {
        Some(DeValue::String(text)) if is_template(text) => text.to_string(),
        Some(DeValue::Array(_)) => return settle_items(review, place, scope),
        _ => return,
    };
    let rendered = match lone_expression(&template) {
        Some(expression) if shape == Shape::List => review.expression(place, expression, scope),
        _ => review.template(place, &template, scope).map(Json::String),
    };
    let span = review.span(place);
    let value = match (rendered, shape) {
        (None, _) => return,
        (Some(Json::Array(items)), _) => {
            DeValue::Array(items.iter().map(|item| Spanned::new(span.clone(), as_text(item))).collect())
        }
        (Some(count), Shape::Count) => match count.as_str() {
            Some("1") => DeValue::parse("1").map_or(as_text(&count), Spanned::into_inner),
            Some("2") => DeValue::parse("2").map_or(as_text(&count), Spanned::into_inner),
            other => {
                let title =
                    format!("`servers` must be 1 or 2, and this gives `{}`", other.unwrap_or_default());
                return review.flag(place, title, "limit the variable with `one_of`");
            }
        },
        (Some(other), _) => as_text(&other),
    };
    review.replace(place, value);
}

fn as_text(json: &Json) -> DeValue<'static> {
    DeValue::String(json.as_str().map_or_else(|| json.to_string(), str::to_owned).into())
}

/// Settles each item of a list. One whose template gives nothing is left out.
fn settle_items(review: &mut Review, place: &Place, scope: &Scope) {
    let Some(items) = review.get(place).and_then(|list| list.get_ref().as_array()).cloned() else { return };
    let mut settled = DeArray::new();
    for (index, item) in items.into_iter().enumerate() {
        let Some(template) = item.get_ref().as_str().filter(|text| is_template(text)) else {
            settled.push(item);
            continue;
        };
        if let Some(text) =
            review.template(&place.item(index), template, scope).filter(|text| !text.is_empty())
        {
            settled.push(Spanned::new(item.span(), DeValue::String(text.into())));
        }
    }
    review.replace(place, DeValue::Array(settled));
}
