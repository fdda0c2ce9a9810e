//! The HTTP client with which the harness talks to the host under test.

use reqwest::redirect::{Action, Attempt, Policy};

const MOST_REDIRECTS: usize = 10;

/// Uses no proxy and follows no redirect to another machine. It accepts any certificate, as the browser does,
/// because development servers sign their own: never download anything with it.
pub fn http_client() -> reqwest::Client {
    install_crypto();
    reqwest::Client::builder()
        .no_proxy()
        .redirect(Policy::custom(stay_on_the_host))
        .tls_danger_accept_invalid_certs(true)
        .build()
        .expect("the client's settings are constant and valid")
}

/// Must come before any `reqwest` client is built.
pub fn install_crypto() {
    // Fails only when a provider is installed already.
    let _ = crypto_provider().install_default();
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, which no loopback test needs")]
pub(super) fn crypto_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn stay_on_the_host(attempt: Attempt) -> Action {
    let next = attempt.url().host_str();
    let first = attempt.previous().first().and_then(|url| url.host_str());
    let stays = next == first || matches!(next, Some("127.0.0.1" | "localhost" | "[::1]"));
    if stays && attempt.previous().len() <= MOST_REDIRECTS { attempt.follow() } else { attempt.stop() }
}
