//! `hostproof app --open`, worked as a person would.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use hostproof_harness::browser::{Engine, Frame};
use hostproof_harness::profile::{Names, Step};
use hostproof_harness::steps::Player;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use super::job_with;
use crate::playground::{PATIENCE, Playground};

/// Ends the command if the test fails first.
struct Open(Child);

impl Drop for Open {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_panel_shows_messages_and_works_the_host() {
    let job = job_with(&["fixtures/apps/plans/gate.toml"]);
    let mut command = job.command(
        "app app/paints --open --plan gate.toml --out run -- ./hostproof mcp-server --app app-recovers",
    );
    let mut open = Open(command.stdout(Stdio::piped()).spawn().expect("it starts"));
    let mut lines = BufReader::new(open.0.stdout.take().expect("its output")).lines().map_while(Result::ok);
    let url = lines.find_map(|line| line.strip_prefix("Open ").map(String::from)).expect("an address");

    let playground = Playground::start().await;
    let browser = playground.browser(Engine::Chromium).await;
    let play = async |frame: Frame, steps: Value| {
        let (workspace, journal) = (&playground.workspace, &playground.journal);
        let player = Player { browser: Some(&browser), workspace, journal, limit: PATIENCE, frame };
        let steps: Vec<Step> = serde_json::from_value(steps).expect("steps");
        player
            .play("by hand", &steps, &Names::default(), &mut Default::default())
            .await
            .expect("the steps hold");
    };
    let press = |label: &str| json!({ "click": format!("role=button[name='{label}']") });
    let in_log = |text: &str| json!({ "expect": "#message-log", "text": text });
    play(Frame::top(), json!([{ "goto": url }, press("search"), in_log("view → host tools/call search")]))
        .await;
    let view = browser.frames().await.expect("frames").pop().expect("a view");
    play(view.clone(), json!([{ "expect": "#notes", "text": "Apollo" }])).await;

    let expired = json!({ "expect": "#workbench", "text": "has expired" });
    play(
        Frame::top(),
        json!([press("Light or dark"), press("fullscreen"), press("Expire the handle"), expired]),
    )
    .await;
    let search = json!([{ "wait": "[data-theme=dark]" }, { "fill": "#query", "text": "gemini" }, { "press": "Enter" }]);
    play(view.clone(), search).await;
    play(view, json!([{ "expect": "#status", "text": "gemini" }])).await;
    play(Frame::top(), json!([{ "wait": ".card[data-mode=fullscreen]" }])).await;
    let log = browser
        .run(&Frame::top(), "return document.querySelector('#message-log').innerText", Value::Null)
        .await;
    assert_eq!(log.expect("the log").to_string().matches("tools/call open_session").count(), 2);
    browser.quit().await;

    kill(Pid::from_raw(open.0.id().cast_signed()), Signal::SIGINT).expect("a signal");
    assert_eq!(open.0.wait().expect("its end").code(), Some(0));
}
