use std::path::PathBuf;

use anyhow::anyhow;
use hostproof_evidence::baseline::Target;
use hostproof_evidence::compare::Shards;
use hostproof_evidence::redact::Redactor;
use hostproof_evidence::report::{RunFolder, StoredRun, Terminal};
use hostproof_harness::bundle::Bundle;

use super::run::{refuse_replaced, split_gate};
use crate::catalogue;
use crate::exit::{Failure, Outcome};
use crate::gating::{GateArgs, conclude};

/// Join the shards of a run into one report, and exit as the whole run would
///
/// Without any of the options under "Gate", it uses the rules and the baseline that the shards were run with.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hostproof merge shards/* --out evidence")]
pub struct Args {
    /// The folder of every shard
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,
    /// The folder for the merged run: new, empty, or written by hostproof
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    gate: GateArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let shards = self.gather().map_err(Failure::bad_input)?;
        let reports: Vec<_> = shards.reports().collect();
        // The profile is not at hand, so its own checks are known only from the shards.
        let shard_ids = reports.iter().flat_map(|report| report.named_checks());
        let checks: Vec<_> = catalogue::checks().iter().map(|check| check.id).chain(shard_ids).collect();
        let gating = self.gate.open(Target {
            host: reports.first().map_or("", |report| &report.host.name),
            browser: reports.iter().map(|report| report.browser_name()).max().unwrap_or_default(),
            checks: &checks,
        })?;
        let folder = RunFolder::claim(&self.out, &Redactor::default()).map_err(Failure::bad_input)?;
        let (mut report, terminal, mut bundle) =
            (shards.join(&folder)?, Terminal::new(0), Bundle::of_shards(&shards));
        let is_made_strict = self.gate.strict && !report.run.gate.strict;
        report.run.gate.strict |= is_made_strict;
        report.run.bundle.take_if(|_| bundle.is_none());
        let exit = match self.gate.is_given() {
            true => gating.conclude(report, &folder, &terminal)?,
            false => conclude(&report, &folder, &terminal)?,
        };
        if let Some(bundle) = &mut bundle {
            if self.gate.is_given() {
                let (words, baseline) = split_gate(&self.gate);
                bundle.arguments_mut().gate = words;
                bundle.take_baseline(baseline.as_deref());
            } else if is_made_strict {
                bundle.arguments_mut().gate.push("--strict".into());
            }
            bundle.write(&folder)?;
        }
        Ok(exit)
    }

    fn gather(&self) -> anyhow::Result<Shards> {
        let runs = self.runs.iter().map(|path| StoredRun::open(path)).collect::<Result<Vec<_>, _>>()?;
        let out = self.out.canonicalize().ok();
        if let Some(run) = runs.iter().find(|run| out.is_some() && run.folder.canonicalize().ok() == out) {
            return Err(anyhow!(
                "--out would replace {}, which is being merged; choose another folder",
                run.name
            ));
        }
        refuse_replaced(&self.out, split_gate(&self.gate).1)?;
        let shards = Shards::gather(runs)?;
        let gates: Vec<_> = shards.reports().map(|report| &report.run.gate).collect();
        if !self.gate.is_given() && gates.iter().any(|gate| Some(gate) != gates.first()) {
            return Err(anyhow!(
                "the shards were run under different gates; give merge a --baseline or a --fail-on"
            ));
        }
        Ok(shards)
    }
}
