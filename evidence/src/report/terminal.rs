//! A run as it reads in a terminal or a CI log: a line for each verdict as it comes, then the failures in full.

use std::cell::Cell;
use std::io::{IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use console::{Style, style};
use indicatif::{HumanDuration, ProgressBar, ProgressState, ProgressStyle};

use super::data::redact_verdict;
use super::wording::{Folded, account, fold};
use super::{Finding, Gate, Judgement, Outcome, Report, Standing};
use crate::redact::Redactor;
use crate::text;
use crate::verdict::{Status, Verdict};

const INDENT: &str = "      ";
/// How often a log, which has no progress bar, is told of the progress.
const LOG_INTERVAL: Duration = Duration::from_secs(60);

pub struct Terminal {
    progress: ProgressBar,
    last_logged: Cell<Duration>,
    redactor: Redactor,
    gate: Gate,
}

impl Terminal {
    /// Shows progress towards `total` verdicts when standard error is a terminal.
    pub fn new(total: usize) -> Self {
        let progress = ProgressBar::hidden();
        progress.set_length(total as u64);
        if std::io::stderr().is_terminal() && total > 0 {
            let look = ProgressStyle::with_template(
                "{spinner} {pos}/{len} {bar:24} {elapsed}, about {left} left  {wide_msg}",
            );
            let left = |state: &ProgressState, out: &mut dyn std::fmt::Write| {
                let left = time_left(state.elapsed(), state.pos(), state.len().unwrap_or(0));
                _ = out.write_str(left.as_deref().unwrap_or("?"));
            };
            progress.set_style(look.unwrap_or_else(|_| ProgressStyle::default_bar()).with_key("left", left));
            progress.set_draw_target(indicatif::ProgressDrawTarget::stderr());
        }
        Self { progress, last_logged: Cell::default(), redactor: Redactor::default(), gate: Gate::default() }
    }

    /// Hides from the terminal what is hidden from the run's folder.
    pub fn redacting(self, redactor: &Redactor) -> Self {
        Self { redactor: redactor.clone(), ..self }
    }

    /// Shows each check at the level that it has under `gate`.
    pub fn under(self, gate: &Gate) -> Self {
        Self { gate: gate.clone(), ..self }
    }

    pub fn scenario(&self, name: &str) {
        self.progress.set_message(text::line(name));
        // Not before now: the ticker is a thread, and isolation needs the process to have only one.
        if !self.progress.is_hidden() {
            self.progress.enable_steady_tick(Duration::from_millis(120));
        }
    }

    pub fn verdict(&self, verdict: &Verdict) {
        let mut verdict = verdict.clone();
        redact_verdict(&mut verdict, &self.redactor);
        let status = colour(verdict.status).apply_to(format!("{:<12}", verdict.status));
        let mut line = format!("{status} {:<8} {}", self.gate.level(&verdict), text::line(&verdict.key()));
        line = verdict.qualified(line);
        if verdict.status != Status::Pass {
            let first = text::line(verdict.observed.lines().next().unwrap_or_default());
            line += &format!("  {}", style(console::truncate_str(&first, 160, "…")).dim());
        }
        self.progress.inc(1);
        self.say(&line);
        self.log_progress();
    }

    fn log_progress(&self) {
        let (elapsed, done, total) =
            (self.progress.elapsed(), self.progress.position(), self.progress.length().unwrap_or(0));
        if self.progress.is_hidden() && done < total && elapsed > self.last_logged.get() + LOG_INTERVAL {
            self.last_logged.set(elapsed);
            let left = time_left(elapsed, done, total).map(|left| format!(", about {left} left"));
            _ = writeln!(std::io::stderr(), "{done} of {total} checks done{}", left.unwrap_or_default());
        }
    }

    /// Prints a line of our own above the progress bar.
    pub fn say(&self, line: &str) {
        // A closed pipe must not end the run: the folder is what counts.
        self.progress.suspend(|| _ = writeln!(std::io::stdout(), "{line}"));
    }

    pub fn finish(&self, report: &Report, judgement: &Judgement, folder: &Path) {
        self.progress.finish_and_clear();
        let here = std::env::current_dir().unwrap_or_default();
        let folder = folder.strip_prefix(here).unwrap_or(folder);
        let closing = closing(&report.redacted(&self.redactor), judgement, folder, &self.redactor);
        self.say(&closing);
        if let Some(cause) = &report.run.broken {
            _ = writeln!(std::io::stderr(), "error: {}", text::block(&self.redactor.apply(cause), ""));
        }
    }

    /// Inside GitHub Actions, adds annotations and the step summary.
    pub fn announce(&self, report: &Report) {
        let report = report.redacted(&self.redactor);
        super::github::announce(&report, &report.judge());
    }
}

/// By the mean of the whole run, since verdicts come in bursts. The first few also carry the start and the tour.
fn time_left(elapsed: Duration, done: u64, total: u64) -> Option<String> {
    let left = || HumanDuration(elapsed.mul_f64(total.saturating_sub(done) as f64 / done as f64));
    (done > total / 10).then(|| format!("{:#}", left()))
}

fn colour(status: Status) -> Style {
    match status {
        Status::Pass => Style::new().green(),
        Status::Fail => Style::new().red().bold(),
        Status::Error => Style::new().magenta().bold(),
        Status::Inconclusive => Style::new().yellow(),
        Status::Unsupported | Status::Skipped => Style::new().dim(),
    }
}

/// The failures in full, with those that gate last, where the eye lands; then the outcome.
pub(super) fn closing(report: &Report, judgement: &Judgement, folder: &Path, redactor: &Redactor) -> String {
    let mut lines = vec![String::new()];
    let tolerated = judgement.over(report).filter(|(verdict, standing)| {
        matches!(standing, Standing::Tolerated(_)) && verdict.status == Status::Fail
    });
    let unexpected = judgement.over(report).filter(|(_, standing)| standing.is_unexpected());
    let mut causes = std::collections::HashSet::new();
    let mut repeated = 0;
    // What gates is never folded under what does not.
    let groups = [Vec::from_iter(tolerated), Vec::from_iter(unexpected)];
    for Folded { verdict, standing, followers } in groups.iter().flat_map(|shown| fold(report, shown)) {
        // One cause is told once, however many checks it stopped; each has had its line above.
        if verdict.status != Status::Fail
            && verdict.status != Status::Pass
            && !causes.insert(&verdict.observed)
        {
            repeated += 1 + followers.len();
            continue;
        }
        let status = colour(verdict.status).apply_to(verdict.status.to_string().to_uppercase());
        let key = style(text::line(&verdict.key())).bold();
        lines.push(format!("{status}  {}  {key}", report.run.gate.level(verdict)));
        lines.extend(account(report, verdict, standing).lines().map(|line| format!("{INDENT}{line}")));
        if !followers.is_empty() {
            let keys = Vec::from_iter(followers.iter().map(|follower| follower.key())).join(", ");
            let count = text::count(followers.len(), "other check");
            lines.push(format!("{INDENT}{:<10}{count}: {}", "explains", text::line(&keys)));
        }
        lines.push(String::new());
    }
    if repeated > 0 {
        lines.push(format!("The causes above also stopped {}.\n", text::count(repeated, "other check")));
    }
    let field = |name: &str, value: &str| format!("{name:<8}{}", text::block(value, "        "));
    for Finding { check, why } in &judgement.upgraded {
        lines.push(field("upgrade", &text::line(&format!("{check}: {why}"))));
    }
    if !judgement.upgraded.is_empty() {
        lines.push(field(
            "upgrade",
            "These changes do not make the run red. Review them, and record them with --update-baseline.",
        ));
    }
    if !report.run.unreached.is_empty() {
        lines.push(field("not run", &text::line(&report.run.unreached.join(", "))));
    }
    lines.extend(report.run.notes.iter().map(|note| field("note", note)));
    let seconds = report.run.duration_ms as f64 / 1000.0;
    lines.push(field("host", &report.title()));
    if report.run.isolation.starts_with("not ") {
        lines.push(field("network", &report.run.isolation));
    }
    lines.push(field("checks", &format!("{} in {seconds:.1} s", report.tally())));
    lines.push(field("report", &folder.join(super::layout::PAGE).display().to_string()));
    if report.run.bundle.is_some() {
        let folder = folder.display().to_string();
        lines.push(field(
            "repeat",
            &format!("hostproof reproduce {}", shlex::try_quote(&folder).unwrap_or_default()),
        ));
    }
    let look = if judgement.outcome == Outcome::Green { Style::new().green() } else { Style::new().red() };
    let word = look.bold().apply_to(format!("{:<8}", judgement.word().to_uppercase()));
    lines.push(format!("{word}{}", text::line(&redactor.apply(&judgement.headline))));
    lines.join("\n")
}
