//! The selftest of the app checks: each fixture app must move the checks that it declares, and no others.

use std::cell::RefCell;
use std::fmt::Write;
use std::time::Instant;

use anyhow::{Context, Result};
use console::style;
use hostproof_fixtures::apps::{self, App};
use hostproof_harness::app::plan::Plan;
use hostproof_harness::app::{Address, Bench, Checks, Job};
use hostproof_harness::rig::{self, Sandbox, SandboxOptions};
use hostproof_harness::runner::{Event, Setup};
use hostproof_harness::session::Equipment;
use hostproof_harness::verdict::{Status, Verdict};

use super::trial::glob_set;
use crate::output::print;

/// What a glob can select here.
pub fn ids() -> Vec<&'static str> {
    let checks = hostproof_scenarios::apps::checks().all().into_iter().map(|check| check.id);
    checks.chain(apps::all().iter().map(|app| app.id.as_str())).collect()
}

fn expected(app: &App, id: &str) -> Result<Status> {
    let lists = [
        (&app.fail, Status::Fail),
        (&app.inconclusive, Status::Inconclusive),
        (&app.unsupported, Status::Unsupported),
        (&app.skipped, Status::Skipped),
    ];
    for (globs, status) in lists {
        if glob_set(globs)?.is_match(id) {
            return Ok(status);
        }
    }
    Ok(Status::Pass)
}

pub struct Trials {
    apps: Vec<&'static App>,
    /// Whether a broken app is tried only on the checks that it fails.
    quick: bool,
}

impl Trials {
    /// A glob selects apps by their ids, or else checks, with the apps that fail them and the correct ones.
    pub fn new(globs: &[String], quick: bool) -> Result<Self> {
        let matcher = glob_set(globs)?;
        let names_a_check = ids().iter().any(|id| id.contains('/') && matcher.is_match(id));
        let is_wanted = |app: &&App| {
            let is_control = names_a_check && app.fail.is_empty();
            globs.is_empty() || is_control || app.fail.iter().chain([&app.id]).any(|id| matcher.is_match(id))
        };
        Ok(Self { apps: apps::all().iter().filter(is_wanted).collect(), quick })
    }

    /// Prints a row for each app, and says whether all went as declared.
    pub async fn run(&self, jobs: usize, setup: impl Fn() -> Setup) -> Result<bool> {
        if self.apps.is_empty() {
            return Ok(true);
        }
        let (started, queue) = (Instant::now(), RefCell::new(self.apps.iter()));
        let job = async |_| {
            let (equipment, mut astray) = (Equipment::new(setup()).await?, Vec::new());
            while let Some(app) = std::iter::from_fn(|| queue.borrow_mut().next()).next() {
                if !self
                    .judge(app, &equipment)
                    .await
                    .with_context(|| format!("in the trial of {}", app.id))?
                {
                    astray.push(app.id.as_str());
                }
            }
            equipment.quit().await;
            anyhow::Ok(astray)
        };
        let astray = futures::future::try_join_all((0..jobs.min(self.apps.len())).map(job)).await?.concat();
        let (all, took) = (self.apps.len(), started.elapsed().as_secs());
        print(&format!("\nAs declared: {} of {all} apps, in {took} s.\n", all - astray.len()))?;
        if !astray.is_empty() {
            print(&format!("Not as declared: {}\n", astray.join(" ")))?;
        }
        Ok(astray.is_empty())
    }

    fn checks_for(&self, app: &App) -> Checks {
        let mut checks = hostproof_scenarios::apps::checks();
        let is_narrow = self.quick && !app.fail.is_empty();
        checks.of_each_tool.retain(|(check, _)| {
            app.plan.is_none() && (!is_narrow || app.fail.iter().any(|id| id == check.id))
        });
        checks
    }

    async fn judge(&self, app: &App, equipment: &Equipment) -> Result<bool> {
        let started = Instant::now();
        let verdicts = play(app, &self.checks_for(app), equipment).await?;
        let (mut moved, mut surprises) = (Vec::new(), String::new());
        for check in hostproof_scenarios::apps::checks().all() {
            let worst = verdicts.iter().filter(|found| found.id == check.id).max_by_key(|found| found.status);
            let (id, expected) = (check.id, expected(app, check.id)?);
            match worst {
                Some(Verdict { status, observed, .. }) if *status != expected => {
                    writeln!(surprises, "      {id} is {status}, not {expected}: {observed}")?
                }
                None if expected == Status::Fail => writeln!(surprises, "      {id} was not tried")?,
                _ => moved.extend((expected == Status::Fail).then_some(id)),
            }
        }
        let mark = if surprises.is_empty() { style("ok  ").green() } else { style("FAIL").red().bold() };
        let passes = verdicts.iter().filter(|found| found.status == Status::Pass).count();
        let failures = String::from_iter(moved.iter().map(|id| format!("fail: {id}; ")));
        let took = started.elapsed().as_secs_f64();
        print(&format!(
            "{mark}  {:7}  {:32} {took:5.1} s  {failures}{passes} pass\n{surprises}",
            "app", app.id
        ))?;
        Ok(surprises.is_empty())
    }
}

async fn play(app: &App, checks: &Checks, equipment: &Equipment) -> Result<Vec<Verdict>> {
    let scratch = Sandbox::new(&SandboxOptions::default(), &equipment.setup.redactor)?;
    apps::unpack_plans(scratch.project())?;
    let read = |name: &String| Plan::read(&scratch.project().join(format!("{name}.toml")));
    let job = Job { plan: app.plan.as_ref().map(read).transpose()?, ..Job::default() };
    let command = [&rig::own_binary()?.to_string_lossy(), "mcp-server", "--app", &app.id].map(String::from);
    let bench = Bench::start(equipment, Address::Command(command.into()), &[]).await?;
    let verdicts = RefCell::new(Vec::new());
    let keep = |event| {
        if let Event::Verdict(verdict) = event {
            verdicts.borrow_mut().push(*verdict);
        }
    };
    job.run(&bench, checks, &keep).await?;
    equipment.setup.journal.forget();
    Ok(verdicts.into_inner())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_app_check_has_an_app_that_fails_it() {
        let mut failed = Vec::from_iter(apps::all().iter().flat_map(|app| &app.fail).map(String::as_str));
        let mut checks = Vec::from_iter(ids().into_iter().filter(|id| id.contains('/')));
        failed.sort_unstable();
        failed.dedup();
        checks.sort_unstable();
        assert_eq!(failed, checks);
    }
}
