//! Proves the checks on the reference host: each can fail, and none accuses a host that is within its rights.

mod apps;
mod cases;
mod plan;
mod table;
mod trial;

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, anyhow};
use hostproof_harness::browser::BrowserOptions;
use hostproof_harness::runner::{Event, Host, Setup, Worker};
use hostproof_harness::source::Prepared;
use hostproof_harness::verdict::{Verdict, count_sightings};
use hostproof_harness::{profile, rig};

use self::cases::Cases;
use self::plan::Plan;
use self::trial::Trial;
use crate::exit::{Exit, Failure, Outcome};
use crate::output::print;
use crate::signals::interruption;

/// Prove that every check can fail, and that none accuses a correct host
///
/// The clean reference host must pass everything. Each fault must move the checks that it declares and no others in
/// their scenarios, and some fault must move each case of each check. A variant must end each check as it declares,
/// and breaks no rule of a specification. Each fixture app must move the app checks that it declares.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hostproof selftest --quick
  hostproof selftest 'csp/*'
  hostproof selftest no-teardown opaque-view")]
pub struct Args {
    /// Checks, with the faults that prove them; or faults and variants [default: all]
    #[arg(value_name = "GLOB")]
    globs: Vec<String>,
    /// Try each variant only on the checks that it bears on, and the clean host only over stdio
    #[arg(long)]
    quick: bool,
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
        let Plan { trials, selected, unproven } =
            Plan::new(&self.globs, self.quick).map_err(Failure::bad_input)?;
        let load = |trial: &Trial| {
            Ok(Host { loaded: profile::load(plan::HOST, &trial.set)?, prepared: Prepared::default() })
        };
        let hosts = trials.iter().map(load).collect::<Result<Vec<_>>>()?;
        let apps = apps::Trials::new(&self.globs, self.quick)?;
        rig::isolate();
        super::block_on(async {
            let started = Instant::now();
            let queue = RefCell::new(trials.iter().zip(&hosts));
            let cases = RefCell::default();
            let job = |_| self.job(|| queue.borrow_mut().next(), &cases);
            let jobs = (0..self.jobs.get().min(trials.len())).map(job);
            let astray = tokio::select! {
                astray = futures::future::try_join_all(jobs) => astray?.concat(),
                number = interruption() => return Ok(Exit::Signal(number)),
            };
            let cases = cases.take();
            let unproven =
                Vec::from_iter(unproven.into_iter().map(String::from).chain(cases.unproven(&selected)));
            if !trials.is_empty() {
                let proved = (selected.len(), cases.count(&selected));
                print(&table::summary(&trials, &astray, proved, &unproven, started.elapsed()))?;
            }
            let apps_held = tokio::select! {
                held = apps.run(self.jobs.get(), || self.setup()) => held?,
                number = interruption() => return Ok(Exit::Signal(number)),
            };
            Ok(if astray.is_empty() && unproven.is_empty() && apps_held {
                Exit::AsExpected
            } else {
                Exit::Findings
            })
        })
    }

    /// Plays trials in one browser until there are no more. Returns those that did not go as declared.
    async fn job<'a>(
        &self,
        next: impl Fn() -> Option<(&'a Trial, &'a Host)>,
        cases: &RefCell<Cases>,
    ) -> Result<Vec<&'a Trial>> {
        let setup = self.setup();
        let (redactor, worker) = (setup.redactor.clone(), Worker::new(setup).await?);
        let mut astray = Vec::new();
        while let Some((trial, host)) = next() {
            let started = Instant::now();
            let verdicts = play(&worker, trial, host).await.map_err(|cause| {
                anyhow!(redactor.apply(&format!("in the trial of {}: {cause:#}", trial.name)))
            })?;
            print(&table::row(trial, &verdicts, started.elapsed()))?;
            cases.borrow_mut().take(trial, &verdicts);
            if !trial.surprises(&verdicts).is_empty() {
                astray.push(trial);
            }
        }
        worker.finish().await;
        Ok(astray)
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

async fn play(worker: &Worker, trial: &Trial, host: &Host) -> Result<Vec<Verdict>> {
    let verdicts = RefCell::new(Vec::new());
    let keep = |event| {
        if let Event::Verdict(verdict) = event {
            verdicts.borrow_mut().push(*verdict);
        }
    };
    worker.run(host, &trial.scenarios, &keep).await?;
    let mut verdicts = verdicts.into_inner();
    count_sightings(&mut verdicts);
    Ok(verdicts)
}
