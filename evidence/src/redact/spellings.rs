//! The forms in which a host, a page or a library may write a value.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE, URL_SAFE_NO_PAD};
use percent_encoding::percent_encode_byte;

/// What encoders of URLs leave as it is, besides letters and digits.
const KEPT_IN_URLS: [&str; 4] = ["-_.~", "-_.~/", "-_.~!*'()", "-_.~!*'();/?:@&=+$,#"];

/// How escapers of HTML write `"`, `'` and `/`.
const HTML_DIALECTS: [[&str; 3]; 9] = [
    ["\"", "'", "/"],
    ["&quot;", "'", "/"],
    ["&quot;", "&#39;", "/"],
    ["&quot;", "&#039;", "/"],
    ["&quot;", "&#x27;", "/"],
    ["&quot;", "&apos;", "/"],
    ["&#34;", "&#39;", "/"],
    ["&quot;", "&#x27;", "&#x2f;"],
    ["&quot;", "&#39;", "&#x2F;"],
];

/// `value` and its Base64, each as it is and in every escaping.
pub(super) fn of_secret(value: &str) -> BTreeSet<String> {
    let mut forms = BTreeSet::from([value.to_owned()]);
    forms.extend([value, &json(value)].into_iter().flat_map(base64));
    forms.iter().flat_map(|form| escaped(form)).collect()
}

/// `value` as it is, and escaped for JSON, a URL or HTML.
pub(super) fn escaped(value: &str) -> BTreeSet<String> {
    let (json, debug) = (json(value), format!("{value:?}"));
    let form: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
    let mut all = BTreeSet::from([
        value.into(),
        // JSON inside a JSON string, as in a tool call's arguments.
        self::json(&json),
        json.replace('/', "\\/"),
        // As Python writes JSON, and as Go does.
        with_unicode_escapes(&json, |character| !character.is_ascii()),
        with_unicode_escapes(&json, |character| "<>&".contains(character)),
        json,
        // As our own messages quote a text, and name a key in a JSON pointer.
        unquoted(&debug).into(),
        value.replace('~', "~0").replace('/', "~1"),
    ]);
    for encoded in KEPT_IN_URLS.iter().map(|kept| percent_encoded(value, kept)).chain([form]) {
        // The second is a URL within the query of another.
        all.extend([with_lowercase_hex(&encoded), encoded.replace('%', "%25"), encoded]);
    }
    let html = value.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    all.extend(HTML_DIALECTS.map(|[quote, apostrophe, slash]| {
        html.replace('"', quote).replace('\'', apostrophe).replace('/', slash)
    }));
    all
}

/// The value alone, and the characters that stand for it inside a longer text, wherever in a group of three it starts.
fn base64(value: &str) -> Vec<String> {
    let mut forms = vec![STANDARD.encode(value), URL_SAFE.encode(value)];
    for engine in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
        forms.push(engine.encode(value));
        for shift in 0..3_usize {
            let encoded = engine.encode(" ".repeat(shift) + value);
            // A character holds six bits, and one at either edge may share them with a neighbour.
            let own = (shift * 8).div_ceil(6)..(shift + value.len()) * 8 / 6;
            forms.extend(encoded.get(own).map(String::from));
        }
    }
    forms
}

fn json(value: &str) -> String {
    unquoted(&serde_json::Value::from(value).to_string()).into()
}

fn unquoted(quoted: &str) -> &str {
    quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(quoted)
}

fn with_unicode_escapes(json: &str, is_escaped: fn(char) -> bool) -> String {
    let write = |character: char| match is_escaped(character) {
        true => character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
        false => character.to_string(),
    };
    json.chars().map(write).collect()
}

fn percent_encoded(value: &str, kept: &str) -> String {
    let mut encoded = String::new();
    for byte in value.bytes() {
        match byte.is_ascii_alphanumeric() || kept.as_bytes().contains(&byte) {
            true => encoded.push(byte.into()),
            false => encoded.push_str(percent_encode_byte(byte)),
        }
    }
    encoded
}

fn with_lowercase_hex(encoded: &str) -> String {
    let mut lowered = encoded.to_owned();
    for (at, _) in encoded.match_indices('%') {
        lowered.get_mut(at + 1..at + 3).into_iter().for_each(str::make_ascii_lowercase);
    }
    lowered
}
