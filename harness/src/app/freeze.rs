//! A page that stops answering. The host is ours and is known to answer, so the view is the cause.

use crate::browser::BrowserError;
use crate::finding::{Finding, Outcome, fail};
use crate::session::Equipment;
use crate::verdict::{Status, Verdict};

const FROZEN: &str =
    "the view froze the page, as an endless loop does; if it is only slow, raise --time-scale";

/// What to say in place of an error that reports a stuck page.
fn reworded(status: Status, observed: &str) -> Option<String> {
    let stuck = BrowserError::Stuck.to_string();
    (status == Status::Error && observed.contains(&stuck)).then(|| observed.replace(&stuck, FROZEN))
}

/// Makes a stuck page the view's failure, and drops the browser, since waiting for it again would be in vain.
pub(super) async fn blame_view<T>(outcome: Outcome<T>, equipment: &Equipment) -> Outcome<T> {
    let reword = |finding: &Finding| reworded(finding.status, &finding.observed);
    let Some(observed) = outcome.as_ref().err().and_then(reword) else { return outcome };
    equipment.discard_browser().await;
    Err(fail(observed))
}

/// The same for the verdict of a plan's test.
pub(super) async fn blame_view_in(verdict: &mut Verdict, equipment: &Equipment) {
    let Some(observed) = reworded(verdict.status, &verdict.observed) else { return };
    equipment.discard_browser().await;
    (verdict.status, verdict.observed) = (Status::Fail, observed);
    for case in &mut verdict.cases {
        if let Some(observed) = reworded(case.status, &case.observed) {
            (case.status, case.observed) = (Status::Fail, observed);
        }
    }
}
