//! Keeps secrets, the user's values and disposable paths out of all that a run stores.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use regex::bytes::{Captures, Regex, RegexBuilder};

use crate::journal::lock;

/// Shorter values, such as `1` or `false`, are not hidden: replacing them would garble every file.
pub const SHORTEST_HIDDEN: usize = 6;

/// Replaces registered values with placeholders. Clones share their list.
#[derive(Clone, Default)]
pub struct Redactor {
    list: Arc<Mutex<List>>,
}

#[derive(Default)]
struct List {
    placeholders: HashMap<Vec<u8>, String>,
    /// Built on first use after a change.
    matcher: Option<Arc<Matcher>>,
}

struct Matcher {
    pattern: Result<Regex, regex::Error>,
    placeholders: HashMap<Vec<u8>, String>,
    longest: usize,
}

impl Redactor {
    /// Hides `value` from now on: as it is, JSON-escaped and URL-encoded, and each of its lines alone.
    pub fn hide(&self, value: &str, placeholder: &str) {
        let mut list = lock(&self.list);
        let parts = value.lines().chain([value]).filter(|part| part.trim().len() >= SHORTEST_HIDDEN);
        for spelling in parts.flat_map(spellings) {
            if list.placeholders.insert(spelling.into_bytes(), placeholder.into()).as_deref()
                != Some(placeholder)
            {
                list.matcher = None;
            }
        }
    }

    pub fn apply(&self, text: &str) -> String {
        self.apply_bytes(text.as_bytes())
    }

    pub(crate) fn apply_bytes(&self, text: &[u8]) -> String {
        let Some(matcher) = self.matcher() else { return String::from_utf8_lossy(text).into_owned() };
        let Ok(pattern) = &matcher.pattern else { return "[withheld: too many values to hide]".into() };
        let redacted = pattern.replace_all(text, |found: &Captures| {
            matcher.placeholders.get(found.get_match().as_bytes()).cloned().unwrap_or_default()
        });
        String::from_utf8_lossy(&redacted).into_owned()
    }

    /// How much of an unfinished stream can be redacted now without cutting a hidden value in two.
    pub(crate) fn settled_length(&self, text: &[u8]) -> usize {
        let Some(matcher) = self.matcher() else { return text.len() };
        let settled = text.len().saturating_sub(matcher.longest);
        let matches = matcher.pattern.iter().flat_map(|pattern| pattern.find_iter(text));
        matches
            .take_while(|found| found.start() < settled)
            .last()
            .map_or(settled, |last| last.end().max(settled))
    }

    fn matcher(&self) -> Option<Arc<Matcher>> {
        let mut list = lock(&self.list);
        if list.matcher.is_none() && !list.placeholders.is_empty() {
            list.matcher = Some(Arc::new(Matcher::new(list.placeholders.clone())));
        }
        list.matcher.clone()
    }
}

impl Matcher {
    fn new(placeholders: HashMap<Vec<u8>, String>) -> Self {
        let mut values: Vec<_> = placeholders.keys().map(|value| String::from_utf8_lossy(value)).collect();
        // The first alternative that fits wins, and a folder must not win over a path inside it.
        values.sort_by_key(|value| Reverse(value.len()));
        let longest = values.first().map_or(0, |value| value.len());
        let alternatives: Vec<_> = values.iter().map(|value| regex::escape(value)).collect();
        let pattern = RegexBuilder::new(&alternatives.join("|")).size_limit(1 << 28).build();
        Self { pattern, placeholders, longest }
    }
}

fn spellings(value: &str) -> [String; 8] {
    let json = json_escaped(value);
    [
        value.into(),
        // JSON inside a JSON string, as in a tool call's arguments.
        json_escaped(&json),
        json.replace('/', "\\/"),
        json,
        percent_encoded(value, "-_.~"),
        percent_encoded(value, "-_.~!*'()"),
        percent_encoded(value, "-_.~!*'();/?:@&=+$,#"),
        url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
    ]
}

fn json_escaped(value: &str) -> String {
    let quoted = serde_json::Value::from(value).to_string();
    quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(value).into()
}

fn percent_encoded(value: &str, kept: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || kept.as_bytes().contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    value.bytes().map(encode).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::plain(r#"pa"ss /é!"#)]
    #[case::json(r#"pa\"ss /é!"#)]
    #[case::json_in_json(r#"pa\\\"ss /é!"#)]
    #[case::json_with_escaped_slash(r#"pa\"ss \/é!"#)]
    #[case::uri_component("pa%22ss%20%2F%C3%A9!")]
    #[case::uri("pa%22ss%20/%C3%A9!")]
    #[case::form("pa%22ss+%2F%C3%A9%21")]
    fn hides_each_spelling(#[case] spelling: &str) {
        let redactor = Redactor::default();
        redactor.clone().hide(r#"pa"ss /é!"#, "[key]");
        assert_eq!(redactor.apply(&format!("a {spelling} b")), "a [key] b");
    }

    #[test]
    fn the_longest_value_wins_and_placeholders_are_left_alone() {
        let redactor = Redactor::default();
        redactor.hide("/tmp/box", "[sandbox]");
        assert_eq!(redactor.apply("/tmp/box/home"), "[sandbox]/home");
        redactor.hide("/tmp/box/home", "[home]");
        redactor.hide("sandbox", "[word]");
        assert_eq!(redactor.apply("/tmp/box/home/a /tmp/box/b"), "[home]/a [sandbox]/b");
    }

    #[test]
    fn hides_each_line_of_a_value_but_nothing_short() {
        let redactor = Redactor::default();
        redactor.hide("first line\nsecond line", "[key]");
        redactor.hide("true", "[flag]");
        redactor.hide("", "[nothing]");
        assert_eq!(redactor.apply("second line is true"), "[key] is true");
    }

    #[test]
    fn a_stream_is_never_split_inside_a_value() {
        let redactor = Redactor::default();
        redactor.hide("0123456789", "[key]");
        let text = b"some text 0123456789 and more text 0123456789 end";
        for arrived in 0..text.len() {
            let (now, later) = text.split_at(redactor.settled_length(&text[..arrived]));
            let redacted = redactor.apply_bytes(now) + &redactor.apply_bytes(later);
            assert_eq!(redacted, "some text [key] and more text [key] end");
        }
    }
}
