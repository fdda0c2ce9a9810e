//! Trying an optional feature, and telling one that is absent from one that is broken.

use super::prelude::*;

/// A request for an optional feature, and what came of it.
pub struct Attempt<T> {
    pub capability: &'static str,
    pub advertised: bool,
    /// Whether the profile has steps to agree to a prompt.
    pub can_agree: bool,
    pub answer: Answer,
    /// What a witness saw happen.
    pub effect: Option<T>,
}

impl<T> Attempt<T> {
    /// Sends the request, agrees if the host asks, and waits for `effect` unless it was refused.
    pub async fn make(
        view: &View,
        capability: &'static str,
        (method, params): (&str, Value),
        effect: impl Fn() -> Option<T>,
    ) -> Outcome<Self> {
        let (stage, advertised) = (view.stage(), view.advertises(capability));
        let prompts = stage.prompts_answered();
        let pending = view.send(method, params).await?;
        let mut answer = if advertised { pending.answer().await? } else { pending.answer_if_any().await? };
        if answer.is_success() {
            stage.until_agreeing(Action::Confirm, stage.limits().reply, async || Ok(effect())).await?;
        }
        answer.asked = stage.prompts_answered() > prompts;
        Ok(Self { capability, advertised, can_agree: stage.can(Action::Confirm), answer, effect: effect() })
    }

    /// The finding when there was no effect. `missing` completes "the view got a result, but …".
    pub fn without_effect(&self, missing: &str) -> Finding {
        let Self { capability, answer, .. } = self;
        let finding = if answer.is_success() {
            fail(format!("the view got a result, but {missing}"))
        } else if !self.advertised {
            unsupported(format!("the host does not advertise {capability}, and the view got {answer}"))
        } else if answer.is_silent() && !self.can_agree {
            skipped("the view got no answer; if the host asks first, add `confirm` steps to the profile")
        } else {
            fail(format!("the host advertises {capability}, but the view got {answer}"))
        };
        finding.citing(&answer.entry)
    }

    /// The effect, for a check that needs the feature to work.
    pub fn working(&self) -> Outcome<&T> {
        self.effect.as_ref().ok_or_else(|| as_precondition(self.without_effect("nothing came of it")))
    }
}

/// Another check reports the failure; this one only cannot go on.
pub fn as_precondition(finding: Finding) -> Finding {
    match finding.status {
        Status::Fail => Finding {
            evidence: finding.evidence,
            ..inconclusive(format!("precondition: {}", finding.observed))
        },
        _ => finding,
    }
}
