//! A smoke run on the reference host in each other browser, and as a desktop application.

use rstest::rstest;

use crate::support::{Job, assert_has};

/// A second turn, a click, a prompt, a policy, a navigation, a font, a teardown, and a file.
const CHECKS: [&str; 8] = [
    "resource/one-view-per-call",
    "callback/click",
    "consent/deny-blocks",
    "csp/connect-blocked",
    "navigation/bridge-cut",
    "context/fonts",
    "lifecycle/teardown",
    "download/saves",
];

#[rstest]
#[case::firefox("--browser firefox", "firefox ", &[])]
#[case::desktop("--host reference-desktop", "chromium ", &[])]
#[ignore = "needs WebKitWebDriver and Xvfb"]
#[case::webkit("--browser webkit", "webkit ", &["download/saves"])]
fn the_reference_host_passes(#[case] arguments: &str, #[case] browser: &str, #[case] skipped: &[&str]) {
    let job = Job::new();
    job.exits(0, &format!("run --out out --time-scale 3 {arguments} {}", CHECKS.join(" ")));
    let statuses = job.statuses("out");
    for check in CHECKS {
        let expected = format!("{} {check}", if skipped.contains(&check) { "skipped" } else { "pass" });
        assert!(statuses.contains(&expected), "{expected} is not in {statuses:?}");
    }
    assert_has(&job.report("out")["run"]["browser"].to_string(), browser);
}

#[test]
fn a_desktop_application_is_caught_as_a_page_is() {
    let job = Job::new();
    let run = "run --out out --time-scale 3 --host reference-desktop --set fault=no-default-policy";
    job.exits(1, &format!("{run} csp/default-deny"));
    assert_eq!(job.statuses("out"), ["fail csp/default-deny"]);
}
