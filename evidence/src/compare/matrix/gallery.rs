//! For runs of an app: its picture in each host, side by side.

use std::collections::BTreeSet;

use minijinja::{Value, context};

use crate::report::{StoredRun, template};
use crate::text;
use crate::verdict::Verdict;

/// The check whose screenshot shows a view at rest.
const PORTRAIT: &str = "app/paints";

/// For each tool, a picture from each run, with what went wrong there. `titles` are those of the runs.
pub(super) fn of(runs: &[StoredRun], titles: &[&str]) -> Value {
    let portraits = runs.iter().flat_map(|run| &run.report.checks).filter(|verdict| verdict.id == PORTRAIT);
    let tools = BTreeSet::from_iter(portraits.filter_map(|verdict| verdict.subject.as_deref()));
    Value::from_iter(tools.into_iter().map(|tool| {
        let pictures = runs.iter().zip(titles).map(|(run, title)| picture(run, title, tool));
        context! { tool, pictures => Value::from_iter(pictures) }
    }))
}

fn picture(run: &StoredRun, title: &str, tool: &str) -> Value {
    let (report, judgement) = (&run.report, run.report.judge());
    let is_of_tool = |verdict: &Verdict| verdict.subject.as_deref() == Some(tool);
    let portrait = report.checks.iter().find(|verdict| verdict.id == PORTRAIT && is_of_tool(verdict));
    let findings = judgement.over(report).filter(|(verdict, standing)| {
        let is_of_test = verdict.subject.as_deref() == Some(&verdict.scenario) && verdict.id == "app/plan";
        standing.is_unexpected() && report.cause_of(verdict).is_none() && (is_of_tool(verdict) || is_of_test)
    });
    let findings = findings.map(|(verdict, _)| {
        context! { key => verdict.key(), status => verdict.status.to_string(), observed => text::cut(&verdict.observed, 600) }
    });
    context! {
        title,
        image => portrait.and_then(|it| template::picture_address(&run.folder, it.screenshot.as_deref()?)),
        status => portrait.map(|verdict| verdict.status.to_string()),
        findings => Value::from_iter(findings),
    }
}
