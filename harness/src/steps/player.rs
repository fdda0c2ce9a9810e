//! Plays a list of steps in order, and records each in the journal.

use std::time::Duration;

use hostproof_evidence::journal::{Journal, Kind, Party};
use serde_json::{Map, Value, json};

use super::error::StepError;
use super::output::Output;
use super::verb::Verb;
use super::{outside, page};
use crate::browser::{Browser, BrowserError, Frame};
use crate::profile::{Names, Seconds, Step};
use crate::rig::Workspace;

pub struct Player<'a> {
    /// `None` for a host without a page.
    pub browser: Option<&'a Browser>,
    pub workspace: &'a Workspace,
    pub journal: &'a Journal,
    /// For each step that has no `timeout` of its own.
    pub limit: Duration,
    /// Where locators search and scripts run.
    pub frame: Frame,
}

/// What a step does, in one line. Unlike the journal's line for a profile's step, it has the text of a `fill`.
pub(crate) fn describe(step: &Step, names: &Names) -> anyhow::Result<String> {
    Ok(match Verb::of(step, names)? {
        Verb::Fill(locator, text) => format!("fill {locator} with {text:?}"),
        Verb::Script(body) => format!("script {}", Vec::from_iter(body.split_whitespace()).join(" ")),
        verb => verb.to_string(),
    })
}

impl Player<'_> {
    /// Plays `steps` in order, and returns the output of the `exec`, `http` and `script` steps among them.
    pub async fn play(
        &self,
        label: &str,
        steps: &[Step],
        names: &Names,
        saved: &mut Map<String, Value>,
    ) -> Result<String, StepError> {
        let mut outputs = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            let names = names.clone().with("saved", &*saved);
            let place = format!("step {} of {label}", index + 1);
            let verb = Verb::of(step, &names)
                .map_err(|error| StepError { index, ..StepError::broken(format!("{place}: {error:#}")) })?;
            let on_page = !matches!(verb, Verb::Http(..) | Verb::Exec(_) | Verb::Sleep(_));
            let mut data = json!({ "action": label, "index": index, "on_page": on_page });
            self.record(format!("{label}: {verb}"), data.clone());
            match self.perform(&verb, step, &names, saved).await {
                Ok(output) => outputs.extend(output),
                Err(error)
                    if step.optional && !error.browser.as_ref().is_some_and(BrowserError::is_fatal) =>
                {
                    data["error"] = error.message.into();
                    self.record(format!("{label}: went on without the optional {verb}"), data);
                }
                Err(error) => {
                    return Err(StepError {
                        index,
                        message: format!("{place}, {verb}: {}", error.message),
                        ..error
                    });
                }
            }
        }
        Ok(outputs.join("\n"))
    }

    /// Without waiting: is the step's element usable, or its dialog open? True for the other verbs.
    pub async fn is_ready(&self, step: &Step, names: &Names) -> Result<bool, StepError> {
        match Verb::of(step, names)? {
            Verb::Dialog(_) => Ok(self.browser()?.dialog().await?.is_some()),
            Verb::Click(locator) => self.page()?.has(&locator, page::Goal::Click).await,
            Verb::Fill(locator, _) => self.page()?.has(&locator, page::Goal::Fill).await,
            Verb::Wait(locator) | Verb::Expect(locator, _) => {
                self.page()?.has(&locator, page::Goal::Visible).await
            }
            _ => Ok(true),
        }
    }

    /// Without waiting: the text of all visible matches, a line for each.
    pub async fn text_of(&self, locator: &str) -> Result<Option<String>, StepError> {
        self.page()?.text_of(&locator.parse()?).await
    }

    async fn perform(
        &self,
        verb: &Verb,
        step: &Step,
        names: &Names,
        saved: &mut Map<String, Value>,
    ) -> Result<Option<String>, StepError> {
        let limit = step.timeout.map_or(self.limit, Seconds::duration);
        let page = || self.page().map(|page| page::Page { limit, ..page });
        let nothing = |()| None;
        let output = match verb {
            Verb::Goto(url) => page()?.goto(url).await.map(nothing)?,
            Verb::Click(locator) => page()?.click(locator).await.map(nothing)?,
            Verb::Fill(locator, text) => page()?.fill(locator, text).await.map(nothing)?,
            Verb::Press(keys) => page()?.press(keys).await.map(nothing)?,
            Verb::Wait(locator) => page()?.wait(locator, page::Goal::Visible, None).await.map(nothing)?,
            Verb::WaitGone(locator) => page()?.wait(locator, page::Goal::Gone, None).await.map(nothing)?,
            Verb::Expect(locator, text) => {
                page()?.wait(locator, page::Goal::Text, Some(text)).await.map(nothing)?
            }
            Verb::Dialog(answer) => page()?.answer_dialog(*answer).await.map(nothing)?,
            Verb::Sleep(duration) => {
                tokio::time::sleep(*duration).await;
                None
            }
            Verb::Script(body) => Some(page()?.script(body).await?),
            Verb::Http(method, url) => Some(outside::http(method, url, step, names, limit).await?),
            Verb::Exec(command) => Some(outside::exec(self.workspace, command, step, names, limit).await?),
        };
        let Some(output) = output else { return Ok(None) };
        conclude(&output, step, names, saved)?;
        Ok(Some(output.body))
    }

    fn browser(&self) -> Result<&Browser, StepError> {
        let advice = "this host has no page. Use `exec` or `http` steps, or give the profile another `kind`";
        self.browser.ok_or_else(|| StepError::broken(advice))
    }

    fn page(&self) -> Result<page::Page<'_>, StepError> {
        Ok(page::Page { browser: self.browser()?, frame: &self.frame, limit: self.limit })
    }

    fn record(&self, summary: String, data: Value) {
        self.journal.append(Kind::Step, (Party::Harness, Party::Host), "", summary, data);
    }
}

/// Applies a step's `text` and `save` to its output.
fn conclude(
    output: &Output,
    step: &Step,
    names: &Names,
    saved: &mut Map<String, Value>,
) -> Result<(), StepError> {
    if let Some(text) = &step.text {
        let text = names.render(text)?;
        if !output.body.contains(&text) {
            return Err(StepError::unmet(format!(
                "the output does not contain {text:?}. {}",
                output.ending()
            )));
        }
    }
    let names = output.named(names);
    for (name, expression) in &step.save {
        let value = names.evaluate(expression).map_err(|error| {
            StepError::broken(format!("cannot save {name}: {error:#}. {}", output.ending()))
        })?;
        saved.insert(name.clone(), value);
    }
    Ok(())
}
