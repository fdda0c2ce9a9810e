//! A profile's own checks, written in the step language.

use hostproof_fixtures::view::Fixture;

use crate::check::{Basis, Check, Level};
use crate::finding::{Outcome, fail, inconclusive, pass};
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
    let (session, began) = (stage.session(), stage.now());
    session.used.set(true);
    let finding = match session.play(&format!("custom/{}", custom.id), &custom.steps, &session.names).await {
        Ok(_) => pass("every step succeeded"),
        Err(broken) if broken.kind == StepErrorKind::Broken => return Err(broken.into()),
        Err(unmet) => fail(unmet.to_string()),
    };
    Ok(finding.citing(&stage.journal().after(began, |entry| entry.kind == crate::journal::Kind::Step)))
}

async fn deny_a_call(stage: &Stage) -> Outcome<()> {
    stage.need(Action::Deny)?;
    let view = stage.view(Fixture::Counter).await?;
    view.need_callbacks().await?;
    let call = view.click_to_call(Button::Guarded).await?;
    let denied = async || Ok(stage.answer_if_asked(Action::Deny).await?.then_some(()));
    if stage.until(stage.limits().reply, denied).await?.is_none() {
        return Err(inconclusive("precondition: the host did not ask about the guarded call"));
    }
    call.answer_unaided().await.map(drop)
}
