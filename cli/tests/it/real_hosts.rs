//! The core proof on hosts that are not ours, fetched at their pinned versions.

use rstest::rstest;

use crate::support::{Job, assert_has};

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
fn a_host_that_does_half_of_a_thing_is_blamed_for_the_other_half() {
    let job = Job::new();
    let checks = "csp/audit-log lifecycle/teardown lifecycle/teardown-awaited";
    job.exits_with_sources(0, &format!("run --host inspector --out run {checks}"));
    let expected = ["pass lifecycle/teardown", "fail lifecycle/teardown-awaited", "fail csp/audit-log"];
    assert_eq!(job.statuses("run"), expected);
}
