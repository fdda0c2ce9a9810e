//! What a run has learned about its host. All jobs share it, so that what a host lacks costs one wait and no more.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::Duration;

use hostproof_evidence::finding::{Finding, Outcome};
use hostproof_evidence::verdict::Status;

use super::memo::Memos;

/// Something that a host either does or never does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Awaited {
    Handshake,
    ToolResult,
    EndOfTurn,
    /// A view, while the model is still writing the call.
    ViewWhileStreaming,
    /// A view, while its tool is still running.
    ViewWhileRunning,
    PartialInput,
    /// The frame takes a height that the view reported.
    NewHeight,
    /// Any answer to `ping` or to an unknown method.
    AnswerToBarrier,
}

#[derive(Clone, Copy)]
enum Experience {
    Came,
    /// It has never come, though it was given this long.
    Missed(Duration),
}

#[derive(Default)]
pub struct Knowledge {
    pub(super) stories: Memos,
    /// Why no tool can be run at all.
    pub(super) no_turns: RefCell<Option<Finding>>,
    pub(super) runs_tools: Cell<bool>,
    /// Of the plain view. `None` until it has been tried.
    pub(super) renders: Cell<Option<bool>>,
    /// How a check that needs a view ends, if the plain view does not render.
    pub(super) no_views: RefCell<Option<Finding>>,
    pub(super) shakes_hands: Cell<Option<bool>>,
    pub(super) callbacks: RefCell<Option<Outcome<()>>>,
    /// Whether it starts a server again whose connection has ended.
    pub(super) reconnects: Cell<bool>,
    waits: RefCell<HashMap<Awaited, Experience>>,
}

impl Knowledge {
    /// Whether no tool can be run, so that starting the host again would not help.
    pub(crate) fn is_hopeless(&self) -> bool {
        self.no_turns.borrow().is_some()
    }

    /// A copy of the basic facts, for a session whose lessons must not reach the others.
    pub(crate) fn apart(&self) -> Self {
        Self {
            no_turns: self.no_turns.clone(),
            runs_tools: self.runs_tools.clone(),
            renders: self.renders.clone(),
            no_views: self.no_views.clone(),
            shakes_hands: self.shakes_hands.clone(),
            waits: self.waits.clone(),
            ..Self::default()
        }
    }

    /// After a breakdown: what the host seemed to lack may have been lost in it.
    pub(crate) fn forget(&self) {
        self.stories.clear();
        self.no_turns.take();
        self.runs_tools.take();
        self.renders.take();
        self.no_views.take();
        self.shakes_hands.take();
        self.callbacks.take();
        self.reconnects.take();
        self.waits.take();
    }

    /// Whether a wait of this length has been in vain, and none has ever succeeded.
    pub(super) fn is_futile(&self, awaited: Awaited, limit: Duration) -> bool {
        matches!(self.waits.borrow().get(&awaited), Some(Experience::Missed(longest)) if *longest >= limit)
    }

    pub(super) fn learn(&self, awaited: Awaited, limit: Duration, came: bool) {
        let mut waits = self.waits.borrow_mut();
        let experience = match waits.get(&awaited) {
            _ if came => Experience::Came,
            Some(Experience::Came) => Experience::Came,
            Some(Experience::Missed(longest)) => Experience::Missed(limit.max(*longest)),
            None => Experience::Missed(limit),
        };
        waits.insert(awaited, experience);
    }
}

/// Only the first sighting counts. A later miss concerns the check that saw it.
pub(super) fn learn_once(fact: &Cell<Option<bool>>, seen: bool) {
    fact.set(fact.get().or(Some(seen)));
}

/// A lost view or a broken step says nothing about the next try.
pub(super) fn holds_for_the_run(obstacle: &Finding) -> bool {
    obstacle.status != Status::Error
        && (obstacle.status != Status::Inconclusive || obstacle.because.is_some())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::never_tried(&[], false)]
    #[case::missed(&[(3, false)], true)]
    #[case::missed_in_a_shorter_wait(&[(1, false)], false)]
    #[case::came_once(&[(3, true), (3, false)], false)]
    #[case::came_later(&[(3, false), (1, true)], false)]
    fn a_wait_is_cut_short_only_for_what_never_came(#[case] waits: &[(u64, bool)], #[case] is_futile: bool) {
        let knowledge = Knowledge::default();
        for &(seconds, came) in waits {
            knowledge.learn(Awaited::ToolResult, Duration::from_secs(seconds), came);
        }
        assert_eq!(knowledge.is_futile(Awaited::ToolResult, Duration::from_secs(3)), is_futile);
    }
}
