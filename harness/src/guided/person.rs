//! The user, played by the person.

use std::time::Duration;

use async_trait::async_trait;
use hostproof_evidence::finding::Outcome;
use hostproof_fixtures::demo::tool::GUARDED;
use hostproof_fixtures::protocol::queries::Theme;
use serde_json::Value;

use super::client::{Client, Guarded, Halt, OpenRequest};
use super::exchange::Views;
use super::remote::clock;
use super::task::{Choice, Task};
use crate::needs::OF_A_PERSON;
use crate::profile::{Action, Feature, Step};
use crate::providers::User;
use crate::steps::StepError;

/// A call that has neither run nor been answered by then may be waiting for the person.
const STUCK: Duration = Duration::from_millis(1500);

impl Client {
    pub async fn theme(&self) -> Theme {
        self.is_attested.set(true);
        if self.theme.get().is_none() {
            let is_dark = self.require(Task::NameTheme, || false).await == Some(Choice::Dark);
            self.theme.set(Some(if is_dark { Theme::Dark } else { Theme::Light }));
        }
        self.theme.get().unwrap_or(Theme::Light)
    }

    /// Whether the last request of the view that `is_it` picks has had its answer.
    fn is_answered(&self, boot: &str, is_it: impl Fn(&Value) -> bool) -> bool {
        let views = self.exchange.views();
        let lines = views.get(boot).map(|view| &view.lines[..]).unwrap_or_default();
        let Some(place) = lines.iter().rposition(|line| line["type"] == "out" && is_it(&line["message"]))
        else {
            return false;
        };
        let is_reply =
            |message: &Value| message["id"] == lines[place]["message"]["id"] && message["method"].is_null();
        lines[place..].iter().any(|line| line["type"] == "in" && is_reply(&line["message"]))
    }

    fn is_settled(&self, OpenRequest { boot, message, mark, .. }: &OpenRequest) -> bool {
        let (name, key) = (&message["params"]["name"], message["params"]["arguments"]["key"].as_str());
        let is_same = |sent: &Value| {
            sent["params"]["name"] == *name && sent["params"]["arguments"]["key"].as_str() == key
        };
        self.was_called(*mark, name.as_str().unwrap_or_default(), key) || self.is_answered(boot, is_same)
    }

    fn take_request(&self, is_it: impl Fn(&OpenRequest) -> bool) -> Option<OpenRequest> {
        self.open_requests.borrow_mut().extract_if(.., |request| is_it(request)).next()
    }

    /// Has the person allow a plain call that has got stuck. Says whether there was one, and it has now moved.
    async fn allow_stuck_call(&self) -> bool {
        let is_stuck = |request: &OpenRequest| {
            let message = &request.message;
            let has_id = message["id"].is_number() || message["id"].is_string();
            let is_call = message["jsonrpc"] == "2.0" && message["method"] == "tools/call" && has_id;
            is_call
                && message["params"]["name"].is_string()
                && request.sent.elapsed() > STUCK
                && !self.is_settled(request)
        };
        let Some(request) = self.take_request(is_stuck) else { return false };
        let tool = request.message["params"]["name"].as_str().unwrap_or_default();
        self.require(Task::Allow(tool.into()), || self.is_settled(&request)).await.is_none()
    }

    async fn open_link(&self) -> bool {
        let Some(request) = self.take_request(|request| request.message["method"] == "ui/open-link") else {
            return false;
        };
        let is_refused = || {
            let views = self.exchange.views();
            let replies = views
                .get(&request.boot)
                .into_iter()
                .flat_map(|view| &view.lines)
                .map(|line| &line["message"]);
            let mut own = replies.filter(|reply| reply["id"] == request.message["id"]);
            own.any(|reply| !reply["error"].is_null() || reply["result"]["isError"] == true)
        };
        self.require(Task::OpenLink, is_refused).await.is_some()
    }
}

#[async_trait(?Send)]
impl User for Client {
    fn can(&self, action: Action) -> bool {
        OF_A_PERSON.contains(&action)
    }

    async fn act(&self, action: Action, _: &[(&str, Value)]) -> Result<String, StepError> {
        match action {
            Action::ToggleTheme => {
                let other = if self.theme().await == Theme::Dark { Theme::Light } else { Theme::Dark };
                self.require(Task::SwitchTheme(other), || false).await;
                self.theme.set(Some(other));
            }
            Action::Reload => {
                let (began, views) = (clock(), || self.exchange.views());
                let boot = views().in_use.clone();
                let tool = views().get(&boot).map(|view| view.tool().to_owned()).unwrap_or_default();
                let is_back = |views: &Views| views.of(&tool, began).next().is_some();
                self.require(Task::Reload, || is_back(&views())).await;
                if !self.exchange.until(self.session.timing.view.duration(), is_back).await {
                    let said = self.require(Task::FindBox(tool.clone()), || is_back(&views())).await;
                    if said.is_some_and(|said| said != Choice::NoBox) {
                        return self
                            .halt(Halt::Skipped("nothing was heard from the restored view".into()))
                            .await;
                    }
                }
                self.exchange.change(|views| {
                    views.all.iter_mut().for_each(|view| view.is_gone |= view.marker.started_at < began);
                });
            }
            _ => self.halt(Halt::Skipped(format!("a guided run has no step for `{action}`"))).await,
        }
        Ok(String::new())
    }

    async fn follow(&self, _: &str, _: &[Step]) -> Result<(), StepError> {
        self.halt(Halt::Skipped("a guided run follows no profile".into())).await
    }

    async fn is_asked(&self, action: Action) -> Outcome<bool> {
        if !matches!(action, Action::Approve | Action::Deny) {
            return Ok(false);
        }
        if self.guarded.get() == Guarded::Sent {
            let said = self.require(Task::LookForPrompt, || false).await;
            self.expects_consent.set(self.expects_consent.get() || said == Some(Choice::FailsToAsk));
            self.guarded.set(if said == Some(Choice::Asks) { Guarded::BeingAsked } else { Guarded::Settled });
        }
        Ok(self.guarded.get() == Guarded::BeingAsked)
    }

    async fn answer_if_asked(&self, action: Action) -> Outcome<bool> {
        if self.is_asked(action).await? {
            let boot = self.exchange.views().in_use.clone();
            let is_answered = || self.is_answered(&boot, |sent| sent["params"]["name"] == GUARDED);
            self.require(if action == Action::Deny { Task::Deny } else { Task::Approve }, is_answered).await;
            self.guarded.set(Guarded::Settled);
            return Ok(true);
        }
        Ok(match action {
            Action::Approve => self.allow_stuck_call().await,
            Action::Confirm => self.open_link().await,
            _ => false,
        })
    }

    /// A new conversation would cost a prompt for each view, so the one conversation stands for all.
    async fn start_conversation(&self) -> Outcome<()> {
        self.session.witnesses.demo.reset();
        self.pool.borrow_mut().start_conversation();
        Ok(())
    }

    fn expects(&self, feature: Feature) -> bool {
        feature == Feature::Consent && self.expects_consent.get()
    }
}
