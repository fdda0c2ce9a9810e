//! A view does not fail for what hostproof kept from it: an origin that it declares, or the answer to a call.

use std::collections::BTreeSet;

use url::Url;

use super::prelude::*;

pub fn origin_of(url: &str) -> Option<String> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https" | "ws" | "wss"))?;
    Some(url.origin().ascii_serialization())
}

/// The declared origins that the guard refused, in words.
pub fn refused_origins(log: &ViewLog) -> Option<String> {
    let origins =
        BTreeSet::from_iter(log.refused_requests().into_iter().filter_map(|(url, _)| origin_of(url)));
    let origins = Some(Vec::from_iter(origins).join(", ")).filter(|origins| !origins.is_empty())?;
    Some(format!(
        "hostproof's guard refused {origins}, which the view declares (--serve or --allow opens an origin)"
    ))
}

/// A failure, unless the guard refused an origin that the view declares.
pub fn fail_unless_refused<'a>(
    log: &ViewLog,
    observed: &str,
    evidence: impl IntoIterator<Item = &'a Arc<Entry>>,
) -> Finding {
    let Some(refusal) = refused_origins(log) else { return fail(observed, log).citing(evidence) };
    let refusals = log.refused_requests().into_iter().map(|(_, entry)| entry);
    inconclusive(format!("{refusal}; without it, {observed}")).citing(refusals).citing(evidence)
}

/// The same for something that the view did not do. It may also have waited for a call that was not run.
pub fn fail_unless_hindered(tested: &ToolUnderTest, log: &ViewLog, observed: &str) -> Finding {
    match log.withheld.first() {
        Some(tool) => skipped(format!(
            "{observed}, but its call of {tool} was not run, since that is not marked read-only; {}",
            tested.how_to_allow()
        )),
        None => fail_unless_refused(log, observed, log.span()),
    }
}
