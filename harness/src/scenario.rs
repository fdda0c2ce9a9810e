//! A scenario: checks that are played in order on one stage, and what it does to the view that they share.

use std::sync::Arc;

use futures::future::LocalBoxFuture;
use hostproof_evidence::check::Check;
use hostproof_evidence::finding::{Finding, Outcome};
use hostproof_fixtures::view::Fixture;

use crate::stage::Stage;
use crate::traces::{Shared, Trace};

type Judge = dyn Fn(Stage) -> LocalBoxFuture<'static, Outcome> + Send + Sync;

/// A check gives the same verdict alone as among the others. By default a scenario begins on a new conversation, and
/// nothing uses its views afterwards.
#[derive(Clone)]
pub struct Scenario {
    pub name: &'static str,
    pub(crate) trials: Vec<(&'static Check, Arc<Judge>)>,
    /// The view that it can take over, with the traces that it does not mind.
    takes: Option<Shared>,
    leaves: Option<Shared>,
    pub(crate) invalid: &'static [Fixture],
    pub(crate) is_late: bool,
    pub(crate) is_long: bool,
}

impl Scenario {
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            trials: Vec::new(),
            takes: None,
            leaves: None,
            invalid: &[],
            is_late: false,
            is_long: false,
        }
    }

    /// It begins with this view. It can take one over from another scenario, if that has no traces but these.
    pub fn takes(self, fixture: Fixture, despite: &[Trace]) -> Self {
        Self { takes: Some(Shared { fixture, traces: despite.iter().copied().collect() }), ..self }
    }

    /// It ends with this view running, and adds these traces to it.
    pub fn leaves(self, fixture: Fixture, traces: &[Trace]) -> Self {
        Self { leaves: Some(Shared { fixture, traces: traces.iter().copied().collect() }), ..self }
    }

    /// It only looks at a view that nothing has touched, and leaves it so.
    pub fn reads(self, fixture: Fixture) -> Self {
        self.takes(fixture, &[]).leaves(fixture, &[])
    }

    /// It adds these traces, and minds neither them nor earlier requests.
    pub fn uses(self, fixture: Fixture, traces: &[Trace]) -> Self {
        self.takes(fixture, &[traces, &[Trace::Requests]].concat()).leaves(fixture, traces)
    }

    /// It is played towards the end of a run: it builds on stories that others play, or it leaves the host unfit.
    pub fn late(self) -> Self {
        Self { is_late: true, ..self }
    }

    /// The server lists these invalid fixtures for it alone. It gets a host of its own, since hosts keep their lists.
    pub fn offers(self, invalid: &'static [Fixture]) -> Self {
        Self { invalid, ..self.late() }
    }

    /// It is begun early in a run, since the other jobs would otherwise end long before it.
    pub fn long(self) -> Self {
        Self { is_long: true, ..self }
    }

    pub fn check(
        mut self,
        check: &'static Check,
        judge: impl AsyncFn(&Stage) -> Outcome + Copy + Send + Sync + 'static,
    ) -> Self {
        let trial: Arc<Judge> = Arc::new(move |stage| {
            Box::pin(async move {
                stage.meet_needs(check).await?;
                let began = stage.now();
                let outcome = judge(&stage).await;
                stage.need_sound_probes(began).and(outcome)
            })
        });
        self.trials.push((check, trial));
        self
    }

    /// Passes the finding of each check through `review`, for what holds of them all.
    pub fn reviewed(
        mut self,
        review: impl AsyncFn(&Stage, &Check, Finding) -> Finding + Copy + Send + Sync + 'static,
    ) -> Self {
        for (check, judge) in &mut self.trials {
            let (check, inner) = (*check, judge.clone());
            *judge = Arc::new(move |stage| {
                let outcome = inner(stage.clone());
                Box::pin(async move {
                    let (Ok(finding) | Err(finding)) = outcome.await;
                    Ok(review(&stage, check, finding).await)
                })
            });
        }
        self
    }

    pub fn checks(&self) -> impl Iterator<Item = &'static Check> {
        self.trials.iter().map(|(check, _)| *check)
    }

    /// Whether it adds no trace to the view that it takes.
    pub(crate) fn only_reads(&self) -> bool {
        let is_same = |left: &Shared| self.takes.as_ref().is_some_and(|taken| taken.fixture == left.fixture);
        self.leaves.as_ref().is_some_and(|left| left.traces.is_empty() && is_same(left))
    }

    pub(crate) fn taken(&self) -> Option<&Shared> {
        self.takes.as_ref()
    }

    pub(crate) fn left(&self) -> Option<&Shared> {
        self.leaves.as_ref()
    }

    pub(crate) fn accepts(&self, view: &Shared) -> bool {
        self.takes
            .as_ref()
            .is_some_and(|wanted| wanted.fixture == view.fixture && view.traces.is_subset(&wanted.traces))
    }

    /// The view that it leaves. `kept` is the view that it took over, unless it has moved to another conversation.
    pub(crate) fn after(&self, kept: Option<&Shared>) -> Option<Shared> {
        let mut left = self.leaves.clone()?;
        left.traces
            .extend(kept.iter().filter(|kept| kept.fixture == left.fixture).flat_map(|kept| &kept.traces));
        Some(left)
    }
}

/// Keeps the checks that are `wanted`, and the scenarios that then have any.
pub fn select(mut scenarios: Vec<Scenario>, wanted: impl Fn(&Check) -> bool) -> Vec<Scenario> {
    scenarios.retain_mut(|scenario| {
        scenario.trials.retain(|(check, _)| wanted(check));
        !scenario.trials.is_empty()
    });
    scenarios
}
