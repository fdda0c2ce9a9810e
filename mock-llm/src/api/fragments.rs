//! Cuts an answer into the pieces of a stream, so that a host has to reassemble it.

use serde_json::{Value, json};

use super::Output;

const PIECES_EACH_SIDE: usize = 4;

/// The pieces before and after the point where a held call pauses. No piece splits a character.
pub(super) fn cut(output: &Output) -> (Vec<String>, Vec<String>) {
    match output {
        Output::Text(text) => (pieces(text), Vec::new()),
        Output::Call { arguments, .. } => {
            let text = arguments.to_string();
            let (before, after) = text.split_at_checked(first_member_end(arguments)).unwrap_or(("", &text));
            (pieces(before), pieces(after))
        }
    }
}

/// Where a parser of partial JSON has the first key and value, and still lacks the end.
fn first_member_end(arguments: &Value) -> usize {
    let Some(members) = arguments.as_object() else { return 0 };
    let Some((key, value)) = members.iter().next() else { return "{".len() };
    let alone = json!({ key: value }).to_string().len();
    // The comma stands where the brace did. Without it, a number might still go on.
    if members.len() > 1 { alone } else { alone - "}".len() }
}

fn pieces(text: &str) -> Vec<String> {
    let letters: Vec<char> = text.chars().collect();
    letters.chunks(letters.len().div_ceil(PIECES_EACH_SIDE).max(1)).map(String::from_iter).collect()
}
