//! Made-up reports for the tests of gates, baselines, formats and comparisons.

use super::SourceInfo;
use super::{HostInfo, Report, RunInfo};
use crate::check::{Basis, Check, Level};
use crate::verdict::{Case, Status, Verdict};

/// Markup, terminal escapes and CI commands, as a host might send them.
pub const HOSTILE: &str = "</script><img src=x onerror=alert(1)>]]>&amp; \x1b[2J\x07\0\u{202e}\u{ffff}\n::error::x\r##[group]y | [z](w) @all";

pub fn verdict(id: &'static str, status: Status) -> Verdict {
    let check = Check {
        id,
        section: "section",
        requirement: "The requirement.",
        expected: "what a good host does",
        fix: "the usual fix",
        ..Check::BASE
    };
    Verdict { scenario: "scenario".into(), ..Verdict::new(&check, status, format!("what made it {status}")) }
}

pub fn failing_in(id: &'static str, names: &[&str]) -> Verdict {
    let case = |name: &str, status| Case {
        name: name.into(),
        status,
        observed: format!("{name} was {status}"),
        since: None,
    };
    let cases = names.iter().map(|name| case(name, Status::Fail)).chain([case("beacon", Status::Pass)]);
    Verdict { cases: cases.collect(), ..verdict(id, Status::Fail) }
}

pub fn report(checks: Vec<Verdict>) -> Report {
    let source =
        SourceInfo { name: "app".into(), pin: "my-host@1.2.3".into(), patches_sha256: Some("beef".into()) };
    let host = HostInfo {
        name: "my-host".into(),
        version: "1.2.3".into(),
        profile_sha256: "cafe".into(),
        sources: vec![source],
        ..HostInfo::default()
    };
    let run = RunInfo {
        hostproof: "0.0.0".into(),
        browser: "chromium 100.0".into(),
        isolation: "network namespace".into(),
        started: "2026-01-26T12:00:00Z".into(),
        duration_ms: 1500,
        reproduce: "hostproof run --host my-host.toml".into(),
        again: "hostproof run --host my-host.toml".into(),
        ..RunInfo::default()
    };
    Report { format: 1, complete: true, host, run, checks }
}

/// A little of everything.
pub fn mixed() -> Report {
    report(vec![
        verdict("resource/render", Status::Pass),
        Verdict { evidence: vec![2, 3], ..failing_in("csp/connect-blocked", &["websocket"]) },
        Verdict { level: Level::Advisory, basis: Basis::Field, ..verdict("csp/extra", Status::Fail) },
        Verdict { subject: Some("tool".into()), ..verdict("app/renders", Status::Inconclusive) },
        Verdict { level: Level::May, ..verdict("display/pip", Status::Unsupported) },
        verdict("consent/deny-blocks", Status::Skipped),
    ])
}

/// [`HOSTILE`] in every field that holds text.
pub fn hostile() -> Report {
    let text = || HOSTILE.to_owned();
    let mut report = report(vec![failing_in(HOSTILE, &[HOSTILE]), verdict("b/b", Status::Skipped)]);
    for verdict in &mut report.checks {
        (verdict.subject, verdict.spec) = (Some(text()), Some("javascript:alert(1)".into()));
        (verdict.requirement, verdict.expected, verdict.observed, verdict.fix) =
            (text(), text(), text(), text());
        verdict.screenshot = Some(text());
    }
    let Report { host, run, .. } = &mut report;
    (host.name, host.version, host.set) = (text(), text(), [(text(), text())].into());
    (run.browser, run.isolation, run.reproduce, run.again) = (text(), text(), text(), text());
    (run.broken, run.notes) = (Some(text()), vec![text()]);
    report
}

/// Asserts that nothing in `output` is a control character or a CI command.
pub fn assert_inert(output: &str) {
    assert!(output.contains("alert(1)"), "the text was lost:\n{output}");
    assert!(
        !output.contains(|c: char| c.is_control() && c != '\n' || "\u{202e}\u{ffff}".contains(c)),
        "{output}"
    );
    assert!(!output.contains("##["), "{output}");
    assert!(!output.lines().any(|line| line.trim_start().starts_with("::error::")), "{output}");
}
