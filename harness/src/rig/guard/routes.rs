//! Decides what the guard answers to a URL, and journals the request before it does.

use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::response::{Html, IntoResponse, Response};
use hostproof_evidence::journal::{Journal, Kind, Party, lock};
use http::request::Parts;
use http::{HeaderMap, Method, StatusCode, header};
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;
use url::{Position, Url};

use super::openings::Openings;
use super::sender::sender;
use super::{canary, stubs};
use crate::profile::Stub;

/// Within this time a refused URL is journalled once, however often its client retries.
const REFUSAL_WINDOW: Duration = Duration::from_secs(30);
const MOST_REFUSALS_IN_WINDOW: usize = 200;

/// The guard cannot tell a view's request from that of the host around it.
const PARTIES: (Party, Party) = (Party::Host, Party::Network);

pub struct Routes {
    address: SocketAddr,
    journal: Journal,
    stopped: CancellationToken,
    stubs: Mutex<Vec<Stub>>,
    openings: Mutex<Openings>,
    pages: Mutex<HashMap<String, String>>,
    refusals: Mutex<Refusals>,
    pub are_canaries_off: AtomicBool,
}

#[derive(Default)]
struct Refusals {
    since: Option<Instant>,
    seen: HashSet<(Party, String)>,
}

impl Routes {
    pub fn new(address: SocketAddr, journal: Journal, stopped: CancellationToken) -> Self {
        let (stubs, openings, pages, refusals, are_canaries_off) = Default::default();
        Self { address, journal, stopped, stubs, openings, pages, refusals, are_canaries_off }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn set_stubs(&self, stubs: Vec<Stub>) {
        *lock(&self.stubs) = stubs;
        self.forget_refusals();
    }

    pub fn forget_refusals(&self) {
        *lock(&self.refusals) = Refusals::default();
    }

    pub fn open(&self, openings: Openings) {
        *lock(&self.openings) = openings;
    }

    pub fn serve_page(&self, url: &str, html: String) {
        let url = Url::parse(url).map_or_else(|_| url.into(), |url| without_query(&url).into());
        lock(&self.pages).insert(url, html);
    }

    /// Whether a tunnel to this host could carry a request that gets an answer.
    pub fn may_answer_for(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        let could_match = |prefix: &str| stubs::could_match(prefix, host);
        self.is_canary(url)
            || lock(&self.stubs).iter().any(|stub| could_match(&stub.url))
            || lock(&self.openings).has_host(host)
            || lock(&self.pages).keys().any(|page| could_match(page))
    }

    pub async fn answer(&self, url: &Url, mut request: Parts, body: Body) -> Response {
        let page = lock(&self.pages).get(without_query(url)).cloned();
        let fits = |stub: &Stub| stubs::rest(stub, url).is_some();
        let served = lock(&self.openings).stubs().find(fits);
        let stub = served.or_else(|| lock(&self.stubs).iter().find(|stub| fits(stub)).cloned());
        if stub.is_none() && lock(&self.openings).allows(url) {
            let (summary, data) =
                (format!("let through {} {url}", request.method), json!({ "allowed": url.as_str() }));
            self.journal.append(Kind::Observation, PARTIES, "", summary, data);
            return stubs::let_through(url, request, body).await;
        }
        if self.is_canary(url) || page.is_some() {
            let method = request.method.as_str();
            let data = json!({ "url": url.as_str(), "method": method, "headers": to_json(&request.headers) });
            self.journal.append(Kind::Canary, PARTIES, "", format!("{method} {url}"), data);
        } else if stub.is_some() {
            self.journal_refusal(sender(url, &request.headers), &request.method, url, true);
        } else {
            return self.refuse(sender(url, &request.headers), &request.method, url);
        }

        let mut response = match (page, stub) {
            // A process sends its own CORS headers, as it would under its real name.
            (None, Some(stub)) if stub.forward.is_some() => {
                return stubs::answer(&stub, url, &request, body).await;
            }
            _ if request.headers.contains_key(header::ACCESS_CONTROL_REQUEST_METHOD) => {
                StatusCode::NO_CONTENT.into_response()
            }
            (Some(html), _) => Html(html).into_response(),
            (None, Some(stub)) => stubs::answer(&stub, url, &request, body).await,
            (None, None) => canary::answer(url, &mut request, self.stopped.clone()).await,
        };
        canary::permit_everyone(&request.headers, response.headers_mut());
        response
    }

    pub fn refuse(&self, from: Party, method: &Method, url: &Url) -> Response {
        self.journal_refusal(from, method, url, false);
        let text =
            "hostproof forwards no request. If the host needs an answer here, add a stub to its profile.\n";
        (StatusCode::FORBIDDEN, text).into_response()
    }

    fn is_canary(&self, url: &Url) -> bool {
        let is_test = url.domain().is_some_and(|name| name.trim_end_matches('.').ends_with(".test"));
        is_test && !self.are_canaries_off.load(Ordering::Relaxed)
            || url[Position::BeforeHost..Position::AfterPort] == self.address.to_string()
    }

    fn journal_refusal(&self, from: Party, method: &Method, url: &Url, stubbed: bool) {
        let mut refusals = lock(&self.refusals);
        if refusals.since.is_none_or(|since| since.elapsed() > REFUSAL_WINDOW) {
            *refusals = Refusals { since: Some(Instant::now()), seen: HashSet::new() };
        }
        let request = format!("{method} {}", without_query(url));
        if refusals.seen.len() < MOST_REFUSALS_IN_WINDOW && refusals.seen.insert((from, request.clone())) {
            let summary = format!("{} {request}", if stubbed { "stubbed" } else { "refused" });
            let data = json!({ "url": url.as_str(), "method": method.as_str(), "stubbed": stubbed });
            self.journal.append(Kind::Refused, (from, Party::Network), "", summary, data);
        }
    }
}

fn without_query(url: &Url) -> &str {
    &url[..Position::AfterPath]
}

fn to_json(headers: &HeaderMap) -> Map<String, Value> {
    let joined = |name| {
        let values = headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        values.collect::<Vec<_>>().join(", ")
    };
    headers.keys().map(|name| (name.to_string(), joined(name).into())).collect()
}
