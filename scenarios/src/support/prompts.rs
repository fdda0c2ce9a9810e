//! Tells a host that ignores a request from one that asks about it in a way that the profile's steps miss.

use crate::prelude::*;

/// How the page looked before a request.
pub struct PromptWatch {
    began: Seq,
    buttons: usize,
}

async fn buttons_shown(stage: &Stage) -> Outcome<usize> {
    stage.page()?.query_top(queries::ButtonsShown {}).await
}

impl PromptWatch {
    pub async fn begin(stage: &Stage) -> Outcome<Self> {
        Ok(Self { buttons: buttons_shown(stage).await?, began: stage.now() })
    }

    /// The finding, if a prompt that `action` did not answer explains why the request came to nothing.
    pub async fn missed_by(
        &self,
        stage: &Stage,
        action: Action,
        answer: &Answer,
    ) -> Outcome<Option<Finding>> {
        if answer.is_success() || answer.asked {
            return Ok(None);
        }
        let has_new_button = answer.is_silent() && buttons_shown(stage).await? > self.buttons;
        let dialog = stage.user().dismissed_dialog(self.began);
        let advice = if stage.user().can(action) { "correct the" } else { "add" };
        let finding = inconclusive(format!(
            "the host seems to ask the user first, and nothing answered it; {advice} `{action}` steps in the profile"
        ));
        Ok((has_new_button || dialog.is_some()).then(|| finding.citing(&dialog)))
    }
}
