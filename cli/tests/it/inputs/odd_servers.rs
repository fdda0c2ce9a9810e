//! Servers and views that are odd in one way. Each gets a verdict, or a message that names the true cause.

use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rstest::rstest;
use serde_json::{Value, json};

use super::{Running, serve, verdict, with_server};
use crate::rig::eventually;
use crate::support::{Job, assert_has};

const PLAN: &str =
    "format = 1\n[[test]]\nname = 'a'\nsteps = [{ call = 'forecast' }, { golden = 'a.json' }]\n";

fn unreached(job: &Job) -> Vec<Value> {
    job.report("run")["run"]["unreached"].as_array().cloned().unwrap_or_default()
}

#[rstest]
#[case::deep("deep", None, "nested deeper than the limit of 127 levels")]
#[case::deep_over_http("deep", Some("json"), "nested deeper than the limit of 127 levels")]
#[case::surrogate("surrogate", None, "half of a surrogate pair")]
#[case::surrogate_in_a_stream("surrogate", Some("sse"), "half of a surrogate pair")]
#[case::not_a_number("nan", None, "sent a message that is not valid JSON")]
#[case::huge("huge", None, "longer than the limit of 64 MiB")]
#[case::huge_over_http("huge", Some("json"), "longer than the limit of 64 MiB")]
#[case::huge_in_a_stream("huge", Some("sse"), "longer than the limit of 64 MiB")]
fn an_unreadable_message_is_not_taken_for_logging(
    #[case] oddity: &str,
    #[case] http: Option<&str>,
    #[case] cause: &str,
) {
    let job = with_server();
    let server = http.map(|form| serve(&job, oddity, form));
    let address =
        server.as_ref().map_or(format!("-- node server.mjs {oddity}"), |(_, url)| format!("--url {url}"));
    let printed = job.exits(2, &format!("app --out run {address}"));
    assert_has(&printed, cause);
    assert!(
        !printed.contains("Log to standard error") && !printed.contains("cannot be reached"),
        "{printed}"
    );
    assert!(unreached(&job).contains(&json!("app/paints[forecast]")));
}

#[test]
fn a_result_that_is_too_large_for_the_host_is_named() {
    let job = with_server();
    job.exits(1, "app app/paints app/text-fallback --out run -- node server.mjs large");
    let paints = verdict(&job, "app/paints");
    assert_eq!(paints["status"], "inconclusive");
    assert_has(&paints["observed"].to_string(), "larger than the reference host's limit of 16 MiB");
    assert_eq!(verdict(&job, "app/text-fallback")["status"], "pass");
}

#[test]
fn a_view_in_an_endless_loop_fails_once_and_fails_its_plan() {
    let job = with_server();
    job.write("plan.toml", PLAN);
    job.exits(1, "app --plan plan.toml --time-scale 0.3 --out run -- node server.mjs tool-result");
    let mut statuses = job.statuses("run");
    statuses.retain(|line| line.starts_with("fail") || line.starts_with("error"));
    assert_eq!(statuses, ["fail app/plan", "fail app/paints"]);
    for id in ["app/plan", "app/paints"] {
        assert_has(&verdict(&job, id)["observed"].to_string(), "the view froze the page");
    }
    assert_eq!(verdict(&job, "app/teardown")["because"], "app/paints");
    assert!(!job.read("run/report.json").contains("the server hangs"));
    assert_eq!(unreached(&job), [] as [Value; 0]);
}

#[rstest]
#[case::before_the_tools_are_known("initialize", "", &["app/extension", "app/resource-exists"], 31)]
#[case::among_the_checks("resources/read", "", &["app/resource-exists[forecast]"], 30)]
#[case::in_a_plan("tools/call", "--plan plan.toml", &["app/plan[a]", "app/golden[a.json]", "app/extension[forecast]"], 33)]
fn an_interrupted_run_lists_what_it_never_reached(
    #[case] method: &str,
    #[case] option: &str,
    #[case] first: &[&str],
    #[case] count: usize,
) {
    let job = with_server();
    job.write("plan.toml", PLAN);
    let mut command = job.command(&format!("app {option} --out run -- node server.mjs ignores:{method}"));
    let mut run = Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("a run"));
    eventually("the server is asked", || {
        std::fs::read_to_string(job.path("run/logs/server.log")).is_ok_and(|log| log.contains(method))
    });
    kill(Pid::from_raw(run.0.id().cast_signed()), Signal::SIGINT).expect("a signal");
    assert_eq!(run.0.wait().expect("its end").code(), Some(130));

    let unreached = unreached(&job);
    assert_eq!(unreached[..first.len()], *first);
    assert_eq!(unreached.len(), count);
}
