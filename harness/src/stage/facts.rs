//! Preconditions. What a host has been seen to lack is remembered, so that one cause gives one finding, at once.

use std::cell::{Cell, RefCell};

use hostproof_fixtures::demo::{Server, tool};

use super::{Ask, Stage};
use crate::finding::{Cause, Finding, Outcome, inconclusive, skipped, unsupported};
use crate::profile::{Action, Feature, HostKind, ModelApi};

/// What is known of a host from its plain view and its plain tool. `None` is "not tried yet".
#[derive(Default)]
pub struct Facts {
    /// Why no tool can be run at all.
    pub(super) no_turns: RefCell<Option<Finding>>,
    pub(super) traits: super::Memos,
    pub(super) runs_tools: Cell<bool>,
    pub(super) renders: Cell<Option<bool>>,
    pub(super) lost_last_view: Cell<bool>,
    pub(super) shakes_hands: Cell<Option<bool>>,
    pub(super) sends_results: Cell<Option<bool>>,
    pub(super) ends_turns: Cell<Option<bool>>,
    pub(super) callbacks: RefCell<Option<Outcome<()>>>,
    pub(super) has_approved: Cell<bool>,
    /// Whether it starts a server again whose connection has ended.
    reconnects: Cell<bool>,
}

impl Facts {
    /// Whether no tool can be run, so that starting the host anew would not help.
    pub(crate) fn is_hopeless(&self) -> bool {
        self.no_turns.borrow().is_some()
    }
}

/// Only the first sighting counts: a later miss is that check's own affair.
pub(super) fn learn(fact: &Cell<Option<bool>>, seen: bool) {
    fact.set(fact.get().or(Some(seen)));
}

fn no_apps() -> Finding {
    unsupported("the host neither shows views nor declares the ui extension")
}

impl Stage {
    pub(super) fn facts(&self) -> &Facts {
        &self.0.facts
    }

    pub fn has_model(&self) -> bool {
        self.profile().model != ModelApi::None
    }

    pub fn need_model(&self) -> Outcome<()> {
        if self.has_model() { Ok(()) } else { Err(unsupported("the host has no model")) }
    }

    pub fn need(&self, action: Action) -> Outcome<()> {
        if self.can(action) { Ok(()) } else { Err(skipped(format!("add `{action}` steps to the profile"))) }
    }

    pub fn need_server(&self, server: Server) -> Outcome<()> {
        if server == Server::Other && self.profile().servers < 2 {
            return Err(skipped("wire up both `servers` in the profile, and set `servers = 2`"));
        }
        Ok(())
    }

    /// For a check that leaves the host unfit for good, unless it can be started anew.
    pub fn need_restarts(&self) -> Outcome<()> {
        if self.profile().is_already_running() {
            return Err(skipped(
                "this would cut the running host off from its server; let a [[process]] start it",
            ));
        }
        Ok(())
    }

    /// Whether a call still gets to the server, now that the host has no connection to it.
    pub(crate) async fn reconnects(&self) -> bool {
        let known = &self.facts().reconnects;
        if !known.get() {
            // The views that this scenario's checks share go with the conversation.
            self.spend_host();
            let call = async {
                self.new_conversation().await?;
                let turn = self.ask(Ask::tool(Server::Demo, tool::ECHO)).await?;
                turn.call().await?;
                turn.end().await
            };
            known.set(call.await.is_ok());
        }
        known.get()
    }

    /// Whether the host is meant to show views, says that it does, or has been seen to.
    fn offers_apps(&self) -> bool {
        self.profile().expects(Feature::Views)
            || self.facts().renders.get() == Some(true)
            || self.declarations().iter().any(|(_, ui)| !ui.is_null())
    }

    pub fn need_apps(&self) -> Outcome<()> {
        if self.offers_apps() { Ok(()) } else { Err(no_apps()) }
    }

    pub fn need_page(&self) -> Outcome<()> {
        if self.profile().kind == HostKind::Cli {
            return Err(unsupported("a host without a browser shows no views"));
        }
        Ok(())
    }

    /// Ends a check that needs a view, if it is known that there will be none to work with.
    pub(super) fn need_views(&self) -> Outcome<()> {
        self.need_page()?;
        match self.facts().renders.get() {
            Some(false) if self.offers_apps() => {
                Err(inconclusive("precondition: the plain view does not render").because(Cause::NoView))
            }
            Some(false) => Err(no_apps()),
            _ => Ok(()),
        }
    }

    pub(super) fn need_handshake(&self) -> Outcome<()> {
        match self.facts().shakes_hands.get() {
            Some(false) => Err(inconclusive("precondition: ui/initialize is not answered with a result")
                .because(Cause::NoHandshake)),
            _ => Ok(()),
        }
    }
}
