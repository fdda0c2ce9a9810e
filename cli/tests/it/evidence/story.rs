//! A team's life with the gate, on the reference host in a real browser.

use serde_json::{Value, json};

use super::{Job, assert_has, exits, repository};

const GUARD: &str = "visibility/app-call-guard";
const FAULT: &str = "--set fault=no-visibility-guard";

#[test]
fn a_baseline_turns_red_on_a_new_failure_and_on_a_mended_one() {
    let job = Job::new();
    let run = |code, options: &str| job.exits(code, &format!("run {GUARD} --baseline base.toml {options}"));
    assert_has(&run(2, "--out none"), "add --update-baseline");
    run(0, "--update-baseline --out recorded");
    run(0, "--out green");
    assert_has(&job.exits(0, "diff recorded green"), "No differences in 1 check.");

    let printed = run(1, &format!("{FAULT} --out red"));
    assert_has(&printed, &format!("FAIL  must  {GUARD}"));
    assert_has(&printed, "a new failure");
    assert_has(&printed, &format!("again     hostproof run --host reference {FAULT} {GUARD}"));
    let junit = job.read("red/junit.xml");
    assert_has(
        &junit,
        &format!("<testcase name=\"{GUARD}\" classname=\"reference.must\">\n            <failure"),
    );
    assert_has(&job.read("red/summary.md"), &format!("### Unexpected\n\n- **fail** `{GUARD}`"));
    let page = job.read("red/report.html");
    assert_has(&page, &format!("id=\"{GUARD}\" data-status=\"fail\" data-level=\"must\" data-unexpected"));
    assert_has(&page, "data:image/png;base64,");
    assert_has(&job.exits(1, "diff green red"), &format!("Regressions\n  {GUARD}  pass -> fail"));
    evidence_is_in_the_journal_and_the_page(&job, "red");

    run(0, &format!("{FAULT} --update-baseline --out listed"));
    assert_has(&job.exits(0, "diff red listed"), "No differences");
    job.write("base.toml", format!("# Ours.\n{}", job.read("base.toml")));
    assert_has(&run(1, "--out mended"), "now passes");
    run(0, "--update-baseline --out mended");
    assert!(job.read("base.toml").starts_with("# Ours.") && !job.read("base.toml").contains(GUARD));
}

fn evidence_is_in_the_journal_and_the_page(job: &Job, run: &str) {
    let evidence = job.report(run)["checks"][0]["evidence"].as_array().cloned().unwrap_or_default();
    assert!(!evidence.is_empty());
    for seq in evidence {
        assert_has(&job.read(&format!("{run}/journal.jsonl")), &format!("{{\"seq\":{seq},"));
        assert_has(&job.read(&format!("{run}/report.html")), &format!("\"{seq}\":{{\"place\""));
    }
}

#[test]
fn merged_shards_equal_one_run() {
    let job = Job::new();
    let run = format!("run {GUARD} resource/render csp/connect-blocked {FAULT}");
    job.exits(1, &format!("{run} --out whole"));
    let shards = ["1", "2"].map(|index| {
        job.command(&format!("{run} --shard {index}/2 --out {index}")).output().expect("a run");
        job.report(index)["checks"].as_array().map_or(0, Vec::len)
    });
    assert!(shards[0] > 0 && shards[1] > 0, "{shards:?}");
    job.exits(1, "merge 2 1 --out merged");
    assert_has(&job.exits(0, "diff whole merged"), "No differences in 3 checks.");
    let essence = |report: Value| {
        let ids = report["checks"].as_array().into_iter().flatten().map(|check| &check["id"]);
        json!([Vec::from_iter(ids), report["host"], report["judgement"], report["run"]["reproduce"]])
    };
    assert_eq!(essence(job.report("merged")), essence(job.report("whole")));
    evidence_is_in_the_journal_and_the_page(&job, "merged");
}

#[test]
fn the_action_passes_its_inputs_on_and_keeps_the_exit_code() {
    let job = Job::new();
    job.write("my base.toml", "format = 1\n");
    let mut step = job.program(&repository("packaging/action.sh"));
    step.arg("run").envs([
        ("GITHUB_ACTIONS", "true"),
        ("GITHUB_OUTPUT", "outputs"),
        ("INPUT_BINARY", env!("CARGO_BIN_EXE_hostproof")),
        ("INPUT_HOST", "reference"),
        ("INPUT_BASELINE", "my base.toml"),
        ("INPUT_OUT", "the evidence"),
        ("INPUT_ARGS", "visibility/app-call-*\n\n--set\nfault=no-visibility-guard\n"),
    ]);
    assert_has(&exits(1, &mut step), &format!("::error title=hostproof {GUARD} (fail)::"));
    assert_has(&job.read("outputs"), "exit-code=1\n");
    assert_eq!(job.report("the evidence")["run"]["gate"]["baseline"]["file"], "my base.toml");
}
