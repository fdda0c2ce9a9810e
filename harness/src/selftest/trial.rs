//! One run of a host or of a fixture app in the selftest, and how each of its checks must end.

use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::Result;
use hostproof_evidence::check::{Check, Level};
use hostproof_evidence::verdict::{Status, Verdict, count_sightings};

use crate::app::plan::Plan;
use crate::app::{self, Address, AppChecks, Options};
use crate::guided::GuidedChecks;
use crate::profile::Names;
use crate::rig::{self, Workspace, WorkspaceOptions};
use crate::runner::{Event, Host, Worker};
use crate::scenario::{Scenario, select};
use crate::scheduler::Work;
use crate::session::Job;
use crate::session::Setup;
use crate::source::Prepared;
use crate::{profile, scheduler};

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Clean,
    Variant,
    Fault,
    App,
}

pub struct Trial {
    pub kind: Kind,
    pub name: String,
    /// The checks that must end otherwise than in `pass`.
    pub declared: BTreeMap<&'static str, Status>,
    pub(super) target: Target,
}

pub(super) enum Target {
    /// A built-in profile, with values for its variables.
    Host { profile: &'static str, set: Vec<(String, String)>, scenarios: Vec<Scenario> },
    /// The same, with the profile playing the person of a guided run.
    Guided { profile: &'static str, set: Vec<(String, String)>, scenarios: Vec<Scenario> },
    /// See [`super::FixtureApp`].
    App { arguments: Vec<String>, plan: Option<String>, checks: app::Checks },
}

/// A check that did not end as declared.
pub struct Surprise {
    pub id: String,
    pub expected: Status,
    /// `None` if the check gave no verdict.
    pub found: Option<Verdict>,
}

/// An optional feature cannot fail by being absent, so for a `may` its absence is proof enough.
pub(super) fn is_proof(status: Status, level: Level) -> bool {
    status == Status::Fail || status == Status::Unsupported && level == Level::May
}

impl Trial {
    /// The checks that it runs.
    pub fn checks(&self) -> Vec<&'static Check> {
        match &self.target {
            Target::Host { scenarios, .. } | Target::Guided { scenarios, .. } => {
                scenarios.iter().flat_map(Scenario::checks).collect()
            }
            Target::App { checks, .. } => checks.all(),
        }
    }

    pub fn expected(&self, id: &str) -> Status {
        self.declared.get(id).copied().unwrap_or(Status::Pass)
    }

    /// Whether it shows that `check` can end otherwise than in `pass`, for a reason of the check's own.
    pub fn proves(&self, check: &Check) -> bool {
        is_proof(self.expected(check.id), check.level)
    }

    /// The command that shows one of a host's checks with all the evidence.
    pub fn command(&self, check: &str) -> Option<String> {
        let (command, profile, set) = match &self.target {
            Target::Host { profile, set, .. } => ("run --host", profile, set),
            Target::Guided { profile, set, .. } => ("guided --name trial --played-by", profile, set),
            Target::App { .. } => return None,
        };
        let settings: String = set.iter().map(|(name, value)| format!("--set {name}={value} ")).collect();
        Some(format!("hostproof {command} {profile} {settings}{check}"))
    }

    /// The same trial as a guided run. `None` if that would try nothing of what the trial is for.
    pub(super) fn guided(self) -> Option<Self> {
        let Target::Host { profile, set, scenarios } = self.target else { return None };
        let scenarios = select(scenarios, |check| check.guided.is_some());
        let trial = Self { target: Target::Guided { profile, set, scenarios }, ..self };
        trial.checks().iter().any(|check| trial.kind != Kind::Fault || trial.proves(check)).then_some(trial)
    }

    /// A program that the host's profile starts by its bare name, and that is not on PATH.
    pub(super) fn missing_program(&self) -> Result<Option<String>> {
        let Target::Host { profile, set, .. } = &self.target else { return Ok(None) };
        let profile = profile::load(profile, set)?.profile;
        let names = Names::new(&profile);
        let mut programs =
            profile.processes.iter().filter_map(|process| names.render(process.command.first()?).ok());
        Ok(programs.find(|program| which::which(program).is_err()))
    }

    /// A guided run may skip what a driven run judges, as long as it still catches a fault by some check.
    fn may_skip(&self, verdicts: &[Verdict]) -> bool {
        let is_caught = || verdicts.iter().any(|verdict| is_proof(verdict.status, verdict.level));
        matches!(self.target, Target::Guided { .. })
            && (self.kind == Kind::Variant || self.kind == Kind::Fault && is_caught())
    }

    /// A check that ran for several tools or tests is judged by its worst verdict.
    pub(super) fn surprises(&self, verdicts: &[Verdict]) -> Vec<Surprise> {
        let surprise = |check: &Check| {
            let expected = self.expected(check.id);
            let worst = verdicts.iter().filter(|found| found.id == check.id).max_by_key(|found| found.status);
            let is_as_declared = match worst {
                Some(verdict) => {
                    verdict.status == expected || verdict.status == Status::Skipped && self.may_skip(verdicts)
                }
                // The checks of a plan give no verdict on an app that has no plan.
                None => self.kind == Kind::App && expected != Status::Fail,
            };
            (!is_as_declared).then(|| Surprise { id: check.id.into(), expected, found: worst.cloned() })
        };
        self.checks().into_iter().filter_map(surprise).collect()
    }

    pub(super) async fn play(&self, worker: &Worker) -> Result<Vec<Verdict>> {
        let verdicts = RefCell::new(Vec::new());
        let keep = |event| {
            if let Event::Verdict(verdict) = event {
                verdicts.borrow_mut().push(*verdict);
            }
        };
        match &self.target {
            Target::Host { profile, set, scenarios } => {
                let host = Host { loaded: profile::load(profile, set)?, prepared: Prepared::default() };
                scheduler::play_alone(worker, &host, scenarios, &keep).await?;
            }
            Target::Guided { profile, set, scenarios } => {
                let host = Host { loaded: profile::load(profile, set)?, prepared: Prepared::default() };
                let job = Job::new(Setup::without_evidence()).await?;
                let mut work = GuidedChecks::start(&job, scenarios).await?;
                work.stand_in = Some((&host, worker.job()));
                work.play_round(1, &keep).await?;
            }
            Target::App { arguments, plan, checks } => {
                play_app(worker.job(), arguments, plan.as_deref(), checks, &keep).await?;
            }
        }
        let mut verdicts = verdicts.into_inner();
        count_sightings(&mut verdicts);
        Ok(verdicts)
    }
}

async fn play_app(
    job: &Job,
    arguments: &[String],
    plan: Option<&str>,
    checks: &app::Checks,
    on_event: &dyn Fn(Event),
) -> Result<()> {
    let scratch = Workspace::new(&WorkspaceOptions::default(), &job.setup.redactor)?;
    hostproof_fixtures::apps::unpack_plans(scratch.project())?;
    let plan = plan.map(|name| Plan::read(&scratch.project().join(format!("{name}.toml")))).transpose()?;
    let command = [&[rig::own_binary()?.to_string_lossy().into()], arguments].concat();
    let options = Options { plan, ..Options::new(Address::Command(command)) };
    let work = AppChecks::start(job, &options, checks, &|_| {}).await?;
    work.play_round(1, on_event).await?;
    job.clear_browser().await;
    job.setup.journal.forget();
    Ok(())
}
