//! The channel to a view, through the tool that the view calls.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use hostproof_evidence::finding::Outcome;
use hostproof_fixtures::protocol::Function;
use hostproof_fixtures::protocol::commands::{Post, Press};
use hostproof_fixtures::protocol::events::{Marker, Order, Visit};
use hostproof_fixtures::script::nonce;
use serde_json::{Value, json};

use super::client::{Client, Guarded, Halt, OpenRequest};
use super::exchange::Views;
use super::remote::Remote;
use super::task::{Choice, Task};
use crate::browser::Frame;
use crate::providers::{Channel, Visited};
use crate::stage::Button;

/// An update that is younger than this says how things stand now.
const FRESH: Duration = Duration::from_millis(100);
/// How late a view may be before it counts as replaced by a newer view of its tool.
const LATE_IF_REPLACED: Duration = Duration::from_millis(1500);
/// How late any other view may be before the person is asked.
const LATE: Duration = Duration::from_secs(4);
/// How long to wait for a view whose call may be queued behind one that we are holding up.
const QUEUED: Duration = Duration::from_secs(1);

fn is_gone(views: &Views, view: &Remote) -> bool {
    view.is_gone || views.has_successor(view) && (view.overdue() > LATE_IF_REPLACED || view.is_asleep())
}

impl Client {
    /// What the person could do to make the view call.
    fn remedy(&self, view: &Remote) -> Option<Task> {
        let tool = view.tool().to_owned();
        match () {
            () if view.is_hidden() => Some(Task::ShowPage),
            () if view.is_asleep() => Some(Task::Wake(tool)),
            () if self.exchange.board.client_asks() || view.overdue() > LATE => Some(Task::Listen(tool)),
            () => None,
        }
    }

    /// Waits until the view is as wanted, and says whether it is still there. No silence is judged by a time limit.
    async fn await_view(&self, boot: &str, is_wanted: impl Fn(&Remote) -> bool) -> bool {
        let started = Instant::now();
        let may_be_queued =
            self.session.witnesses.demo.is_holding() || self.guarded.get() != Guarded::Settled;
        let is_over = |views: &Views| {
            may_be_queued && started.elapsed() > QUEUED
                || views.get(boot).is_none_or(|view| is_wanted(view) || is_gone(views, view))
        };
        let remedy = |views: &Views| self.remedy(views.get(boot)?).filter(|_| !may_be_queued);
        let mut said = None;
        while said.is_none() && !is_over(&self.exchange.views()) {
            self.exchange.until(Duration::MAX, |views| is_over(views) || remedy(views).is_some()).await;
            let Some(task) = remedy(&self.exchange.views()) else { continue };
            let has_passed = || {
                let views = self.exchange.views();
                is_over(&views) || remedy(&views).as_ref() != Some(&task)
            };
            said = self.ask(task.clone(), has_passed).await.map(|(choice, _)| choice);
        }
        let is_there = self.exchange.change(|views| {
            let has_gone = said.is_some() || views.get(boot).is_none_or(|view| is_gone(views, view));
            views.get_mut(boot).into_iter().for_each(|view| view.is_gone = has_gone);
            !has_gone
        });
        match said {
            Some(Choice::Skip) => {
                self.halt(Halt::Skipped("the person skipped a view that had gone silent".into())).await
            }
            Some(Choice::CallsRefused) => {
                self.halt(Halt::Skipped("the client stopped taking a view's calls".into())).await
            }
            _ => self.is_attested.set(self.is_attested.get() || said.is_some()),
        }
        is_there
    }

    fn put_to_use(&self, boot: &str) {
        self.exchange.change(|views| {
            views.in_use = boot.into();
            views.get_mut(boot).into_iter().for_each(|view| view.visited = Instant::now());
        });
    }

    /// Brings what is known of the view up to date, and says whether it is still there.
    pub async fn refresh(&self, boot: &str, accepts_fresh: bool) -> bool {
        self.put_to_use(boot);
        self.exchange.change(|views| {
            let Some(view) = views.get_mut(boot) else { return };
            let is_fresh = view.is_held() && view.heard.elapsed() < FRESH && view.untaken_orders().is_empty();
            // An update that is already on its way may have waited long for the person to allow it.
            view.awaited =
                if accepts_fresh && is_fresh { view.update.serial } else { view.answered.saturating_add(2) };
        });
        self.await_view(boot, Remote::is_up_to_date).await
    }

    fn note_request(&self, boot: &str, message: Value) {
        let (mark, sent) = (self.session.journal.mark(), Instant::now());
        self.open_requests.borrow_mut().push(OpenRequest { boot: boot.into(), message, mark, sent });
    }

    /// Returns once the order can go at once, and not when it has gone, so that the next can go with it.
    async fn give(&self, boot: &str, order: Order) -> bool {
        self.put_to_use(boot);
        if !self.await_view(boot, |view| view.is_held() && !view.is_hidden()).await {
            return false;
        }
        if order.name == Post::name() {
            self.note_request(boot, order.args["message"].clone());
        }
        self.exchange.change(|views| {
            let Some(view) = views.get_mut(boot) else { return };
            self.pool.borrow_mut().touched.insert(view.tool().into());
            view.orders.push(order);
        });
        true
    }
}

#[async_trait(?Send)]
impl Channel for Client {
    fn hears_console(&self) -> bool {
        false
    }

    async fn views(&self) -> Outcome<Vec<(Frame, Marker)>> {
        let older = {
            let views = self.exchange.views();
            let older = views.all.iter().filter(|view| !view.is_gone && views.has_successor(view));
            Vec::from_iter(older.map(|view| view.marker.boot.clone()))
        };
        for boot in older {
            self.refresh(&boot, true).await;
        }
        let views = self.exchange.views();
        let running = views.all.iter().filter(|view| !view.is_gone);
        Ok(running.map(|view| (Frame::guest(&view.marker.boot), view.marker.clone())).collect())
    }

    async fn view_in(&self, frame: &Frame) -> Outcome<Option<Marker>> {
        Ok(self.views().await?.into_iter().find(|(own, _)| own == frame).map(|(_, marker)| marker))
    }

    async fn visit(&self, _: &Frame, Visit { boot, since, patience, command }: &Visit) -> Outcome<Visited> {
        let is_there = match command {
            Some(order) => self.give(boot, order.clone()).await,
            None => self.refresh(boot, *patience == 0).await,
        };
        let views = self.exchange.views();
        let news = views
            .get(boot)
            .filter(|_| is_there)
            .map(|view| view.lines.iter().skip(*since).cloned().collect());
        Ok(news.map_or(Visited::Gone, Visited::Record))
    }

    async fn press(&self, frame: &Frame, css: &str, _: bool) -> Outcome<bool> {
        let (boot, is_guarded) =
            (frame.guest_name().unwrap_or_default(), css == format!("#{}", Button::Guarded));
        if is_guarded && !self.is_prepared.get() {
            self.require(Task::PrepareForPrompt, || false).await;
            self.is_prepared.set(true);
        }
        let order = Order {
            id: nonce(),
            name: Press::name(),
            args: json!(Press { css: css.into() }),
            on_click: false,
        };
        let is_there = self.give(boot, order).await;
        if is_guarded {
            self.guarded.set(Guarded::Sent);
        } else if css == format!("#{}", Button::Add) {
            let message = json!({"jsonrpc": "2.0", "id": 0, "method": "tools/call", "params": {"name": hostproof_fixtures::demo::tool::ADD}});
            self.note_request(boot, message);
        }
        Ok(is_there)
    }

    /// The client's prompt about the guarded call may keep the view's next update waiting, as a dialog would.
    async fn has_dialog(&self) -> Outcome<bool> {
        Ok(self.guarded.get() != Guarded::Settled)
    }

    async fn dismiss_dialog(&self) -> Outcome<()> {
        Ok(())
    }
}
