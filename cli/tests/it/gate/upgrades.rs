//! Baselines that the first release wrote, in `format-1/`, under today's catalogue.

use rstest::rstest;

use crate::support::{Job, assert_has, repository};

fn with_baseline(name: &str) -> Job {
    let job = Job::new();
    let file = repository(&format!("cli/tests/it/gate/format-1/{name}.toml"));
    job.write("base.toml", std::fs::read(file).expect("a baseline"));
    job
}

#[rstest]
#[case::corrected(
    "internal-message-posted",
    "wire/schema wire/only-json-rpc",
    "wire/schema: the check was corrected"
)]
#[case::moved_to_a_new_check("message-list-refused", "message/*", "message/sdk-form: the check is new")]
#[case::new_case_beside_known_ones(
    "no-policy",
    "csp/default-deny",
    "csp/default-deny: the check has a new case"
)]
fn an_unchanged_host_stays_green(#[case] fault: &str, #[case] checks: &str, #[case] note: &str) {
    let job = with_baseline(fault);
    let printed = job.exits(0, &format!("run {checks} --set fault={fault} --baseline base.toml --out run"));
    assert_has(&printed, &format!("upgrade {note}"));
    assert_has(&job.read("run/summary.md"), "Changed by the upgrade of hostproof");
}

#[rstest]
#[case::only_a_new_case_sees_it("loopback-open", "csp/default-deny", 0)]
#[case::only_a_new_rule_sees_it("handshake-wrong-types", "wire/schema", 0)]
#[case::known_case_of_an_extended_check("sockets-open", "csp/default-deny", 1)]
#[case::known_case_of_a_corrected_check("errors-without-code", "wire/schema", 1)]
#[case::corrected_check_without_cases("no-teardown", "lifecycle/teardown", 1)]
fn only_what_the_baseline_could_have_seen_gates(#[case] fault: &str, #[case] check: &str, #[case] code: i32) {
    let job = with_baseline("clean");
    job.exits(code, &format!("run {check} --set fault={fault} --baseline base.toml --out run"));
    assert_eq!(job.statuses("run"), [format!("fail {check}")]);
}

#[test]
fn a_new_case_gates_once_the_baseline_has_its_catalogue() {
    let job = Job::new();
    job.exits(0, "run csp/default-deny --baseline base.toml --update-baseline --out run");
    job.exits(1, "run csp/default-deny --set fault=loopback-open --baseline base.toml --out run");
}
