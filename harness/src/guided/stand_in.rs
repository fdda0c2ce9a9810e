//! Plays the person by a profile's steps, and the client's model by the mock model. This is how guided runs are tested.
//!
//! It knows what a person would: the task on the board, and the host's page. Its witnesses write to no run's journal.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use hostproof_evidence::finding::{Finding, Outcome};
use hostproof_evidence::journal::{Kind, Party};
use hostproof_fixtures::demo::{Demo, Server, mark};
use hostproof_fixtures::protocol::Function;
use hostproof_fixtures::protocol::queries::ThemeAroundFrame;
use hostproof_fixtures::script::nonce;
use hostproof_mock_llm::{Call, Reply};
use serde_json::{Value, json};

use super::board::{Board, Posted};
use super::task::{Choice, Task};
use crate::browser::Frame;
use crate::profile::{Action, Feature};
use crate::providers::{Place, Providers};
use crate::rig::http_client;
use crate::session::{Host, Job, Session};
use crate::wait::Wait;

const GLANCE: Duration = Duration::from_millis(100);
/// How long it looks before it says that something is not there.
const LOOK: Duration = Duration::from_secs(1);

pub(super) struct StandIn<'a> {
    job: &'a Job,
    session: Rc<Session>,
    host: Providers,
    board: Board,
    /// The start of every link that a guided run asks for.
    canary: String,
}

impl<'a> StandIn<'a> {
    /// Starts the host with `demo` as its server.
    pub async fn start(host: &Host, job: &'a Job, demo: Demo, board: Board, canary: String) -> Result<Self> {
        job.guard.turn_canaries_off();
        let session = Rc::new(Session::start_with(host, job, Some(demo), &[]).await?);
        session.set_up().await?;
        Ok(Self { job, host: Providers::of(&session), session, board, canary })
    }

    /// Returns only if the host's steps break.
    pub async fn work(&self) -> anyhow::Error {
        let mut last = String::new();
        loop {
            let posted = self.board.next_after(&last).await;
            match self.carry_out(&posted).await {
                Ok(choice) => {
                    let place = posted.task.choices().iter().position(|own| Some(*own) == choice);
                    place.map(|place| self.board.answer(&posted.id, place));
                }
                Err(Finding { observed, .. }) => {
                    return anyhow!("cannot play \"{}\": {observed}", posted.task.text());
                }
            }
            last = posted.id;
        }
    }

    pub async fn stop(self) {
        let Self { job, session, host, .. } = self;
        drop(host);
        session.screenshot(job, "end").await;
        job.clear_browser().await;
        if let Some(session) = Rc::into_inner(session) {
            session.stop().await;
        }
        job.setup.journal.forget();
    }

    async fn carry_out(&self, Posted { id, task }: &Posted) -> Outcome<Option<Choice>> {
        let user = &self.host.user;
        let act = async |action| match user.can(action) {
            true => user.act(action, &[]).await.map(|_| Choice::Done),
            false => Ok(Choice::Skip),
        };
        Ok(Some(match task {
            Task::Prompt(calls) => {
                self.session.screenshot(self.job, "prompt").await;
                self.send(&task.prompt().unwrap_or_default(), calls).await?
            }
            Task::FindBox(_) | Task::Listen(_) | Task::Allow(_) if self.help_until_done(id).await? => {
                return Ok(None);
            }
            Task::FindBox(tool) | Task::Listen(tool) => self.read_box(tool).await?,
            Task::Allow(_) => Choice::DoesNotAsk,
            Task::Wake(tool) => {
                let (Some(frame), Some(channel)) = (self.find_box(tool).await?, &self.host.channel) else {
                    return Ok(Some(Choice::NoBox));
                };
                channel.press(&frame, "#resume", false).await?;
                return self.help_until_done(id).await.map(|is_done| (!is_done).then_some(Choice::NoBox));
            }
            Task::ShowPage => return self.close_popups().await.map(|()| None),
            Task::PrepareForPrompt => Choice::Done,
            Task::LookForPrompt if self.comes(async || user.is_asked(Action::Approve).await).await? => {
                Choice::Asks
            }
            Task::LookForPrompt if self.session.profile.expects(Feature::Consent) => Choice::FailsToAsk,
            Task::LookForPrompt => Choice::DoesNotAsk,
            Task::Approve => act(Action::Approve).await?,
            Task::Deny => act(Action::Deny).await?,
            Task::OpenLink => {
                self.comes(async || user.answer_if_asked(Action::Confirm).await).await?;
                tokio::time::sleep(LOOK).await;
                self.be_the_systems_browser().await;
                self.close_popups().await.map(|()| Choice::Done)?
            }
            Task::NameTheme => self.name_theme().await?,
            Task::SwitchTheme(_) => act(Action::ToggleTheme).await?,
            Task::Reload => act(Action::Reload).await?,
        }))
    }

    async fn comes(&self, look: impl AsyncFn() -> Outcome<bool>) -> Outcome<bool> {
        let wait = Wait::up_to(LOOK).every(GLANCE);
        while !look().await? {
            if !wait.again().await {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Opens a collapsed view or allows a call, and says whether there was one.
    async fn help(&self) -> Outcome<bool> {
        let user = &self.host.user;
        Ok(user.answer_if_asked(Action::ApproveModelCall).await?
            || user.answer_if_asked(Action::Reveal).await?)
    }

    /// Says whether the task left the board.
    async fn help_until_done(&self, id: &str) -> Outcome<bool> {
        let is_done = || self.board.posted().is_none_or(|posted| posted.id != id);
        let helped = async || {
            let allowed = !is_done() && self.host.user.answer_if_asked(Action::Approve).await?;
            Ok(is_done() || allowed || self.help().await?)
        };
        while !is_done() && (self.comes(helped).await? || self.comes(helped).await?) {}
        Ok(is_done())
    }

    async fn send(&self, prompt: &str, calls: &[(String, Value)]) -> Outcome<Choice> {
        let Some(model) = &self.host.model else {
            for (tool, arguments) in calls {
                let server = Server::Demo.name();
                let details =
                    [("tool", json!(tool)), ("server_name", json!(server)), ("arguments", arguments.clone())];
                self.host.user.act(Action::Call, &details).await?;
                self.comes(async || self.help().await).await?;
            }
            return Ok(Choice::Done);
        };
        let (token, began) = (nonce(), self.session.journal.mark());
        let call = |(tool, arguments): &(String, Value)| Call {
            server: Server::Demo.name().into(),
            tool: tool.clone(),
            mark: Some(mark(Server::Demo, tool)),
            arguments: arguments.clone(),
            ..Call::default()
        };
        let replies = calls.iter().map(|wanted| Reply::Call(call(wanted)));
        model.script(&token, replies.chain([Reply::Text("I have called them all.".into())]).collect());
        self.host.user.act(Action::Send, &[("prompt", json!(format!("{prompt} {token}")))]).await?;
        let has_ended = || {
            let answers = self
                .session
                .journal
                .after(began, |entry| entry.kind == Kind::Model && entry.from == Party::Model);
            let mut own = answers.iter().filter(|entry| entry.data["token"] == *token);
            own.any(|entry| entry.data["answer"].is_object() && !entry.summary.starts_with("calls"))
        };
        // A host may end a turn at its limit of steps, without a last word from the model.
        let said = || self.session.journal.after(began, |entry| entry.kind == Kind::Model).len();
        let timing = self.session.timing;
        let (mut heard, mut wait) = (0, Wait::up_to(timing.view.duration()).every(GLANCE));
        while !has_ended() && wait.again().await {
            if self.help().await? || said() > heard {
                (heard, wait) = (said(), Wait::up_to(timing.reply.duration().max(LOOK * 5)).every(GLANCE));
            }
        }
        self.comes(async || self.help().await).await?;
        // A view's call this early is one of the channel.
        if self.host.user.is_asked(Action::Approve).await? {
            self.board.note_that_client_asks();
        }
        Ok(Choice::Done)
    }

    async fn find_box(&self, tool: &str) -> Outcome<Option<Frame>> {
        let Some(channel) = &self.host.channel else { return Ok(None) };
        let views = channel.views().await?.into_iter();
        Ok(views.rev().find(|(_, marker)| marker.tool.as_deref() == Some(tool)).map(|(frame, _)| frame))
    }

    async fn read_box(&self, tool: &str) -> Outcome<Choice> {
        let (Some(frame), Some(page)) = (self.find_box(tool).await?, &self.host.page) else {
            return Ok(Choice::NoBox);
        };
        let read = "return document.getElementById('guide')?.dataset.trouble ?? null";
        Ok(match page.run(Place::In(&frame), read, Value::Null).await.unwrap_or_default().as_str() {
            Some("no-handshake")
                if matches!(self.board.posted(), Some(Posted { task: Task::FindBox(_), .. })) =>
            {
                Choice::NoHandshake
            }
            Some("no-handshake" | "no-answer") => Choice::CallsLost,
            Some("not-offered") => Choice::CallsNotOffered,
            Some("refused") => Choice::CallsRefused,
            _ => Choice::Skip,
        })
    }

    async fn name_theme(&self) -> Outcome<Choice> {
        let Some(page) = &self.host.page else { return Ok(Choice::Skip) };
        let Some(frame) = page.frames().await?.into_iter().rfind(|frame| frame.depth() == 1) else {
            return Ok(Choice::Skip);
        };
        let theme = page.query(Place::Around(&frame), &ThemeAroundFrame::name(), json!({})).await?;
        Ok(match theme.as_ref().and_then(Value::as_str) {
            Some("light") => Choice::Light,
            Some("dark") => Choice::Dark,
            _ => Choice::Skip,
        })
    }

    /// Requests the links to our canary that a desktop host has handed to the system.
    async fn be_the_systems_browser(&self) {
        for entry in self.session.journal.after(0, |entry| entry.kind == Kind::Canary) {
            if let Some(link) =
                entry.data["handed_to_system"].as_str().filter(|link| link.starts_with(&self.canary))
            {
                drop(http_client().get(link).send().await);
            }
        }
    }

    async fn close_popups(&self) -> Outcome<()> {
        let Some(page) = &self.host.page else { return Ok(()) };
        page.close_other_windows().await.map(drop)
    }
}
