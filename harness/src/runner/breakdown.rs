//! Tells a breakdown of the run from a fault of the host. What is missed in a breakdown says nothing of conformance.

use hostproof_evidence::finding::Finding;
use hostproof_evidence::verdict::Status;
use serde_json::Value;

use crate::browser::Frame;
use crate::profile::HostKind;
use crate::session::Session;
use crate::stage::Stage;

/// Watches over one check.
pub(super) struct Watch {
    lost_answers: u64,
}

impl Watch {
    pub fn begin(stage: &Stage) -> Self {
        Self { lost_answers: stage.session().witnesses.demo.relays().lost_answers }
    }

    /// What else than the host's conduct explains `finding`, if anything does.
    pub async fn explain(&self, stage: &Stage, finding: &Finding) -> Option<String> {
        if !matches!(finding.status, Status::Fail | Status::Inconclusive) {
            return stage.session().crash();
        }
        match find(stage.session()).await {
            None => self.lost_relay(stage).await,
            found => found,
        }
    }

    async fn lost_relay(&self, stage: &Stage) -> Option<String> {
        let server = &stage.session().witnesses.demo;
        // A command-line host ends its relays with every command.
        if stage.profile().kind == HostKind::Cli || server.is_dead() {
            return None;
        }
        let relays = server.relays();
        if relays.lost_answers > self.lost_answers {
            return Some("the stdio relay to the MCP server was killed in the middle of a request".into());
        }
        let is_cut_off = relays.ended > 0 && relays.open == 0 && !stage.reconnects().await;
        is_cut_off.then(|| "the stdio relay to the MCP server has ended, and the host starts no other".into())
    }
}

/// Says so if a process of the host's has ended, or if the browser is gone or stuck.
pub(super) async fn find(session: &Session) -> Option<String> {
    let answer = match &session.browser {
        Some(browser) => browser.run(&Frame::top(), "", Value::Null).await.err(),
        None => None,
    };
    session.crash().or(answer.filter(|cause| cause.is_fatal()).map(|cause| cause.to_string()))
}
