//! The URL and headers of a remote server. Both are used as they are written, with no expansion.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use http::{HeaderMap, HeaderName};
use reqwest::redirect::Policy;
use url::{Host, Url};

use super::Package;

const MOST_REDIRECTS: usize = 10;

pub fn url(package: &Package, text: &str) -> Result<Url> {
    let url = Url::parse(text).context("its url is not absolute")?;
    let is_local = url.scheme() == "http" && (package.rules.is_loopback)(&url);
    ensure!(url.scheme() == "https" || is_local, "its url must use HTTPS");
    let is_plain = url.username().is_empty() && url.password().is_none() && url.fragment().is_none();
    ensure!(is_plain, "its url has a user or a fragment");
    Ok(url)
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

pub fn headers(package: &Package, headers: &BTreeMap<String, String>) -> Result<HeaderMap> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        let value = (package.rules.header_value)(package, value).try_into()?;
        ensure!(
            map.try_insert(HeaderName::try_from(name)?, value)?.is_none(),
            "it has the header {name} twice"
        );
    }
    Ok(map)
}

/// reqwest would take the configured headers along to any origin.
pub fn within_origin() -> Policy {
    Policy::custom(|redirect| {
        let stays = redirect.previous().iter().all(|earlier| earlier.origin() == redirect.url().origin());
        if stays && redirect.previous().len() <= MOST_REDIRECTS { redirect.follow() } else { redirect.stop() }
    })
}
