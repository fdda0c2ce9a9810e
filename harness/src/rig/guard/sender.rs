//! Tells the browser's calls to its maker's services, which no flag stops, from the requests of the host.
//!
//! The name alone would not do: a host's page or backend may call the same services, to sign in or for a font.

use hostproof_evidence::journal::Party;
use http::{HeaderMap, header};
use url::Url;

const GOOGLE: [&str; 4] = ["google.com", "googleapis.com", "gstatic.com", "gvt1.com"];
/// Only names that exist to serve Firefox, because its headers tell less than Chromium's.
const MOZILLA: [&str; 5] = [
    "services.mozilla.com",
    "cdn.mozilla.net",
    "aus5.mozilla.org",
    "telemetry.mozilla.org",
    "detectportal.firefox.com",
];

/// Whether a browser asks for a name of a browser's maker. A CONNECT shows no more than that.
pub fn may_be_browser(url: &Url, headers: &HeaderMap) -> bool {
    let agent = headers.get(header::USER_AGENT).map(|agent| agent.as_bytes()).unwrap_or_default();
    agent.starts_with(b"Mozilla/") && (is_under(url, &GOOGLE) || is_under(url, &MOZILLA))
}

fn is_under(url: &Url, domains: &[&str]) -> bool {
    let name = format!(".{}", url.domain().unwrap_or_default());
    domains.iter().any(|domain| name.ends_with(&format!(".{domain}")))
}

/// Who made a request. When in doubt it is the host, which stands for its views too.
pub fn sender(url: &Url, headers: &HeaderMap) -> Party {
    let is = |name: &str, value: &str| headers.get(name).is_some_and(|given| given == value);
    let names_a_page = headers.contains_key(header::ORIGIN) || headers.contains_key(header::REFERER);
    let is_from_a_page = if is("sec-fetch-mode", "navigate") {
        true
    } else if is_under(url, &MOZILLA) {
        names_a_page
    } else if headers.contains_key("sec-fetch-site") {
        // No page can set this header.
        !is("sec-fetch-site", "none")
    } else {
        // Plain HTTP goes without that one. Chromium gives each request of a page an Accept header.
        names_a_page || headers.contains_key(header::ACCEPT)
    };
    if !is_from_a_page && may_be_browser(url, headers) { Party::Browser } else { Party::Host }
}

#[cfg(test)]
mod tests {
    use http::HeaderValue;
    use rstest::rstest;

    use super::*;

    const BROWSER: (&str, &str) = ("user-agent", "Mozilla/5.0");
    const NO_SITE: (&str, &str) = ("sec-fetch-site", "none");

    #[rstest]
    #[case::own("https://accounts.google.com/", &[BROWSER, NO_SITE], Party::Browser)]
    #[case::own_in_plain_http("http://clients2.google.com/", &[BROWSER], Party::Browser)]
    #[case::page("https://accounts.google.com/", &[BROWSER, ("sec-fetch-site", "cross-site")], Party::Host)]
    #[case::page_in_plain_http("http://clients2.google.com/", &[BROWSER, ("accept", "*/*")], Party::Host)]
    #[case::step("https://google.com/", &[BROWSER, NO_SITE, ("sec-fetch-mode", "navigate")], Party::Host)]
    #[case::backend("https://accounts.google.com/", &[("user-agent", "node")], Party::Host)]
    #[case::own_in_firefox("https://a.services.mozilla.com/", &[BROWSER, ("sec-fetch-site", "cross-site")], Party::Browser)]
    #[case::page_in_firefox("https://a.services.mozilla.com/", &[BROWSER, ("origin", "null")], Party::Host)]
    #[case::no_maker("https://google.com.invalid/", &[BROWSER, NO_SITE], Party::Host)]
    fn a_request_is_the_browsers_only_if_no_page_made_it(
        #[case] url: Url,
        #[case] given: &[(&'static str, &'static str)],
        #[case] expected: Party,
    ) {
        let mut headers = HeaderMap::new();
        for (name, value) in given {
            headers.insert(*name, HeaderValue::from_static(value));
        }
        assert_eq!(sender(&url, &headers), expected);
    }
}
