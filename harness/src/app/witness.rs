//! Where the reference host's workbench reports to: its record becomes entries of the journal.

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::post;
use http::header::ACCESS_CONTROL_ALLOW_ORIGIN;
use serde_json::{Value, json};

use super::relay::Relay;
use crate::journal::{Journal, Kind, Party};
use crate::json::describe_message;

const LARGEST_REPORT: usize = 256 << 20;

/// A view can reach loopback if it says so, but does not know the secret.
pub(super) fn routes(secret: &str, journal: Journal, relay: Arc<Relay>) -> Router {
    let readable = [(ACCESS_CONTROL_ALLOW_ORIGIN, "*")];
    let accepted = readable.clone();
    let take = async move |lines: String| {
        lines.lines().for_each(|line| record(&journal, line));
        accepted
    };
    let expire = async move || {
        relay.expire_handle();
        readable
    };
    Router::new()
        .route(&format!("/{secret}/record"), post(take))
        .route(&format!("/{secret}/expire"), post(expire))
        .layer(DefaultBodyLimit::max(LARGEST_REPORT))
}

fn record(journal: &Journal, line: &str) {
    let mut data: Value = serde_json::from_str(line)
        .unwrap_or_else(|error| json!({ "what": "unreadable", "text": error.to_string() }));
    let Some(fields) = data.as_object_mut() else { return };
    let view = fields.shift_remove("view").unwrap_or_default();
    let field = |name: &str| data[name].as_str().unwrap_or_default();
    let (of_view, of_host) = ((Party::View, Party::Harness), (Party::Host, Party::Harness));
    let (kind, parties, summary) = match field("what") {
        "in" => (Kind::Bridge, (Party::Host, Party::View), describe_message(&data["message"])),
        "out" => (Kind::Bridge, (Party::View, Party::Host), describe_message(&data["message"])),
        "boot" => (Kind::Boot, (Party::Host, Party::View), format!("loads the view of {}", field("tool"))),
        "violation" => {
            (Kind::Violation, of_view, format!("{} blocked {}", field("directive"), field("blocked")))
        }
        "error" => (Kind::Observation, of_view, format!("uncaught {}", field("text"))),
        "load" => (Kind::Observation, of_view, format!("cannot load {}", field("url"))),
        "paint" if data["painted"] == true => (Kind::Observation, of_view, "shows something".into()),
        "paint" => (Kind::Observation, of_view, "shows nothing".into()),
        "overtaken" => (Kind::Observation, of_host, "answers a later call first".into()),
        what => (Kind::Observation, of_host, format!("{what} {}", field("text")).trim_end().into()),
    };
    let data = if kind == Kind::Bridge { data["message"].take() } else { data };
    journal.append(kind, parties, view.as_str().unwrap_or_default(), summary, data);
}
