//! Hands the checks, the reference host's faults and variants, and the fixture apps to the selftest.

use hostproof_evidence::verdict::Status;
use hostproof_fixtures::apps::{self, App};
use hostproof_harness::selftest::{Declaration, FixtureApp, Suite};
use hostproof_reference_host::{self as reference, Overlay};

pub fn suite() -> Suite {
    Suite {
        host: "reference",
        scenarios: hostproof_scenarios::all(),
        faults: reference::faults().iter().map(of_overlay).collect(),
        variants: reference::variants().iter().map(of_overlay).collect(),
        app_checks: hostproof_scenarios::apps::checks(),
        apps: apps::all().iter().map(of_app).collect(),
    }
}

fn of_overlay(overlay: &'static Overlay) -> Declaration {
    Declaration {
        id: overlay.id.clone(),
        host: overlay.host.as_deref(),
        set: overlay.set.clone(),
        ends: vec![
            (Status::Fail, overlay.fail.clone()),
            (Status::Unsupported, overlay.unsupported.clone()),
            (Status::Skipped, overlay.skipped.clone()),
            (Status::Inconclusive, overlay.inconclusive.clone()),
            (Status::Error, overlay.error.clone()),
        ],
        bears_on: overlay.bears_on.clone(),
        is_incomplete: overlay.incomplete,
    }
}

fn of_app(app: &App) -> FixtureApp {
    let ends = vec![
        (Status::Fail, app.fail.clone()),
        (Status::Pass, app.pass.clone()),
        (Status::Inconclusive, app.inconclusive.clone()),
        (Status::Unsupported, app.unsupported.clone()),
        (Status::Skipped, app.skipped.clone()),
    ];
    FixtureApp {
        declaration: Declaration { id: app.id.clone(), ends, ..Declaration::default() },
        arguments: vec!["mcp-server".into(), "--app".into(), app.id.clone()],
        plan: app.plan.clone(),
    }
}

#[cfg(test)]
mod tests {
    use hostproof_evidence::report::{Gate, HostInfo, Outcome, Report, RunInfo};
    use hostproof_evidence::verdict::Verdict;
    use hostproof_harness::selftest::{Kind, Plan};
    use rstest::rstest;

    use super::*;

    /// The selftest holds each trial to its declaration, so the declaration can stand for the run.
    #[test]
    fn strict_is_red_for_each_fault_that_moves_a_security_check_and_green_for_each_legal_host() {
        let mut suite = suite();
        suite.variants.retain(|variant| !variant.is_incomplete);
        for trial in Plan::new(&suite, &[], false).unwrap().trials {
            let checks = trial.checks().into_iter();
            let report = Report {
                complete: true,
                checks: checks.map(|check| Verdict::new(check, trial.expected(check.id), "")).collect(),
                ..Report::begin(HostInfo::default(), RunInfo::default())
            };
            let is_green = Gate { strict: true, ..Gate::default() }.judge(&report).outcome == Outcome::Green;
            // A host that only lacks an optional feature is as safe as a variant.
            let is_moved =
                |it: &Verdict| it.is_security() && !matches!(it.status, Status::Pass | Status::Unsupported);
            match trial.kind {
                Kind::Fault => assert!(!is_green || !report.checks.iter().any(is_moved), "{}", trial.name),
                Kind::Clean | Kind::Variant => assert!(is_green, "{}", trial.name),
                Kind::App => {}
            }
        }
    }

    #[rstest]
    fn every_fault_is_tried_and_every_check_has_a_fault_or_a_broken_app(#[values(false, true)] quick: bool) {
        let suite = suite();
        let plan = Plan::new(&suite, &[], quick).unwrap();
        assert_eq!(plan.unproven, Vec::<&str>::new());
        assert_eq!(plan.trials.iter().filter(|trial| trial.kind == Kind::Fault).count(), suite.faults.len());
        for id in suite.app_checks.ids() {
            let runs_it =
                plan.trials.iter().filter(|trial| trial.checks().iter().any(|check| check.id == id));
            assert!(runs_it.map(|trial| trial.expected(id)).any(|status| status == Status::Fail), "{id}");
        }
    }
}
