//! A person who has only the terminal and the client's page, on a reference host that hostproof knows nothing of.

use hostproof_harness::browser::{Browser, Engine, Frame};
use hostproof_harness::wait::Wait;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use super::{Running, judged};
use crate::playground::{PATIENCE, Playground};
use crate::support::{Job, assert_has};

/// Runs the script in each frame until it returns true in one.
async fn somewhere(browser: &Browser, script: &str) {
    let wait = Wait::up_to(PATIENCE);
    loop {
        for frame in [Frame::top()].into_iter().chain(browser.frames().await.unwrap_or_default()) {
            if browser.run(&frame, script, Value::Null).await == Ok(json!(true)) {
                return;
            }
        }
        assert!(wait.again().await, "never true: {script}");
    }
}

/// Presses a button of the box, once its step holds these words.
async fn press(browser: &Browser, words: &str, button: &str) {
    let script = format!(
        "if (!document.querySelector('#guide #prompt')?.value.includes({})) return false;
         const button = [...document.querySelectorAll('#choices button')].find((it) => it.textContent === {});
         button?.click();
         return Boolean(button);",
        json!(words),
        json!(button)
    );
    somewhere(browser, &script).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn one_prompt_gives_verdicts_that_outlast_ctrl_c() {
    let job = Job::new();
    let mut guided = Running::start(&job, "guided --name by-hand --out run");
    job.write(
        "servers.json",
        json!({"mcpServers": {"hostproof": {"url": guided.after("MCP URL")}}}).to_string(),
    );
    let mut host = Running::start(&job, "reference-host --servers servers.json");
    let playground = Playground::start().await;
    let browser = playground.browser(Engine::Chromium).await;
    browser.goto(&format!("http://{}", host.after("http://"))).await.unwrap();
    let send = "const field = document.querySelector('#composer #prompt:enabled');
        if (field) (field.value = '/call hostproof hostproof_start {}'), field.form.requestSubmit();
        return Boolean(field);";
    somewhere(&browser, send).await;

    // With no other action, the run gets as far as the first thing that needs the person.
    assert_has(&guided.after("Next (0 of"), "Send this prompt");
    guided.after("Next (");
    kill(Pid::from_raw(guided.child.id() as i32), Signal::SIGINT).unwrap();
    let again = guided.after("To take the run up again: hostproof ");
    assert_eq!(guided.end(), Some(130));
    let first = judged(&job, "run");
    assert!(first.len() >= 25 && first.iter().all(|check| check["status"] == "pass"), "{first:#?}");
    let proof = |id: &str| first.iter().find(|check| check["id"] == id).map(|check| check["proof"].clone());
    assert_eq!(
        [proof("wire/ping"), proof("csp/default-deny")],
        [Some(json!("observed")), Some(json!("partial"))]
    );
    job.exits(0, "verify run");
    job.exits(0, "matrix run --out matrix");
    assert_has(&job.read("matrix/matrix.md"), "by-hand (guided)");
    assert_has(&job.read("matrix/matrix.md"), r"pass \[partial\]");

    let port = again.split("--port ").nth(1).and_then(|rest| rest.split(' ').next()).unwrap();
    assert_has(&job.exits(2, "guided --name another --out run"), "its --name is by-hand");
    let mut guided = Running::start(&job, &format!("guided --name by-hand --port {port} --out run"));
    guided.after(&format!("Next ({} of", first.len()));
    somewhere(&browser, send).await;
    press(&browser, "hostproof_start", "Done").await;
    guided.after("Next (");
    guided.enter("7");
    guided.after("Type a number from 1 to");
    guided.enter("q");
    assert_eq!(guided.end(), Some(0));
    assert!(first.iter().all(|check| judged(&job, "run").contains(check)));
    job.exits(0, "verify run");
}
