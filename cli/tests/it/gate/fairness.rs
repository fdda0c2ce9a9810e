//! A host is blamed once for each fault, and never for our browser's settings or for a mistake in its profile.

use rstest::rstest;
use serde_json::json;

use super::{verdict, with_profile};
use crate::support::{Job, assert_has};

#[test]
fn one_open_policy_reads_as_one_finding() {
    let job = Job::new();
    let checks = "csp/default-deny csp/no-eval csp/connect-blocked csp/wildcard";
    let printed = job.exits(1, &format!("run {checks} --set fault=no-policy --fail-on should --out run"));
    assert_eq!(printed.matches("FAIL").count(), 1, "{printed}");
    assert_has(&printed, "explains  3 other checks: csp/no-eval, csp/connect-blocked, csp/wildcard");
    assert_eq!(verdict(&job, "csp/default-deny")["because"], json!(null));
}

#[rstest]
#[case::same_gap("sockets-open", "csp/connect-blocked", json!("csp/default-deny"))]
#[case::gap_of_its_own("frames-open", "csp/frame-blocked", json!(null))]
#[case::precondition("callback-unanswered", "callback/exactly-once", json!("callback/click"))]
fn a_check_that_runs_alone_names_its_cause(
    #[case] fault: &str,
    #[case] check: &str,
    #[case] cause: serde_json::Value,
) {
    let job = Job::new();
    job.exits(1, &format!("run {check} --set fault={fault} --out run"));
    assert_eq!(verdict(&job, check)["because"], cause);
}

#[rstest]
#[case::deny_misses(".prompt.view-call .no", "", "consent/deny-blocks", "`deny` steps")]
#[case::approve_misses(
    ".prompt.view-call .yes",
    "--set variant=prompt-always",
    "callback/click",
    "`approve` steps"
)]
#[case::confirm_misses(".prompt.confirm .yes", "", "link/opens", "`confirm` steps")]
#[case::warning_misses(".card .outside", "", "csp/external-warning", "`observe.external_warning`")]
#[case::install_misses("/api/plugins/install", "", "plugin/skill-listed", "`install_plugin` steps")]
fn a_mistaken_profile_is_named_and_the_host_is_not_accused(
    #[case] right: &str,
    #[case] options: &str,
    #[case] check: &str,
    #[case] step: &str,
) {
    let job = with_profile(&[(right, &format!("{right}-misspelt"))]);
    job.exits(1, &format!("run --host host.toml {check} {options} --out run"));
    let found = verdict(&job, check);
    assert_eq!(found["status"], "inconclusive", "{found}");
    assert_has(&found["observed"].to_string(), step);
}

#[test]
fn a_malformed_message_counts_in_whichever_check_or_shard_it_is_sent() {
    let job = Job::new();
    let run = "run wire/schema link/opens --set fault=link-result-bare";
    assert_has(&job.exits(1, &format!("{run} --out run")), "result of ui/open-link: it holds true");
    for index in [1, 2] {
        job.exits(0, &format!("{run} --shard {index}/2 --out {index}"));
    }
    job.exits(1, "merge 1 2 --out merged");
    assert_has(&job.exits(0, "diff run merged"), "No differences in 2 checks.");
}

#[rstest]
#[case::early_message_on_a_desktop(
    "--host reference-desktop --time-scale 2 --set fault=sends-before-initialized lifecycle/silent-until-initialized",
    0,
    1
)]
#[case::single_frame("--set fault=no-proxy sandbox/proxy-present sandbox/distinct-origin", 1, 0)]
fn each_text_gates_only_on_its_own_rules(#[case] arguments: &str, #[case] released: i32, #[case] draft: i32) {
    let job = Job::new();
    job.exits(released, &format!("run {arguments} --shard 1/1 --out run"));
    job.exits(draft, "merge run --spec draft --fail-on may --out draft");
}

/// A process for each site changes when a frame's messages arrive. The selftest holds each trial to one declaration.
#[test]
fn verdicts_are_the_same_with_site_isolation() {
    let job = Job::new();
    let teardown =
        "no-teardown teardown-not-awaited teardown-and-remove teardown-after-removal teardown-lost-in-proxy";
    let printed = job.exits(
        0,
        &format!("selftest --site-isolation {teardown} closes-on-request-at-once bridge-follows-frame"),
    );
    assert_has(&printed, "7 of 7 faults");
    let checks = "lifecycle/* sandbox/* navigation/bridge-cut csp/no-escape consent/deny-blocks";
    job.exits(0, &format!("run --site-isolation {checks} --out run"));
    assert!(job.statuses("run").iter().all(|line| line.starts_with("pass ")), "{:#?}", job.statuses("run"));
}
