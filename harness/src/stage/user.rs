//! Acting as the user, and answering the host's prompts.

use std::time::{Duration, Instant};

use hostproof_evidence::check::Need;
use hostproof_evidence::finding::{Outcome, error};
use hostproof_evidence::journal::{Kind, Seq};
use serde_json::Value;

use super::Stage;
use super::turn::Turn;
use super::waiting::Within;
use crate::events::Recorded;
use crate::needs::missing_steps;
use crate::profile::{Action, Step};
use crate::providers::{self, DISMISSAL};
use crate::steps::StepError;

/// A host that keeps asking after this many answers is not going to stop.
const MOST_PROMPTS: usize = 40;
/// Looking for a prompt costs more than looking for an answer, so most answers are let in first.
const PROMPT_INTERVAL: Duration = Duration::from_millis(30);

#[derive(Clone, Copy)]
pub struct User<'a>(&'a Stage);

impl Stage {
    pub fn user(&self) -> User<'_> {
        User(self)
    }
}

impl<'a> User<'a> {
    fn provider(self) -> &'a dyn providers::User {
        &*self.0.0.providers.user
    }

    pub fn can(self, action: Action) -> bool {
        self.provider().can(action)
    }

    /// Returns what the action printed.
    pub async fn act(self, action: Action) -> Outcome<String> {
        if !self.can(action) {
            return Err(missing_steps(action));
        }
        Ok(self.act_with(action, &[]).await?)
    }

    pub(super) async fn act_with(
        self,
        action: Action,
        details: &[(&str, Value)],
    ) -> Result<String, StepError> {
        self.provider().act(action, details).await
    }

    pub(crate) async fn follow(self, label: &str, steps: &[Step]) -> Result<(), StepError> {
        self.provider().follow(label, steps).await
    }

    /// Sends `text` as the user's own prompt, with no script for the model.
    pub async fn say(self, text: &str) -> Outcome<()> {
        Ok(self.act_with(Action::Send, &[("prompt", text.into())]).await.map(drop)?)
    }

    /// Goes back to the conversation that began with this turn.
    pub async fn reopen(self, first: &Turn) -> Outcome<()> {
        self.0.need(Need::Reopen)?;
        self.0.0.shown.take();
        Ok(self.act_with(Action::Reopen, &[("prompt", first.prompt().into())]).await.map(drop)?)
    }

    /// Whether the host is showing the prompt that `action` answers.
    pub async fn is_asked(self, action: Action) -> Outcome<bool> {
        self.provider().is_asked(action).await
    }

    /// Answers the prompt if it is showing, and says whether it was.
    pub async fn answer_if_asked(self, action: Action) -> Outcome<bool> {
        let answered = self.provider().answer_if_asked(action).await?;
        if answered {
            self.0.0.prompts_answered.set(self.prompts_answered() + 1);
            self.0.0.memory.has_approved.set(self.has_approved() || action == Action::Approve);
        }
        Ok(answered)
    }

    /// Waits for the prompt and answers it. Says whether it came.
    pub async fn answer_when_asked(self, action: Action) -> Outcome<bool> {
        let answered = async || Ok(self.answer_if_asked(action).await?.then_some(()));
        Ok(self.0.until(Within::Reply, answered).await?.is_some())
    }

    /// Compare two readings to learn whether the host asked in between.
    pub fn prompts_answered(self) -> usize {
        self.0.0.prompts_answered.get()
    }

    /// Whether a view's call has ever been approved on this host, which may remember that.
    pub fn has_approved(self) -> bool {
        self.0.0.memory.has_approved.get()
    }

    /// The first native dialog after `mark` that no step of the profile answered.
    pub fn dismissed_dialog(self, mark: Seq) -> Option<Recorded> {
        let dismissals =
            self.0.journal().after(mark, |entry| entry.kind == Kind::Step && entry.summary == DISMISSAL);
        dismissals.into_iter().next().map(Into::into)
    }

    /// Like [`Stage::until`], while agreeing to whatever `action` answers. Each answer restarts the limit.
    pub async fn agree_until<T>(
        self,
        action: Action,
        within: Within,
        mut look: impl AsyncFnMut() -> Outcome<Option<T>>,
    ) -> Outcome<Option<T>> {
        enum Progress<T> {
            Found(T),
            Answered,
        }
        for _ in 0..MOST_PROMPTS {
            let (started, mut looked) = (Instant::now(), Instant::now());
            let progress = self.0.until(within, async || {
                if let Some(found) = look().await? {
                    return Ok(Some(Progress::Found(found)));
                }
                if looked.elapsed() < PROMPT_INTERVAL && started.elapsed() < self.0.limit(within) {
                    return Ok(None);
                }
                let answered = self.answer_if_asked(action).await?;
                looked = Instant::now();
                Ok(answered.then_some(Progress::Answered))
            });
            match progress.await? {
                Some(Progress::Answered) => {}
                Some(Progress::Found(found)) => return Ok(Some(found)),
                None => return Ok(None),
            }
        }
        Err(error(format!(
            "`{action}` never makes its prompt go away: its first step must match only a prompt"
        )))
    }

    /// The quiet period, while agreeing to whatever `action` answers.
    pub async fn agree_while_quiet(self, action: Action) -> Outcome<()> {
        self.agree_until(action, Within::Quiet, async || Ok(None::<()>)).await.map(drop)
    }
}
