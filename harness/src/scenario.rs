//! A scenario: checks that share a stage, and so share the views that are opened on it.

use std::sync::Arc;

use futures::future::LocalBoxFuture;

use crate::check::Check;
use crate::finding::{Finding, Outcome};
use crate::stage::Stage;

type Judge = dyn Fn(Stage) -> LocalBoxFuture<'static, Outcome> + Send + Sync;

/// Each check asks the stage for what it needs, so it gives the same verdict alone as among the others.
#[derive(Clone)]
pub struct Scenario {
    pub name: &'static str,
    pub(crate) trials: Vec<(&'static Check, Arc<Judge>)>,
}

impl Scenario {
    pub fn new(name: &'static str) -> Self {
        Self { name, trials: Vec::new() }
    }

    pub fn check(
        mut self,
        check: &'static Check,
        judge: impl AsyncFn(&Stage) -> Outcome + Copy + Send + Sync + 'static,
    ) -> Self {
        let trial: Arc<Judge> = Arc::new(move |stage| {
            Box::pin(async move {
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
}

/// Keeps the checks that are `wanted`, and the scenarios that then have any.
pub fn select(mut scenarios: Vec<Scenario>, wanted: impl Fn(&Check) -> bool) -> Vec<Scenario> {
    scenarios.retain_mut(|scenario| {
        scenario.trials.retain(|(check, _)| wanted(check));
        !scenario.trials.is_empty()
    });
    scenarios
}
