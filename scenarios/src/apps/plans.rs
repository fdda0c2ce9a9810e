//! The checks under which a plan's tests and golden files are reported.

use super::messages::validity;
use super::policy::violations_among;
use super::prelude::*;
use super::rendering::errors_among;

pub const PLAN: Check = Check {
    id: "app/plan",
    basis: Basis::Custom,
    requirement: "A test of the plan holds, under its conditions.",
    expected: "every step to hold, with no uncaught error, CSP violation or invalid message",
    method: "The steps are played on a fresh page of the host. The subject is the test's name.",
    fix: "fix the app or the step; --open lets you try the same by hand",
    ..Check::BASE
};

pub fn conduct(log: &ViewLog) -> Vec<(&'static str, Finding)> {
    // Cases do not nest, so the violations of the case "policy" are named only in its text.
    vec![
        ("errors", errors_among(log, &log.errors())),
        ("policy", violations_among(log, &log.violations())),
        ("messages", validity(log)),
    ]
}

pub const GOLDEN: Check = Check {
    id: "app/golden",
    basis: Basis::Custom,
    requirement: "A tool's result, or a view's picture, is as its golden file records.",
    expected: "the recorded result but for the fields under `normalise`, or the recorded picture within its `tolerance`",
    method: "A plan's `golden` step compares the latest result with the file, which is the subject. A `screenshot` \
        step compares a picture of the view.",
    fix: "if the change is meant, add --update-golden; if it varies by itself, use `normalise` or `tolerance`",
    ..Check::BASE
};
