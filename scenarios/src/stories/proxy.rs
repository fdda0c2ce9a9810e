//! Listening to what a host's page and its sandbox proxy say to each other, and speaking from beside the view.

use hostproof_fixtures::protocol::queries::{
    AddNeighbour, Heard, HeardFromFrame, HeardFromParent, Listen, PostAsNeighbour, PostToFrame,
};
use hostproof_harness::browser::Frame;
use hostproof_harness::providers::Place;

use crate::prelude::*;

/// A script on each side of the proxy's frame, which only listens.
pub struct Listener {
    pub view: View,
    proxy: Frame,
    /// Whether it has listened since both documents began.
    has_heard_all: bool,
}

/// All that the page and the proxy have heard from each other.
pub struct Exchange {
    pub by_page: Recorded<Vec<Heard>>,
    pub by_proxy: Recorded<Vec<Heard>>,
}

impl Listener {
    pub async fn at(view: &View, proxy: Frame) -> Outcome<Self> {
        let in_page = view.query(Place::In(&proxy.parent().unwrap_or_default()), Listen {}).await?;
        let in_proxy = view.query(Place::In(&proxy), Listen {}).await?;
        Ok(Self { view: view.clone(), proxy, has_heard_all: in_page && in_proxy })
    }

    fn noted(&self, summary: &str, heard: Vec<Heard>) -> Recorded<Vec<Heard>> {
        self.view.stage().note(summary, Vec::from_iter(heard.iter().map(|it| it.method.clone()))).with(heard)
    }

    pub async fn heard_by_page(&self) -> Outcome<Recorded<Vec<Heard>>> {
        let heard = self.view.query(Place::Around(&self.proxy), HeardFromFrame {}).await?;
        Ok(self.noted("what the page heard from the proxy", heard))
    }

    async fn exchange(&self) -> Outcome<Exchange> {
        let (by_page, heard) =
            (self.heard_by_page().await?, self.view.query(Place::In(&self.proxy), HeardFromParent {}).await?);
        Ok(Exchange { by_page, by_proxy: self.noted("what the proxy heard from the page", heard) })
    }

    /// The control: the page hears the view through the proxy's window, and not over a channel of their own.
    pub async fn need_audible(&self) -> Outcome<Recorded> {
        self.view.barrier().await?;
        match self.heard_by_page().await? {
            heard if heard.iter().any(|it| it.method == "ping") => Ok(heard.seen()),
            _ => Err(skipped("the host and its proxy talk over a private channel, which cannot be heard")),
        }
    }

    /// The exchange from its start. The control is needed only if nothing that was heard `settles` the matter.
    pub async fn whole_exchange(&self, settles: impl Fn(&Heard) -> bool) -> Outcome<Exchange> {
        if !self.has_heard_all {
            return Err(skipped("this browser cannot run a listener before a page's own scripts"));
        }
        let so_far = self.exchange().await?;
        if so_far.by_page.iter().chain(&*so_far.by_proxy).any(settles) {
            return Ok(so_far);
        }
        self.need_audible().await?;
        self.exchange().await
    }

    pub async fn post_as_page(&self, message: Value) -> Outcome<()> {
        self.view.query(Place::Around(&self.proxy), PostToFrame { message }).await
    }
}

/// Adds a frame beside the view's, which posts `message` to the page and to the view's frame.
pub async fn post_from_beside(view: &View, message: Value) -> Outcome<()> {
    let (page, outermost) = (view.stage().page()?, view.outermost_frame().await?);
    view.query(Place::Around(&outermost), AddNeighbour {}).await?;
    for frame in page.frames().await?.iter().filter(|frame| frame.parent() == outermost.parent()) {
        if page.try_query(Place::In(frame), PostAsNeighbour { message: message.clone() }).await? == Some(true)
        {
            return Ok(());
        }
    }
    Err(inconclusive("the host's page lets no other frame be added to it"))
}
