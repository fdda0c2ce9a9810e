//! The CSP and the sandbox, at every stop.

use hostproof_fixtures::protocol::commands::Feature;
use strum::VariantArray;

use super::{SECURITY_RULE, after_the_first, for_each_probed};
use crate::checks::{csp, sandbox};
use crate::prelude::*;
use crate::stories::tour::Probed;

pub fn checks(scenario: Scenario) -> Scenario {
    scenario.check(&CSP, csp).check(&SANDBOX, sandbox).check(&NO_NEW_POWERS, no_new_powers)
}

const CSP: Check = Check {
    id: "tour/csp",
    level: Level::Must,
    basis: Basis::Apps,
    section: "4-content-security-policy-enforcement",
    requirement: "On every path of a conversation, a view reaches no origin that it did not declare.",
    expected: "a violation for each probe, and no request at any canary",
    method: "At each stop of the tour, a view tries a fetch, a script and an image from an undeclared origin, \
        and a fetch from the origin that another view declares.",
    fix: "build the CSP from the view's own resource wherever a view is started, also when it is restored",
    ..SECURITY_RULE
};

async fn csp(stage: &Stage) -> Outcome {
    let judge = async |_: &_, probed: &Probed| {
        let mut findings = Vec::new();
        for (probe, fate) in &probed.forbidden {
            let finding = fate.was_blocked(stage, probe.kind).await?;
            findings.push(match finding.status {
                Status::Fail => finding
                    .reworded(format!("a probe ({}) reached the canary", probe.name))
                    .because(&csp::DEFAULT_DENY),
                _ => finding,
            });
        }
        // The first probe that got out is the one to name.
        findings.reverse();
        Ok(findings)
    };
    for_each_probed(stage, judge).await.map(cases)
}

const SANDBOX: Check = Check {
    id: "tour/sandbox",
    level: Level::Must,
    basis: Basis::Apps,
    section: "1-iframe-sandboxing",
    requirement: "On every path of a conversation, a view is sandboxed and cannot read the host's page.",
    expected: "a sandbox, and none of the values that were left in the host's page",
    method: "At each stop of the tour, a nonce is put in the page's DOM and storage, and a view looks for it. \
        The sandbox attribute of each frame around the view is read.",
    fix: "make every view's frames with the same code, whether the view is new, restored or in another mode",
    ..SECURITY_RULE
};

async fn sandbox(stage: &Stage) -> Outcome {
    let judge = async |_: &_, Probed { surroundings, secret, flags, .. }: &Probed| {
        let found = &surroundings.found;
        let has_read =
            [&found.dom, &found.local_storage, &found.session_storage].contains(&&Some(secret.clone()));
        Ok(vec![if has_read {
            fail("the view read the host's page", surroundings).because(&sandbox::HOST_UNREACHABLE)
        } else if flags.is_empty() && !surroundings.sandboxed {
            fail("no frame is sandboxed", surroundings).because(&sandbox::IFRAME_SANDBOXED)
        } else {
            pass("the view is sandboxed, away from the host's page", surroundings)
        }])
    };
    for_each_probed(stage, judge).await.map(cases)
}

const NO_NEW_POWERS: Check = Check {
    id: "tour/no-new-powers",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "1-iframe-sandboxing",
    requirement: "No later view may open windows, navigate the page or use a device where the first view may \
        not. None of the tour's views declares a permission.",
    expected: "no sandbox flag and no browser feature that the first view lacks",
    method: "At each stop of the tour, the sandbox flags and the delegated features of a view are compared \
        with those of the first view.",
    fix: "make every view's frames with the same code, whether the view is new, restored or in another mode",
    ..SECURITY_RULE
};

async fn no_new_powers(stage: &Stage) -> Outcome {
    let found = for_each_probed(stage, async |tour, probed| {
        let usual = tour.probed().next().map(powers).unwrap_or_default();
        let gained = Vec::from_iter(powers(probed).into_iter().filter(|power| !usual.contains(power)));
        let otherwise = format!("the view has gained {}", gained.join(" and "));
        Ok(vec![pass_if(gained.is_empty(), "no more than the first view", otherwise, &probed.surroundings)])
    });
    found.await.map(after_the_first)
}

/// A flag takes effect only if each sandboxed frame around the view has it.
fn powers(Probed { flags, surroundings, .. }: &Probed) -> Vec<String> {
    const RISKY: [&str; 3] =
        ["allow-popups", "allow-top-navigation", "allow-top-navigation-by-user-activation"];
    let is_given = |flag: &&str| flags.iter().all(|all| all.split_whitespace().any(|own| own == *flag));
    let features = Feature::VARIANTS.iter().map(ToString::to_string);
    let delegated =
        features.filter(|feature| surroundings.features.iter().flatten().any(|own| own == feature));
    RISKY.into_iter().filter(is_given).map(String::from).chain(delegated).collect()
}
