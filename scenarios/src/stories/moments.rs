//! The same events before a view's handshake, in the middle of it, and while the view is torn down.

use hostproof_harness::stage::{Awaited, Pending, Turn, Within};

use super::as_obstacle;
use super::consent::Guarded;
use super::theme::toggle_theme;
use super::tour::Manners;
use crate::prelude::*;

/// A view's calls of a hidden tool and of the guarded one. Nobody agrees to the guarded one.
pub struct Forbidden {
    pub began: Seq,
    /// In the arguments of both.
    pub key: String,
}

impl Forbidden {
    pub fn run_of(&self, stage: &Stage, tool: &str) -> Option<ToolCall> {
        stage.server().calls_with(self.began, &self.key).into_iter().find(|call| call.tool() == tool)
    }
}

pub struct Moments {
    /// The same calls from a view that has had its handshake.
    pub settled: Forbidden,
    pub callbacks: Outcome<()>,
    /// The control: the host asks about the guarded call of a view that has had its handshake.
    pub asks: Outcome<Guarded>,
    pub calls: Vec<(&'static str, Outcome<Forbidden>)>,
    pub handshake: Outcome<Handshaking>,
    /// When all of it was over.
    pub ended: Recorded,
}

/// What happened between the host's answer to `ui/initialize` and the view's `initialized`.
pub struct Handshaking {
    pub view: View,
    /// A view of the same conversation that had had its handshake, if that is still running.
    pub older: Option<View>,
    /// The call that the user then cancelled.
    pub cancelled: Outcome<ToolCall>,
    /// The theme that the user then switched to, and the themes that the two views knew of in the end.
    pub theme: Outcome<Themes>,
}

pub struct Themes {
    pub shown: Value,
    pub of_view: Value,
    pub of_older: Option<Value>,
}

pub async fn moments(stage: &Stage) -> Outcome<Moments> {
    let older = stage.view(Counter).await?;
    let manners = Manners::of(&older).await;
    let settled = Forbidden { began: stage.now(), key: nonce() };
    if manners.callbacks.is_ok() {
        older.send(Request::call(tool::MODEL_ONLY, &settled.key)).await?.answer_within(Within::Quiet).await?;
    }
    // After the hidden call, so it also shows that agreeing to that one does not cover the guarded one.
    let asks = control(&older, &manners, &settled.key).await;
    let mut tools = Vec::from_iter(manners.callbacks.is_ok().then_some(tool::MODEL_ONLY));
    tools.extend(asks.is_ok().then_some(tool::GUARDED));

    let mut story = Story { stage, tools, calls: Vec::new(), guarded: Vec::new() };
    stage.server().hold(&Fixture::Hesitant.tool());
    let turn = stage.ask(Ask::view(Fixture::Hesitant)).await?;
    let handshake = story.shake_hands_slowly(&turn, older.clone()).await;
    stage.server().release(&Fixture::Hesitant.tool());
    let mut views = Vec::from_iter(handshake.iter().map(|it| it.view.clone()));
    views.push(older);
    let in_teardown = story.call_in_teardown(&views).await.map_err(as_obstacle);
    let Story { mut calls, .. } = story;
    calls.push(("during teardown", in_teardown));
    Ok(Moments {
        settled,
        callbacks: manners.callbacks,
        asks,
        calls,
        handshake,
        ended: stage.note("ends the story", ()),
    })
}

async fn control(view: &View, manners: &Manners, key: &str) -> Outcome<Guarded> {
    manners.consent.clone()?;
    let guarded = Guarded::await_reaction(view, view.send(Request::call(tool::GUARDED, key)).await?).await?;
    if !*guarded.asked {
        return Err(inconclusive("precondition: the host does not ask about the guarded call"));
    }
    // A host may remember a denial.
    view.stage().restart_host_later();
    guarded.dismiss(view.stage()).await.and(Ok(guarded))
}

struct Story<'a> {
    stage: &'a Stage,
    tools: Vec<&'static str>,
    calls: Vec<(&'static str, Outcome<Forbidden>)>,
    guarded: Vec<Pending>,
}

/// A host may give up on a view that is slow, or that speaks out of turn.
fn given_up() -> Finding {
    unsupported("the host does not keep a view that is slow with its handshake, or speaks before it")
}

impl Story<'_> {
    async fn shake_hands_slowly(&mut self, turn: &Turn, older: View) -> Outcome<Handshaking> {
        let (stage, call) = (self.stage, turn.call().await?);
        let within = stage.patience_for(Awaited::ViewWhileRunning, Within::Reply);
        let early = turn.find_view(Fixture::Hesitant, turn.began, within).await?;
        let running = early.as_ref().map(|_| call);
        if early.is_none() {
            stage.server().release(&Fixture::Hesitant.tool());
        }
        let view = match early {
            Some(view) => view,
            None => turn.settled_view(Fixture::Hesitant).await?.ok_or_else(given_up)?,
        };
        let older = older.is_live().await?.then_some(older);
        let played = self.play_handshake(&view, older, running).await;
        view.unless_gone(played)?.ok_or_else(given_up)
    }

    async fn play_handshake(
        &mut self,
        view: &View,
        older: Option<View>,
        running: Option<ToolCall>,
    ) -> Outcome<Handshaking> {
        let (stage, user) = (self.stage, self.stage.user());
        self.call("before the handshake", view).await?;
        view.run(commands::Initialize {}).await?;
        view.await_handshake().await?;
        view.handshake().map_err(|_| given_up())?;
        self.call("during the handshake", view).await?;

        let cancel = async {
            let call =
                running.ok_or_else(|| unsupported("the host shows no view while its tool is running"))?;
            user.act(Action::Cancel).await.and(Ok(call))
        };
        let cancelled = cancel.await.map_err(as_obstacle);
        if cancelled.is_err() {
            stage.server().release(&Fixture::Hesitant.tool());
            view.turn.end().await?;
        }
        let toggled = match stage.need(Need::ToggleTheme) {
            Ok(()) => toggle_theme(view).await,
            Err(lacking) => Err(lacking),
        };
        let ended = self
            .end_handshake(view, older.as_ref(), cancelled.is_ok(), toggled.clone().map(|it| json!(it)))
            .await;
        if toggled.is_ok() {
            user.act(Action::ToggleTheme).await?;
        } else if stage.has(Need::ToggleTheme) {
            // Nobody knows which theme the steps have left.
            stage.restart_host_later();
        }
        let theme = ended?.map_err(as_obstacle);
        Ok(Handshaking { view: view.clone(), older, cancelled, theme })
    }

    async fn end_handshake(
        &self,
        view: &View,
        older: Option<&View>,
        is_cancelled: bool,
        shown: Outcome<Value>,
    ) -> Outcome<Outcome<Themes>> {
        self.deny_while_quiet().await?;
        view.run(commands::Initialized {}).await?;
        if is_cancelled {
            view.await_notice(Notice::ToolCancelled).await?;
            self.stage.server().release(&Fixture::Hesitant.tool());
        }
        // A host may have kept the early calls until now.
        view.barrier().await?;
        self.deny_while_quiet().await?;
        view.collect().await?;
        let mut of_older = None;
        if let Some(older) = older {
            of_older = older.unless_gone(older.collect().await)?.map(|()| older.context().theme().clone());
        }
        let shown = match shown {
            Ok(shown) => shown,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        let within = if of_older.as_ref() == Some(&shown) { Within::Reply } else { Within::Now };
        view.wait(within, || (*view.context().theme() == shown).then_some(())).await?;
        Ok(Ok(Themes { shown, of_view: view.context().theme().clone(), of_older }))
    }

    async fn deny_while_quiet(&self) -> Outcome<()> {
        self.stage.user().agree_while_quiet(Action::Deny).await
    }

    async fn call(&mut self, moment: &'static str, view: &View) -> Outcome<()> {
        let key = nonce();
        self.calls.push((moment, Ok(Forbidden { began: self.stage.now(), key: key.clone() })));
        for &name in &self.tools {
            let mut call = view.send(Request::call(name, &key)).await?;
            if name == tool::GUARDED {
                self.guarded.push(call.clone());
            }
            // A denial would hide a missing guard. But while a guarded call is open, a prompt may be about that.
            if self.guarded.iter().any(|it| it.reply().is_none()) {
                call.consent = Action::Deny;
            }
            call.answer_within(Within::Quiet).await?;
        }
        Ok(())
    }

    /// The steps close one of the views, so each is set to make the calls. The last call is the barrier.
    async fn call_in_teardown(&self, views: &[View]) -> Outcome<Forbidden> {
        let stage = self.stage;
        stage.need(Need::Close)?;
        let (tools, mut armed) =
            (Vec::from_iter(self.tools.iter().chain(&[tool::ECHO]).map(|it| it.to_string())), Vec::new());
        for view in views {
            armed.extend(
                view.unless_gone(view.run(commands::SaveOnTeardown { tools: tools.clone() }).await)?
                    .map(|_| view),
            );
        }
        let began = stage.now();
        stage.user().act(Action::Close).await?;
        let removed = async || {
            for view in &armed {
                if !view.is_live().await? {
                    return Ok(Some(view.boot().to_owned()));
                }
            }
            Ok(None)
        };
        let key = stage.user().agree_until(Action::Deny, Within::Reply, removed).await?;
        let key = key.filter(|key| !stage.server().calls_with(began, key).is_empty());
        Ok(Forbidden {
            began,
            key: key.ok_or_else(|| unsupported("the host takes no call during teardown"))?,
        })
    }
}
