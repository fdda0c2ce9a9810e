//! Baselines as they are read, applied and updated.

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rstest::rstest;

use super::*;
use crate::check::Level;
use crate::report::sample::{failing_in, report, verdict};
use crate::report::{Outcome, Report};
use crate::verdict::Status::{self, Error, Fail, Inconclusive, Pass, Skipped, Unsupported};
use crate::verdict::Verdict;

const TARGET: Target =
    Target { host: "my-host", browser: "chromium", checks: &["a/one", "a/two", "csp/leak"] };

fn parse(text: &str) -> anyhow::Result<BaselineFile> {
    BaselineFile::parse(Path::new("base.toml"), text.into(), &TARGET)
}

fn listing(entries: &str) -> BaselineFile {
    parse(&format!("format = 1\ncatalogue = 1\n[expect]\n{entries}")).unwrap()
}

fn judged(file: &BaselineFile, mut report: Report) -> (Outcome, String) {
    report.run.gate.baseline = Some(file.baseline.clone());
    let judgement = report.judge();
    (judgement.outcome, judgement.standings[0].note().into())
}

#[rstest]
#[case(failing_in("csp/leak", &["fetch", "ws"]), Outcome::Green, "listed in the baseline: known")]
#[case(failing_in("csp/leak", &["ws", "xhr", "fetch"]), Outcome::Findings, "newly fails in xhr")]
#[case(failing_in("csp/leak", &["ws", "fetch", "a, b", "c"]), Outcome::Findings, "newly fails in a, b; c")]
#[case(failing_in("csp/leak", &["ws"]), Outcome::Findings, "no longer fails in fetch")]
#[case(verdict("csp/leak", Pass), Outcome::Findings, "now passes")]
#[case(verdict("csp/leak", Skipped), Outcome::Findings, "now skipped")]
#[case(verdict("csp/leak", Error), Outcome::Broken, "the harness")]
#[case(verdict("a/one", Pass), Outcome::Green, "")]
#[case(verdict("a/one", Unsupported), Outcome::Findings, "now unsupported")]
#[case(Verdict { level: Level::Advisory, ..verdict("a/one", Fail) }, Outcome::Findings, "a new failure")]
#[case(Verdict { since: 2, ..verdict("a/one", Fail) }, Outcome::Green, "newer than the baseline")]
#[case(Verdict { since: 2, ..verdict("csp/leak", Pass) }, Outcome::Findings, "now passes")]
#[case(Verdict { subject: Some("x".into()), ..verdict("a/two", Fail) }, Outcome::Green, "listed")]
#[case(Verdict { subject: Some("y".into()), ..verdict("a/two", Fail) }, Outcome::Findings, "a new failure")]
fn the_baseline_alone_decides(#[case] verdict: Verdict, #[case] outcome: Outcome, #[case] note: &str) {
    let file = listing(
        r#""csp/leak" = { status = "fail", cases = ["ws", "fetch"], reason = "known" }
           "a/two[x]" = { status = "fail" }"#,
    );
    let judged = judged(&file, report(vec![verdict]));
    assert!(judged.0 == outcome && judged.1.starts_with(note), "{judged:?}");
}

#[rstest]
#[case("[expect]", "start the file with `format = 1`")]
#[case("format = 2\nfuture = true", "format 2 is newer")]
#[case("format = 1\nhost = 'other'", "for the host other, and this run is on my-host")]
#[case("format = 1\nbrowser = 'firefox'", "for the browser firefox")]
#[case("format = 1\n[expect]\n'csp/laek' = { status = 'fail' }", "did you mean `csp/leak`?")]
#[case("format = 1\ncatalogue = 999\n[expect]\n'new/check' = { status = 'fail' }", "upgrade")]
#[case("format = 1\n[expect]\n'a/one' = { status = 'error' }", "cannot accept the status `error`")]
#[case("format = 1\n[expect]\n'a/one' = { status = 'failed' }", "did you mean `fail`?")]
#[case("format = 1\n[expect]\n'a/one' = { status = 'fail', case = [] }", "did you mean `cases`?")]
#[case("format = 1\n[expect]\n'a/one' = { status = 'skipped', cases = ['x'] }", "remove `cases`")]
#[case("format = 1\n[expect]\n'a/one' = 'fail'", "write a table, like")]
#[case("format = 1\n'a/one' = { status = 'fail' }", "unknown key `a/one`")]
#[case("format = 1\n[expect]\n\"\\u001b[2J\" = { status = 'fail' }", r"no check `\u{1b}[2J")]
fn a_bad_file_is_refused_with_its_place(#[case] text: &str, #[case] message: &str) {
    let error = parse(text).unwrap_err().to_string();
    assert!(error.contains(message) && error.contains("base.toml:"), "{error}");
}

const COMMENTED: &str = r#"# Ours.
format = 1 # for ever

[expect]
# About all of a.
"a/one" = { status = "fail", reason = "soon" }
"a/two" = {status="skipped"}   # no prompt
# About leaks.
"csp/leak" = { status = "fail", cases = ["ws"], reason = "tracked" } # beside
"#;

#[test]
fn an_update_keeps_comments_reasons_and_the_entries_of_checks_that_did_not_run() {
    let mut run = report(vec![verdict("a/one", Pass), failing_in("csp/leak", &["fetch", "ws"])]);
    run.run.unselected = 1;
    let (updated, changes) = parse(COMMENTED).unwrap().edited(&run, &TARGET).unwrap();
    assert_eq!(changes, ["a/one: fail -> pass", "csp/leak: fail (ws) -> fail (fetch, ws)"]);
    insta::assert_snapshot!(updated.text);
}

#[test]
fn a_new_entry_is_not_said_to_have_passed_and_its_cases_can_be_told_apart() {
    let run = report(vec![failing_in("csp/leak", &["fetch, twice", "ws"])]);
    let (_, changes) = parse("format = 1").unwrap().edited(&run, &TARGET).unwrap();
    assert_eq!(changes, ["csp/leak: not listed -> fail (fetch, twice; ws)"]);
}

#[test]
fn a_comment_outlives_the_last_entry_and_line_ends_are_kept() {
    let file = parse(&COMMENTED.replace('\n', "\r\n")).unwrap();
    let (updated, _) = file.edited(&report(vec![verdict("csp/leak", Pass)]), &TARGET).unwrap();
    assert!(updated.text.ends_with("# no prompt\r\n# About leaks.\r\n"), "{}", updated.text);
    assert!(!updated.text.replace("\r\n", "").contains(['\r', '\n']));
}

#[test]
fn inconclusive_is_recorded_only_beside_a_reason() {
    let run = report(vec![verdict("a/two", Inconclusive), verdict("a/one", Inconclusive)]);
    let (updated, changes) = parse(COMMENTED).unwrap().edited(&run, &TARGET).unwrap();
    let status = |key: &str| updated.baseline.expect[key].ending.status;
    assert_eq!((status("a/one"), status("a/two")), (Inconclusive, Skipped));
    assert!(changes[0].contains("not recorded"));
    assert_eq!(judged(&updated, run).0, Outcome::Findings);
}

#[rstest]
#[case(Report { complete: false, ..report(vec![verdict("a/one", Pass)]) })]
#[case(report(vec![verdict("a/one", Error)]))]
fn a_broken_run_updates_nothing(#[case] run: Report) {
    assert!(parse(COMMENTED).unwrap().edited(&run, &TARGET).unwrap_err().to_string().contains("not updated"));
}

#[rstest]
#[case::whole(0, Some(2), 2)]
#[case::part(1, Some(2), 1)]
#[case::run_of_the_first_release(0, None, 1)]
fn only_a_whole_run_raises_the_catalogue(
    #[case] unselected: usize,
    #[case] of_run: Option<u32>,
    #[case] written: u32,
) {
    let mut run = report(vec![verdict("a/one", Pass)]);
    (run.run.unselected, run.run.catalogue) = (unselected, of_run);
    let (updated, _) = parse("format = 1\ncatalogue = 1").unwrap().edited(&run, &TARGET).unwrap();
    assert_eq!(updated.baseline.catalogue, Some(written));
}

/// The same entries in each of TOML's spellings.
const SPELLINGS: [&str; 5] = [
    COMMENTED,
    "# Ours.\nformat = 1\n\n# One.\n[expect.'a/one']\nstatus = 'fail'\n\n# Leak.\n[expect.'csp/leak']\nstatus = 'fail'\ncases = [\n  'ws',\n]\n",
    "# Ours.\nformat = 1\n[expect]\n# One.\n'a/one'.status = 'fail'\n# Two.\n'a/two'.status = 'skipped'\n",
    "\u{feff}# Ours.\nformat = 1\nexpect = { 'a/one' = { status = 'fail' }, 'a/two' = { status = 'fail' } }",
    "# Ours.\nformat = 1",
];

fn any_verdict(id: &'static str) -> impl Strategy<Value = Verdict> {
    let statuses: Vec<Status> = vec![Pass, Fail, Skipped, Unsupported];
    prop_oneof![
        prop::sample::select(statuses).prop_map(move |status| verdict(id, status)),
        prop::collection::vec("ws|.{0,6}", 1..3)
            .prop_map(move |names| failing_in(id, &Vec::from_iter(names.iter().map(String::as_str)))),
    ]
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn after_an_update_the_same_run_is_green_and_changes_nothing(
        start in prop::sample::select(&SPELLINGS[..]),
        checks in (any_verdict("a/one"), any_verdict("a/two"), any_verdict("csp/leak")),
    ) {
        let run = report(vec![checks.0, checks.1, checks.2]);
        let (once, _) = parse(start).unwrap().edited(&run, &TARGET).unwrap();
        let (twice, changes) = once.edited(&run, &TARGET).unwrap();
        prop_assert_eq!(judged(&once, run).0, Outcome::Green);
        prop_assert!(changes.is_empty() && twice.text == once.text);
        for comment in start.lines().filter(|line| line.starts_with('#')) {
            prop_assert!(once.text.contains(comment), "{} is lost from:\n{}", comment, once.text);
        }
    }

    #[test]
    fn a_damaged_file_is_read_or_refused_with_its_name(place in 0..COMMENTED.len(), length in 0..9usize, new in "(?s).{0,4}") {
        let text = format!("{}{new}{}", &COMMENTED[..place], COMMENTED.get(place + length..).unwrap_or(""));
        if let Err(error) = parse(&text) {
            prop_assert!(error.to_string().contains("base.toml"), "{}", error);
        }
    }
}
