//! Proves the checks: each one can fail, and none accuses a host or an app that keeps the rules.
//!
//! A trial runs some checks on one host or app, and compares the verdicts with what was declared for it. The caller
//! hands in the checks and the declarations, as a [`Suite`].

mod cases;
mod declaration;
mod plan;
mod trial;

use std::cell::RefCell;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use hostproof_evidence::verdict::Verdict;

use self::cases::Cases;
pub use self::declaration::{Declaration, FixtureApp, Suite};
pub use self::plan::Plan;
pub use self::trial::{Kind, Surprise, Trial};
use crate::runner::{Setup, Worker};
use crate::scheduler::{Queue, in_jobs};

/// A trial that has been played.
pub struct Played<'a> {
    pub trial: &'a Trial,
    pub verdicts: Vec<Verdict>,
    pub surprises: Vec<Surprise>,
    pub took: Duration,
}

/// How the whole selftest ended.
pub struct Summary<'a> {
    /// The trials that did not go as declared.
    pub surprising: Vec<&'a Trial>,
    /// How many of a host's checks were to be proved, and how many cases they have.
    pub checks: usize,
    pub cases: usize,
    /// Each check or case that no fault moves, as a phrase that follows "no fault moves".
    pub unproven: Vec<String>,
}

impl Summary<'_> {
    pub fn is_as_declared(&self) -> bool {
        self.surprising.is_empty() && self.unproven.is_empty()
    }
}

/// Plays the plan's trials in `jobs` browsers at once. Each job gets its own result of `setup`.
pub async fn run<'a>(
    plan: &'a Plan,
    jobs: usize,
    setup: impl Fn() -> Setup,
    on_played: impl Fn(&Played) -> Result<()>,
) -> Result<Summary<'a>> {
    let (cases, surprising) = (RefCell::new(Cases::default()), RefCell::new(Vec::new()));
    let job = async |trials: Queue<'a, Trial>| {
        let setup = setup();
        let (redactor, worker) = (setup.redactor.clone(), Worker::new(setup).await?);
        for trial in trials {
            let started = Instant::now();
            let verdicts = trial.play(&worker).await.map_err(|cause| {
                anyhow!(redactor.apply(&format!("in the trial of {}: {cause:#}", trial.name)))
            })?;
            cases.borrow_mut().take(trial, &verdicts);
            let surprises = trial.surprises(&verdicts);
            if !surprises.is_empty() {
                surprising.borrow_mut().push(trial);
            }
            on_played(&Played { trial, verdicts, surprises, took: started.elapsed() })?;
        }
        worker.finish().await;
        Ok(())
    };
    in_jobs(&plan.trials, jobs, job).await?;
    let cases = cases.into_inner();
    let unproven_checks = plan.unproven.iter().map(ToString::to_string);
    Ok(Summary {
        surprising: surprising.into_inner(),
        checks: plan.selected.len(),
        cases: cases.count(&plan.selected),
        unproven: unproven_checks.chain(cases.unproven(&plan.selected)).collect(),
    })
}
