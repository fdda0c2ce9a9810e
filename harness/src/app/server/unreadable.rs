//! Says why something that a server sent cannot be taken as a message.

use hostproof_evidence::text;
use serde::de::IgnoredAny;

pub(super) const LONGEST_MESSAGE: usize = 64 << 20;
const LONGEST_QUOTE: usize = 2000;
const LONGEST_QUOTE_OF_JSON: usize = 200;

/// Completes "the server …", if the JSON parser's `complaint` is about JSON that is valid.
fn valid_json(complaint: &str) -> Option<&'static str> {
    let mentions = |words: &str| complaint.contains(words);
    if mentions("recursion limit exceeded") {
        Some(
            "sent a message that is nested deeper than the limit of 127 levels. Many hosts have such a limit: \
             flatten the data",
        )
    } else if mentions("surrogate") || mentions("unexpected end of hex escape") {
        Some(
            "sent a string with half of a surrogate pair, such as \\ud83d, which is not Unicode text. This happens \
             when a string is cut in the middle of an emoji: cut between characters, or call toWellFormed()",
        )
    } else if mentions("number out of range") {
        Some("sent a number that is too large for a 64-bit float. Send it as a string")
    } else {
        None
    }
}

/// The same for the MCP library's `error`, which is all that is known of an HTTP answer.
pub(super) fn past_a_limit(error: &str) -> Option<String> {
    if error.contains(&LONGEST_MESSAGE.to_string()) {
        return Some(format!("sent a message longer than the limit of {} MiB", LONGEST_MESSAGE >> 20));
    }
    valid_json(error).map(String::from)
}

/// The same for a text that the parser refused. `None` if the text is not meant as a message at all.
pub(super) fn message(text: &str, complaint: &serde_json::Error) -> Option<String> {
    if !text.trim_start().starts_with('{') {
        return None;
    }
    // Skipping a value checks its syntax, and has none of the parser's limits.
    let is_valid = serde_json::from_str::<IgnoredAny>(text).is_ok();
    let cause = match valid_json(&complaint.to_string()).filter(|_| is_valid) {
        Some(cause) => cause.into(),
        None if text.contains("\"jsonrpc\"") => {
            format!("sent a message that is not valid JSON: {complaint}. Check how the server writes it")
        }
        None => return None,
    };
    Some(format!("{cause}. The message starts:\n  {}", text::cut(text, LONGEST_QUOTE_OF_JSON)))
}

pub(super) fn stray_text(line: &str) -> String {
    format!(
        "printed text that is not JSON-RPC on standard output:\n  {}\nLog to standard error instead. If the \
         server speaks HTTP by default, give it its option for stdio, or use --url",
        text::cut(line, LONGEST_QUOTE)
    )
}
