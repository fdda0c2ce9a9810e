//! The negative control is verified by the cut, and by no other failure.

use rstest::rstest;

use crate::support::{Job, assert_has, repository};

/// The reference host's profile with one piece of its text replaced.
fn edited_profile(job: &Job, from: &str, to: &str) {
    let profile =
        std::fs::read_to_string(repository("fixtures/profiles/reference/profile.toml")).expect("it");
    assert_has(&profile, from);
    job.write("host.toml", profile.replace(from, to));
}

#[rstest]
#[case::in_the_browser("callback_url", "stdio")]
#[case::before_a_stdio_server("# callback_url", "stdio")]
#[case::before_an_http_server("# callback_url", "http")]
fn is_verified_wherever_the_cut_is(#[case] key: &str, #[case] transport: &str) {
    let job = Job::new();
    edited_profile(&job, "callback_url", key);
    job.exits(0, &format!("run --host host.toml --set transport={transport} --negative --out run"));
    assert_eq!(job.statuses("run"), ["pass resource/render", "fail callback/click"]);
    assert_eq!(job.report("run")["run"]["negative"]["verified"], true);
    assert!(
        !job.read("run/journal.jsonl")
            .lines()
            .any(|line| line.contains(r#""kind":"mcp""#) && line.contains("tools/call counter_add"))
    );
}

#[rstest]
#[case::cut_in_the_wrong_place(
    "/api/callback\"\nblocklist",
    "/api/elsewhere\"\nblocklist",
    1,
    "callback/click ended in pass"
)]
#[case::selector_finds_nothing(
    "send = [{ fill = \"#prompt\"",
    "send = [{ timeout = 0.2, fill = \"#none\"",
    3,
    "#none"
)]
#[case::host_does_not_start("\"reference-host\",", "\"no-such-command\",", 3, "no-such-command")]
fn is_not_verified_by_another_failure(
    #[case] from: &str,
    #[case] to: &str,
    #[case] code: i32,
    #[case] reason: &str,
) {
    let job = Job::new();
    edited_profile(&job, from, to);
    assert_has(&job.exits(code, "run --host host.toml --negative --out run"), reason);
    assert_ne!(job.report("run")["run"]["negative"]["verified"], true);
}
