//! The options that decide between green and red, and the end of every command that produces a report.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use hostproof_evidence::baseline::{BaselineFile, Target};
use hostproof_evidence::check::Level;
use hostproof_evidence::redact::Redactor;
use hostproof_evidence::report::{self, Gate, Report, RunFolder, Spec, Terminal};
use hostproof_evidence::text;
use hostproof_harness::rig;

use crate::exit::{Exit, Failure, Outcome};

#[derive(clap::Args)]
#[command(next_help_heading = "Gate")]
pub struct GateArgs {
    /// Exit 1 for a check of this level or a stronger one [default: must]
    #[arg(long, value_name = "LEVEL")]
    #[arg(value_parser = PossibleValuesParser::new(["must", "should", "may", "advisory"]).try_map(|name| name.parse::<Level>()))]
    fail_on: Option<Level>,
    /// Which version of the MCP Apps specification decides the exit code [default: 2026-01-26]
    #[arg(long, value_name = "TEXT")]
    #[arg(value_parser = PossibleValuesParser::new(["2026-01-26", "draft"]).try_map(|name| name.parse::<Spec>()))]
    spec: Option<Spec>,
    /// Also exit 1 if a security check fails at any level, or if a `must` check or a security check was not tried
    #[arg(long)]
    pub strict: bool,
    /// Use this file instead of --fail-on: every check, at every level, must have the verdict that the file expects
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Record the verdicts in the baseline, keeping its comments and reasons
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
}

/// A gate, with the baseline that is to be updated if there is one.
pub struct Gating<'a> {
    pub gate: Gate,
    to_update: Option<BaselineFile>,
    target: Target<'a>,
}

impl GateArgs {
    /// Whether they make a gate of their own. `--strict` alone only adds to one.
    pub fn is_given(&self) -> bool {
        self.fail_on.is_some() || self.spec.is_some() || self.baseline.is_some()
    }

    /// The options that judge a later run in the same way.
    pub fn words(&self) -> Vec<String> {
        let options = [
            ("--fail-on", self.fail_on.map(|level| level.to_string())),
            ("--spec", self.spec.map(|spec| spec.to_string())),
            ("--baseline", self.baseline.as_ref().map(|path| path.display().to_string())),
        ];
        let with_values =
            options.into_iter().filter_map(|(name, value)| Some([name.into(), value?])).flatten();
        with_values.chain(self.strict.then(|| "--strict".into())).collect()
    }

    /// Reads the baseline, so that a mistake in it is found before any time is spent.
    pub fn open<'a>(&self, target: Target<'a>) -> Result<Gating<'a>, Failure> {
        let open = |path: &PathBuf| BaselineFile::open(path, &target, self.update_baseline);
        let file = self.baseline.as_ref().map(open).transpose().map_err(Failure::bad_input)?;
        let gate = Gate {
            fail_on: self.fail_on.unwrap_or(Gate::default().fail_on),
            spec: self.spec.unwrap_or_default(),
            strict: self.strict,
            baseline: file.as_ref().map(|file| file.baseline.clone()),
        };
        Ok(Gating { gate, to_update: file.filter(|_| self.update_baseline), target })
    }
}

impl Gating<'_> {
    /// Updates the baseline if that was asked, then concludes under this gate.
    pub fn conclude(self, mut report: Report, folder: &RunFolder, terminal: &Terminal) -> Outcome {
        report.run.gate = self.gate;
        let Some(mut file) = self.to_update else { return conclude(&report, folder, terminal) };
        let updated = file.update(&report, &self.target);
        if let Ok(changes) = &updated {
            let news = if changes.is_empty() { " is up to date" } else { ":" };
            terminal.say(&format!("\nThe baseline {}{news}", text::line(&file.baseline.file)));
            changes.iter().for_each(|change| terminal.say(&format!("  {}", text::line(change))));
        }
        report.run.gate.baseline = Some(file.baseline);
        // The evidence is written even when the baseline cannot be.
        match (conclude(&report, folder, terminal)?, updated) {
            (exit, Ok(_)) => Ok(exit),
            (Exit::AsExpected, Err(refusal)) => Err(refusal.into()),
            (exit, Err(refusal)) => {
                Failure::from(refusal).report();
                Ok(exit)
            }
        }
    }
}

/// Writes the report, shows it, and gives the exit code that its own gate calls for.
pub fn conclude(report: &Report, folder: &RunFolder, terminal: &Terminal) -> Outcome {
    folder.write(report)?;
    let judgement = report.judge();
    terminal.announce(report);
    terminal.finish(report, &judgement, folder.path());
    Ok(match judgement.outcome {
        report::Outcome::Green => Exit::AsExpected,
        report::Outcome::Findings => Exit::Findings,
        report::Outcome::Broken => Exit::Broken,
    })
}

/// The folder of `--out`, or else a new one that is named after what is tested.
pub fn claim_folder(out: Option<&Path>, name: &str, redactor: &Redactor) -> Result<RunFolder, Failure> {
    let by_default = format!("results/runs/{name}-{}", chrono::Utc::now().format("%Y%m%d-%H%M%S%.3f"));
    RunFolder::claim(out.unwrap_or(by_default.as_ref()), redactor).map_err(Failure::bad_input)
}

/// Adds what is known only once a run is over.
pub fn wrap_up(report: &mut Report, folder: &RunFolder, started: Instant) {
    let note = |log| format!("the log {log} was truncated at {} MiB", rig::LOG_LIMIT >> 20);
    report.run.notes.extend(rig::truncated_logs(&folder.logs()).into_iter().map(note));
    report.run.duration_ms = started.elapsed().as_millis() as u64;
}
