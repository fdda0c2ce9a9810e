//! The negative control: with only the callback cut, the click check must fail, and for that reason alone.

use std::cell::RefCell;

use anyhow::Result;
use hostproof_evidence::report::Negative;
use hostproof_evidence::verdict::{Status, Verdict};
use hostproof_fixtures::demo::Demo;

use crate::browser;
use crate::session::Session;

#[derive(Default)]
pub(super) struct Cut {
    in_browser: RefCell<Vec<browser::Cut>>,
    at_server: RefCell<Vec<Demo>>,
}

impl Cut {
    /// Cuts between the page and the host's backend where the profile and browser allow, else before the server.
    pub(super) async fn apply(&self, session: &Session) -> Result<()> {
        let intercepting = session.browser.as_ref().filter(|browser| browser.has_bidi());
        if let Some((browser, url)) = intercepting.zip(session.profile.observe.callback_url.as_ref()) {
            let cut = browser.cut(&session.names.render(url)?).await?;
            self.in_browser.borrow_mut().push(cut);
        } else {
            session.witnesses.demo.cut_callback();
            self.at_server.borrow_mut().push(session.witnesses.demo.clone());
        }
        Ok(())
    }

    pub(super) fn hits(&self) -> u64 {
        let in_browser: usize = self.in_browser.borrow().iter().map(browser::Cut::hits).sum();
        in_browser as u64 + self.at_server.borrow().iter().map(Demo::cut_hits).sum::<u64>()
    }
}

/// Verified only if the check `target` failed, the cut was hit, and every other check passed.
pub fn judge(verdicts: &[Verdict], target: &str, hits: u64) -> Negative {
    let astray = verdicts
        .iter()
        .find(|verdict| verdict.status != if verdict.id == target { Status::Fail } else { Status::Pass });
    let objection = match astray {
        Some(verdict) => Some(format!("{} ended in {}: {}", verdict.id, verdict.status, verdict.observed)),
        None if !verdicts.iter().any(|verdict| verdict.id == target) => Some(format!("{target} did not run")),
        None if hits == 0 => Some(format!("{target} failed, but no request ran into the cut")),
        None => None,
    };
    Negative {
        verified: objection.is_none(),
        reason: objection
            .unwrap_or_else(|| format!("the view rendered, the cut was hit, and only {target} failed")),
    }
}
