//! What must stay secret in a server's URL and in the headers that it is sent.

use hostproof_evidence::redact::Redactor;
use percent_encoding::percent_decode_str;
use url::Url;

pub const HIDDEN: &str = "[hidden]";

/// Hides the user, the password and each value of the query: as written, and as a server would decode them.
pub fn hide_credentials(url: &Url, redactor: &Redactor) {
    let (user, password) = (url.username(), url.password().unwrap_or_default());
    // This is what the header for Basic authentication holds.
    let user_info = format!("{user}:{password}");
    let pairs = url.query().into_iter().flat_map(|query| query.split('&'));
    let values = pairs.map(|pair| {
        pair.split_once('=')
            .filter(|(_, value)| !value.trim_matches('=').is_empty())
            .map_or(pair, |(_, value)| value)
    });
    for written in values.chain([user, password, &user_info]).chain(url.query()) {
        redactor.hide(written, HIDDEN);
        for encoded in [written, &written.replace('+', " ")] {
            redactor.hide(&percent_decode_str(encoded).decode_utf8_lossy(), HIDDEN);
        }
    }
}

/// Hides the whole value, and also the token in `Bearer TOKEN` and each value of a cookie, which a server may echo alone.
pub fn hide_header(value: &str, redactor: &Redactor) {
    let after_scheme = value.split_once(' ').map(|(_, rest)| rest.trim());
    let of_pairs = value.split(';').filter_map(|pair| Some(pair.split_once('=')?.1.trim()));
    for part in of_pairs.chain(after_scheme).chain([value]) {
        redactor.hide(part, HIDDEN);
    }
}

/// The URL with a placeholder for those parts, however short they are.
pub fn without_credentials(url: &Url) -> String {
    let has_user = !url.username().is_empty() || url.password().is_some();
    let user = if has_user { format!("{HIDDEN}@") } else { String::new() };
    let query = url.query().map(|_| format!("?{HIDDEN}")).unwrap_or_default();
    format!("{}://{user}{}{query}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPath])
}

/// Whether a name that the server chose is too plain to hold a token, like `get_forecast`.
///
/// Such a name is a key in baselines, so it stays as it is even if `?tools=forecast` makes part of it a hidden value.
pub fn is_plain_name(name: &str) -> bool {
    name.chars().all(|character| character.is_ascii_alphabetic() || "-_. ".contains(character))
        && !name.as_bytes().windows(2).any(|pair| pair.iter().all(u8::is_ascii_uppercase))
}

/// A tool's name, as the evidence may show it. Reports do not redact names, since baselines refer to them.
pub(in crate::app) fn published_name(name: &str, redactor: &Redactor) -> String {
    if is_plain_name(name) { name.into() } else { redactor.apply(name) }
}
