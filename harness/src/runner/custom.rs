//! A profile's own checks, written in the step language.

use hostproof_evidence::check::{Basis, Check, Level, Need};
use hostproof_evidence::finding::{Outcome, fail, inconclusive, pass};
use hostproof_evidence::journal::Kind;
use hostproof_fixtures::view::Fixture;

use crate::profile::{Action, CustomCheck, Given, Profile};
use crate::scenario::Scenario;
use crate::stage::{Button, Stage};
use crate::steps::StepErrorKind;

/// One scenario for each. Their declarations live as long as the process, like those of the built-in checks.
pub fn scenarios(profile: &Profile) -> Vec<Scenario> {
    let declare = |custom: &CustomCheck| {
        let custom: &'static CustomCheck = Box::leak(Box::new(custom.clone()));
        let check: &'static Check = Box::leak(Box::new(Check {
            id: format!("custom/{}", custom.id).leak(),
            level: custom.level.unwrap_or(Level::Must),
            basis: Basis::Custom,
            requirement: &custom.requirement,
            expected: "each of the check's steps succeeds",
            method: "The profile's own steps.",
            fix: custom.fix.as_deref().unwrap_or_default(),
            needs: match custom.given {
                Given::Page => &[],
                Given::View => &[Need::View],
                Given::DeniedCall => &[Need::Deny, Need::View],
            },
            ..Check::BASE
        }));
        Scenario::new(check.id).check(check, async move |stage| judge(stage, custom).await)
    };
    profile.checks.iter().map(declare).collect()
}

async fn judge(stage: &Stage, custom: &CustomCheck) -> Outcome {
    match custom.given {
        Given::Page => {}
        Given::View => drop(stage.view(Fixture::Counter).await?),
        Given::DeniedCall => deny_a_call(stage).await?,
    }
    let label = format!("custom/{}", custom.id);
    let start = stage.note(format!("begins the steps of {label}"), ());
    let finding = match stage.user().follow(&label, &custom.steps).await {
        Ok(()) => pass("every step succeeded", &start),
        Err(broken) if broken.kind == StepErrorKind::Broken => return Err(broken.into()),
        Err(unmet) => fail(unmet.to_string(), &start),
    };
    Ok(finding.citing(stage.journal().after(start.seq(), |entry| entry.kind == Kind::Step)))
}

async fn deny_a_call(stage: &Stage) -> Outcome<()> {
    let view = stage.view(Fixture::Counter).await?;
    view.need_callbacks().await?;
    let call = view.click_to_call(Button::Guarded).await?;
    if !stage.user().answer_when_asked(Action::Deny).await? {
        return Err(inconclusive("precondition: the host did not ask about the guarded call"));
    }
    call.answer_unaided().await.map(drop)
}
