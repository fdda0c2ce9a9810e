//! What the person is shown, and what the person answers. The terminal and every view read and write the same board.

use std::sync::Arc;
use std::time::Duration;

use hostproof_fixtures::protocol::channel::{Guidance, Instruction};
use hostproof_fixtures::script::nonce;
use tokio::sync::watch;

use super::task::{Choice, Task};

/// How often a task is checked for having been done.
const TICK: Duration = Duration::from_millis(20);

/// A task that is on the board. An answer names its id, so that a late answer is not taken for the next task's.
#[derive(Debug, Clone, PartialEq)]
pub struct Posted {
    pub id: String,
    pub task: Task,
}

#[derive(Default)]
struct State {
    posted: Option<Posted>,
    answer: Option<Choice>,
    progress: (usize, usize),
    asks: bool,
    is_ending: bool,
}

#[derive(Clone, Default)]
pub struct Board(Arc<watch::Sender<State>>);

/// Takes the task down, also when its wait is dropped.
struct Posting<'a>(&'a Board);

impl Drop for Posting<'_> {
    fn drop(&mut self) {
        self.0.0.send_modify(|state| (state.posted, state.answer) = (None, None));
    }
}

impl Board {
    pub fn posted(&self) -> Option<Posted> {
        self.0.borrow().posted.clone()
    }

    /// Waits for a task that is not the one with the id `last`.
    pub async fn next_after(&self, last: &str) -> Posted {
        let mut changes = self.0.subscribe();
        loop {
            if let Some(posted) = self.posted().filter(|posted| posted.id != last) {
                return posted;
            }
            drop(changes.changed().await);
        }
    }

    /// `place` counts the task's choices from 0. Says whether that is an answer to the task on the board.
    pub fn answer(&self, id: &str, place: usize) -> bool {
        let posted = self.posted().filter(|posted| posted.id == id);
        let choice = posted.and_then(|posted| posted.task.choices().get(place).copied());
        choice.inspect(|choice| self.0.send_modify(|state| state.answer = Some(*choice))).is_some()
    }

    /// The client asks the person about every call, so no view may call while it is idle.
    pub fn note_that_client_asks(&self) {
        self.0.send_modify(|state| state.asks = true);
    }

    pub fn client_asks(&self) -> bool {
        self.0.borrow().asks
    }

    /// Skips this task and every later one.
    pub fn skip_the_rest(&self) {
        self.0.send_modify(|state| state.is_ending = true);
    }

    pub(super) fn is_ending(&self) -> bool {
        self.0.borrow().is_ending
    }

    pub(super) fn set_progress(&self, done: usize, total: usize) {
        self.0.send_modify(|state| state.progress = (done, total));
    }

    pub fn guidance(&self) -> Guidance {
        let State { posted, progress: (done, total), asks, .. } = &*self.0.borrow();
        let step = posted.as_ref().map(|Posted { id, task }| Instruction {
            id: id.clone(),
            text: task.text(),
            prompt: task.prompt(),
            choices: task.choices().iter().map(Choice::to_string).collect(),
        });
        Guidance { done: *done, total: *total, asks: *asks, step }
    }

    /// Posts the task until the person answers, or until it `is_done` without a word. A person has no time limit.
    pub(super) async fn ask(&self, task: Task, is_done: impl Fn() -> bool) -> Option<Choice> {
        let _posting = Posting(self);
        if !is_done() && !self.is_ending() {
            self.0.send_modify(|state| state.posted = Some(Posted { id: nonce(), task }));
        }
        while !is_done() {
            let answer = self.0.borrow().answer.or(self.is_ending().then_some(Choice::Skip));
            if answer.is_some() {
                return answer;
            }
            tokio::time::sleep(TICK).await;
        }
        None
    }
}
