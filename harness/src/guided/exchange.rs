//! The server's end of the channel: it takes each view's update, and decides when and how to answer.
//!
//! Only the call of the view that is in use is held back, and only briefly. Hosts queue and limit calls, and a
//! browser has few connections, so every other view is told when to call again.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use hostproof_evidence::journal::lock;
use hostproof_fixtures::demo::Guide;
use hostproof_fixtures::protocol::channel::{Dispatch, Update};
use tokio::sync::Notify;

use super::board::Board;
use super::remote::{Remote, clock};

const MOST_VIEWS: usize = 256;
const TICK: Duration = Duration::from_millis(50);
/// Orders that follow each other within this time go in one batch.
const BATCHING: Duration = Duration::from_millis(5);
/// A call that was held for this long is answered as soon as the view has a new task to show.
const GRACE: Duration = Duration::from_millis(150);
const LONGEST_WAIT_FOR_VIEW: Duration = Duration::from_secs(3);

/// The longest that a call is held, and how long a view in use listens for news. Where the person must allow each
/// call, both are longer.
fn pace(asks: bool) -> (Duration, Duration) {
    let (hold, listen) = if asks { (20_000, 1000) } else { (1000, 250) };
    (Duration::from_millis(hold), Duration::from_millis(listen))
}

#[derive(Default)]
pub(super) struct Views {
    /// Oldest first.
    pub all: Vec<Remote>,
    /// The boot id of the view that was visited last.
    pub in_use: String,
    /// How often the client has refused a call of a view in use, for coming too soon.
    pub refusals: u32,
}

impl Views {
    pub fn get(&self, boot: &str) -> Option<&Remote> {
        self.all.iter().find(|view| view.marker.boot == boot)
    }

    pub fn get_mut(&mut self, boot: &str) -> Option<&mut Remote> {
        self.all.iter_mut().find(|view| view.marker.boot == boot)
    }

    /// The views of a tool that started after this time.
    pub fn of(&self, tool: &str, since: f64) -> impl Iterator<Item = &Remote> {
        self.all.iter().filter(move |view| view.tool() == tool && view.marker.started_at >= since)
    }

    pub fn has_successor(&self, view: &Remote) -> bool {
        self.of(view.tool(), view.marker.started_at).any(|other| other.marker.boot != view.marker.boot)
    }
}

pub(super) struct Exchange {
    pub board: Board,
    views: Mutex<Views>,
    changed: Notify,
    /// Views from before this time are those of an earlier run.
    began: f64,
    is_over: AtomicBool,
}

impl Exchange {
    pub fn new(board: Board) -> Self {
        Self { board, views: Mutex::default(), changed: Notify::new(), began: clock(), is_over: false.into() }
    }

    pub fn views(&self) -> MutexGuard<'_, Views> {
        lock(&self.views)
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut Views) -> T) -> T {
        let changed = change(&mut self.views());
        self.changed.notify_waiters();
        changed
    }

    /// Waits until the condition holds, and says whether it did within `limit`.
    pub async fn until(&self, limit: Duration, holds: impl Fn(&Views) -> bool) -> bool {
        let started = Instant::now();
        loop {
            let changed = self.changed.notified();
            let is_met = holds(&self.views());
            if is_met || started.elapsed() >= limit {
                return is_met;
            }
            drop(tokio::time::timeout(TICK, changed).await);
        }
    }

    /// Tells each view that calls from now on to stop, and gives the one in use a moment to hear it.
    pub async fn end(&self) {
        self.is_over.store(true, Ordering::Relaxed);
        self.changed.notify_waiters();
        tokio::time::sleep(GRACE).await;
    }

    fn stop(&self, update: &Update) -> Dispatch {
        let (boot, guidance) = (update.marker.boot.clone(), self.board.guidance());
        Dispatch {
            boot,
            serial: update.serial,
            have: 0,
            orders: Vec::new(),
            rest: None,
            stop: true,
            guidance,
        }
    }

    async fn take(&self, update: Update) -> Dispatch {
        let (boot, serial, stop) = (update.marker.boot.clone(), update.serial, self.stop(&update));
        if update.asks {
            self.board.note_that_client_asks();
        }
        if let Some(pressed) = &update.pressed {
            self.board.answer(&pressed.step, pressed.choice);
        }
        let dispatch = self.change(|views| {
            let is_welcome =
                clock() - update.age >= self.began && update.from == 0 && views.all.len() < MOST_VIEWS;
            if views.get(&boot).is_none() && is_welcome {
                views.all.push(Remote::new(&update));
            }
            let refused = update.refusals.saturating_sub(views.get(&boot)?.update.refusals);
            views.refusals = views.refusals.saturating_add(if views.in_use == boot { refused } else { 0 });
            let view = views.get_mut(&boot)?;
            if serial > view.update.serial {
                view.absorb(update);
            }
            Some(view.dispatch.clone())
        });
        let Some(dispatch) = dispatch else { return stop };
        dispatch.get_or_init(async || self.answer(&boot, serial).await.unwrap_or(stop)).await.clone()
    }

    async fn answer(&self, boot: &str, serial: u32) -> Option<Dispatch> {
        let (asks, is_over) = (self.board.client_asks(), || self.is_over.load(Ordering::Relaxed));
        let (hold, listen) = pace(asks);
        let is_wanted =
            |view: &Remote| !view.untaken_orders().is_empty() || view.update.serial < view.awaited;
        let is_due = |view: &Remote| {
            let has_task = view.heard.elapsed() > GRACE && self.board.posted().is_some();
            is_wanted(view)
                || has_task
                || view.update.has_more
                || view.is_gone
                || view.update.serial != serial
        };
        self.until(hold, |views| is_over() || views.in_use != boot || views.get(boot).is_none_or(is_due))
            .await;
        tokio::time::sleep(BATCHING).await;
        let guidance = self.board.guidance();
        self.change(|views| {
            let view = views.get_mut(boot)?;
            // The longer a view has not been used, the less often it calls.
            let idling = (view.visited.elapsed() / 4).clamp(listen, Duration::from_secs(3).max(listen));
            let rest =
                if is_wanted(view) || view.is_hidden() { Some(listen) } else { (!asks).then_some(idling) };
            (view.answered, view.due) = (serial, rest.map(|rest| Instant::now() + rest));
            Some(Dispatch {
                boot: boot.into(),
                serial,
                have: view.received,
                orders: view.untaken_orders().to_vec(),
                rest: rest.map(|rest| rest.as_millis() as u32),
                stop: is_over() || view.is_gone,
                guidance,
            })
        })
    }
}

impl Guide for Exchange {
    fn exchange(&self, update: Update) -> BoxFuture<'_, Dispatch> {
        Box::pin(self.take(update))
    }

    fn await_view<'a>(&'a self, tool: &'a str) -> BoxFuture<'a, ()> {
        let is_running = move |views: &Views| views.of(tool, 0.0).any(|view| !view.is_gone);
        Box::pin(async move {
            self.until(LONGEST_WAIT_FOR_VIEW, is_running).await;
        })
    }
}
