//! Diffs, repeats, merges and matrices of made-up runs.

use rstest::rstest;
use serde_json::Value;
use std::fs;
use tempfile::TempDir;

use super::*;
use crate::check::{Basis, Level};
use crate::journal::{Entry, Kind, Party};
use crate::redact::Redactor;
use crate::report::sample::{self, assert_inert, failing_in, report, verdict};
use crate::report::{Outcome, Report, RunFolder, Shard, StoredRun};
use crate::verdict::Status::{Fail, Inconclusive, Pass, Skipped, Unsupported};
use crate::verdict::{Status, Verdict};

const HOSTILE_NAME: &str = "<img src=x>";

fn stored(name: &str, report: Report) -> StoredRun {
    StoredRun { report, folder: name.into(), name: name.into() }
}

#[rstest]
#[case(verdict("a/b", Pass), verdict("a/b", Fail), "Regressions")]
#[case(verdict("a/b", Pass), verdict("a/b", Unsupported), "Regressions")]
#[case(verdict("a/b", Skipped), verdict("a/b", Fail), "Regressions")]
#[case(failing_in("a/b", &["x"]), failing_in("a/b", &["y"]), "Regressions")]
#[case(failing_in("a/b", &["x", "y"]), failing_in("a/b", &["y"]), "Fixes")]
#[case(verdict("a/b", Fail), verdict("a/b", Pass), "Fixes")]
#[case(verdict("a/b", Fail), verdict("a/b", Inconclusive), "Other changes of status")]
#[case(verdict("a/b", Pass), Verdict { observed: "else".into(), ..verdict("a/b", Pass) }, "Changed observations")]
fn a_change_is_put_under_its_heading(#[case] old: Verdict, #[case] new: Verdict, #[case] heading: &str) {
    let diff = Diff::between(&report(vec![old]), &report(vec![new]));
    assert!(diff.text().contains(&format!("\n{heading}\n  a/b")), "{}", diff.text());
    assert_eq!(diff.has_regression(), heading == "Regressions");
}

#[rstest]
#[case::new_check(None, Verdict { since: 2, ..verdict("a/b", Fail) }, "fail: the check is new")]
#[case::corrected(Some(Fail), Verdict { revised: Some(2), ..verdict("a/b", Pass) }, "fail -> pass: the check was corrected")]
#[case::new_case(Some(Pass), with_a_new_case(), "pass -> fail (x): the check has a new case")]
fn what_hostproof_changed_is_shown_apart_and_is_no_regression(
    #[case] before: Option<Status>,
    #[case] now: Verdict,
    #[case] told: &str,
) {
    let (mut old, new) =
        (report(Vec::from_iter(before.map(|status| verdict("a/b", status)))), report(vec![now]));
    let diff = Diff::between(&old, &new);
    assert!(
        diff.text().contains(&format!("\nFrom the upgrade of hostproof\n  a/b  {told}")),
        "{}",
        diff.text()
    );
    assert!(
        diff.text().ends_with("0 other changes, 1 from the upgrade of hostproof.\n")
            && !diff.has_regression()
    );
    old.run.catalogue = Some(2);
    assert!(!Diff::between(&old, &new).text().contains("upgrade"));
}

fn with_a_new_case() -> Verdict {
    let mut verdict = failing_in("a/b", &["x"]);
    verdict.cases[0].since = Some(2);
    verdict
}

#[test]
fn an_old_case_that_starts_to_fail_is_a_regression_across_an_upgrade() {
    let now = Verdict { revised: Some(2), ..failing_in("a/b", &["x"]) };
    assert!(Diff::between(&report(vec![verdict("a/b", Pass)]), &report(vec![now])).has_regression());
}

#[test]
fn the_matrix_counts_each_kind_of_demand_apart_and_names_causes() {
    let failing = |id, basis, level| Verdict { basis, level, ..verdict(id, Fail) };
    let checks = vec![
        verdict("a/holds", Pass),
        failing("a/cause", Basis::Apps, Level::Must),
        Verdict { because: Some("a/cause".into()), ..failing("a/follows", Basis::Mcp, Level::Must) },
        failing("a/should", Basis::Apps, Level::Should),
        failing("a/draft", Basis::AppsDraft, Level::Must),
        failing("a/sdk", Basis::Sdk, Level::Should),
        failing("a/advice", Basis::Apps, Level::Advisory),
        failing("a/own", Basis::Custom, Level::Must),
    ];
    insta::assert_snapshot!("matrix_standards", Matrix::of(&[stored("run", report(checks))]).markdown());
}

#[test]
fn diffs_and_matrices_have_their_snapshots() {
    let new = report(vec![
        verdict("resource/render", Fail),
        verdict("csp/connect-blocked", Pass),
        verdict("csp/newer", Pass),
        Verdict { observed: "another reason".into(), ..verdict("consent/deny-blocks", Skipped) },
    ]);
    let diff = Diff::between(&sample::mixed(), &new);
    insta::assert_snapshot!("diff_text", diff.text());
    insta::assert_snapshot!("diff_markdown", diff.markdown());
    let runs = [stored("old", sample::mixed()), stored("new", new)];
    insta::assert_snapshot!("matrix_markdown", Matrix::of(&runs).markdown());
}

#[test]
fn hostile_text_stays_text() {
    let mut old = sample::hostile();
    (old.checks[0].status, old.checks[0].observed) = (Pass, "fine".into());
    let diff = Diff::between(&old, &sample::hostile());
    assert_inert(&diff.text());
    assert_inert(&diff.markdown());
    let runs = [stored("run", sample::hostile())];
    let page = diff.html(&stored(HOSTILE_NAME, old), &runs[0]).unwrap();
    for output in [Matrix::of(&runs).markdown(), Matrix::of(&runs).html().unwrap(), page] {
        assert_inert(&output);
        assert!(!output.contains("<img src") && !output.contains("javascript:"), "{output}");
    }
}

#[test]
fn a_check_that_varies_is_red_at_any_level_and_keeps_its_worst_verdict() {
    let round = |status| vec![verdict("a/steady", Pass), verdict("a/flaky", status)];
    let (checks, repeat) = fold_repeats(&[round(Pass), round(Unsupported), round(Pass)]);
    assert_eq!(checks, round(Unsupported));
    let mut report = report(checks);
    report.run.repeat = Some(repeat);
    let judgement = report.judge();
    assert_eq!((judgement.outcome, judgement.unexpected.len()), (Outcome::Findings, 1));
    assert_eq!(judgement.unexpected[0].why, "varies between repeats: pass, unsupported, pass");
}

/// Shard 1 has the later check, so that a merge must restore the order.
fn shard(index: usize) -> Report {
    let mut report = report(vec![verdict(["a/later", "a/earlier"][index - 1], Pass)]);
    report.run.shard = Some(Shard { index, count: 2, selection: vec!["a/earlier".into(), "a/later".into()] });
    report
}

#[rstest]
#[case(|second: &mut Report| second.host.name = "other".into(), "differ in host:")]
#[case(|second: &mut Report| second.host.version = "2".into(), "differ in host version")]
#[case(|second: &mut Report| second.host.set = [("fault".into(), "x".into())].into(), "differ in --set")]
#[case(|second: &mut Report| second.host.sources[0].patches_sha256 = None, "differ in pinned sources")]
#[case(|second: &mut Report| second.run.hostproof = "9".into(), "differ in hostproof version")]
#[case(|second: &mut Report| second.run.browser = "firefox 1".into(), "differ in browser")]
#[case(|second: &mut Report| second.run.shard = None, "second is not a shard")]
#[case(|second: &mut Report| *second = shard(1), "shard 1/2 is given twice")]
#[case(|second: &mut Report| second.checks.clear(), "no shard has a verdict for a/earlier")]
fn a_shard_of_another_run_is_refused(#[case] spoil: fn(&mut Report), #[case] message: &str) {
    let mut second = shard(2);
    spoil(&mut second);
    let error = Shards::gather(vec![stored("first", shard(1)), stored("second", second)]).err().unwrap();
    assert!(error.to_string().contains(message), "{error}");
}

#[test]
fn merged_evidence_still_leads_to_the_same_entries_and_pictures() {
    let out = TempDir::new().unwrap();
    let claim = |name: &str| RunFolder::claim(&out.path().join(name), &Redactor::default()).unwrap();
    let runs = [2, 1].map(|index| {
        let (folder, mut report) = (claim(&index.to_string()), shard(index));
        let check = &mut report.checks[0];
        let entry = folder.journal().unwrap().append(
            Kind::Step,
            (Party::Host, Party::View),
            "",
            &check.id,
            Value::Null,
        );
        check.evidence = vec![entry.seq];
        check.screenshot = Some(folder.save_screenshot("same", check.id.as_bytes()).unwrap());
        fs::write(folder.logs().join("host.log"), &check.id).unwrap();
        report.complete = index == 1;
        folder.write(&report).unwrap();
        StoredRun::open(folder.path()).unwrap()
    });
    let folder = claim("merged");
    let merged = Shards::gather(runs.into()).unwrap().join(&folder).unwrap();
    let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
    let entries: Vec<Entry> =
        read("journal.jsonl").lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(Vec::from_iter(merged.checks.iter().map(Verdict::key)), ["a/earlier", "a/later"]);
    for check in &merged.checks {
        assert_eq!(entries.iter().find(|entry| entry.seq == check.evidence[0]).unwrap().summary, check.id);
        assert_eq!(read(check.screenshot.as_ref().unwrap()), check.id);
    }
    assert_eq!(read("logs/shard-2-host.log"), "a/earlier");
    assert_eq!(merged.run.broken.as_deref(), Some("shard 2/2: it did not finish"));
    assert_eq!(merged.judge().outcome, Outcome::Broken);
}
