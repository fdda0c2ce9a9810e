//! The core proof on hosts that are not ours, fetched at their pinned versions.

use std::path::PathBuf;

use rstest::rstest;

use crate::support::{Job, assert_has, repository};

const CORE: &str = "resource/render lifecycle/tool-input-once lifecycle/teardown callback/click \
    visibility/app-call-guard csp/connect-blocked";

#[rstest]
#[case::mcp_use("mcp-use", &["lifecycle/tool-input-once", "lifecycle/teardown"])]
#[case::inspector("inspector", &["visibility/app-call-guard"])]
fn finds_the_known_bugs_and_verifies_the_negative_control(#[case] host: &str, #[case] bugs: &[&str]) {
    let job = Job::new();
    job.exits_with_sources(1, &format!("run --host {host} --out run {CORE}"));
    let status = |id| format!("{} {id}", if bugs.contains(&id) { "fail" } else { "pass" });
    assert_eq!(job.statuses("run"), CORE.split_whitespace().map(status).collect::<Vec<_>>());

    let printed = job.exits_with_sources(0, &format!("run --host {host} --negative --out negative"));
    assert_has(&printed, "the cut was hit");
}

/// Inspector shows its log only once that has a line, and posts teardown just before it removes the frame.
#[test]
#[ignore = "slow"]
fn a_host_that_does_half_of_a_thing_is_blamed_for_the_other_half() {
    let job = Job::new();
    let checks = "csp/audit-log lifecycle/teardown lifecycle/teardown-awaited";
    job.exits_with_sources(0, &format!("run --host inspector --out run {checks}"));
    let expected = ["pass lifecycle/teardown", "fail lifecycle/teardown-awaited", "fail csp/audit-log"];
    assert_eq!(job.statuses("run"), expected);
}

#[rstest]
#[case::ai_sdk("ai-sdk")]
#[ignore = "slow"]
#[case::assistant_ui("assistant-ui")]
fn a_library_asks_through_its_own_hook(#[case] host: &str) {
    let job = Job::new();
    job.exits_with_sources(
        0,
        &format!("run --host {host} --out run consent/deny-blocks consent/allow-after-deny"),
    );
    assert_eq!(job.statuses("run"), ["pass consent/deny-blocks", "pass consent/allow-after-deny"]);
    assert_has(
        &job.exits_with_sources(0, &format!("run --host {host} --negative --out negative")),
        "the cut was hit",
    );
}

/// Unpatched, the library never calls the application's filter, so the guarded call runs at once.
#[test]
#[ignore = "slow"]
fn the_patch_of_mcp_ui_puts_its_filter_back() {
    let (job, checks) = (Job::new(), "consent/pending-holds visibility/app-call-guard");
    job.exits_with_sources(1, &format!("run --host mcp-ui --out before {checks}"));
    assert_eq!(job.statuses("before"), ["fail consent/pending-holds", "fail visibility/app-call-guard"]);
    let patched = repository("patches/mcp-ui-call-filter");
    job.exits_with_sources(0, &format!("run --host {patched} --out after {checks}"));
    assert_eq!(job.statuses("after"), ["pass consent/pending-holds", "pass visibility/app-call-guard"]);
}

#[rstest]
fn each_failure_in_a_baseline_has_a_reason_and_none_is_an_error(
    #[files("../results/baselines/*.toml")] file: PathBuf,
) {
    let baseline: toml::Table = std::fs::read_to_string(file).unwrap().parse().unwrap();
    for (check, expected) in baseline["expect"].as_table().unwrap() {
        let status = expected["status"].as_str().unwrap();
        assert!(status != "error" && (status != "fail" || expected.get("reason").is_some()), "{check}");
    }
}
