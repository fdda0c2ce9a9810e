//! The scenario API: what a check can do to a host, and what it can ask the witnesses.
//!
//! [`Stage`] opens views and plays turns. Each other party has a handle of its own, such as [`Stage::user`].

mod ask;
mod click;
mod framing;
mod knowledge;
mod layout;
mod log;
mod memo;
mod model;
mod network;
mod page;
mod plugins;
mod preconditions;
mod request;
mod server;
mod showing;
mod turn;
mod user;
mod view;
mod waiting;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use hostproof_evidence::finding::Outcome;
use hostproof_evidence::journal::{Journal, Kind, Party, Seq};
use serde::Serialize;
use serde_json::json;

pub use self::ask::Ask;
pub use self::click::Button;
pub use self::framing::Framing;
pub use self::knowledge::{Awaited, Knowledge};
pub use self::layout::SLACK;
pub use self::memo::Memos;
pub use self::page::{Posted, Wiretap};
pub use self::request::{Answer, Pending};
pub use self::showing::Shown;
pub use self::turn::{MissingCall, Moment, Turn};
pub use self::view::View;
pub use self::waiting::Within;
use crate::events::Recorded;
use crate::profile::{Feature, Profile};
use crate::providers::Providers;
use crate::session::Session;

/// What outlives a stage.
#[derive(Clone, Default)]
pub struct Memory {
    /// Shared by all the jobs of a run.
    pub knowledge: Rc<Knowledge>,
    /// The results of controls, which depend on the browser alone.
    pub controls: Rc<Memos>,
    /// Whether this job has approved a view's call, which its host may remember.
    pub has_approved: Rc<Cell<bool>>,
    /// Whether the last plain view of this job failed to come.
    pub lost_last_view: Rc<Cell<bool>>,
}

/// A host on a new conversation, as the checks that share it see it.
#[derive(Clone)]
pub struct Stage(Rc<Inner>);

struct Inner {
    began: Seq,
    session: Rc<Session>,
    providers: Providers,
    memory: Memory,
    stories: Memos,
    /// What the current conversation holds.
    shown: RefCell<Vec<Shown>>,
    conversations: Cell<usize>,
    views_found: Cell<usize>,
    prompts_answered: Cell<usize>,
    restarts_later: Cell<bool>,
    /// How far [`Stage::newly_received`] has read.
    received: Cell<Seq>,
}

impl Stage {
    pub(crate) fn new(session: Rc<Session>, memory: Memory) -> Self {
        Self::with(Providers::of(&session), session, memory)
    }

    pub(crate) fn with(providers: Providers, session: Rc<Session>, memory: Memory) -> Self {
        Self(Rc::new(Inner {
            began: session.journal.mark(),
            received: session.journal.mark().into(),
            providers,
            session,
            memory,
            stories: Memos::default(),
            shown: RefCell::default(),
            conversations: Cell::default(),
            views_found: Cell::default(),
            prompts_answered: Cell::default(),
            restarts_later: Cell::default(),
        }))
    }

    /// Lets go of the views and turns, each of which holds the stage.
    pub(crate) fn close(&self) {
        self.end_scenario();
        self.0.shown.take();
        if self.0.restarts_later.get() {
            self.restart_host();
        }
    }

    pub(crate) fn end_scenario(&self) {
        self.0.stories.clear();
    }

    /// Grows whenever there is something new to take a picture of.
    pub(crate) fn views_found(&self) -> usize {
        self.0.views_found.get()
    }

    /// Grows with each new conversation.
    pub(crate) fn conversations(&self) -> usize {
        self.0.conversations.get()
    }

    pub(crate) fn session(&self) -> &Session {
        &self.0.session
    }

    pub(crate) fn journal(&self) -> &Journal {
        &self.session().journal
    }

    fn knowledge(&self) -> &Knowledge {
        &self.0.memory.knowledge
    }

    pub fn profile(&self) -> &Profile {
        &self.session().profile
    }

    /// Whether a person works the host. Nothing then watches its page, its model or its network.
    pub fn is_guided(&self) -> bool {
        self.0.providers.calls.is_some()
    }

    /// Whether the profile or the user says that the host is meant to have this feature.
    pub fn expects(&self, feature: Feature) -> bool {
        self.profile().expects(feature) || self.0.providers.user.expects(feature)
    }

    /// The present, as a place in the journal.
    pub fn now(&self) -> Seq {
        self.journal().mark()
    }

    /// When this host was started, as a place in the journal. Of the time before this stage, the journal holds nothing
    /// that the model or a view witnessed, and each list of tools only once.
    pub fn host_started(&self) -> Seq {
        self.session().began
    }

    /// Plays a story that several checks of one scenario judge, the first time that one of them asks for it.
    pub async fn shared<T: 'static, S>(&self, story: S) -> Outcome<Rc<T>>
    where
        S: AsyncFnOnce(&Self) -> Outcome<T> + 'static,
    {
        self.0.stories.once::<S, T>(story(self), |_| true).await
    }

    /// Like [`Self::shared`], but once for the whole run. `T` must hold no view and no turn.
    pub async fn known<T: 'static, S>(&self, story: S) -> Outcome<Rc<T>>
    where
        S: AsyncFnOnce(&Self) -> Outcome<T> + 'static,
    {
        self.knowledge().stories.once::<S, T>(story(self), knowledge::holds_for_the_run).await
    }

    /// Like [`Self::shared`], but once for each browser.
    pub async fn control<T: 'static, S>(&self, trial: S) -> Outcome<Rc<T>>
    where
        S: AsyncFnOnce(&Self) -> Outcome<T> + 'static,
    {
        self.0.memory.controls.once::<S, T>(trial(self), |_| true).await
    }

    /// Has the host started again before the next check.
    pub fn restart_host(&self) {
        self.session().needs_restart.set(true);
    }

    /// Has the host started again once no further scenario shares this view.
    pub fn restart_host_later(&self) {
        self.0.restarts_later.set(true);
    }

    pub async fn new_conversation(&self) -> Outcome<()> {
        self.0.shown.take();
        self.0.conversations.set(self.conversations() + 1);
        self.0.providers.user.start_conversation().await
    }

    /// Puts a measurement in the journal, so that a finding can cite it.
    pub fn note<T: Serialize>(&self, summary: impl Into<String>, value: T) -> Recorded<T> {
        let parties = (Party::Harness, Party::Host);
        Recorded::new(self.journal().append(Kind::Observation, parties, "", summary, json!(value)), value)
    }
}
