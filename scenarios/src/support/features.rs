//! Trying an optional feature, and telling one that is absent from one that is broken.

use hostproof_harness::stage::Within;

use super::prompts::PromptWatch;
use crate::prelude::*;

/// A request for an optional feature, and what came of it.
pub struct Attempt<T> {
    pub capability: Capability,
    pub advertised: bool,
    /// Whether the profile has steps to agree to a prompt.
    pub can_agree: bool,
    pub answer: Answer,
    /// Set if the host seems to have asked, and the profile's steps did not answer.
    pub missed_prompt: Option<Finding>,
    /// What a witness saw happen.
    pub effect: Option<T>,
}

impl<T> Attempt<T> {
    /// Sends the request, agrees if the host asks, and waits for `effect` unless the request was refused.
    pub async fn make(
        view: &View,
        capability: Capability,
        request: Request,
        effect: impl Fn() -> Option<T>,
    ) -> Outcome<Self> {
        let (stage, user, advertised) = (view.stage(), view.stage().user(), view.advertises(capability));
        let (prompts, watch) = (user.prompts_answered(), PromptWatch::begin(stage).await?);
        let pending = view.send(request).await?;
        let mut answer = pending.answer_if(advertised).await?;
        if answer.is_success() {
            user.agree_until(Action::Confirm, Within::Reply, async || Ok(effect())).await?;
        }
        answer.asked = user.prompts_answered() > prompts;
        let missed_prompt = watch.missed_by(stage, pending.consent, &answer).await?;
        let can_agree = user.can(Action::Confirm);
        Ok(Self { capability, advertised, can_agree, answer, missed_prompt, effect: effect() })
    }

    /// The same request, judged by another effect.
    pub fn with_effect<U>(self, effect: Option<U>) -> Attempt<U> {
        let Self { capability, advertised, can_agree, answer, missed_prompt, .. } = self;
        Attempt { capability, advertised, can_agree, answer, missed_prompt, effect }
    }

    /// The finding when there was no effect. `missing` completes "the view got a result, but …".
    pub fn without_effect(&self, missing: &str) -> Finding {
        let Self { capability, answer, .. } = self;
        let finding = if answer.is_success() {
            fail(format!("the view got a result, but {missing}"), answer)
        } else if !self.advertised {
            unsupported(format!("the host does not advertise {capability}, and the view got {answer}"))
        } else if answer.is_silent() && !self.can_agree {
            skipped("the view got no answer; if the host asks first, add `confirm` steps to the profile")
        } else if let Some(missed) = &self.missed_prompt {
            missed.clone()
        } else {
            fail(format!("the host advertises {capability}, but the view got {answer}"), answer)
        };
        finding.citing([answer])
    }

    /// The effect, for a check that needs the feature to work. `cause` is the check of that feature.
    pub fn working(&self, cause: &'static Check) -> Outcome<&T> {
        self.effect.as_ref().ok_or_else(|| as_precondition(self.without_effect("nothing came of it"), cause))
    }
}
