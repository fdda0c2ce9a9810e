//! What must hold before a check can judge. What a host lacks is remembered, so that one cause gives one finding.

use hostproof_evidence::check::{Check, Need};
use hostproof_evidence::finding::{Cause, Finding, Outcome, inconclusive, unsupported};
use hostproof_fixtures::demo::{Server, tool};
use hostproof_fixtures::view::Fixture;

use super::Stage;
use super::ask::Ask;
use crate::needs;
use crate::profile::Feature;

fn no_apps() -> Finding {
    unsupported("the host neither shows views nor declares the ui extension")
}

impl Stage {
    pub fn has(&self, need: Need) -> bool {
        self.need(need).is_ok()
    }

    /// For a need that a check has only on some hosts, and declares in `may_need`.
    pub fn need(&self, need: Need) -> Outcome<()> {
        let unmet = match &self.0.providers.calls {
            Some(calls) => needs::unmet_when_guided(need, calls.is_web()),
            None => needs::unmet(need, self.profile()),
        };
        unmet.map_or(Ok(()), Err)
    }

    /// Ends the check unless the profile meets all that it declares.
    pub(crate) async fn meet_needs(&self, check: &Check) -> Outcome<()> {
        let first_unmet = check.needs.iter().find_map(|&need| Some((need, self.need(need).err()?)));
        let Some((unmet, finding)) = first_unmet else { return Ok(()) };
        // Nobody should be told to add steps for a view that the host never shows.
        if check.needs.iter().take_while(|need| **need != unmet).any(|need| *need == Need::View) {
            self.need_plain_view().await?;
        }
        Err(finding)
    }

    /// Ends a check unless the host is meant to show views, says that it does, or has been seen to.
    pub fn need_apps(&self) -> Outcome<()> {
        let offers_apps = self.profile().expects(Feature::Views)
            || self.knowledge().renders.get() == Some(true)
            || self.server().declarations().iter().any(|declaration| declaration.ui.is_some());
        if offers_apps { Ok(()) } else { Err(no_apps()) }
    }

    /// Like [`Self::need_apps`], for a check that opens no view itself.
    pub async fn need_host_with_apps(&self) -> Outcome<()> {
        if self.knowledge().renders.get() != Some(true) {
            self.shown(Fixture::Counter).await?;
        }
        self.need_apps()
    }

    /// The control for a view that did not come.
    pub async fn need_plain_view(&self) -> Outcome<()> {
        if self.knowledge().renders.get().is_none() && self.need_views().is_ok() {
            self.shown(Fixture::Counter).await?;
        }
        self.need_views()
    }

    /// Ends a check unless the plain view renders and gets its handshake.
    pub async fn need_working_view(&self) -> Outcome<()> {
        self.need_plain_view().await?;
        self.need_handshake()
    }

    /// Ends a check that needs a view, if it is known that there will be none.
    pub fn need_views(&self) -> Outcome<()> {
        self.need(Need::View)?;
        self.knowledge().no_views.borrow().clone().map_or(Ok(()), Err)
    }

    /// Called in the job whose plain view did not come, since only its server has heard what the host declares.
    pub(super) fn learn_of_no_views(&self) {
        let missing = inconclusive("precondition: the plain view does not render").because(Cause::NoView);
        self.knowledge().no_views.replace(Some(self.need_apps().err().unwrap_or(missing)));
    }

    pub(super) fn need_handshake(&self) -> Outcome<()> {
        match self.knowledge().shakes_hands.get() {
            Some(false) => Err(inconclusive("precondition: ui/initialize is not answered with a result")
                .because(Cause::NoHandshake)),
            _ => Ok(()),
        }
    }

    /// Whether a call still gets to the server, now that the host has no connection to it.
    pub(crate) async fn reconnects(&self) -> bool {
        let known = &self.knowledge().reconnects;
        if !known.get() {
            // The views that this scenario's checks share go with the conversation.
            self.restart_host();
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
}
