//! `hostproof reference-host` on its own: who may use it, and what it says to bad input. The selftest covers the page.

use std::process::Stdio;

use hostproof_harness::rig::http_client;
use reqwest::{Response, StatusCode};
use rstest::rstest;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::support::Job;

const HOSTPROOF: &str = env!("CARGO_BIN_EXE_hostproof");
const SECRET: &str = "open-sesame";

struct Host {
    _process: Child,
    port: u16,
}

impl Host {
    /// Its one server cannot start.
    async fn start() -> anyhow::Result<Self> {
        let mut process = Command::new(HOSTPROOF)
            .args(["reference-host", "--ask", "guarded", "--", "/nonexistent/server"])
            .env("HOSTPROOF_REFERENCE_SECRET", SECRET)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().expect("it is piped")).read_line(&mut line).await?;
        let url: reqwest::Url = line.trim_start_matches("Open ").parse()?;
        Ok(Self { _process: process, port: url.port().expect("it prints its port") })
    }

    async fn get(&self, name: &str, path: &str) -> anyhow::Result<Response> {
        let request = http_client().get(format!("http://127.0.0.1:{}{path}", self.port));
        Ok(request.header("host", format!("{name}:{}", self.port)).send().await?)
    }

    async fn post(&self, secret: &str, route: &str, body: Value) -> anyhow::Result<Response> {
        let request = http_client().post(format!("http://127.0.0.1:{}/api/{route}", self.port));
        Ok(request.bearer_auth(secret).json(&body).send().await?)
    }

    /// Returns the path of the proxy.
    async fn open_view(&self) -> anyhow::Result<String> {
        let origin = format!("http://one.localhost:{}", self.port);
        let view = json!({"id": "v", "server": "server", "origin": origin, "policy": "default-src 'none'"});
        let answer: Value = self.post(SECRET, "views", view).await?.json().await?;
        Ok(serde_json::from_value(answer["result"].clone())?)
    }
}

#[tokio::test]
async fn every_route_of_the_api_needs_the_secret() -> anyhow::Result<()> {
    let host = Host::start().await?;
    for route in ["settings", "mcp", "changes", "model", "views", "approvals", "callback", "audit"] {
        assert_eq!(host.post("guess", route, json!({})).await?.status(), StatusCode::UNAUTHORIZED, "{route}");
    }
    assert_eq!(host.post(SECRET, "settings", json!({})).await?.status(), StatusCode::OK);
    Ok(())
}

#[tokio::test]
async fn the_page_and_each_proxy_keep_to_their_own_origins() -> anyhow::Result<()> {
    let host = Host::start().await?;
    let path = host.open_view().await?;
    assert_eq!(host.get("127.0.0.1", "/").await?.status(), StatusCode::OK);
    assert_eq!(
        host.get("one.localhost", &path).await?.headers()["content-security-policy"],
        "default-src 'none'"
    );

    let elsewhere = [
        ("127.0.0.1", path.as_str()),
        ("two.localhost", &path),
        ("one.localhost", "/"),
        ("one.localhost", "/api/settings"),
        ("one.localhost", "/proxy/%ff"),
        ("rebound.test", "/"),
    ];
    for (name, path) in elsewhere {
        let response = host.get(name, path).await?;
        assert!(response.status().is_client_error(), "{name}{path}");
        let policy = response.headers().get("content-security-policy");
        assert!(policy.is_some_and(|policy| policy == "default-src 'none'; sandbox"), "{name}{path}");
    }
    Ok(())
}

#[tokio::test]
async fn an_approval_is_good_for_one_call() -> anyhow::Result<()> {
    let host = Host::start().await?;
    host.open_view().await?;
    let call = || json!({"view": "v", "name": "guarded"});
    assert_eq!(host.post(SECRET, "callback", call()).await?.status(), StatusCode::FORBIDDEN);

    host.post(SECRET, "approvals", call()).await?.error_for_status()?;
    let forwarded = host.post(SECRET, "callback", call()).await?.text().await?;
    assert!(forwarded.contains("cannot start /nonexistent/server"), "{forwarded}");
    assert_eq!(host.post(SECRET, "callback", call()).await?.status(), StatusCode::FORBIDDEN);
    Ok(())
}

#[test]
fn a_call_whose_stream_breaks_ends_in_an_error() {
    let job = Job::new();
    job.exits(0, "run --out out --time-scale 3 --set transport=http callback/server-gone");
    assert_eq!(job.statuses("out"), ["pass callback/server-gone"]);
}

#[rstest]
#[case::no_server(&[], "give --plugin DIR, --servers FILE, --url URL or -- COMMAND")]
#[case::missing_file(&["--servers", "/nonexistent.json"], "cannot use /nonexistent.json")]
#[case::unknown_fault(&["--fault", "nope", "--", "server"], "`hostproof list faults` names them")]
#[tokio::test]
async fn bad_input_says_what_to_do(#[case] args: &[&str], #[case] advice: &str) -> anyhow::Result<()> {
    let output = Command::new(HOSTPROOF).arg("reference-host").args(args).output().await?;
    let said = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{said}");
    assert!(said.contains(advice), "{said}");
    Ok(())
}
