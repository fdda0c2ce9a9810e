//! The scenario API: what a check can do to a host, and what it can ask the witnesses.

mod actions;
mod facts;
mod framing;
mod model;
mod network;
mod page;
mod plugin;
mod request;
mod server;
mod showing;
mod turn;
mod view;
mod wiretap;

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

pub use self::facts::Facts;
pub use self::framing::Framing;
pub use self::model::ModelRequest;
pub use self::page::{Heard, TAP};
pub use self::plugin::Reported;
pub use self::request::{Answer, Pending};
pub use self::server::ToolCall;
pub use self::showing::{Moment, Shown};
pub use self::turn::{Ask, Turn};
pub use self::view::{Button, View};
pub use self::wiretap::{Posted, Wiretap};
use crate::finding::Outcome;
use crate::journal::{Entry, Journal, Kind, Party, Seq};
use crate::profile::Profile;
use crate::session::Session;

/// How often to look again at things that give no event.
const POLL: Duration = Duration::from_millis(15);

/// Results that are worked out once, found again by their type.
#[derive(Default)]
pub struct Memos(RefCell<HashMap<TypeId, Rc<dyn Any>>>);

impl Memos {
    async fn once<T: 'static>(&self, work: impl Future<Output = T>) -> Rc<T> {
        let known = self.0.borrow().get(&TypeId::of::<T>()).cloned();
        if let Some(known) = known.and_then(|known| known.downcast().ok()) {
            return known;
        }
        let fresh = Rc::new(work.await);
        self.0.borrow_mut().insert(TypeId::of::<T>(), fresh.clone());
        fresh
    }

    pub fn clear(&self) {
        self.0.take();
    }
}

/// A profile's time limits, scaled.
#[derive(Clone, Copy)]
pub struct Limits {
    pub view: Duration,
    pub reply: Duration,
    pub quiet: Duration,
}

#[derive(Clone)]
pub struct Stage(Rc<Scene>);

struct Scene {
    began: Seq,
    session: Rc<Session>,
    facts: Rc<Facts>,
    controls: Rc<Memos>,
    stories: Memos,
    /// What the current conversation holds.
    shown: RefCell<Vec<Shown>>,
    views_found: Cell<usize>,
    prompts_answered: Cell<usize>,
    /// How far [`Stage::newly_received`] has read.
    received: Cell<Seq>,
}

impl Stage {
    pub(crate) fn new(session: Rc<Session>, facts: Rc<Facts>, controls: Rc<Memos>) -> Self {
        Self(Rc::new(Scene {
            began: session.journal.mark(),
            received: session.journal.mark().into(),
            session,
            facts,
            controls,
            stories: Memos::default(),
            shown: RefCell::default(),
            views_found: Cell::default(),
            prompts_answered: Cell::default(),
        }))
    }

    /// Lets go of the views and turns, each of which holds the stage.
    pub(crate) fn strike(self) {
        self.0.stories.clear();
        self.0.shown.take();
    }

    /// Grows whenever there is something new to take a picture of.
    pub(crate) fn views_found(&self) -> usize {
        self.0.views_found.get()
    }

    pub(crate) fn session(&self) -> &Session {
        &self.0.session
    }

    pub fn profile(&self) -> &Profile {
        &self.session().profile
    }

    pub fn journal(&self) -> &Journal {
        &self.session().journal
    }

    /// The present, in the journal's terms.
    pub fn now(&self) -> Seq {
        self.journal().mark()
    }

    /// When this host was started, in the journal's terms. Of the time before this stage, the journal holds nothing
    /// that the model or a view witnessed, and each list of tools only once.
    pub fn host_started(&self) -> Seq {
        self.session().began
    }

    pub fn limits(&self) -> Limits {
        let timing = self.session().timing;
        Limits {
            view: timing.view.duration(),
            reply: timing.reply.duration(),
            quiet: timing.quiet.duration(),
        }
    }

    /// Plays a story that several checks judge, the first time that one of them asks for it.
    pub async fn once<T: 'static>(&self, story: impl AsyncFnOnce(&Self) -> Outcome<T>) -> Outcome<Rc<T>> {
        self.0.stories.once(async { story(self).await.map(Rc::new) }).await.as_ref().clone()
    }

    /// Like [`Self::once`], for a control, which depends on the browser alone.
    pub async fn control<T: 'static>(&self, trial: impl AsyncFnOnce(&Self) -> Outcome<T>) -> Outcome<Rc<T>> {
        self.0.controls.once(async { trial(self).await.map(Rc::new) }).await.as_ref().clone()
    }

    /// Like [`Self::once`], for what holds of this host in every scenario. `T` must not hold the stage.
    pub async fn trait_of_host<T: 'static>(
        &self,
        trial: impl AsyncFnOnce(&Self) -> Outcome<T>,
    ) -> Outcome<Rc<T>> {
        self.facts().traits.once(async { trial(self).await.map(Rc::new) }).await.as_ref().clone()
    }

    /// Has the host started anew before the next check.
    pub fn spend_host(&self) {
        self.session().spent.set(true);
    }

    /// Puts a measurement in the journal, so that a finding can cite it.
    pub fn note(&self, summary: impl Into<String>, data: Value) -> Arc<Entry> {
        self.journal().append(Kind::Observation, (Party::Harness, Party::Host), "", summary, data)
    }

    /// Waits out the quiet period, for an absence that only time can show.
    pub async fn quiet(&self) {
        tokio::time::sleep(self.limits().quiet).await;
    }

    /// Looks until something is found. The last look begins after the limit, so a busy machine misses nothing.
    pub async fn until<T>(
        &self,
        limit: Duration,
        mut look: impl AsyncFnMut() -> Outcome<Option<T>>,
    ) -> Outcome<Option<T>> {
        let started = Instant::now();
        loop {
            let (mark, last) = (self.now(), started.elapsed() >= limit);
            let found = look().await?;
            if found.is_some() || last {
                return Ok(found);
            }
            self.journal().changed(mark, POLL).await;
        }
    }
}
