//! Acting as the user, through the profile's steps.

use std::time::{Duration, Instant};

use super::Stage;
use crate::finding::{Finding, Outcome, error};
use crate::profile::{Action, Names};
use crate::steps::{StepError, StepErrorKind};

/// A host that keeps asking after this many answers is not going to stop.
const MOST_PROMPTS: usize = 40;
/// Looking for a prompt takes the driver out of the view, so most answers are let in first.
const PROMPT_INTERVAL: Duration = Duration::from_millis(30);

impl From<StepError> for Finding {
    fn from(cause: StepError) -> Self {
        error(cause.to_string())
    }
}

impl Stage {
    pub fn can(&self, action: Action) -> bool {
        self.session().steps(action).is_some()
    }

    /// The names that the profile's templates see.
    pub fn names(&self) -> Names {
        self.session().names.clone()
    }

    pub async fn act(&self, action: Action) -> Outcome<String> {
        self.need(action)?;
        Ok(self.act_with(action, &self.session().names).await?)
    }

    pub async fn act_with(&self, action: Action, names: &Names) -> Result<String, StepError> {
        let steps = self.session().steps(action).unwrap_or_default();
        self.session().play(&action.to_string(), steps, names).await
    }

    /// Whether the host is showing the prompt that `action` answers: its first step could run now.
    pub async fn is_asking(&self, action: Action) -> Outcome<bool> {
        let Some([first, ..]) = self.session().steps(action) else { return Ok(false) };
        Ok(self.session().player().is_ready(first, &self.session().names).await?)
    }

    /// Answers the prompt if it is showing, and says whether it was.
    pub async fn answer_if_asked(&self, action: Action) -> Outcome<bool> {
        if !self.is_asking(action).await? {
            return Ok(false);
        }
        let session = self.session();
        let mut steps = session.steps(action).unwrap_or_default().to_vec();
        if let Some(first) = steps.first_mut() {
            first.timeout.get_or_insert(session.timing.reply);
        }
        match session.play(&action.to_string(), &steps, &session.names).await {
            Ok(_) => {
                self.0.prompts_answered.set(self.prompts_answered() + 1);
                self.facts().has_approved.set(self.has_approved() || action == Action::Approve);
            }
            // What was seen was the last moment of a prompt that had been answered.
            Err(StepError { index: 0, kind: StepErrorKind::NotFound, .. })
                if !self.is_asking(action).await? =>
            {
                return Ok(false);
            }
            Err(broken) => return Err(broken.into()),
        }
        Ok(true)
    }

    /// How many prompts have been answered along the way. Compare two readings to learn whether the host asked.
    pub fn prompts_answered(&self) -> usize {
        self.0.prompts_answered.get()
    }

    /// Whether a view's call has ever been approved on this host, which may remember that.
    pub fn has_approved(&self) -> bool {
        self.facts().has_approved.get()
    }

    /// Like [`Self::until`], as a user who agrees to whatever `action` answers. Each answer restarts the limit.
    pub async fn until_agreeing<T>(
        &self,
        action: Action,
        limit: Duration,
        mut look: impl AsyncFnMut() -> Outcome<Option<T>>,
    ) -> Outcome<Option<T>> {
        for _ in 0..MOST_PROMPTS {
            let (started, mut looked) = (Instant::now(), Instant::now());
            let step = self.until(limit, async || {
                if let Some(found) = look().await? {
                    return Ok(Some(Some(found)));
                }
                if looked.elapsed() < PROMPT_INTERVAL && started.elapsed() < limit {
                    return Ok(None);
                }
                let answered = self.answer_if_asked(action).await?;
                looked = Instant::now();
                Ok(answered.then_some(None))
            });
            match step.await? {
                Some(None) => {}
                ended => return Ok(ended.flatten()),
            }
        }
        Err(error(format!(
            "`{action}` never makes its prompt go away: its first step must match only a prompt"
        )))
    }

    /// The quiet period, as a user who agrees to whatever `action` answers.
    pub async fn quiet_agreeing(&self, action: Action) -> Outcome<()> {
        self.until_agreeing(action, self.limits().quiet, async || Ok(None::<()>)).await.map(drop)
    }

    pub async fn new_conversation(&self) -> Outcome<()> {
        self.0.shown.take();
        Ok(self.session().start_afresh().await?)
    }
}
