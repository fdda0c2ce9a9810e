//! Keeps secrets, the user's values and disposable paths out of all that a run stores.

mod pieces;
mod spellings;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use regex::bytes::{Regex, RegexBuilder};

use self::pieces::Pieces;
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
    spellings: BTreeMap<String, Arc<Spelling>>,
    /// Built on first use after a change.
    matcher: Option<Arc<Matcher>>,
}

/// One way to write a hidden value.
#[derive(PartialEq)]
struct Spelling {
    text: String,
    placeholder: String,
    /// Whether a piece of it is hidden too. A piece of a path is more likely part of another path.
    is_secret: bool,
}

struct Found {
    range: Range<usize>,
    spelling: Arc<Spelling>,
}

impl Found {
    fn moved_by(self, offset: usize) -> Self {
        Self { range: self.range.start + offset..self.range.end + offset, ..self }
    }
}

struct Matcher {
    /// The spellings that `pieces` would not find whole, longest first.
    whole: Vec<Arc<Spelling>>,
    /// `None` if there are none.
    pattern: Option<Result<Regex, regex::Error>>,
    pieces: Pieces,
    longest: usize,
}

impl Redactor {
    /// Hides `value` from now on: as it is, escaped and in Base64, each of its lines alone, and what a cut leaves of it.
    pub fn hide(&self, value: &str, placeholder: &str) {
        let parts = BTreeSet::from_iter(value.lines().chain([value]));
        for part in parts.into_iter().filter(|part| part.trim().len() >= SHORTEST_HIDDEN) {
            self.add(spellings::of_secret(part), placeholder, true);
        }
    }

    /// Replaces a path that is no secret, but differs between runs or names the user. Only the whole of it counts.
    pub fn hide_path(&self, path: &str, placeholder: &str) {
        if path.len() >= SHORTEST_HIDDEN {
            self.add(spellings::escaped(path), placeholder, false);
        }
    }

    fn add(&self, texts: BTreeSet<String>, placeholder: &str, is_secret: bool) {
        let mut list = lock(&self.list);
        for text in texts {
            let spelling =
                Arc::new(Spelling { text: text.clone(), placeholder: placeholder.into(), is_secret });
            if list.spellings.insert(text, spelling.clone()) != Some(spelling) {
                list.matcher = None;
            }
        }
    }

    pub fn apply(&self, text: &str) -> String {
        self.apply_bytes(text.as_bytes())
    }

    pub fn apply_bytes(&self, text: &[u8]) -> String {
        let Some(found) = self.matcher().find(text) else {
            return "[withheld: too many values to hide]".into();
        };
        let (mut redacted, mut copied) = (Vec::with_capacity(text.len()), 0);
        for Found { range, spelling } in found {
            redacted.extend_from_slice(&text[copied..range.start]);
            redacted.extend_from_slice(spelling.placeholder.as_bytes());
            copied = range.end;
        }
        redacted.extend_from_slice(&text[copied..]);
        String::from_utf8_lossy(&redacted).into_owned()
    }

    /// How much of an unfinished stream can be redacted now without cutting a hidden value in two.
    pub fn settled_length(&self, text: &[u8]) -> usize {
        let matcher = self.matcher();
        let settled = text.len().saturating_sub(matcher.longest);
        let begun = matcher.find(text).into_iter().flatten().rfind(|found| found.range.start < settled);
        begun.map_or(settled, |last| last.range.end.max(settled))
    }

    fn matcher(&self) -> Arc<Matcher> {
        let List { spellings, matcher } = &mut *lock(&self.list);
        matcher.get_or_insert_with(|| Arc::new(Matcher::new(spellings.values().cloned().collect()))).clone()
    }
}

impl Matcher {
    fn new(mut all: Vec<Arc<Spelling>>) -> Self {
        // The first alternative that fits wins, and a folder must not win over a path inside it.
        all.sort_by_key(|spelling| Reverse(spelling.text.len()));
        let longest = all.first().map_or(0, |spelling| spelling.text.len());
        let mut pieces = Pieces::default();
        all.iter().filter(|spelling| spelling.is_secret).for_each(|spelling| pieces.add(spelling));
        all.retain(|spelling| !spelling.is_secret || spelling.text.len() < pieces::ANYWHERE);
        let alternatives = Vec::from_iter(all.iter().map(|spelling| regex::escape(&spelling.text))).join("|");
        let pattern = (!all.is_empty()).then(|| RegexBuilder::new(&alternatives).size_limit(1 << 28).build());
        Self { whole: all, pattern, pieces, longest }
    }

    /// What to hide, in order and with no overlaps. `None` if the values are too many to search for.
    fn find(&self, text: &[u8]) -> Option<Vec<Found>> {
        let mut found = Vec::new();
        if let Some(pattern) = &self.pattern {
            found.extend(pattern.as_ref().ok()?.find_iter(text).filter_map(|hit| {
                let spelling =
                    self.whole.iter().find(|spelling| spelling.text.as_bytes() == hit.as_bytes())?;
                Some(Found { range: hit.range(), spelling: spelling.clone() })
            }));
        }
        self.pieces.find(text, &mut found);
        found.sort_by_key(|found| (found.range.start, Reverse(found.range.end)));
        found.dedup_by(|later, earlier| {
            let overlaps = later.range.start < earlier.range.end;
            if overlaps {
                earlier.range.end = earlier.range.end.max(later.range.end);
            }
            overlaps
        });
        Some(found)
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
    use rstest::rstest;

    use super::*;

    const TOKEN: &str = "Zq7+Kx9/Wm2?Rt5>Yb8~Nc3&Hd6<Jf1'Lg4Vp0Ts";

    fn hiding(value: &str) -> Redactor {
        let redactor = Redactor::default();
        redactor.hide(value, "[key]");
        redactor
    }

    #[rstest]
    #[case::plain(r#"pa"ss /é!"#)]
    #[case::json(r#"pa\"ss /é!"#)]
    #[case::json_in_json(r#"pa\\\"ss /é!"#)]
    #[case::json_with_escaped_slash(r#"pa\"ss \/é!"#)]
    #[case::uri_component("pa%22ss%20%2F%C3%A9!")]
    #[case::uri("pa%22ss%20/%C3%A9!")]
    #[case::form("pa%22ss+%2F%C3%A9%21")]
    #[case::lowercase_hex("pa%22ss%20%2f%c3%a9!")]
    #[case::url_in_url("pa%2522ss%2520%252F%25C3%25A9!")]
    #[case::json_in_ascii(r#"pa\"ss /\u00e9!"#)]
    #[case::html("pa&quot;ss /é!")]
    #[case::html_with_escaped_slash("pa&quot;ss &#x2F;é!")]
    #[case::base64("cGEic3MgL8OpIQ==")]
    #[case::base64_in_url("cGEic3MgL8OpIQ%3D%3D")]
    fn hides_each_spelling(#[case] spelling: &str) {
        let redactor = Redactor::default();
        redactor.clone().hide(r#"pa"ss /é!"#, "[key]");
        assert_eq!(redactor.apply(&format!("a {spelling} b")), "a [key] b");
    }

    #[rstest]
    fn hides_a_value_inside_other_base64(
        #[values("a?>~?>", TOKEN)] value: &str,
        #[values("", "a", "me", "me:")] before: &str,
        #[values("", "!", "!!")] after: &str,
    ) {
        for engine in [STANDARD, URL_SAFE_NO_PAD] {
            let redacted = hiding(value).apply(&engine.encode(format!("{before}{value}{after}")));
            let left = redacted.trim_end_matches('=').replace("[key]", "");
            assert!(left.len() <= (before.len() + after.len()) * 4 / 3 + 2, "{redacted}");
        }
    }

    #[rstest]
    #[case::ellipsis("… [9 more bytes cut]", 4)]
    #[case::dots("... (300 characters)", 4)]
    #[case::end_of_text("", 8)]
    #[case::end_of_line("\r\nmore", 8)]
    #[case::unmarked(" and more", 24)]
    fn hides_the_beginning_that_a_cut_leaves(#[case] after: &str, #[case] shortest: usize) {
        let redactor = hiding(TOKEN);
        for length in shortest..=TOKEN.len() {
            let before = " ".repeat(length * 2);
            let text = format!("{before}{}{after}", &TOKEN[..length]);
            assert_eq!(redactor.apply(&text), format!("{before}[key]{after}"));
        }
    }

    #[rstest]
    fn hides_the_ending_that_a_cut_leaves(#[values("", "It ends:\n", "it says \"", "…")] before: &str) {
        let redactor = hiding(TOKEN);
        for start in 0..=TOKEN.len() - 8 {
            let text = format!("{before}{} and more", &TOKEN[start..]);
            assert_eq!(redactor.apply(&text), format!("{before}[key] and more"));
        }
    }

    #[test]
    fn leaves_a_short_piece_away_from_a_cut_and_any_piece_of_a_path() {
        let redactor = hiding("http://127.0.0.1:3001/mcp");
        redactor.hide_path("/var/folders/a-long-name/home/", "~/");
        let text = "goto http://127.0.0.1:4000/ in /var/folders/a-long-name/other";
        assert_eq!(redactor.apply(text), text);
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
