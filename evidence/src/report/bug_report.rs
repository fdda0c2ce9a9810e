//! A finding as the text of an issue, in Markdown, for someone to send to the host's maintainers.

use super::Report;
use crate::text::{code, markdown};
use crate::verdict::{Status, Verdict};

/// `None` for a verdict that is no finding of its own.
pub(super) fn of(report: &Report, verdict: &Verdict) -> Option<String> {
    if verdict.status != Status::Fail || report.cause_of(verdict).is_some() {
        return None;
    }
    let standing = match verdict.is_released_must() {
        true => "This is a MUST of a released specification.".into(),
        false => format!(
            "Its level is {} and its basis is {}, so no released MUST is broken.",
            verdict.level, verdict.basis
        ),
    };
    let link =
        super::template::link(verdict.spec.as_deref()).filter(|link| !link.contains(['<', '>', ' ', '\n']));
    let link = link.map(|link| format!(" See <{link}>.")).unwrap_or_default();
    let failed = verdict.cases.iter().filter(|case| case.status == Status::Fail);
    let cases = Vec::from_iter(
        failed.map(|case| format!("- {}: {}", markdown(&case.name), markdown(&case.observed))),
    );
    let (run, settings) = (&report.run, report.settings());
    let setting = [report.title(), settings, run.browser.clone(), format!("hostproof {}", run.hostproof)];
    let setting =
        Vec::from_iter(setting.iter().filter(|part| !part.is_empty()).map(|part| markdown(part))).join(", ");
    let parts = [
        ("The requirement", format!("{} {standing}{link}", markdown(&verdict.requirement))),
        ("Expected", markdown(&verdict.expected)),
        ("Seen", if cases.is_empty() { markdown(&verdict.observed) } else { cases.join("\n") }),
        ("To see it again", format!("{}\n\nIt was seen on {setting}.", code(&report.again(verdict)))),
        ("The usual fix", markdown(&verdict.fix)),
    ];
    let parts = parts
        .iter()
        .filter(|(_, body)| !body.is_empty())
        .map(|(title, body)| format!("\n### {title}\n\n{body}\n"));
    Some(format!(
        "## {} fails {}\n{}",
        markdown(&report.title()),
        code(&verdict.key()),
        String::from_iter(parts)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::sample::{self, assert_inert, report, verdict};

    #[test]
    fn a_finding_has_all_that_a_maintainer_needs() {
        let report = report(vec![verdict("a/fails", Status::Fail), verdict("a/passes", Status::Pass)]);
        insta::assert_snapshot!(of(&report, &report.checks[0]).unwrap());
        assert_eq!(of(&report, &report.checks[1]), None);
    }

    #[test]
    fn hostile_text_stays_text() {
        let report = sample::hostile();
        assert_inert(&String::from_iter(report.checks.iter().filter_map(|verdict| of(&report, verdict))));
    }
}
