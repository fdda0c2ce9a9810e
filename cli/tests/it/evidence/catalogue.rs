//! `list`, `explain` and the checks page.

use rstest::rstest;
use serde_json::Value;

use super::{Job, assert_has, repository};

#[rstest]
#[case("checks", "csp/connect-blocked")]
#[case("coverage", "plugins#stdio")]
#[case("hosts", "reference")]
#[case("faults", "no-visibility-guard")]
#[case("variants", "no-model")]
fn a_list_has_the_same_items_as_text_and_as_json(#[case] what: &str, #[case] known: &str) {
    let job = Job::new();
    let items: Vec<Value> = serde_json::from_str(&job.exits(0, &format!("list {what} --json"))).unwrap();
    let ids: Vec<_> = items.iter().map(|item| item["id"].as_str().unwrap()).collect();
    let text = job.exits(0, &format!("list {what}"));
    assert_eq!(Vec::from_iter(text.lines().map(|line| line.split_once("  ").unwrap().0)), ids);
    assert!(ids.contains(&known));
}

#[test]
fn explain_gives_all_of_a_declaration() {
    let job = Job::new();
    let checks: Vec<Value> = serde_json::from_str(&job.exits(0, "list checks --json")).unwrap();
    let check = checks.iter().find(|check| check["id"] == "resource/render").unwrap();
    let explained = job.exits(0, "explain resource/render");
    for part in [&check["requirement"], &check["spec"], &check["method"], &check["fix"], &check["peers"][0]] {
        assert_has(&explained, part.as_str().filter(|part| !part.is_empty()).unwrap());
    }
}

#[rstest]
#[case("csp/conect-blocked", "did you mean `csp/connect-blocked`?")]
#[case("link", "name one of this family: link/")]
#[case("resources/read-referenced", "the peer suite's id for resource/render")]
fn explain_leads_from_an_unknown_id_to_a_known_one(#[case] id: &str, #[case] advice: &str) {
    assert_has(&Job::new().exits(2, &format!("explain {id}")), advice);
}

#[rstest]
fn a_reference_profile_has_the_version_of_hostproof(#[values("reference", "reference-desktop")] host: &str) {
    let profile = hostproof_harness::profile::load(host, &[]).unwrap().profile;
    assert_eq!(profile.version.as_deref(), Some(env!("CARGO_PKG_VERSION")));
}

#[test]
fn the_checks_page_is_current() {
    let stored = std::fs::read_to_string(repository("docs/checks.md")).unwrap();
    let is_current = Job::new().exits(0, "list checks --markdown") == stored;
    assert!(is_current, "run: cargo run -q -- list checks --markdown > docs/checks.md");
}

#[test]
fn the_coverage_page_is_current() {
    let stored = std::fs::read_to_string(repository("docs/coverage.md")).unwrap();
    let is_current = Job::new().exits(0, "list coverage --markdown") == stored;
    assert!(is_current, "run: cargo run -q -- list coverage --markdown > docs/coverage.md");
}
