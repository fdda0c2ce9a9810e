//! The parser's messages, put into the words of TOML rather than those of Rust.

use crate::text::suggest;

/// `line` is the one that the parser stopped at.
pub(super) fn syntax_help(message: &str, line: &str) -> &'static str {
    if message.contains("duplicate") {
        "keep one of the two; a table that repeats is written with double brackets, like [[process]]"
    } else if message.contains("escape") {
        "in single quotes a backslash stands for itself: '…'"
    } else if message.contains("carriage return") {
        "save the file with LF or CRLF line ends"
    } else if line.starts_with("```") {
        "remove the lines of backticks: they belong to the Markdown that this was copied from"
    } else if line.contains('\u{a0}') {
        "this line has a no-break space, as text copied from a web page does: type a plain space in its place"
    } else {
        "text goes in quotes, and every quote, bracket and brace must be closed"
    }
}

/// A title and a suggestion for one of serde's messages.
pub(super) fn reword(message: &str) -> (String, String) {
    let quotes: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    match (message.split(['`', ':']).next().map(str::trim), quotes.as_slice()) {
        (Some("unknown field"), [word, known @ ..]) => {
            let what = if known.contains(&"goto") { "verb or option" } else { "key" };
            (format!("unknown {what} `{word}`"), suggest(word, known))
        }
        (Some("unknown variant"), [word, known @ ..]) => {
            let what = if known.contains(&"setup") { "action" } else { "value" };
            (format!("unknown {what} `{word}`"), suggest(word, known))
        }
        (Some("missing field"), [key]) => (format!("`{key}` is missing"), format!("add `{key} = …`")),
        _ => match message.rsplit_once(", expected ") {
            Some((found, wanted)) => {
                let found =
                    found.replace("invalid type:", "wrong type: found").replace("found map", "found a table");
                (found.replace("found sequence", "found a list"), format!("write {}", in_toml_words(wanted)))
            }
            None if message.starts_with("wanted ") => {
                ("wrong type".into(), "write one of this key's values, in quotes".into())
            }
            None => (message.to_owned(), "compare it with `hostproof schema profile`".into()),
        },
    }
}

fn in_toml_words(wanted: &str) -> &str {
    match wanted {
        "a string" => "text in quotes",
        "a boolean" => "true or false, without quotes",
        "f64" => "a number, without quotes",
        "u16" => "a whole number up to 65535, without quotes",
        "u32" | "u64" | "usize" => "a whole number that is not negative, without quotes",
        "a sequence" => {
            "a list, like [\"a\", \"b\"] or [{ … }, { … }]; a table that repeats has [[double brackets]]"
        }
        "an array of length 2" => "a list of two",
        _ if wanted == "a map" || wanted.starts_with("struct ") => "a table, like { key = \"value\" }",
        _ => wanted,
    }
}
