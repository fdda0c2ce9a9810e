//! The moves that lead from one stop of the tour to the next.

use hostproof_fixtures::protocol::commands::{self, SdkProgress};
use hostproof_fixtures::protocol::queries::{HasStamp, Shows, Stamp};
use hostproof_harness::browser::Frame;
use hostproof_harness::providers::Place;
use hostproof_harness::stage::{Awaited, Moment, Within};

use super::changes::{ListChange, change_list};
use super::guide::Guide;
use super::probing::Manners;
use super::stop::{Caller, Seen};
use crate::prelude::*;
use crate::stories::display::request_mode;
use crate::stories::parting::Telling;
use crate::stories::theme::toggle_theme;

#[derive(Clone, Copy, PartialEq)]
pub enum Move {
    First,
    Show(Fixture),
    Theme,
    Mode(&'static str),
    NewChat,
    TwoCalls,
    Sdk,
    Return,
    Reload,
    ChangeList,
    RestartServer,
}

pub struct Tour {
    /// A stop is `unsupported` if the host has no such path.
    pub stops: Vec<(&'static str, Outcome<Seen>)>,
    pub manners: Manners,
    /// For each stop at which the host removed a view, and not the whole page.
    pub teardowns: Vec<(&'static str, Telling)>,
    /// For each stop at which a slow view got its teardown: that request, and its sign of life a moment later.
    pub waits: Vec<(&'static str, Recorded, Option<Recorded>)>,
    pub list_change: Option<ListChange>,
    pub sdk: Option<(View, Recorded<SdkProgress>)>,
    /// Whether the host can still be used afterwards.
    pub is_host_fit: bool,
}

/// A tour that is under way.
pub struct Walk<'a> {
    pub guide: Guide<'a>,
    pub tour: Tour,
    /// The document that holds the conversation.
    pub chat: Frame,
    /// How many views the first conversation had when the user left it.
    pub left_behind: usize,
    /// The stops at which a view heard no teardown, so that the host's page has yet to be listened to.
    pub unheard: Vec<(&'static str, Move)>,
    pub broke_at: Option<&'static str>,
    /// The view that was set to be slow with its teardown, at this stop.
    pub slow: Option<View>,
}

impl Walk<'_> {
    pub(super) async fn go(&mut self, way: Move) -> Outcome<Seen> {
        match way {
            Move::First => return self.first_view().await,
            Move::Show(fixture) => self.another_view(fixture).await?,
            Move::Theme => return self.change_theme().await,
            Move::Mode(mode) => return self.change_mode(mode).await,
            Move::NewChat => self.new_chat().await?,
            Move::TwoCalls => self.two_calls().await?,
            Move::Sdk => self.sdk_view().await?,
            Move::Return => self.go_back().await?,
            Move::Reload => self.reload().await?,
            Move::ChangeList => self.change_list().await?,
            Move::RestartServer => {
                self.restart_server().await?;
                if !self.tour.is_host_fit {
                    return self.guide.leave().await;
                }
            }
        }
        self.guide.probe_news().await?;
        self.guide.leave().await
    }

    async fn first_view(&mut self) -> Outcome<Seen> {
        let guide = &mut self.guide;
        guide.show(Fixture::Tour).await?;
        let view = guide.newest()?;
        view.handshake()?;
        self.chat = view.framing().await?.chat;
        guide.manners = Manners::of(&view).await;
        let denied = guide.probe(&view).await?.and_then(|probed| probed.guarded.as_ref()?.as_ref().ok());
        match denied.map(|denied| *denied.guarded.asked) {
            Some(true) => guide.manners.may_refuse = !view.flush().await?.is_success(),
            Some(false) => {
                guide.manners.consent =
                    Err(inconclusive("precondition: the host does not ask about the guarded call"));
            }
            None => {}
        }
        guide.leave().await
    }

    async fn another_view(&mut self, fixture: Fixture) -> Outcome<()> {
        let is_elsewhere = fixture.is_on_second_server_alone();
        if is_elsewhere {
            self.guide.stage.need(Need::SecondServer)?;
        }
        let older = self.guide.views().into_iter().next();
        self.guide.show(fixture).await?;
        // Its requests must not follow the newest view to the other server.
        if let Some(older) = older.filter(|_| is_elsewhere)
            && older.is_live().await?
        {
            self.guide.probe(&older).await?;
        }
        Ok(())
    }

    async fn look(&mut self) -> Outcome<Seen> {
        self.guide.take_stock().await?;
        self.guide.probe_news().await?;
        self.guide.leave().await
    }

    async fn change_theme(&mut self) -> Outcome<Seen> {
        let user = self.guide.stage.user();
        self.guide.stage.need(Need::ToggleTheme)?;
        let seen = async { toggle_theme(&self.guide.newest()?).await.and(Ok(self.look().await?)) }.await;
        user.act(Action::ToggleTheme).await?;
        self.guide.take_stock().await.and(seen)
    }

    async fn change_mode(&mut self, mode: &str) -> Outcome<Seen> {
        let (view, absent) = (self.guide.newest()?, || unsupported(format!("the host has no mode {mode}")));
        let home = view.context().display_mode().unwrap_or("inline").to_owned();
        if !view.context().offers_mode(mode) {
            return Err(absent());
        }
        let answer = request_mode(&view, mode, true).await?;
        if *answer.mode() != mode && view.is_live().await? {
            return Err(absent());
        }
        let seen = self.look().await;
        if let Ok(there) = self.guide.newest() {
            request_mode(&there, &home, true).await?;
        }
        self.guide.take_stock().await?;
        // The view may have covered the prompt.
        self.guide.stage.user().answer_if_asked(Action::Deny).await.and(seen)
    }

    /// Leaves the conversation. Views that go with the whole page do not count as removed.
    async fn leave_by(&mut self, action: impl Future<Output = Outcome<()>>) -> Outcome<()> {
        let (page, stamp) = (self.guide.stage.page()?, nonce());
        page.try_query(Place::In(&self.chat), Stamp { stamp: stamp.clone() }).await?;
        let views = self.guide.views();
        // The oldest view takes a moment over its teardown, and the others answer at once.
        if let Some(slow) = views.first().filter(|view| !view.is(Fixture::Sdk)) {
            self.slow = slow
                .unless_gone(slow.run(commands::SaveOnTeardown { tools: Vec::new() }).await)?
                .map(|_| slow.clone());
        }
        action.await?;
        if page.try_query(Place::In(&self.chat), HasStamp { stamp }).await? != Some(true) {
            self.guide.forget_gone().await?;
            self.guide.removed.clear();
        } else if let Some(view) = views.first() {
            // A host may still be waiting for the reply to its teardown, or may only hide the view.
            view.unless_gone(view.wait(Within::Quiet, || None::<()>).await)?;
        }
        Ok(())
    }

    async fn new_chat(&mut self) -> Outcome<()> {
        self.left_behind = self.guide.views().len();
        self.leave_by(self.guide.stage.new_conversation()).await?;
        self.guide.conversation = 1;
        self.guide.show(Fixture::TourOrigins).await
    }

    /// The server holds both calls until their views are up, and then answers the second first if it has it.
    async fn two_calls(&mut self) -> Outcome<()> {
        let (guide, tool) = (&mut self.guide, Fixture::Tour.tool());
        let (stage, asks) = (guide.stage, [Ask::view(Fixture::Tour), Ask::view(Fixture::Tour)]);
        let (server, caller) = (stage.server(), Caller::Model(Fixture::Tour, guide.conversation));
        asks.iter().for_each(|ask| server.hold(ask.key()));
        let begun = async {
            let turn = stage.ask_both(asks.clone()).await?;
            turn.call().await?;
            let within = stage.patience_for(Awaited::ViewWhileRunning, Within::Reply);
            if guide.await_starts(turn.began, 1, within).await? {
                guide.await_starts(turn.began, 2, Within::Quiet).await?;
            }
            Ok(turn)
        };
        let begun: Outcome<_> = begun.await;
        asks.iter().rev().for_each(|ask| server.release(ask.key()));
        let turn = begun?;
        let ended = async || Ok(turn.has_ended().then_some(()));
        stage.user().agree_until(Action::ApproveModelCall, Within::View, ended).await?;
        let calls = server.calls_of(turn.began.mark, &tool);
        if calls.len() > 1 {
            guide.await_starts(turn.began, 2, Within::Reply).await?;
        }
        for call in calls.iter().skip(1) {
            guide.add_call(caller.clone(), call.clone()).await?;
        }
        guide.follow(Fixture::Tour, turn.clone()).await?;
        match (calls.len(), turn.calls_made()) {
            (2.., _) => Ok(()),
            (_, 2..) => Err(unsupported("the host runs only one call of an answer")),
            _ => Err(unsupported("the host asks the model for one call at a time")),
        }
    }

    async fn sdk_view(&mut self) -> Outcome<()> {
        let (guide, absent) = (&mut self.guide, || unsupported("no view runs on the SDK"));
        if !guide.stage.server().has_sdk() {
            return Err(absent());
        }
        guide.show(Fixture::Sdk).await?;
        let view = guide.views().into_iter().rfind(|view| view.is(Fixture::Sdk));
        let view = view.ok_or_else(|| inconclusive("the view on the SDK did not start"))?;
        let (mark, key) = (guide.stage.now(), nonce());
        let can_call = guide.manners.callbacks.is_ok() && view.has_initialized();
        if can_call {
            view.start(commands::CallThroughSdk {
                call: commands::Call { tool: tool::ECHO.into(), key: key.clone() },
            })
            .await?;
            let answered = async || {
                let progress = view.run(commands::ReadSdkProgress {}).await?;
                Ok((progress.call || progress.complaint.is_some()).then_some(()))
            };
            guide.stage.user().agree_until(Action::Approve, Within::Reply, answered).await?;
            for call in guide.stage.server().calls_with(mark, &key) {
                guide.add_call(Caller::View(view.boot().into()), call).await?;
            }
        }
        self.tour.sdk = Some((view.clone(), view.run(commands::ReadSdkProgress {}).await?));
        // What follows from the SDK's refusal of a handshake breaks no other rule.
        if view.has_initialized() { Ok(()) } else { Err(absent()) }
    }

    async fn go_back(&mut self) -> Outcome<()> {
        let (stage, moment) = (self.guide.stage, self.guide.stage.moment());
        stage.need(Need::Reopen)?;
        let first = self.guide.turns.first().map(|(_, turn)| turn.clone());
        let first =
            first.ok_or_else(|| inconclusive("precondition: there is no conversation to return to"))?;
        self.leave_by(stage.user().reopen(&first)).await?;
        self.guide.conversation = 0;
        self.await_return(moment, self.left_behind, Action::Reopen).await
    }

    async fn reload(&mut self) -> Outcome<()> {
        let (stage, views) = (self.guide.stage, self.guide.views());
        let moment = stage.moment();
        stage.user().act(Action::Reload).await?;
        if let Some(view) = views.first()
            && view.is_live().await?
        {
            return Err(inconclusive("precondition: the view is still running after the `reload` steps"));
        }
        self.await_return(moment, views.len().max(1), Action::Reload).await?;
        self.guide.removed.clear();
        Ok(())
    }

    /// Waits for a conversation that had `count` views to show them again. A host may restore only some.
    async fn await_return(&mut self, moment: Moment, count: usize, action: Action) -> Outcome<()> {
        let guide = &mut self.guide;
        guide.forget_gone().await?;
        let missing = count.saturating_sub(guide.views().len());
        if missing > 0 && guide.await_starts(moment, 1, Within::View).await? {
            guide.await_starts(moment, missing, Within::Reply).await?;
        }
        guide.take_stock().await?;
        let last = guide.turns.iter().rfind(|(conversation, _)| *conversation == guide.conversation);
        let text = last.map(|(_, turn)| turn.token.clone()).unwrap_or_default();
        let is_shown =
            guide.stage.page()?.try_query(Place::In(&self.chat), Shows { text }).await? == Some(true);
        match guide.views().is_empty() && !is_shown {
            true => Err(unsupported(format!("the `{action}` steps do not bring the conversation back"))),
            false => Ok(()),
        }
    }

    async fn change_list(&mut self) -> Outcome<()> {
        let of_first_server =
            |guide: &Guide| guide.views().into_iter().rfind(|view| !view.is(Fixture::TourOther));
        if of_first_server(&self.guide).is_none() {
            self.guide.show(Fixture::Tour).await?;
        }
        let view = of_first_server(&self.guide).map_or_else(|| self.guide.newest(), Ok)?;
        self.tour.list_change = view.unless_gone(change_list(&view).await)?;
        self.guide.take_stock().await
    }

    /// The first request after the restart comes from a view, and may find the host without a list of tools.
    async fn restart_server(&mut self) -> Outcome<()> {
        let guide = &mut self.guide;
        guide.stage.need(Need::Restart)?;
        let older = guide.views().into_iter().rfind(|view| !view.is(Fixture::TourOther));
        guide.stage.server().restart();
        self.tour.is_host_fit = false;
        // A host may refuse calls until it has connected again, without asking the user about them.
        let usual = guide.manners.clone();
        (guide.manners.may_refuse, guide.manners.consent) =
            (true, Err(unsupported("the server is restarting")));
        let probed = if let Some(older) = older { guide.probe_if_it_lasts(&older).await } else { Ok(()) };
        guide.manners = usual;
        probed?;
        // Nothing obliges a host to connect again, or to take prompts until it has.
        let Ok(turn) = guide.stage.ask(Ask::view(Fixture::Tour)).await else { return Ok(()) };
        if turn.call_if_any().await?.is_none() || turn.result().await.is_err() {
            return Ok(());
        }
        self.tour.is_host_fit = true;
        guide.follow(Fixture::Tour, turn).await
    }
}
