//! `hostproof verify`, on runs that are untouched, edited, and edited by someone who also renewed the digests.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rstest::rstest;
use serde_json::{Value, json};

use super::{Job, RUN, assert_has, edit_json, ran, renew_digests, repository, sent, shell, tiny};

#[test]
fn an_untouched_run_verifies_wherever_it_is() {
    let stranger = sent(&ran(), "run");
    insta::with_settings!({ filters => vec![(r"\d+ (file|journal line)s?", "N ${1}s")] }, {
        insta::assert_snapshot!(stranger.exits(0, "verify copy"));
    });
    stranger.exits(0, "verify copy/report.json");
}

#[rstest]
#[case("echo >> report.json", "report.json was edited")]
#[case("echo '{' > report.json", "report.json was edited")]
#[case("rm report.json", "report.json is missing")]
#[case("echo >> report.html", "report.html was edited")]
#[case("tail -n 1 journal.jsonl >> journal.jsonl", "journal.jsonl was edited")]
#[case("echo >> reproduce/profile/glue/check.sh", "reproduce/profile/glue/check.sh was edited")]
#[case("rm summary.md", "summary.md is missing")]
#[case("touch screenshots/new.png", "screenshots/new.png was added")]
#[case("rm digests.json", "digests.json is missing")]
#[case("echo > digests.json", "digests.json was edited")]
#[case("mv junit.xml ..; ln -s ../junit.xml .", "junit.xml was edited")]
#[case("rm journal.jsonl; mkfifo journal.jsonl", "journal.jsonl was edited")]
fn a_change_is_named(#[case] change: &str, #[case] problem: &str) {
    let job = ran();
    shell(&job, &format!("cd run; {change}"));
    assert_has(&job.exits(1, "verify run"), problem);
}

fn turn_green(report: &mut Value) {
    report["checks"][0]["status"] = json!("pass");
    report["judgement"] = json!({ "outcome": "green", "headline": "no check failed", "unexpected": [] });
}

#[rstest]
#[case(|it: &mut Value| it["judgement"]["outcome"] = json!("green"), "its verdicts give findings")]
#[case(|it: &mut Value| it["judgement"]["unexpected"] = json!([]), "does not list custom/a")]
#[case(turn_green, "junit.xml has custom/a as fail, but report.json has it as pass")]
#[case(turn_green, "summary.md counts 1 as fail, but report.json has 0")]
#[case(turn_green, "summary.md shows the outcome findings")]
#[case(turn_green, "report.html shows the outcome findings")]
#[case(|it: &mut Value| it["checks"] = json!([it["checks"][1]]), "custom/a as fail, but report.json lacks it")]
#[case(|it: &mut Value| it["checks"][1]["evidence"] = json!([9999]), "lacks the entry 9999, which custom/b cites")]
#[case(|it: &mut Value| it["checks"][0]["page_errors"] = json!([9999]), "lacks the entry 9999, which custom/a")]
#[case(|it: &mut Value| it["checks"][0]["screenshot"] = json!("../host/tiny.toml"), "is not among the screenshots")]
#[case(
    |it: &mut Value| it["checks"][0]["filmstrip"] = json!([{ "caption": "", "screenshot": "screenshots/1.png" }]),
    "screenshots/1.png is not among the screenshots, but custom/a cites it"
)]
fn new_digests_do_not_hide_a_contradiction(#[case] edit: fn(&mut Value), #[case] problem: &str) {
    let job = tiny();
    job.exits(1, &format!("{RUN} --set word=wrong --out run"));
    edit_json(&job, "run/report.json", edit);
    renew_digests(&job, "run");
    let printed = job.exits(1, "verify run");
    assert_has(&printed, problem);
    assert!(!printed.contains("was edited"), "{printed}");
}

#[test]
fn a_run_from_before_digests_is_neither_verified_nor_accused() {
    let job = Job::new();
    shell(&job, &format!("cp -R '{}' old", repository("cli/tests/it/reproduce/first-release")));
    assert_has(&job.exits(2, "verify old"), "an edit to its files cannot be ruled out");
    assert_has(&job.exits(2, "reproduce old"), "Its command was: hostproof run --host tiny.toml");
    edit_json(&job, "old/report.json", turn_green);
    assert_has(&job.exits(1, "verify old"), "junit.xml has custom/a as fail");
}

#[test]
fn a_killed_run_is_not_accused() {
    let job = tiny();
    let endless = "[[check]]\nid = 'endless'\nrequirement = 'It ends.'\nsteps = [{ sleep = 600 }]\n";
    job.write("host/tiny.toml", job.read("host/tiny.toml") + endless);
    let mut run = job.command(&format!("{RUN} --out run")).stdout(Stdio::piped()).spawn().expect("a run");
    let mut lines = BufReader::new(run.stdout.take().expect("its output")).lines().map_while(Result::ok);
    assert!(lines.any(|line| line.contains("custom/b")));
    run.kill().and_then(|()| run.wait()).expect("its end");
    assert_has(&job.exits(2, "verify run"), "was killed or is still going");
}

#[rstest]
#[case("true", "verify missing", "missing is not a folder")]
#[case("true", "verify host", "host has no report.json")]
#[case("echo '{\"format\": 2}' > run/digests.json", "verify run", "has the newer format 2")]
fn what_cannot_be_verified_is_bad_input(#[case] change: &str, #[case] command: &str, #[case] message: &str) {
    let job = ran();
    shell(&job, change);
    assert_has(&job.exits(2, command), message);
}

#[test]
fn a_merged_run_verifies_with_its_filmstrips_and_page_errors() {
    let job = tiny();
    for shard in ["1", "2"] {
        job.exits(0, &format!("{RUN} --shard {shard}/2 --out {shard}"));
        job.write(&format!("{shard}/screenshots/step.png"), shard);
        edit_json(&job, &format!("{shard}/report.json"), |report| {
            report["checks"][0]["filmstrip"] =
                json!([{ "caption": "", "screenshot": "screenshots/step.png" }]);
            report["checks"][0]["page_errors"] = json!([1]);
        });
        assert_has(&job.exits(2, &format!("merge {shard} --out merged")), "report.json was edited");
        renew_digests(&job, shard);
    }
    job.exits(0, "merge 1 2 --out merged");
    assert_has(&job.exits(0, "verify merged"), "2 pictures");
    let second = &job.report("merged")["checks"][1];
    assert_eq!(second["page_errors"], json!([job.read("1/journal.jsonl").lines().count()]));
    assert_eq!(job.read(&format!("merged/{}", second["filmstrip"][0]["screenshot"].as_str().unwrap())), "2");
}

#[test]
fn a_run_of_an_app_verifies_though_its_server_prints_to_the_end() {
    let job = Job::new();
    let server = repository("cli/tests/it/app/server.mjs");
    job.write("server.sh", format!("while echo noise >&2; do sleep 0.01; done &\nexec node '{server}'"));
    let ended = job.command("app app/paints --out run -- sh server.sh").output().expect("a run");
    assert_eq!(job.report("run")["complete"], true, "{ended:?}");
    assert_has(&job.exits(0, "verify run"), "is verified");
    assert_has(&job.exits(2, "reproduce run"), "Its command was: hostproof app app/paints -- sh server.sh");
}
