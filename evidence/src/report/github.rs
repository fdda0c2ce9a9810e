//! Annotations and the step summary, for a run inside GitHub Actions.

use std::fs::File;
use std::io::Write;

use super::wording::{Folded, account, fold};
use super::{Judgement, Outcome, Report, Standing, summary};
use crate::text;
use crate::verdict::{Status, Verdict};

/// Tells GitHub of the outcome, if this is one of its jobs. `report` must be redacted already.
pub(super) fn announce(report: &Report, judgement: &Judgement) {
    if std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
        _ = std::io::stdout().write_all(annotations(report, judgement).as_bytes());
    }
    if let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) {
        let summary = summary::render(report, judgement) + "\n";
        let file = File::options().create(true).append(true).open(path);
        if let Err(error) = file.and_then(|mut file| file.write_all(summary.as_bytes())) {
            eprintln!("warning: cannot write the step summary: {error}; the same text is in summary.md");
        }
    }
}

pub(super) fn annotations(report: &Report, judgement: &Judgement) -> String {
    let mut commands = String::new();
    let has_no_check = judgement.outcome != Outcome::Green && judgement.unexpected.is_empty();
    if !report.is_whole() || has_no_check || !judgement.gone.is_empty() {
        let cause = report.run.broken.as_ref().unwrap_or(&judgement.reason);
        commands += &command("error", &report.title(), &text::block(cause, ""));
    }
    let (errors, others): (Vec<_>, Vec<_>) =
        judgement.over(report).partition(|(_, standing)| standing.is_unexpected());
    let is_warning = |(verdict, standing): &(&Verdict, &Standing)| {
        matches!(standing, Standing::Tolerated(_)) && verdict.status == Status::Fail
    };
    // GitHub shows only ten of each kind, so one cause must not use them up.
    for (kind, shown) in [("error", errors), ("warning", others.into_iter().filter(is_warning).collect())] {
        for Folded { verdict, standing, followers } in fold(report, &shown) {
            let more =
                if followers.is_empty() { String::new() } else { format!(", and {} more", followers.len()) };
            let title = format!("{} ({}){more}", verdict.key(), verdict.qualified(verdict.status));
            commands += &command(kind, &title, &account(report, verdict, standing));
        }
    }
    commands
}

fn command(kind: &str, title: &str, message: &str) -> String {
    let escape = |text: &str| text.replace('%', "%25").replace('\n', "%0A");
    let title = escape(&text::line(&format!("hostproof {title}"))).replace(':', "%3A").replace(',', "%2C");
    format!("::{kind} title={title}::{}\n", escape(message))
}
