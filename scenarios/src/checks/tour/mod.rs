//! The rules that always hold, each judged at every stop of the tour.

mod data;
mod guards;
mod lasting;
mod walls;

use crate::prelude::*;
use crate::stories::tour::{FIRST_VIEW, Probed, Seen, Tour, tour};

pub fn scenarios() -> Vec<Scenario> {
    let with_checks = [walls::checks, guards::checks, data::checks, lasting::checks];
    vec![with_checks.into_iter().fold(Scenario::new("tour").long(), |scenario, add| add(scenario))]
}

/// What every check of the tour declares.
const RULE: Check = Check {
    since: 3,
    needs: &[Need::View, Need::Page],
    may_need: &[Need::SecondServer, Need::ToggleTheme, Need::Reopen, Need::Reload, Need::Restart],
    ..Check::BASE
};
const SECURITY_RULE: Check = Check { tags: Check::SECURITY.tags, ..RULE };

/// One case for each stop: the worst that `judge` finds there. A stop with nothing to judge is left out.
///
/// A failure keeps its cause only if the first view has it too. Otherwise the check of that cause has not seen it.
async fn at_each_stop(
    stage: &Stage,
    judge: impl AsyncFn(&Tour, &str, &Seen) -> Outcome<Vec<Finding>>,
) -> Outcome<Cases> {
    let (tour, mut found, mut usual_causes) = (stage.shared(tour).await?, Cases::new(), Vec::new());
    for (name, seen) in &tour.stops {
        let findings = match seen {
            Ok(seen) => judge(&tour, name, seen).await?,
            Err(obstacle) => vec![obstacle.clone()],
        };
        if *name == FIRST_VIEW {
            usual_causes.extend(findings.iter().filter_map(|finding| finding.because));
        }
        let judged = findings.into_iter().filter(|finding| finding.status != Status::Unsupported);
        let with_cause = judged.map(|mut finding| {
            finding.because.take_if(|cause| !usual_causes.contains(cause));
            finding
        });
        let worst = with_cause.max_by_key(|finding| (finding.status, finding.because.is_none()));
        found.extend(worst.map(|finding| (name.to_string(), finding)));
    }
    Ok(found)
}

/// The same, for a rule about the views that were probed.
async fn for_each_probed(
    stage: &Stage,
    judge: impl AsyncFn(&Tour, &Probed) -> Outcome<Vec<Finding>>,
) -> Outcome<Cases> {
    at_each_stop(stage, async |tour, _, seen| {
        judge_probed(seen, async |probed| judge(tour, probed).await).await
    })
    .await
}

async fn judge_probed(
    seen: &Seen,
    judge: impl AsyncFn(&Probed) -> Outcome<Vec<Finding>>,
) -> Outcome<Vec<Finding>> {
    let mut findings = Vec::new();
    for probed in &seen.probed {
        match probed {
            Ok(probed) => findings.extend(judge(probed).await?),
            Err(obstacle) => findings.push(obstacle.clone()),
        }
    }
    Ok(findings)
}

/// For a rule that compares the later stops with the first.
fn after_the_first(mut found: Cases) -> Finding {
    found.retain(|(name, _)| name != FIRST_VIEW);
    cases(found)
}

impl Tour {
    fn probed(&self) -> impl Iterator<Item = &Probed> {
        self.stops.iter().flat_map(|(_, seen)| seen).flat_map(|seen| seen.probed.iter().flatten())
    }
}
