//! Tells when a failure in the csp family only follows from a gap in the host's default CSP.

use std::collections::BTreeSet;

use hostproof_fixtures::protocol::commands::LoadKind::Fetch;

use super::denied::{DEFAULT_DENY, THIS_MACHINE, default_deny};
use crate::prelude::*;
use crate::support::probes::Probe;

/// These judge views that declare no CSP, so the default alone decides them.
const UNDER_THE_DEFAULT: [&str; 4] =
    ["csp/no-eval", "csp/no-escape", "csp/any-document-shape", "csp/odd-declarations"];

/// What gets out of a view on this host.
struct Gaps {
    /// The failing cases of the default CSP.
    by_default: BTreeSet<String>,
    /// Whether a view that declares its origins can fetch from any other, too.
    ignores_declarations: bool,
}

fn failing_cases(finding: &Finding) -> impl Iterator<Item = &str> {
    finding.cases.iter().filter(|case| case.status == Status::Fail).map(|case| case.name.as_str())
}

async fn gaps(stage: &Stage) -> Outcome<Gaps> {
    let by_default = BTreeSet::from_iter(failing_cases(&default_deny(stage).await?).map(String::from));
    let ignores_declarations = by_default.contains("fetch")
        && Probe::undeclared(Fetch).send(&stage.view(Fixture::Granted).await?).await?.has_arrived();
    Ok(Gaps { by_default, ignores_declarations })
}

/// It looks for itself, so that a check names the same cause alone as in the whole suite.
pub async fn cause_of(stage: &Stage, check: &Check, finding: &Finding) -> Option<&'static Check> {
    if finding.status != Status::Fail || !check.id.starts_with("csp/") || check.id == DEFAULT_DENY.id {
        return None;
    }
    let gaps = stage.known(gaps).await.ok()?;
    let is_shared = |case| gaps.by_default.contains(if case == "loopback" { THIS_MACHINE } else { case });
    let follows = gaps.ignores_declarations
        || gaps.by_default.contains("fetch") && UNDER_THE_DEFAULT.contains(&check.id)
        || !finding.cases.is_empty() && failing_cases(finding).all(is_shared);
    follows.then_some(&DEFAULT_DENY)
}
