//! report.html: gathers what the template in `pages/` shows.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use minijinja::{Value, context};
use serde_json::json;

use super::template::{self, Exhibits};
use super::wording::{by_level, families, not_run, provenance};
use super::{Judgement, Report, Standing, bug_report};
use crate::verdict::{Status, Verdict};

type Judged<'a> = (&'a Verdict, &'a Standing);

/// A verdict, and those that only follow from it.
struct Fold<'a> {
    head: Judged<'a>,
    followers: Vec<Judged<'a>>,
}

impl Fold<'_> {
    fn is_unexpected(&self) -> bool {
        self.followers.iter().chain([&self.head]).any(|(_, standing)| standing.is_unexpected())
    }
}

pub(crate) fn render(report: &Report, judgement: &Judgement, folder: &Path) -> Result<String> {
    let exhibits = exhibits(report, judgement, folder)?;
    let show = |fold: &Fold| {
        let followers = fold.followers.iter().map(|judged| check(report, &exhibits, *judged));
        context! { followers => Value::from_iter(followers), ..check(report, &exhibits, fold.head) }
    };
    let (unexpected, others): (Vec<_>, Vec<_>) =
        folds(report, judgement).into_iter().partition(Fold::is_unexpected);
    let others = (families(others, |fold| &fold.head.0.id).into_iter())
        .map(|(name, folds)| context! { name, checks => Value::from_iter(folds.iter().map(show)) });
    let overview = families(&report.checks, |verdict| &verdict.id).into_iter().map(|(name, verdicts)| {
        let square =
            |verdict: &Verdict| context! { key => verdict.key(), status => verdict.status.to_string() };
        context! { name, checks => Value::from_iter(verdicts.into_iter().map(square)) }
    });
    let levels = by_level(report).into_iter().map(|(level, counts)| {
        context! { name => level.to_string(), counts => Value::from_iter(counts) }
    });
    let not_run = not_run(report).into_iter().map(|group| {
        let keys = Value::from_iter(group.checks.iter().map(|verdict| verdict.key()));
        context! { status => group.status.to_string(), why => group.why, keys }
    });
    let contents = context! {
        title => report.title(),
        settings => report.settings(),
        outcome => judgement.outcome.to_string(),
        word => judgement.word(),
        headline => &judgement.headline,
        broken => report.run.broken.as_deref(),
        notes => Value::from_iter(&report.run.notes),
        browser => &report.run.browser,
        gate => report.run.gate.describe(),
        seconds => format!("{:.1}", report.run.duration_ms as f64 / 1000.0),
        total => report.checks.len(),
        unselected => report.run.unselected,
        unreached => Value::from_iter(&report.run.unreached),
        has_security => report.checks.iter().any(Verdict::is_security),
        statuses => Value::from_iter(Status::SHOWN.map(|status| status.to_string())),
        levels => Value::from_iter(levels),
        not_run => Value::from_iter(not_run),
        overview => Value::from_iter(overview),
        unexpected => Value::from_iter(unexpected.iter().map(show)),
        families => Value::from_iter(others),
        provenance => Value::from_iter(provenance(report).into_iter().map(|(name, value)| context! { name, value })),
        data => template::data(&json!({ "this": exhibits.data() })),
    };
    template::render(&template::REPORT, contents)
}

/// The pictures of unexpected checks have first claim on the page, and those of plain passes the last.
fn exhibits<'a>(report: &'a Report, judgement: &'a Judgement, folder: &Path) -> Result<Exhibits<'a>> {
    let mut judged: Vec<_> = judgement.over(report).collect();
    judged.sort_by_key(|(verdict, standing)| Reverse((standing.is_unexpected(), verdict.status)));
    let urgent = judged
        .partition_point(|(verdict, standing)| standing.is_unexpected() || verdict.status != Status::Pass);
    let verdicts = Vec::from_iter(judged.into_iter().map(|(verdict, _)| verdict));
    let (urgent, others) = verdicts.split_at(urgent);
    Exhibits::gather(folder, urgent, others)
}

fn folds<'a>(report: &'a Report, judgement: &'a Judgement) -> Vec<Fold<'a>> {
    let (mut heads, mut followers) = (Vec::new(), HashMap::<_, Vec<_>>::new());
    for judged in judgement.over(report) {
        match report.cause_of(judged.0) {
            Some(cause) => followers.entry(cause.key()).or_default().push(judged),
            None => heads.push(judged),
        }
    }
    let fold =
        |head: Judged<'a>| Fold { head, followers: followers.remove(&head.0.key()).unwrap_or_default() };
    heads.into_iter().map(fold).collect()
}

fn check(report: &Report, exhibits: &Exhibits, (verdict, standing): Judged) -> Value {
    let tag = match standing {
        Standing::Known(_) => "known",
        Standing::Tolerated(_) => "not gating",
        _ => "",
    };
    context! {
        level => report.run.gate.level(verdict).to_string(),
        basis => verdict.basis.to_string(),
        unexpected => standing.is_unexpected(),
        standing => standing.note(),
        tag,
        cause => report.cause_of(verdict).map(Verdict::key),
        // Its cause may be missing from this run, as when the check was run alone.
        because => verdict.because.as_deref(),
        expected => &verdict.expected,
        fix => &verdict.fix,
        again => report.again(verdict),
        bug_report => bug_report::of(report, verdict),
        ..exhibits.of(verdict)
    }
}
