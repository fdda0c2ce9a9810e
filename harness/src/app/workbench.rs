//! The routes that the reference host's workbench calls. What it reports becomes entries of the journal.

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::post;
use hostproof_evidence::journal::{Journal, Kind, Party};
use hostproof_evidence::json::describe_message;
use http::header::ACCESS_CONTROL_ALLOW_ORIGIN;
use serde_json::{Value, json};

use super::events::What;
use super::relay::Relay;

const LARGEST_REPORT: usize = 256 << 20;

/// The paths hold a secret, since a view that declares a loopback origin can reach this port too.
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
    let (kind, parties, summary) = match What::of(&data) {
        Some(What::In) => (Kind::Bridge, (Party::Host, Party::View), describe_message(&data["message"])),
        Some(What::Out) => (Kind::Bridge, (Party::View, Party::Host), describe_message(&data["message"])),
        Some(What::Boot) => {
            (Kind::Boot, (Party::Host, Party::View), format!("loads the view of {}", field("tool")))
        }
        Some(What::Violation) => {
            (Kind::Violation, of_view, format!("{} blocked {}", field("directive"), field("blocked")))
        }
        Some(What::Error) => (Kind::Observation, of_view, format!("uncaught {}", field("text"))),
        Some(What::Load) => (Kind::Observation, of_view, format!("cannot load {}", field("url"))),
        Some(What::Paint) if data["painted"] == true => {
            (Kind::Observation, of_view, "shows something".into())
        }
        Some(What::Paint) => (Kind::Observation, of_view, "shows nothing".into()),
        Some(What::Overtaken) => (Kind::Observation, of_host, "answers a later call first".into()),
        _ => (Kind::Observation, of_host, format!("{} {}", field("what"), field("text")).trim_end().into()),
    };
    let data = if kind == Kind::Bridge { data["message"].take() } else { data };
    journal.append(kind, parties, view.as_str().unwrap_or_default(), summary, data);
}
