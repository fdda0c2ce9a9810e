//! Reads what a user would make of a view: whether it is blank, shows an error, or shows its result.

use std::sync::LazyLock;

use hostproof_evidence::json::mentions;
use hostproof_harness::app::Resource;
use regex::Regex;

use super::prelude::*;

/// A clear canvas this large is what the view is about.
const MAIN_CANVAS: f64 = 0.25;

/// What the view shows in place of content, if it shows none.
pub fn blankness(life: &Life) -> Option<&'static str> {
    if !life.log.is_painted_at(life.at_rest) {
        return Some("the view shows nothing");
    }
    let look = life.look.as_ref()?;
    let facts = &look.facts;
    // With controls, an empty canvas may be waiting for the user to draw.
    if look.has_only_plain_canvases() && !facts.has_controls && !facts.has_pictures {
        let is_main = facts.text.trim().is_empty() || look.share_of_clear_canvas() >= MAIN_CANVAS;
        if is_main {
            return Some(
                "the view shows an empty canvas; draw on it, and check the arguments that it draws from",
            );
        }
    }
    (!look.has_ink())
        .then_some("the view has elements, but none changes a pixel; check their colours and places")
}

/// The words with which browsers and frameworks report an exception.
static EXCEPTION: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = [
        r"\b(Type|Reference|Syntax|Range|Eval|Security|Network|Compile)Error\b",
        r"Cannot (read|set|destructure) propert",
        r"\w is not a (function|constructor)\b",
        r"\w is not iterable\b",
        r"Failed to (fetch$|fetch dynamically|execute '|construct '|read the ')",
        r"(violates the following|blocked by) (Content Security Policy|CSP)|'(wasm-)?unsafe-eval'",
        r"is not valid JSON|Unexpected end of JSON input",
        r"Minified React error|Unexpected Application Error|a client-side exception has occurred",
        r"MCP error -\d+",
    ];
    Regex::new(&phrases.join("|")).expect("a valid pattern")
});

/// The words with which apps report one. They count only where the view says little else.
static APOLOGY: LazyLock<Regex> = LazyLock::new(|| {
    let openings =
        r"error(:|$| (loading|rendering))|something went wrong|an (unexpected )?error (has )?occurred";
    let failures = r"(failed|unable) to |could ?n.t |can ?not (load|render|draw|show|display|connect)";
    Regex::new(&format!(r"(?i)^\W*({openings}|{failures})")).expect("a valid pattern")
});

/// The line of an error message that the view shows. What the server sent as data, or wrote into the page, is none.
pub fn error_line<'a>(life: &'a Life, resource: &Resource) -> Option<&'a str> {
    let look = life.look.as_ref()?;
    let is_good_news =
        |it: &Message| it.error().is_none() && !it.tool_result().is_error() && it.params()["isError"] != true;
    let data = Vec::from_iter(life.log.received().into_iter().filter(is_good_news));
    let is_data = |words: &str| data.iter().any(|message| mentions(message.raw(), words));
    let is_in_markup = |line: &str| resource.text().is_some_and(|html| html.contains(&format!(">{line}<")));
    let text = look.facts.text.trim();
    text.lines().map(str::trim).find(|line| {
        if let Some(found) = EXCEPTION.find(line) {
            return !is_data(found.as_str()) && !is_in_markup(line);
        }
        let is_all = line.len() * 2 >= text.len() && !look.has_drawing() && !look.facts.has_pictures;
        is_all && APOLOGY.is_match(line) && !is_data(line)
    })
}

/// A value of the view's result that stands in its text.
pub fn result_on_show(log: &ViewLog, look: &Look) -> Option<String> {
    fn gather(value: &Value, values: &mut Vec<String>) {
        match value {
            Value::String(text) => values.push(text.trim().into()),
            Value::Number(number) => values.push(number.to_string()),
            Value::Array(items) => items.iter().for_each(|item| gather(item, values)),
            Value::Object(fields) => fields.values().for_each(|field| gather(field, values)),
            Value::Null | Value::Bool(_) => {}
        }
    }
    /// A shorter value turns up in any text by chance.
    const SHORTEST: usize = 3;
    const MOST_TRIED: usize = 2000;
    let (result, _) = log.result()?;
    let mut values = Vec::from_iter(result.texts().map(|text| text.trim().to_owned()));
    gather(result.structured_content(), &mut values);
    values
        .into_iter()
        .take(MOST_TRIED)
        .find(|value| value.len() >= SHORTEST && look.facts.text.contains(value))
}

/// The line with which the view says that it is waiting, unless it shows its result too.
pub fn waiting_line(life: &Life) -> Option<&str> {
    let look = life.look.as_ref()?;
    look.waiting_line().filter(|_| result_on_show(&life.log, look).is_none())
}

/// A line that stands where data is meant to come.
pub fn placeholder_line(look: &Look) -> Option<&str> {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
        let words = r"^no \w+( \w+)?\W*$|\b(yet|nothing|loading|waiting|placeholder|undefined|null|NaN)\b|will appear";
        Regex::new(&format!(r"(?i){words}|(^|: *)[-–—…?.]+$")).expect("a valid pattern")
    });
    look.facts
        .text
        .lines()
        .map(str::trim)
        .find(|line| PLACEHOLDER.is_match(line))
        .filter(|_| !look.has_drawing())
}

pub fn quoted(line: &str) -> String {
    format!("{:?}", hostproof_evidence::text::cut(line, 300))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("Cannot read properties of undefined (reading 'rows')", true)]
    #[case("The list cannot be drawn: Failed to fetch", true)]
    #[case("⚠ Error: no such city", true)]
    #[case("Something went wrong.", true)]
    #[case("Error rate: 0.2%", false)]
    #[case("Errors: 0", false)]
    #[case("3 tests failed to finish", false)]
    #[case("No results", false)]
    fn an_error_message_is_told_from_content(#[case] line: &str, #[case] is_error: bool) {
        assert_eq!(EXCEPTION.is_match(line) || APOLOGY.is_match(line), is_error);
    }
}
