//! Which of the frames around a view are there for the view, and which are the host's own page.
//!
//! A chat can itself be in a frame. That frame is no sandbox proxy, and its origin is the host's.

use hostproof_evidence::finding::{Outcome, inconclusive};
use hostproof_fixtures::protocol::Query;
use hostproof_fixtures::protocol::queries::{
    HasContent, HasText, HeardFromFrame, IsOlderThan, Listen, SandboxOfFrame,
};

use super::view::View;
use crate::browser::Frame;
use crate::providers::Place;

#[derive(Clone)]
pub struct Framing {
    /// The document that holds the conversation. Usually it is the top page.
    pub chat: Frame,
    /// The frames between the chat and the view: the view's own first, and then any proxy.
    pub frames: Vec<Frame>,
}

impl Framing {
    pub fn proxy(&self) -> Option<&Frame> {
        self.frames.get(1)
    }

    pub fn is_chat_framed(&self) -> bool {
        self.chat.depth() > 0
    }
}

impl View {
    /// The view's frame and each frame around it, innermost first, without the top page.
    pub fn frames_around(&self) -> impl Iterator<Item = Frame> + use<> {
        std::iter::successors(Some(self.frame.clone()), Frame::parent).filter(|frame| frame.depth() > 0)
    }

    pub async fn framing(&self) -> Outcome<Framing> {
        let chat = match self.state.chat.get() {
            Some(known) => known.clone(),
            None => self.find_chat().await?,
        };
        self.state.chat.get_or_init(|| chat.clone());
        Ok(Framing { frames: self.frames_around().take_while(|frame| *frame != chat).collect(), chat })
    }

    /// The frame that is in the chat's own document.
    pub async fn outermost_frame(&self) -> Outcome<Frame> {
        Ok(self.framing().await?.frames.pop().unwrap_or_else(|| self.frame.clone()))
    }

    async fn find_chat(&self) -> Outcome<Frame> {
        for frame in self.frames_around().skip(1) {
            if self.is_chat(&frame).await? {
                return Ok(frame);
            }
        }
        Ok(Frame::top())
    }

    /// A proxy has nothing to show, is sandboxed, is made for its view, and passes the view's messages on.
    /// A frame is taken for the chat only if several of these fail, since a proxy may be started in advance.
    async fn is_chat(&self, frame: &Frame) -> Outcome<bool> {
        let (inside, around) = (Place::In(frame), Place::Around(frame));
        let looks_like_chat = self.query(inside, HasText { text: self.turn.token.clone() }).await?
            || self.query(inside, IsOlderThan { time: self.turn.began.clock }).await?
                && (self.query(inside, HasContent {}).await?
                    || self.query(around, SandboxOfFrame {}).await?.is_none());
        if !looks_like_chat {
            return Ok(false);
        }
        self.query(Place::In(&frame.parent().unwrap_or_default()), Listen {}).await?;
        let pings = async || {
            let heard = self.query(around, HeardFromFrame {}).await;
            heard.map(|heard| heard.iter().filter(|it| it.method == "ping").count())
        };
        let before = pings().await?;
        self.barrier().await?;
        Ok(pings().await? == before)
    }

    /// Asks about one of the frames around the view, which the host may remove at any time.
    pub async fn query<Q: Query>(&self, place: Place<'_>, query: Q) -> Outcome<Q::Output> {
        match self.stage().page()?.try_query(place, query).await? {
            Some(output) => Ok(output),
            None => self.collect().await.and(Err(inconclusive("the view's frame went away"))),
        }
    }
}
