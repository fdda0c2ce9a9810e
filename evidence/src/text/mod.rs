//! Keeps text from a host, a view or a profile as text, wherever it is shown.

mod file;
mod suggest;

use std::fmt::Write;

pub use self::file::{read_file, without_bom};
pub use self::suggest::{advice_on_checks, nearest, quoted, suggest};

/// One line with nothing in it that a terminal or a CI log would obey: such characters are spelled out.
pub fn line(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => safe.push_str("\\n"),
            '\r' => safe.push_str("\\r"),
            '\t' => safe.push(' '),
            _ if is_hazard(character) => _ = write!(safe, "{}", character.escape_unicode()),
            _ => safe.push(character),
        }
    }
    // CI runners obey these anywhere in a line.
    safe.replace("##[", "##\\[").replace("##vso[", "##vso\\[")
}

/// Like [`line`], but keeps line breaks, and puts `margin` after each.
pub fn block(text: &str, margin: &str) -> String {
    let lines = text.trim_end().lines().map(line).map(|line| {
        // GitHub takes a line that starts with two colons for a command, however far it is indented.
        if line.trim_start().starts_with("::") { line.replacen("::", "\\::", 1) } else { line }
    });
    lines.collect::<Vec<_>>().join(&format!("\n{margin}"))
}

/// Controls, and the characters that reorder text, break lines or are not allowed in XML.
fn is_hazard(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// One line of Markdown that renders as exactly this text, in a table too, and that links to and notifies nobody.
pub fn markdown(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in line(text).chars() {
        match character {
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '&' => safe.push_str("&amp;"),
            // GitHub finds mentions and references after it has undone escapes; a word joiner hides them.
            '@' | '#' => _ = write!(safe, "\\{character}&#8288;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => _ = write!(safe, "\\{character}"),
            _ => safe.push(character),
        }
    }
    safe.replace("://", ":&#8288;//").replace("www.", "www&#8288;.")
}

/// A Markdown code span, for use outside tables.
pub fn code(text: &str) -> String {
    let text = line(text);
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (fence, space) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{space}{text}{space}{fence}")
}

/// At most `limit` bytes of `text`, and a note of how much is missing.
pub fn cut(text: &str, limit: usize) -> String {
    match text.split_at(text.floor_char_boundary(limit)) {
        (whole, "") => whole.into(),
        (start, rest) => format!("{start}… [{} more bytes cut]", rest.len()),
    }
}

/// "1 check", "2 checks".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("\x1b[31mred\x07", r"\u{1b}[31mred\u{7}")]
    #[case("a\r\nb", r"a\r\nb")]
    #[case("\u{9b}2J \u{202e}txt", r"\u{9b}2J \u{202e}txt")]
    #[case("x ##[error]y", r"x ##\[error]y")]
    #[case("naïve 日本", "naïve 日本")]
    fn a_line_spells_out_what_a_terminal_would_obey(#[case] text: &str, #[case] shown: &str) {
        assert_eq!(line(text), shown);
    }

    #[test]
    fn no_line_of_a_block_is_a_workflow_command() {
        assert_eq!(block("a\n  ::error::b\r\n", "> "), "a\n>   \\::error::b");
    }

    #[test]
    fn markdown_holds_no_markup() {
        assert_eq!(markdown("<b>|[a](b) *c*"), r"&lt;b&gt;\|\[a\](b) \*c\*");
        assert_eq!(code("a `` b"), "``` a `` b ```");
    }

    #[test]
    fn a_cut_falls_between_characters() {
        assert_eq!(cut("aé", 2), "a… [2 more bytes cut]");
        assert_eq!(cut("aé", 3), "aé");
    }
}
