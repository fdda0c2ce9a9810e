//! The client under test, as the providers of a guided run share it. Each provider is in a file of its own.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use hostproof_evidence::journal::{Entry, Kind, Party};
use hostproof_fixtures::protocol::queries::Theme;
use serde_json::json;
use tokio::sync::Notify;

use super::exchange::Exchange;
use super::pool::{Pool, Want};
use super::task::{Choice, Task};
use crate::session::Session;

/// Why a check is dropped in the middle. No check sees it, so none can mistake it for something that the host did.
pub(super) enum Halt {
    /// It needs a view that no prompt has asked for yet, and is played from its start once there is one.
    Wants(Want),
    Skipped(String),
}

/// Where a view's call of the guarded tool stands.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Guarded {
    #[default]
    Settled,
    Sent,
    BeingAsked,
}

/// A request of a view that may be waiting for the person.
pub(super) struct OpenRequest {
    pub boot: String,
    pub message: serde_json::Value,
    pub mark: u64,
    pub sent: std::time::Instant,
}

pub(super) struct Client {
    pub session: Rc<Session>,
    pub exchange: Arc<Exchange>,
    pub pool: RefCell<Pool>,
    pub open_requests: RefCell<Vec<OpenRequest>>,
    pub guarded: Cell<Guarded>,
    /// Whether the person has been told to leave the client's prompt open.
    pub is_prepared: Cell<bool>,
    pub expects_consent: Cell<bool>,
    pub theme: Cell<Option<Theme>>,
    /// Whether the current scenario has used something that the person said.
    pub is_attested: Cell<bool>,
    /// What the person has said of a first view whose channel does not work.
    pub dead_end: RefCell<Option<(Choice, Arc<Entry>)>>,
    /// The kinds of task that the person has skipped, and is not asked again.
    skipped: RefCell<Vec<std::mem::Discriminant<Task>>>,
    halt: RefCell<Option<Halt>>,
    halted: Notify,
}

impl Client {
    pub fn new(session: Rc<Session>, exchange: Arc<Exchange>) -> Self {
        Self {
            session,
            exchange,
            pool: RefCell::default(),
            open_requests: RefCell::default(),
            guarded: Cell::default(),
            is_prepared: Cell::default(),
            expects_consent: Cell::default(),
            theme: Cell::default(),
            is_attested: Cell::default(),
            dead_end: RefCell::default(),
            skipped: RefCell::default(),
            halt: RefCell::default(),
            halted: Notify::new(),
        }
    }

    /// Never returns: the runner drops the check.
    pub async fn halt<T>(&self, why: Halt) -> T {
        self.halt.replace(Some(why));
        self.halted.notify_one();
        std::future::pending().await
    }

    pub async fn halted(&self) -> Halt {
        loop {
            self.halted.notified().await;
            if let Some(why) = self.halt.take() {
                return why;
            }
        }
    }

    /// Puts the task and the person's answer in the journal. `None` if the task got done without a word.
    pub async fn ask(&self, task: Task, is_done: impl Fn() -> bool) -> Option<(Choice, Arc<Entry>)> {
        let (journal, parties) = (&self.session.journal, (Party::Harness, Party::Host));
        let data = json!({"task": task.text(), "prompt": task.prompt(), "on_page": false});
        if let Some(prompt) = task.prompt() {
            journal.append(
                Kind::Step,
                parties,
                "",
                format!("asks the person to send: {prompt}"),
                data.clone(),
            );
        }
        let choice = self.exchange.board.ask(task, is_done).await?;
        Some((choice, journal.append(Kind::Step, parties, "", format!("the person answers: {choice}"), data)))
    }

    /// The same, for a step of a check. If the person skips it, so is the check, and each later one with this step.
    pub async fn require(&self, task: Task, is_done: impl Fn() -> bool) -> Option<Choice> {
        let (kind, reason) =
            (std::mem::discriminant(&task), format!("the person skipped a step: {}", task.text()));
        let was_skipped = self.skipped.borrow().contains(&kind);
        let choice =
            if was_skipped { Some(Choice::Skip) } else { self.ask(task, is_done).await.map(|it| it.0) };
        if choice == Some(Choice::Skip) {
            self.skipped.borrow_mut().push(kind);
            return self.halt(Halt::Skipped(reason)).await;
        }
        choice
    }
}
