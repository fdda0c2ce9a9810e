//! The user, played by the profile's steps.

use async_trait::async_trait;
use hostproof_evidence::finding::{Finding, Outcome, error};
use serde_json::Value;

use super::User;
use crate::profile::{Action, Step};
use crate::session::Session;
use crate::steps::{StepError, StepErrorKind};

impl From<StepError> for Finding {
    fn from(cause: StepError) -> Self {
        error(cause.to_string())
    }
}

#[async_trait(?Send)]
impl User for Session {
    fn can(&self, action: Action) -> bool {
        self.steps(action).is_some()
    }

    async fn act(&self, action: Action, details: &[(&str, Value)]) -> Result<String, StepError> {
        use Action::*;
        // A conversation that is already open may also keep the plugins that it began with.
        if matches!(
            action,
            Send | Call | Reopen | OpenEntrypoint | InstallPlugin | UpdatePlugin | RemovePlugin
        ) {
            self.used.set(true);
        }
        let names = details.iter().fold(self.names.clone(), |names, (name, value)| names.with(name, value));
        self.play(&action.to_string(), self.steps(action).unwrap_or_default(), &names).await
    }

    async fn follow(&self, label: &str, steps: &[Step]) -> Result<(), StepError> {
        self.used.set(true);
        self.play(label, steps, &self.names).await.map(drop)
    }

    async fn is_asked(&self, action: Action) -> Outcome<bool> {
        let Some([first, ..]) = self.steps(action) else { return Ok(false) };
        Ok(self.player().is_ready(first, &self.names).await?)
    }

    async fn answer_if_asked(&self, action: Action) -> Outcome<bool> {
        if !self.is_asked(action).await? {
            return Ok(false);
        }
        let mut steps = self.steps(action).unwrap_or_default().to_vec();
        if let Some(first) = steps.first_mut() {
            first.timeout.get_or_insert(self.timing.reply);
        }
        match self.play(&action.to_string(), &steps, &self.names).await {
            Ok(_) => Ok(true),
            // What was seen was the last moment of a prompt that had been answered.
            Err(StepError { index: 0, kind: StepErrorKind::NotFound, .. })
                if !self.is_asked(action).await? =>
            {
                Ok(false)
            }
            Err(broken) => Err(broken.into()),
        }
    }

    async fn start_conversation(&self) -> Outcome<()> {
        Ok(self.start_afresh().await?)
    }
}
