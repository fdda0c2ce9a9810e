//! The routes that the reference host's workbench calls. What it reports becomes entries of the journal.

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::post;
use hostproof_evidence::journal::Journal;
use http::header::ACCESS_CONTROL_ALLOW_ORIGIN;

use super::relay::Relay;
use super::witness;

const LARGEST_REPORT: usize = 256 << 20;

/// The paths hold a secret, since a view that declares a loopback origin can reach this port too.
pub(super) fn routes(secret: &str, journal: Journal, relay: Arc<Relay>) -> Router {
    let readable = [(ACCESS_CONTROL_ALLOW_ORIGIN, "*")];
    let (accepted, script) = (readable.clone(), (readable.clone(), witness::SOURCE.as_str()));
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
        .route(&format!("/{secret}/witness"), post(async move || script))
        .layer(DefaultBodyLimit::max(LARGEST_REPORT))
}

fn record(journal: &Journal, line: &str) {
    let mut data = witness::parse(line);
    let Some(fields) = data.as_object_mut() else { return };
    let view = fields.shift_remove("view").unwrap_or_default();
    witness::record(journal, view.as_str().unwrap_or_default(), data);
}
