//! Hosts without a browser: which checks bind them, and what becomes of steps that go wrong.

use rstest::rstest;
use serde_json::Value;

use crate::support::{Job, assert_has, exits};

#[rstest]
#[case::directly("off", "demo_show_counter", "pass")]
#[case::through_code_mode("on", "execute", "fail")]
#[ignore = "slow"]
fn opencode_completes_the_tool_leaks_app_only_ones_and_supports_nothing_else(
    #[case] code_mode: &str,
    #[case] called: &str,
    #[case] content: &str,
) {
    let job = Job::new();
    job.exits_with_sources(0, &format!("run --host opencode --set code_mode={code_mode} --out run"));
    let content = format!("{content} fallback/content-to-model");
    assert_eq!(binding(&job), ["pass fallback/text-result", &content, "fail fallback/app-tool-hidden"]);
    assert_eq!(job.statuses("run").iter().filter(|line| line.starts_with("unsupported plugin/")).count(), 30);
    assert_has(&job.read("run/journal.jsonl"), &format!("calls {called}"));
}

fn binding(job: &Job) -> Vec<String> {
    job.statuses("run").into_iter().filter(|line| !line.starts_with("unsupported")).collect()
}

#[rstest]
#[case::plain("no", 0, &[])]
#[case::declaring("yes", 1, &["pass negotiation/ui-extension", "fail visibility/app-tool-hidden"])]
fn only_a_host_that_declares_the_extension_is_held_to_it(
    #[case] declares: &str,
    #[case] code: i32,
    #[case] further: &[&str],
) {
    let job = Job::new();
    job.write("host.toml", include_str!("pages/steps-host.toml"));
    let checks = "resource/* callback/* fallback/text-result fallback/app-tool-hidden \
        negotiation/ui-extension visibility/app-tool-hidden";
    let mut run = job.command(&format!("run --host host.toml --set declares={declares} --out run {checks}"));
    // No browser can be found, and none is needed.
    exits(code, run.env("PATH", job.path("nothing")));
    let mut expected = [&["pass fallback/text-result", "fail fallback/app-tool-hidden"], further].concat();
    let mut found = binding(&job);
    expected.sort_unstable();
    found.sort_unstable();
    assert_eq!(found, expected);
}

/// Runs one check on a host whose `send` is this step, and returns what the `error` says.
fn error_of(job: &Job, step: &str) -> String {
    job.write("host.toml", format!("format = 1\nname = 'h'\nkind = 'cli'\nsteps.send = [{step}]\n"));
    job.exits(3, "run --host host.toml --out run fallback/text-result");
    let check = &job.report("run")["checks"][0];
    assert_eq!(check["status"], "error");
    check["observed"].as_str().unwrap_or_default().into()
}

#[rstest]
#[case::hangs("wait", 2, "did not end within")]
#[case::asks_for_input("read -r answer", 60, "exited with 1")]
#[case::exits_with_a_failure("exit 7", 60, "exited with 7")]
fn a_bad_exec_step_is_an_error_and_leaves_no_process(
    #[case] ending: &str,
    #[case] limit: u32,
    #[case] cause: &str,
) {
    let job = Job::new();
    job.write("agent.sh", format!("sleep 600 &\necho $! > \"$1\"\nprintf 'Go on? '\n{ending}\n"));
    let command = Value::from_iter(["sh", "{{ profile_dir }}/agent.sh", "{{ profile_dir }}/child"]);
    let error = error_of(&job, &format!("{{ exec = {command}, timeout = {limit} }}"));
    for part in ["agent.sh", cause, "Go on?"] {
        assert_has(&error, part);
    }
    let child = std::fs::read_to_string(format!("/proc/{}/cmdline", job.read("child").trim()));
    assert_eq!(child.unwrap_or_default(), "", "its child is still running");
}

#[test]
fn an_http_step_with_the_wrong_status_is_an_error() {
    let error = error_of(&Job::new(), r#"{ http = "{{ model.url }}/models", status = 201 }"#);
    for part in ["GET http://127.0.0.1:", "/v1/models", "the status is 200, not 201", r#""id":"mock""#] {
        assert_has(&error, part);
    }
}
