//! `hostproof selftest`: its options, its table and its exit code.

mod suite;
mod table;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use hostproof_harness::browser::BrowserOptions;
use hostproof_harness::os::signals::interruption;
use hostproof_harness::rig;
use hostproof_harness::runner::Setup;
use hostproof_harness::scheduler::{Part, Stop, unless_interrupted};
use hostproof_harness::selftest::{self, Plan, Played};

use crate::exit::{Exit, Failure, Outcome};
use crate::output::print;

/// Prove that every check can fail, and that no check fails a correct host
///
/// The clean reference host must pass everything. Each fault must change the verdicts that it declares, and no
/// others in the same scenarios. Each case of each check must be caught by some fault. Each variant and each fixture
/// app must get the verdicts that it declares. A variant breaks no specification, unless it is marked as incomplete.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hostproof selftest --quick
  hostproof selftest 'csp/*'
  hostproof selftest no-teardown opaque-view")]
pub struct Args {
    /// Checks, with the faults that prove them; or faults and variants [default: all]
    #[arg(value_name = "GLOB")]
    globs: Vec<String>,
    /// Try each fault, variant and broken app only on the checks that it names, and the clean host only over stdio
    #[arg(long)]
    quick: bool,
    /// Play the trials as guided runs. No verdict may contradict a declared one, and each fault must still be caught
    #[arg(long)]
    guided: bool,
    /// Play only this part of the trials. Only an undivided selftest can show that some fault moves each case
    #[arg(long, value_name = "I/N")]
    shard: Option<Part>,
    /// How many hosts to run at once, each with its own browser
    #[arg(long, value_name = "N", default_value = "3")]
    jobs: NonZeroUsize,
    /// Multiply every time limit, for a slow or busy machine
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = crate::host_args::parse_factor)]
    time_scale: f64,
    /// The Chromium to use
    #[arg(long, value_name = "FILE")]
    browser_path: Option<PathBuf>,
    /// Its chromedriver
    #[arg(long, value_name = "FILE")]
    driver_path: Option<PathBuf>,
    /// Give each site's frames a process of their own, as Chromium does for users. It is slower
    #[arg(long)]
    site_isolation: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let plan = Plan::new(&suite::suite(), &self.globs, self.quick).map_err(Failure::bad_input)?;
        let mut plan = if self.guided { plan.guided() } else { plan };
        if let Some(part) = self.shard {
            plan = plan.shard(part);
            if plan.trials.is_empty() {
                let cause = anyhow::anyhow!("the shard {part} has no trial; use fewer shards");
                return Err(Failure::bad_input(cause));
            }
        }
        if plan.trials.iter().any(|trial| trial.kind == selftest::Kind::App) {
            let unproved = |why| anyhow::anyhow!("the app checks cannot be proved: {why}");
            hostproof_harness::app::obtain_axe().map_err(unproved)?;
        }
        rig::isolate();
        super::block_on(async {
            let started = Instant::now();
            let print_row = |played: &Played| Ok(print(&table::row(played))?);
            let trials = selftest::run(&plan, self.jobs.get(), || self.setup(), print_row);
            let summary = match unless_interrupted(interruption(), trials).await {
                Ok(summary) => summary,
                Err(Stop::Signal(number)) => return Ok(Exit::Signal(number)),
                Err(Stop::Error(error)) => return Err(error.into()),
            };
            print(&table::summary(&plan, &summary, started.elapsed()))?;
            Ok(if summary.is_as_declared() && !plan.trials.is_empty() {
                Exit::AsExpected
            } else {
                Exit::Findings
            })
        })
    }

    /// Keeps no evidence: each surprise comes with the `run` command that does.
    fn setup(&self) -> Setup {
        let (browser_path, driver_path) = (self.browser_path.clone(), self.driver_path.clone());
        Setup {
            browser: BrowserOptions {
                browser_path,
                driver_path,
                site_isolation: self.site_isolation,
                ..BrowserOptions::default()
            },
            time_scale: self.time_scale,
            ..Setup::without_evidence()
        }
    }
}
