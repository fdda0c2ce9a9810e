//! What the tour saw at one stop.

use super::probing::Probed;
use crate::prelude::*;

/// Who made a call.
#[derive(Clone, PartialEq)]
pub enum Caller {
    /// The model, to show this view in this conversation of the tour.
    Model(Fixture, usize),
    /// The view with this boot id.
    View(String),
}

/// A call that reached a server during the tour.
#[derive(Clone)]
pub struct Call {
    pub caller: Caller,
    pub request: ToolCall,
    pub result: Message,
    /// The nonce in the state that its view has left with the host.
    pub state: Option<String>,
}

impl Call {
    /// Whether the message holds a nonce of its arguments or its result.
    pub fn shows_in(&self, message: &Message) -> bool {
        let in_arguments = self.request.arguments()["key"].as_str().is_some_and(|key| message.mentions(key));
        let nonces = self.result.tool_result().nonces();
        in_arguments || nonces.is_ok_and(|it| it.are_in(|nonce| message.mentions(nonce)))
    }
}

#[derive(Clone)]
pub struct Running {
    pub view: View,
    pub conversation: usize,
    /// The calls that may have made it. A view that the host starts again could be that of any call of its tool.
    pub may_be_of: Vec<usize>,
    /// Whether it started at this stop.
    pub is_new: bool,
}

impl Running {
    /// The call that made it: the only one that could have, or else the one whose input or other data it got first.
    pub fn call(&self, calls: &[Call]) -> Option<usize> {
        if let [only] = self.may_be_of[..] {
            return Some(only);
        }
        let of =
            |message: &Message| self.may_be_of.iter().copied().find(|&call| calls[call].shows_in(message));
        self.view.notices(Notice::ToolInput).iter().chain(&self.view.received()).find_map(of)
    }
}

pub struct Seen {
    pub began: Seq,
    pub ended: Seq,
    /// Every call of the tour so far.
    pub calls: Vec<Call>,
    pub running: Vec<Running>,
    pub probed: Vec<Outcome<Probed>>,
    /// A call of this stop that no view came of.
    pub without_view: Option<ToolCall>,
    /// Whether its new views are those of this stop's own calls, and not restored ones.
    pub is_live: bool,
}

impl Seen {
    /// All that the view had been sent by the end of this stop.
    pub fn received_by(&self, view: &View) -> Vec<Message> {
        view.received().into_iter().filter(|message| message.seq() <= self.ended).collect()
    }

    pub fn is_of_this_stop(&self, message: &Message) -> bool {
        message.seq() > self.began
    }

    pub fn new_views(&self) -> impl Iterator<Item = &Running> {
        self.running.iter().filter(|running| running.is_new)
    }
}
