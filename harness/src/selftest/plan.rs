//! Which trials the selftest runs, and on which checks.

use anyhow::{Result, ensure};
use globset::GlobSet;
use hostproof_evidence::check::{Basis, Check, Level};
use hostproof_evidence::verdict::Status;

use super::declaration::{Declaration, FixtureApp, Suite, glob_set};
use super::trial::{Kind, Target, Trial};
use crate::profile;
use crate::runner::custom;
use crate::scenario::{Scenario, select};
use crate::scheduler::Part;

pub struct Plan {
    /// The long ones come first, so that the jobs end together.
    pub trials: Vec<Trial>,
    /// The checks of a host that are being proved.
    pub selected: Vec<&'static str>,
    /// Those of them that no fault moves.
    pub unproven: Vec<&'static str>,
    /// The faults and variants that cannot be tried on this machine, each with the program that it lacks.
    pub untried: Vec<(String, String)>,
}

impl Plan {
    /// A glob selects checks, with the faults and apps that prove them; or faults, variants and apps by their ids.
    pub fn new(suite: &Suite, globs: &[String], quick: bool) -> Result<Self> {
        let all = scenarios_under(suite, suite.host, &[])?;
        refuse_unmatched(suite, &all, globs)?;
        let named = if globs.is_empty() { glob_set(&["*".into()])? } else { glob_set(globs)? };
        let builder = Builder { suite, named, quick };
        let selected = select(all.clone(), |check| builder.named.is_match(check.id));

        let transports: &[&str] = if quick { &["stdio"] } else { &["stdio", "http"] };
        let mut trials =
            Vec::from_iter(transports.iter().map(|transport| builder.clean(transport, &selected)));
        for variant in &suite.variants {
            trials.push(builder.variant(variant)?);
        }
        for fault in &suite.faults {
            let trial = builder.fault(fault, &all)?;
            if builder.named.is_match(&fault.id) || checks(&selected).any(|check| trial.proves(check)) {
                trials.push(trial);
            }
        }
        for app in &suite.apps {
            trials.extend(builder.app(app)?);
        }
        trials.retain(|trial| !trial.checks().is_empty());

        // A variant that lacks a whole feature does not prove each check of that feature.
        let is_specific = |trial: &&Trial| trial.kind == Kind::Fault || trial.declared.len() == 1;
        let is_proven = |check: &Check| trials.iter().filter(is_specific).any(|trial| trial.proves(check));
        let unproven = checks(&selected).filter(|check| !is_proven(check)).map(|check| check.id).collect();
        let mut plan = Self { selected: ids(&selected), unproven, trials, untried: Vec::new() };
        plan.set_aside_untried()?;
        Ok(plan)
    }

    /// The same trials as guided runs, of the checks that a guided run tries.
    pub fn guided(mut self) -> Self {
        self.trials = self.trials.into_iter().filter_map(Trial::guided).collect();
        Self { selected: Vec::new(), unproven: Vec::new(), ..self }
    }

    /// One machine's share of the trials. It cannot tell whether some fault moves each case, so it does not say.
    pub fn shard(self, part: Part) -> Self {
        Self { trials: part.share_of(self.trials), selected: Vec::new(), ..self }
    }

    fn set_aside_untried(&mut self) -> Result<()> {
        for trial in std::mem::take(&mut self.trials) {
            let Some(program) = trial.missing_program()? else {
                self.trials.push(trial);
                continue;
            };
            // What it would have proved is neither counted as proved nor held against the checks.
            self.selected.retain(|id| trial.kind != Kind::Fault || trial.expected(id) != Status::Fail);
            self.untried.push((trial.name, program));
        }
        Ok(())
    }
}

struct Builder<'a> {
    suite: &'a Suite,
    /// What the command line names.
    named: GlobSet,
    quick: bool,
}

impl Builder<'_> {
    fn clean(&self, transport: &str, scenarios: &[Scenario]) -> Trial {
        let set = vec![("transport".into(), transport.into())];
        let target = Target::Host { profile: self.suite.host, set, scenarios: scenarios.to_vec() };
        Trial { kind: Kind::Clean, name: transport.into(), declared: Default::default(), target }
    }

    fn variant(&self, variant: &Declaration) -> Result<Trial> {
        let set = settings("variant", variant);
        let profile = variant.host.unwrap_or(self.suite.host);
        let all = scenarios_under(self.suite, profile, &[("variant".into(), variant.id.clone())])?;
        let declared = variant.statuses(&ids(&all))?;
        for check in checks(&all) {
            // A variant is legal, so it can depart only from what the SDK does or from our own advice.
            let is_no_rule =
                (check.basis == Basis::Sdk || check.level == Level::Advisory) && check.tags.is_empty();
            let status = declared.get(check.id).copied().unwrap_or(Status::Pass);
            ensure!(
                status < Status::Inconclusive
                    || status == Status::Fail && is_no_rule
                    || variant.is_incomplete && status != Status::Error,
                "the variant {} declares that {} is {status}, so it is a fault",
                variant.id,
                check.id
            );
        }
        let bears_on = glob_set(&variant.bears_on)?;
        let scenarios = select(all, |check| {
            let is_named = self.named.is_match(&variant.id) || self.named.is_match(check.id);
            is_named && (!self.quick && variant.host.is_none() || bears_on.is_match(check.id))
        });
        let target = Target::Host { profile, set, scenarios };
        Ok(Trial { kind: Kind::Variant, name: variant.id.clone(), declared, target })
    }

    /// Runs the checks that the fault moves or bears on. The whole selftest adds the rest of their scenarios.
    fn fault(&self, fault: &Declaration, all: &[Scenario]) -> Result<Trial> {
        let mut declared = fault.statuses(&ids(all))?;
        let bears_on = glob_set(&fault.bears_on)?;
        let is_touched = |check: &Check| {
            matches!(declared.get(check.id), Some(Status::Fail | Status::Unsupported | Status::Error))
                || bears_on.is_match(check.id)
        };
        let scenarios = match self.quick {
            true => select(all.to_vec(), is_touched),
            false => all.iter().filter(|scenario| scenario.checks().any(is_touched)).cloned().collect(),
        };
        ensure!(!scenarios.is_empty(), "{} declares no check that fails or that it bears on", fault.id);
        let run = ids(&scenarios);
        declared.retain(|id, _| run.contains(id));
        let target = Target::Host {
            profile: fault.host.unwrap_or(self.suite.host),
            set: settings("fault", fault),
            scenarios,
        };
        Ok(Trial { kind: Kind::Fault, name: fault.id.clone(), declared, target })
    }

    /// A correct app is the control for every app check, so it runs whenever one of them is named.
    fn app(&self, app: &FixtureApp) -> Result<Option<Trial>> {
        let known = self.suite.app_checks.ids();
        let (name, declared) = (app.declaration.id.clone(), app.declaration.statuses(&known)?);
        let failing = declared.iter().filter(|(_, status)| **status == Status::Fail).map(|(id, _)| *id);
        let failing: Vec<_> = failing.collect();
        let proved = if failing.is_empty() { &known } else { &failing };
        if !self.named.is_match(&name) && !proved.iter().any(|id| self.named.is_match(id)) {
            return Ok(None);
        }
        let mut checks = self.suite.app_checks.clone();
        checks
            .of_each_tool
            .retain(|(check, ..)| app.plan.is_none() && (!self.quick || proved.contains(&check.id)));
        let target = Target::App { arguments: app.arguments.clone(), plan: app.plan.clone(), checks };
        Ok(Some(Trial { kind: Kind::App, name, declared, target }))
    }
}

fn refuse_unmatched(suite: &Suite, scenarios: &[Scenario], globs: &[String]) -> Result<()> {
    let apps = suite.apps.iter().map(|app| &app.declaration);
    let mut known: Vec<&str> = [ids(scenarios), suite.app_checks.ids()].concat();
    known.extend(suite.faults.iter().chain(&suite.variants).chain(apps).map(|declared| declared.id.as_str()));
    for glob in globs {
        let matcher = glob_set(std::slice::from_ref(glob))?;
        ensure!(
            known.iter().any(|id| matcher.is_match(id)),
            "`{glob}` matches no check, fault or variant; `hostproof list` names them"
        );
    }
    Ok(())
}

/// The suite's scenarios, and the checks that the host's own profile adds under these settings.
fn scenarios_under(suite: &Suite, host: &str, set: &[(String, String)]) -> Result<Vec<Scenario>> {
    Ok([suite.scenarios.clone(), custom::scenarios(&profile::load(host, set)?.profile)].concat())
}

fn settings(variable: &str, declaration: &Declaration) -> Vec<(String, String)> {
    declaration.set.clone().into_iter().chain([(variable.into(), declaration.id.clone())]).collect()
}

fn checks(scenarios: &[Scenario]) -> impl Iterator<Item = &'static Check> {
    scenarios.iter().flat_map(Scenario::checks)
}

fn ids(scenarios: &[Scenario]) -> Vec<&'static str> {
    checks(scenarios).map(|check| check.id).collect()
}
