//! Small pages on loopback, with a workspace and a guard, for trying the browser and the steps by themselves.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use axum::response::Html;
use axum::routing::{get, post};
use axum::{Json, Router};
use hostproof_evidence::journal::Journal;
use hostproof_harness::browser::{Browser, BrowserOptions, Engine, Surroundings};
use hostproof_harness::rig::{Guard, Workspace, WorkspaceOptions};
use serde_json::{Value, json};

/// For what is sure to happen.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub struct Playground {
    pub url: String,
    pub journal: Journal,
    pub guard: Guard,
    pub workspace: Workspace,
}

impl Playground {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        tokio::spawn(axum::serve(listener, routes()).into_future());
        let journal = Journal::new(|_| {});
        let guard = Guard::start(&journal).await.expect("a guard");
        let options = WorkspaceOptions { proxy: Some(guard.address()), ..WorkspaceOptions::default() };
        let workspace = crate::support::workspace_with(&options);
        Self { url, journal, guard, workspace }
    }

    pub fn around(&self) -> Surroundings<'_> {
        Surroundings { workspace: &self.workspace, proxy: self.guard.address(), journal: &self.journal }
    }

    pub async fn browser(&self, engine: Engine) -> Browser {
        let options = BrowserOptions { engine, ..BrowserOptions::default() };
        Browser::launch(&options, self.around()).await.expect("a browser")
    }
}

fn routes() -> Router {
    let polls = Arc::new(AtomicUsize::new(0));
    let job = async move || match polls.fetch_add(1, Ordering::SeqCst) {
        0 | 1 => Json(json!({})),
        _ => Json(json!({ "job": { "state": "done", "id": 7 } })),
    };
    let echo = async |headers: HeaderMap, Json(body): Json<Value>| {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        Json(json!({ "body": body, "auth": header("authorization"), "tag": header("x-tag") }))
    };
    Router::new()
        .route("/host", get(Html(include_str!("pages/host.html"))))
        .route("/proxy", get(Html(include_str!("pages/proxy.html"))))
        .route("/form", get(Html(include_str!("pages/form.html"))))
        .route("/redirect", get(Html("<script>location.replace('/form')</script>")))
        .route("/alert", get(Html("<script>alert('Hello')</script>")))
        .route("/job", get(job))
        .route("/echo", post(echo))
        .route("/private", get((StatusCode::FORBIDDEN, "keep out")))
}
