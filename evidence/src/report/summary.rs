//! summary.md: the run in a form that fits a pull request comment.

use super::wording::{Folded, by_level, fold, not_run, observed, provenance};
use super::{Judgement, Outcome, Report, Standing};
use crate::text::{self, code, count, cut, markdown};
use crate::verdict::{Status, Verdict, list_cases};

/// Bytes for each of the five lists. A GitHub comment holds 65,536 characters.
const LIST_LIMIT: usize = 11_000;
const TEXT_LIMIT: usize = 600;

pub(super) fn render(report: &Report, judgement: &Judgement) -> String {
    let mark = match judgement.outcome {
        Outcome::Green => "✅",
        Outcome::Findings => "❌",
        Outcome::Broken => "⚠️",
    };
    let mut parts = vec![
        format!("## {mark} hostproof: {}", short(&report.title())),
        format!("**{}:** {}.", judgement.word(), short(&judgement.headline)),
    ];
    parts.extend(report.run.broken.iter().map(|cause| fenced(&cut(cause, 2000))));
    parts.extend(report.run.notes.iter().take(5).map(|note| format!("> Note: {}", short(note))));
    if !report.checks.is_empty() {
        parts.push(counts(report));
    }
    let (unexpected, others): (Vec<_>, Vec<_>) =
        judgement.over(report).partition(|(_, standing)| standing.is_unexpected());
    if !unexpected.is_empty() {
        parts.push("### Unexpected".into());
        let in_full = |item: &Folded| in_full(report, item.verdict, item.standing) + &followers(item);
        parts.push(list(fold(report, &unexpected).iter().map(in_full)));
    }
    let failing: Vec<_> = others
        .into_iter()
        .filter(|(verdict, _)| matches!(verdict.status, Status::Fail | Status::Inconclusive))
        .collect();
    if !failing.is_empty() {
        let title = format!("Not passing, and not gating: {}", count(failing.len(), "check"));
        let line = |item: &Folded| heading(report, item.verdict, item.standing) + &followers(item);
        parts.push(folded(&title, &list(fold(report, &failing).iter().map(line))));
    }
    if !judgement.upgraded.is_empty() {
        let title =
            format!("Changed by the upgrade of hostproof: {}", count(judgement.upgraded.len(), "check"));
        let lines =
            judgement.upgraded.iter().map(|change| format!("- {}: {}", code(&change.check), change.why));
        parts.push(folded(&title, &list(lines)));
    }
    if !report.run.unreached.is_empty() {
        let title = format!("Never reached: {}", count(report.run.unreached.len(), "check"));
        parts.push(folded(&title, &list(report.run.unreached.iter().map(|key| format!("- {}", code(key))))));
    }
    let absent = not_run(report);
    if !absent.is_empty() {
        let title =
            format!("Not run: {}", count(absent.iter().map(|group| group.checks.len()).sum(), "check"));
        let lines = absent.iter().map(|group| {
            let keys: Vec<_> = group.checks.iter().map(|verdict| code(&verdict.key())).collect();
            format!("- **{}**, {}: {}", group.status, short(group.why), keys.join(", "))
        });
        parts.push(folded(&title, &list(lines)));
    }
    let facts = provenance(report).into_iter().take(24);
    let facts: Vec<_> =
        facts.map(|(name, value)| format!("- {}: {}", short(&name), code(&cut(&value, 300)))).collect();
    parts.push(folded("Provenance", &facts.join("\n")));
    parts.join("\n\n") + "\n"
}

fn short(text: &str) -> String {
    markdown(&cut(text, TEXT_LIMIT))
}

fn fenced(text: &str) -> String {
    // Indented, because no content can end such a block early.
    format!("    {}", text::block(text, "    "))
}

fn folded(title: &str, body: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{body}\n\n</details>")
}

fn counts(report: &Report) -> String {
    let names = Status::SHOWN.map(|status| status.to_string());
    let mut rows =
        vec![format!("| level | {} |", names.join(" | ")), format!("|---|{}", "--:|".repeat(names.len()))];
    for (level, counts) in by_level(report) {
        rows.push(format!("| {level} | {} |", counts.map(|count| count.to_string()).join(" | ")));
    }
    rows.join("\n")
}

/// As many items as fit, and how many did not.
fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let (total, mut size) = (items.len(), 0);
    let mut kept: Vec<_> = items
        .take_while(|item| {
            size += item.len() + 1;
            size <= LIST_LIMIT
        })
        .collect();
    if kept.len() < total {
        kept.push(format!("- … and {} more, in report.html", total - kept.len()));
    }
    kept.join("\n")
}

fn heading(report: &Report, verdict: &Verdict, standing: &Standing) -> String {
    let level = report.run.gate.level(verdict);
    format!(
        "- **{}** {} ({level}): {}",
        verdict.qualified(verdict.status),
        code(&verdict.key()),
        short(standing.note())
    )
}

fn followers(item: &Folded) -> String {
    let keys: Vec<_> = item.followers.iter().map(|follower| code(&follower.key())).collect();
    if keys.is_empty() { String::new() } else { format!("\n  - Explains: {}", keys.join(", ")) }
}

fn in_full(report: &Report, verdict: &Verdict, standing: &Standing) -> String {
    let failed = verdict.status == Status::Fail;
    let cases = list_cases(&verdict.ending().cases);
    let fields = [
        ("Requirement", short(&verdict.requirement)),
        ("Expected", short(&verdict.expected)),
        ("Observed", short(&observed(verdict))),
        ("Failing cases", short(&cases)),
        ("Fix", if failed { short(&verdict.fix) } else { String::new() }),
        (
            "Again",
            Some(report.again(verdict))
                .filter(|again| !again.is_empty())
                .map(|again| code(&again))
                .unwrap_or_default(),
        ),
    ];
    let fields = fields.iter().filter(|(_, value)| !value.is_empty());
    fields.fold(heading(report, verdict, standing), |item, (name, value)| {
        format!("{item}\n  - {name}: {value}")
    })
}
