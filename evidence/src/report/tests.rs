//! Each format of a report, as a run's folder holds it.

use std::fs;
use std::path::Path;

use rstest::rstest;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::sample::{self, HOSTILE, assert_inert};
use super::*;
use crate::journal::{Entry, Kind, Party};
use crate::redact::Redactor;
use crate::verdict::Status;

/// Writes a run whose journal holds one entry for each of `data`.
fn written(report: &Report, data: Vec<Value>, redactor: &Redactor) -> TempDir {
    let out = TempDir::new().unwrap();
    let folder = RunFolder::claim(out.path(), redactor).unwrap();
    let journal = folder.journal().unwrap();
    journal.begin("scenario");
    for data in data {
        let summary = data.as_str().unwrap_or("a message").to_owned();
        journal.append(Kind::Bridge, (Party::View, Party::Host), "view-1", summary, data);
    }
    folder.write(report).unwrap();
    out
}

fn read(out: &TempDir, name: &str) -> String {
    fs::read_to_string(out.path().join(name)).unwrap()
}

fn closing(report: &Report) -> String {
    console::set_colors_enabled(false);
    terminal::closing(report, &report.judge(), Path::new("out"), &Redactor::default())
}

#[test]
fn every_format_has_its_snapshot() {
    let report = sample::mixed();
    let out = written(&report, vec![json!({"id": 1}); 3], &Redactor::default());
    insta::assert_snapshot!("report_json", read(&out, "report.json"));
    insta::assert_snapshot!("junit", read(&out, "junit.xml"));
    insta::assert_snapshot!("summary", read(&out, "summary.md"));
    insta::assert_snapshot!("terminal", closing(&report));
    insta::assert_snapshot!("annotations", github::annotations(&report, &report.judge()));
    let page = read(&out, "report.html");
    let main = page.split_once("<main>").unwrap().1.split_once("<script").unwrap().0;
    insta::assert_snapshot!("page", main);
    assert_eq!(StoredRun::open(out.path()).unwrap().report, report);
}

#[test]
fn hostile_text_stays_text() {
    let report = sample::hostile();
    let out = written(&report, vec![HOSTILE.into()], &Redactor::default());
    let page = read(&out, "report.html");
    for markup in [read(&out, "junit.xml"), page.clone()] {
        assert!(!markup.contains("<img src=x") && !markup.contains("javascript:"), "{markup}");
        assert_inert(markup.split("<script").next().unwrap());
    }
    assert_eq!(page.matches("</script>").count(), 2);
    assert_inert(&closing(&report));

    let annotations = github::annotations(&report, &report.judge());
    assert_inert(&annotations);
    assert_eq!(annotations.lines().count(), 2);
    assert!(annotations.lines().all(|line| line.starts_with("::error title=hostproof ")));

    let summary = read(&out, "summary.md");
    assert_inert(&summary);
    let prose = regex::Regex::new(r"(?m)^    .*$|`[^`\n]*`").unwrap().replace_all(&summary, "");
    assert!(["<img", "[z]", "@all", "y |"].iter().all(|markup| !prose.contains(markup)), "{prose}");
}

#[test]
fn a_hidden_value_is_in_no_file_even_across_a_cut() {
    let redactor = Redactor::default();
    redactor.hide("s3cr3t-value", "[secret]");
    redactor.hide("987654321", "[pin]");
    let mut report = sample::mixed();
    report.checks[1].observed = format!("{}s3cr3t-value{}", "x".repeat((8 << 10) - 8), "y".repeat(200));
    report.checks[1].cases[0].observed = "s3cr3t-value".into();
    (report.run.reproduce, report.run.broken) = ("--set k=s3cr3t-value".into(), Some("s3cr3t-value".into()));
    let straddling = format!("{}s3cr3t-value", "x".repeat((16 << 10) - 7));
    let data = vec!["s3cr3t-value".into(), json!({"s3cr3t-value": 987654321}), json!([straddling])];
    let out = written(&report, data, &redactor);
    for name in ["report.json", "report.html", "junit.xml", "summary.md", "journal.jsonl"] {
        let text = read(&out, name);
        assert!(!text.contains("s3cr3t") && !text.contains("987654321"), "{name}");
        assert!(text.contains("secret"), "{name}");
    }
}

#[test]
fn huge_entries_are_cut_and_say_so() {
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    let data = vec![json!({"html": "é".repeat(1 << 20)}), json!(vec![7; 100_000]), deep];
    let out = written(&sample::mixed(), data, &Redactor::default());
    let journal = read(&out, "journal.jsonl");
    assert_eq!(journal.lines().next(), Some(r#"{"format":1}"#));
    let entries: Vec<Entry> =
        journal.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect();
    for (entry, note) in entries.iter().zip(["2080768 more bytes cut", "more items cut", "deeper levels cut"])
    {
        assert!(entry.data.to_string().contains(note), "{note}");
    }
    assert!(entries.len() == 3 && journal.len() < 200_000 && read(&out, "report.html").len() < 60_000);
}

#[test]
fn the_page_does_not_grow_with_the_journal() {
    let size = |entries| {
        read(&written(&sample::mixed(), vec![json!({"id": 1}); entries], &Redactor::default()), "report.html")
            .len()
    };
    assert!(size(5000) < size(100) + 1000);
}

#[test]
fn the_summary_fits_a_pull_request_comment() {
    let mut failure = sample::verdict("a/b", Status::Fail);
    failure.observed = "<&>".repeat(2000);
    let numbered =
        |number: u32| crate::verdict::Verdict { subject: Some(number.to_string()), ..failure.clone() };
    let report = sample::report((0..500).map(numbered).collect());
    let summary = summary::render(&report, &report.judge());
    assert!(summary.len() < 65_536 && summary.contains("more, in report.html"));
}

#[test]
fn an_unfinished_run_is_an_error_in_junit_too() {
    let report = Report { complete: false, ..sample::report(vec![sample::verdict("a/b", Status::Pass)]) };
    let junit = junit::render(&report, &report.judge()).unwrap();
    assert!(junit.contains(r#"<error message="the run did not finish""#), "{junit}");
}

#[test]
fn a_folder_is_taken_only_from_an_earlier_run_that_has_ended() {
    let out = TempDir::new().unwrap();
    let claim = |path: &Path| RunFolder::claim(path, &Redactor::default());
    let first = claim(&out.path().join("run")).unwrap();
    assert_eq!(first.save_screenshot("../a b", b"1").unwrap(), "screenshots/---a-b.png");
    assert_eq!(first.save_screenshot("../a b", b"2").unwrap(), "screenshots/---a-b-2.png");
    fs::write(first.path().join("notes.txt"), "mine").unwrap();
    assert!(matches!(claim(first.path()), Err(FolderError::Busy(_))));
    assert!(matches!(claim(out.path()), Err(FolderError::Foreign(_))));
    assert!(matches!(claim(&first.path().join("notes.txt")), Err(FolderError::NotAFolder(_))));
    assert_eq!(fs::read_dir(first.path().join("screenshots")).unwrap().count(), 2);

    drop(first);
    let second = claim(&out.path().join("run")).unwrap();
    assert_eq!(fs::read_dir(second.path().join("screenshots")).unwrap().count(), 0);
    assert_eq!(fs::read_to_string(second.path().join("notes.txt")).unwrap(), "mine");
}

#[rstest]
#[case("screenshots/../report.json")]
#[case("report.json")]
#[case("screenshots/link.png")]
fn a_report_cannot_name_any_other_file_as_its_screenshot(#[case] relative: &str) {
    let out = written(&sample::mixed(), vec![], &Redactor::default());
    std::os::unix::fs::symlink("../report.json", out.path().join("screenshots/link.png")).unwrap();
    assert_eq!(read::screenshot(out.path(), relative), None);
}
