//! When an app fails in a chosen host, finds the faults of that host which would explain it, by running their checks.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;
use hostproof_evidence::journal::{Kind, Party};
use hostproof_evidence::verdict::{Status, Verdict};
use serde_json::json;

use super::checks::Checks;
use super::session::AppSession;
use crate::runner::{Event, Setup, Worker};
use crate::session::Host;
use crate::{planner, scenario};

/// For each check that has been run on the host, its verdict if it found the host lacking.
#[derive(Default)]
pub(super) struct HostFaults(RefCell<HashMap<String, Option<Verdict>>>);

impl HostFaults {
    /// Adds to a verdict of the latest page the checks that its host fails, of those that bear on what the view met.
    pub async fn explain(&self, mut verdict: Verdict, session: &AppSession<'_>, checks: &Checks) -> Verdict {
        let is_finding =
            matches!(verdict.status, Status::Fail | Status::Inconclusive) && verdict.because.is_none();
        let Some(host) = session.options.host.as_ref().filter(|_| is_finding) else { return verdict };
        let suspects = session.last_log.borrow().as_ref().map(|log| (checks.suspects)(&verdict.id, log));
        let suspects = suspects.unwrap_or_default();
        if let Err(cause) = self.try_out(&suspects, host, session, checks).await {
            verdict.observed += &format!(". The host's own checks could not be run: {cause:#}");
        }
        let known = self.0.borrow();
        let faults = Vec::from_iter(suspects.iter().filter_map(|id| known.get(*id)?.as_ref()));
        for fault in &faults {
            let summary =
                format!("the host's own check {} ends in {}: {}", fault.id, fault.status, fault.observed);
            let parties = (Party::Harness, Party::Host);
            verdict
                .evidence
                .push(session.journal().append(Kind::Observation, parties, "", summary, json!(fault)).seq);
        }
        let named = Vec::from_iter(faults.iter().map(|fault| format!("{} ({})", fault.id, fault.status)));
        if !named.is_empty() {
            verdict.observed +=
                &format!(". The likely cause is in this host, which does not pass {}", named.join(", "));
        }
        verdict
    }

    async fn try_out(
        &self,
        suspects: &[&str],
        host: &Host,
        session: &AppSession<'_>,
        checks: &Checks,
    ) -> Result<()> {
        let is_untried = |id: &str| suspects.contains(&id) && !self.0.borrow().contains_key(id);
        let scenarios = scenario::select((checks.of_hosts)(), |check| is_untried(check.id));
        if scenarios.is_empty() {
            return Ok(());
        }
        // The checks need the host on the demo servers, and it may have fixed ports.
        session.discard_host_and_browser().await;
        let worker = Worker::new(Setup {
            journal: session.journal().lane(),
            folder: None,
            ..session.job.setup.clone()
        })
        .await?;
        let on_event = |event| {
            if let Event::Verdict(verdict) = event {
                let is_lacking = matches!(verdict.status, Status::Fail | Status::Unsupported);
                self.0.borrow_mut().insert(verdict.id.clone(), is_lacking.then_some(*verdict));
            }
        };
        let played = worker
            .run(host, &Rc::default(), &planner::plan(&scenarios, &host.loaded.profile), &on_event)
            .await;
        worker.finish().await;
        played
    }
}
