//! The checks under which a plan's tests and golden files are reported.

use hostproof_harness::app::{Seen, Showing};

use super::messages::validity;
use super::policy::violations_among;
use super::rendering::errors_among;
use crate::support::prelude::*;

pub const PLAN: Check = Check {
    id: "app/plan",
    basis: Basis::Custom,
    requirement: "A test of the plan holds, under its conditions.",
    expected: "every step to hold, with no uncaught error, policy violation or invalid message",
    method: "The steps are played on a fresh page of the reference host. The subject is the test's name.",
    fix: "mend the app or the step; --open lets you try the same by hand",
    ..Check::BASE
};

pub fn conduct(showing: &Showing) -> Vec<(&'static str, Finding)> {
    // A case has no cases of its own, but its words name them.
    vec![
        ("errors", errors_among(showing, &showing.seen(Seen::Error))),
        ("policy", violations_among(showing, &showing.violations())),
        ("messages", validity(showing)),
    ]
}

pub const GOLDEN: Check = Check {
    id: "app/golden",
    basis: Basis::Custom,
    requirement: "A tool's result is as its golden file records.",
    expected: "the recorded result, but for the fields under `normalise`",
    method: "A plan's `golden` step compares the latest result with the file, which is the subject.",
    fix: "if the change is meant, add --update-golden; if the field varies, add it to `normalise`",
    ..Check::BASE
};
