//! `diff`, `merge` and `matrix` on stored runs, which need no browser.

use rstest::rstest;
use serde_json::json;

use super::{HOSTILE, Job, assert_has, exits, repository};

const ALONE: (usize, usize) = (1, 1);

#[rstest]
#[case::truncated(r#"{"format": 1, "complete": tr"#, "is truncated")]
#[case::empty("", "is truncated")]
#[case::newer(r#"{"format": 2, "verdicts": {}}"#, "has the newer format 2")]
#[case::other_json(r#"{"name": "a package"}"#, "is not a hostproof report")]
#[case::not_json("<!doctype html>", "is not a hostproof report")]
fn a_report_that_cannot_be_read_is_bad_input(#[case] text: &str, #[case] message: &str) {
    let job = Job::new();
    job.store("good", ALONE, &[("a/b", "pass")], |_| {});
    job.write("bad/report.json", text);
    for command in ["diff good bad", "merge good bad --out out", "matrix good bad/report.json --out out"] {
        assert_has(&job.exits(2, command), &format!("bad/report.json {message}"));
    }
    assert!(!job.path("out").exists());
}

#[test]
fn diff_is_green_only_when_it_could_compare() {
    let job = Job::new();
    job.store("old", ALONE, &[("a/b", "pass")], |_| {});
    job.store("worse", ALONE, &[("a/b", "skipped")], |_| {});
    job.store("other", ALONE, &[("c/d", "pass")], |_| {});
    job.store("cut", ALONE, &[("a/b", "pass")], |report| report["complete"] = json!(false));
    assert_has(
        &job.exits(1, "diff old worse --format markdown"),
        "### Regressions\n\n- `a/b`: pass → skipped",
    );
    assert_has(&job.exits(0, "diff worse old"), "Fixes\n  a/b");
    assert_has(&job.exits(2, "diff old other"), "no check in common");
    assert_has(&job.exits(3, "diff old cut"), "cut did not finish");
    assert_has(&job.exits(2, "diff old nowhere"), "cannot read nowhere");
}

#[test]
fn merge_gates_as_one_run_and_refuses_what_is_not_one() {
    let job = Job::new();
    job.store("1", (1, 2), &[("a/b", "pass")], |_| {});
    job.store("2", (2, 2), &[("c/d", "fail")], |_| {});
    job.store("stranger", (2, 2), &[("c/d", "pass")], |report| report["host"]["version"] = json!("2"));
    assert_has(&job.exits(2, "merge 1 --out out"), "missing shard 2/2");
    assert_has(&job.exits(2, "merge 1 stranger --out out"), "differ in host version");
    assert_has(&job.exits(1, "merge 2 1 --out out"), "FAIL  must  c/d");
    assert_has(
        &job.exits(0, "merge 1 2 --out out --baseline new/base.toml --update-baseline"),
        "c/d: not listed -> fail",
    );
    assert_eq!(
        job.read("new/base.toml"),
        "format = 1\ncatalogue = 1\nhost = \"my-host\"\nbrowser = \"chromium\"\n\n[expect]\n\"c/d\" = { status = \"fail\" }\n"
    );
    assert_eq!(job.report("out")["judgement"]["outcome"], "green");
}

#[test]
fn an_incomplete_shard_is_never_green_and_updates_no_baseline() {
    let job = Job::new();
    job.store("1", ALONE, &[("a/b", "pass")], |report| report["complete"] = json!(false));
    assert_has(&job.exits(3, "merge 1 --out out --baseline base.toml --update-baseline"), "was not updated");
    assert!(!job.path("base.toml").exists());
    assert_eq!(job.report("out")["complete"], false);
}

#[test]
fn out_never_replaces_a_foreign_folder_or_an_input() {
    let job = Job::new();
    job.store("1", ALONE, &[("a/b", "pass")], |_| {});
    job.write("mine/report.json", "precious");
    for command in ["merge 1 --out mine", "matrix 1 --out mine"] {
        assert_has(&job.exits(2, command), "hostproof did not write it");
    }
    assert_eq!(job.read("mine/report.json"), "precious");
    assert_has(&job.exits(2, "merge 1/report.json --out ./1"), "which is being merged");
}

#[test]
fn github_gets_one_annotation_for_a_hostile_failure_and_the_summary() {
    let job = Job::new();
    job.store("1", ALONE, &[("a/b", "fail")], |report| report["checks"][0]["observed"] = json!(HOSTILE));
    job.write("step.md", "earlier\n");
    let mut merge = job.command("merge 1 --out out");
    let printed = exits(1, merge.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "step.md"));
    let commands: Vec<_> = printed.lines().filter(|line| line.trim_start().starts_with("::")).collect();
    assert!(
        matches!(commands[..], [only] if only.starts_with("::error title=hostproof a/b (fail)::")),
        "{printed}"
    );
    assert!(!printed.contains('\x1b'));
    assert_eq!(job.read("step.md"), format!("earlier\n{}\n", job.read("out/summary.md")));
    assert!(!job.exits(1, "merge 1 --out out").contains("::error title"));
}

#[test]
fn the_schema_in_the_docs_is_current() {
    let stored = std::fs::read_to_string(repository("docs/report.schema.json")).expect("the schema");
    let is_current = Job::new().exits(0, "schema report") == stored;
    assert!(is_current, "run: cargo run -q -- schema report > docs/report.schema.json");
}
