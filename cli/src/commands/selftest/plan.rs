//! Which trials the selftest runs.

use anyhow::{Result, ensure};
use hostproof_harness::check::Check;
use hostproof_harness::profile;
use hostproof_harness::runner::custom;
use hostproof_harness::scenario::{Scenario, select};
use hostproof_reference_host as reference;

use super::trial::{Kind, Trial, checks, glob_set};

pub const HOST: &str = "reference";

pub struct Plan {
    /// The long ones first, so that the jobs end together.
    pub trials: Vec<Trial>,
    /// The checks that are being proved.
    pub selected: Vec<&'static str>,
    /// Those of them that no fault moves.
    pub unproven: Vec<&'static str>,
}

/// The catalogue, and the checks that the reference profile has under these settings.
fn scenarios(set: &[(String, String)]) -> Result<Vec<Scenario>> {
    Ok([hostproof_scenarios::all(), custom::scenarios(&profile::load(HOST, set)?.profile)].concat())
}

impl Plan {
    /// A glob selects checks, with the faults that prove them, or else faults and variants by their ids.
    pub fn new(globs: &[String], quick: bool) -> Result<Self> {
        let all = scenarios(&[])?;
        for glob in globs {
            let matcher = glob_set(std::slice::from_ref(glob))?;
            let overlays = reference::faults().iter().chain(reference::variants());
            let mut ids =
                checks(&all).map(|check| check.id).chain(overlays.map(|overlay| overlay.id.as_str()));
            ensure!(
                ids.any(|id| matcher.is_match(id))
                    || super::apps::ids().iter().any(|id| matcher.is_match(id)),
                "`{glob}` matches no check, fault or variant; `hostproof list` names them"
            );
        }
        let matcher = glob_set(globs)?;
        let is_named = |id: &str| globs.is_empty() || matcher.is_match(id);
        let selected = select(all.clone(), |check| is_named(check.id));

        let transports: &[&str] = if quick { &["stdio"] } else { &["stdio", "http"] };
        let mut trials: Vec<_> =
            transports.iter().map(|transport| Trial::clean(transport, selected.clone())).collect();
        for variant in reference::variants() {
            let bears_on = glob_set(&variant.bears_on)?;
            let wanted = |check: &Check| {
                (is_named(&variant.id) || is_named(check.id)) && (!quick || bears_on.is_match(check.id))
            };
            trials.push(Trial::variant(
                variant,
                &scenarios(&[("variant".into(), variant.id.clone())])?,
                wanted,
            )?);
        }
        for fault in reference::faults() {
            let trial = Trial::fault(fault, &all)?;
            if is_named(&fault.id) || checks(&selected).any(|check| trial.proves(check)) {
                trials.push(trial);
            }
        }
        trials.retain(|trial| !trial.scenarios.is_empty());

        // A variant that lacks all of a feature says little of the checks on that feature.
        let is_proven = |check: &Check| {
            trials
                .iter()
                .any(|trial| trial.proves(check) && (trial.kind == Kind::Fault || trial.declared.len() == 1))
        };
        let unproven = checks(&selected).filter(|check| !is_proven(check)).map(|check| check.id).collect();
        Ok(Self { selected: checks(&selected).map(|check| check.id).collect(), unproven, trials })
    }
}

#[cfg(test)]
mod tests {
    use hostproof_harness::report::{Gate, HostInfo, Outcome, Report, RunInfo};
    use hostproof_harness::verdict::{Status, Verdict};

    use super::*;

    /// The selftest holds each trial to its declaration, so the declaration can stand for the run.
    #[test]
    fn strict_is_red_for_each_fault_that_moves_a_security_check_and_green_for_each_legal_host() {
        for trial in Plan::new(&[], false).unwrap().trials {
            let status = |check: &Check| trial.declared.get(check.id).copied().unwrap_or(Status::Pass);
            let report = Report {
                complete: true,
                checks: checks(&trial.scenarios)
                    .map(|check| Verdict::new(check, status(check), ""))
                    .collect(),
                ..Report::begin(HostInfo::default(), RunInfo::default())
            };
            let is_green = Gate { strict: true, ..Gate::default() }.judge(&report).outcome == Outcome::Green;
            // A host that only lacks an optional feature is as safe as a variant.
            let is_moved =
                |it: &Verdict| it.is_security() && !matches!(it.status, Status::Pass | Status::Unsupported);
            match trial.kind {
                Kind::Fault => assert!(!is_green || !report.checks.iter().any(is_moved), "{}", trial.name),
                Kind::Clean | Kind::Variant => assert!(is_green, "{}", trial.name),
            }
        }
    }

    #[test]
    fn every_check_has_a_fault_and_every_declaration_a_check() {
        assert_eq!(Plan::new(&[], false).unwrap().unproven, Vec::<&str>::new());
    }
}
