//! `--strict`, the headline, and ways in which a gate could be switched off.

use rstest::rstest;
use serde_json::Value;

use super::{verdict, with_profile};
use crate::support::{Job, assert_has, exits, repository};

#[test]
fn a_security_failure_below_the_gate_is_in_every_headline_and_red_under_strict() {
    let job = Job::new();
    let run = "run consent/same-gate-as-model resource/render --set fault=claimed-gesture-trusted --out run";
    let printed = job.exits(0, run);
    let files = ["report.html", "summary.md", "junit.xml"].map(|file| job.read(&format!("run/{file}")));
    for text in files.iter().chain([&printed]) {
        assert_has(text, "1 passes; 1 security check fails below the gate");
    }
    assert_has(&job.exits(1, &format!("{run} --strict")), "gates under --strict: a security check fails");
    assert_has(&job.report("run")["run"]["reproduce"].to_string(), "--strict");
}

#[test]
fn a_profile_that_never_tries_denial_is_red_under_strict_even_after_a_merge() {
    let job = with_profile(&[("\napprove = ", "\n# "), ("\ndeny = ", "\n# ")]);
    let printed =
        job.exits(0, "run --host host.toml consent/deny-blocks resource/render --shard 1/1 --out run");
    assert_has(&printed, "1 must-level check was not tried");
    assert_has(
        &job.exits(1, "merge run --strict --out merged"),
        "gates under --strict: the check was skipped",
    );
}

#[test]
fn the_checks_that_guard_a_view_are_tagged() {
    let checks: Vec<Value> =
        serde_json::from_str(&Job::new().exits(0, "list checks --json")).expect("a list");
    let tags =
        |id: &str| checks.iter().find(|check| check["id"] == id).map(|check| check["tags"].to_string());
    assert_eq!(tags("navigation/bridge-cut").as_deref(), Some(r#"["security"]"#));
    assert_eq!(tags("size/follows").as_deref(), Some("[]"));
}

#[rstest]
#[case("true", 1, "gates under --strict")]
#[case("yes", 2, "must be true or false")]
fn the_action_takes_strict(#[case] value: &str, #[case] code: i32, #[case] message: &str) {
    let job = Job::new();
    let mut step = job.program(&repository("packaging/action.sh"));
    step.arg("run").envs([
        ("GITHUB_OUTPUT", "outputs"),
        ("INPUT_BINARY", env!("CARGO_BIN_EXE_hostproof")),
        ("INPUT_HOST", "reference"),
        ("INPUT_FAIL_ON", "must"),
        ("INPUT_STRICT", value),
        ("INPUT_OUT", "run"),
        ("INPUT_ARGS", "routing/storage-isolated\n--set\nfault=one-origin-for-all"),
    ]);
    assert_has(&exits(code, &mut step), message);
}

#[test]
fn a_catalogue_of_zero_leaves_the_gate_on() {
    let job = Job::new();
    job.write("base.toml", "format = 1\ncatalogue = 0\n[expect]\n");
    assert_has(
        &job.exits(1, "run wire/ping --set fault=no-ping --baseline base.toml --out run"),
        "a new failure",
    );
}

#[test]
fn a_quiet_period_of_zero_is_raised_and_still_proves_an_absence() {
    let job = with_profile(&[("quiet = 0.25", "quiet = 0")]);
    let printed =
        job.exits(1, "run --host host.toml consent/pending-holds --set fault=runs-while-asking --out run");
    assert_has(&printed, "timing.quiet was raised to 0.25 s");
    assert_eq!(verdict(&job, "consent/pending-holds")["status"], "fail");
}

#[rstest]
#[case::under_a_glob("app/paints")]
#[ignore = "slow"]
#[case::with_every_check("")]
fn a_tool_that_loses_its_view_is_a_regression(#[case] globs: &str) {
    let job = Job::new();
    job.write("server.mjs", include_str!("two-views.mjs"));
    let app = |code, options: &str, viewless: &str| {
        job.exits(code, &format!("app --baseline base.toml {options} {globs} -- node server.mjs {viewless}"))
    };
    app(0, "--update-baseline --out both", "");
    assert_has(&job.read("base.toml"), r#"subjects = ["alpha", "beta"]"#);
    app(0, "--tool alpha --out narrow", "beta");

    assert_has(&app(1, "--out run", "beta"), "the baseline lists beta, which this run no longer has");
    assert_has(&job.read("run/junit.xml"), "<failure message=\"the baseline lists beta");
    assert_has(&job.exits(1, "diff both run"), "Regressions");
    assert_has(
        &app(0, "--update-baseline --out run", "beta"),
        "beta: removed, because the run no longer has",
    );
}
