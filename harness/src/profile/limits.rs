//! The limits of a template: its work, the size and depth of its values, and the length of its expressions.
//!
//! The engine counts work as fuel. But it compiles, compares and prints by recursion with no limit, so what would
//! overflow the stack has to be refused before the engine meets it.

use std::borrow::Cow;
use std::sync::LazyLock;

use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, State, Value};
use regex::{Captures, Regex};

const FUEL: u64 = 1_000_000;
/// The engine's own prices, in bytes: of one unit of fuel, and of one item of a list.
const BYTES_PER_FUEL: u64 = 64;
const BYTES_PER_ITEM: u64 = 32;
/// Above the depth of any JSON that a step can read.
const DEEPEST: usize = 200;
const MOST_OPERATORS: usize = 500;

const CHECK_FILTER: &str = "hostproof_is_past_limits";
const STRING: &str = r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"#;

pub(super) const ADVICE: &str =
    "look for a loop or a value that grows without end; keep large content in a file beside this one";

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?s){text}")).expect("the pattern is constant and valid")
}

/// A raw block or a comment, which hold no code; or else an expression, or a statement.
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    let raw = r"\{%[-+]?\s*raw\s*[-+]?%\}.*?\{%[-+]?\s*endraw\s*[-+]?%\}";
    let code = format!(r#"(?:{STRING}|[^"'])*?"#);
    pattern(&format!(
        r"{raw}|\{{#.*?#\}}|\{{\{{(?<value>{code})\}}\}}|\{{%[-+]?\s*(?<statement>{code})(?<end>[-+]?%\}})"
    ))
});
static OPERATOR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"{STRING}|(?<operator>[-+*/%~|.(\[]|(?-u:\b)(?:and|or|not|if|is)(?-u:\b))"))
});
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^set\s([a-zA-Z0-9_.,()\s]+)="));

pub(super) fn impose(engine: &mut Environment) {
    engine.set_fuel(Some(FUEL));
    engine.add_filter(CHECK_FILTER, |state: &State, value: &Value| charge(state, value).map(|()| false));
}

/// Whether a limit was passed, which no other values at run time are likely to change.
pub(super) fn is_passed(error: &Error) -> bool {
    error.kind() == ErrorKind::OutOfFuel
}

/// Which limit was passed.
pub(super) fn explain(error: &Error) -> String {
    let too_much_work = || {
        format!(
            "it exceeds the limit of {FUEL} operations, where each {BYTES_PER_FUEL} bytes of text count as one"
        )
    };
    error.detail().map_or_else(too_much_work, String::from)
}

fn passed(detail: String) -> Error {
    Error::new(ErrorKind::OutOfFuel, detail)
}

/// The template to give to the engine: after each `set`, it checks the values that were assigned.
pub(super) fn with_checks(template: &str) -> Result<Cow<'_, str>, Error> {
    let mut branches = 0;
    for tag in TAG.captures_iter(template) {
        let Some(code) = tag.name("value").or(tag.name("statement")) else { continue };
        check_length(code.as_str())?;
        branches += usize::from(code.as_str().starts_with("elif"));
    }
    if branches > MOST_OPERATORS {
        return Err(passed(format!("it exceeds the limit of {MOST_OPERATORS} `elif` branches")));
    }
    Ok(TAG.replace_all(template, with_check))
}

fn with_check(tag: &Captures) -> String {
    let Some(assignment) = tag.name("statement").and_then(|code| ASSIGNMENT.captures(code.as_str())) else {
        return tag[0].to_owned();
    };
    let targets = assignment[1].split([',', '(', ')']).filter_map(|target| target.split('.').next());
    let names = Vec::from_iter(targets.map(str::trim).filter(|name| !name.is_empty())).join(", ");
    // The tag's own end comes last, since it may trim the white space that follows.
    let (start, end) = tag[0].split_at(tag[0].len() - tag["end"].len());
    format!("{start} %}}{{% if [{names}] | {CHECK_FILTER} %}}{{% endif {end}")
}

pub(super) fn check_length(expression: &str) -> Result<(), Error> {
    let mut operators = OPERATOR.captures_iter(expression).filter(|token| token.name("operator").is_some());
    match operators.nth(MOST_OPERATORS) {
        Some(_) => Err(passed(format!("an expression exceeds the limit of {MOST_OPERATORS} operators"))),
        None => Ok(()),
    }
}

/// Makes the template pay for a walk through all of `value`.
pub(super) fn charge(state: &State, value: &Value) -> Result<(), Error> {
    state.consume_fuel(measure(value)? / BYTES_PER_FUEL)
}

/// The size of `value` in bytes, roughly. A part that it holds twice counts twice.
pub(super) fn measure(value: &Value) -> Result<u64, Error> {
    let mut size = 0;
    add_size(value, 0, &mut size).map(|()| size)
}

fn add_size(value: &Value, depth: usize, size: &mut u64) -> Result<(), Error> {
    *size += BYTES_PER_ITEM + value.as_str().map_or(0, str::len) as u64;
    if *size > FUEL * BYTES_PER_FUEL {
        return Err(passed(format!("a value exceeds the limit of {} MB", FUEL * BYTES_PER_FUEL / 1_000_000)));
    }
    if depth > DEEPEST {
        return Err(passed(format!(
            "a value contains itself, or exceeds the limit of {DEEPEST} levels of nesting"
        )));
    }
    let kind = value.kind();
    if matches!(kind, ValueKind::Seq | ValueKind::Iterable | ValueKind::Map) {
        for item in value.try_iter().into_iter().flatten() {
            add_size(&item, depth + 1, size)?;
            if kind == ValueKind::Map {
                add_size(&value.get_item(&item).unwrap_or_default(), depth + 1, size)?;
            }
        }
    }
    Ok(())
}
