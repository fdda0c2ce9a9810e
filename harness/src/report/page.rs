//! report.html: gathers what the template in `pages/` shows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use minijinja::{Value, context};
use serde_json::json;

use super::wording::{by_level, families, not_run, provenance};
use super::{Judgement, Report, Standing, excerpts, read, template};
use crate::journal::Seq;
use crate::verdict::{Status, Verdict};

/// Bytes of screenshots that the page carries. Any further ones are loaded from the folder beside it.
const PICTURE_LIMIT: usize = 4 << 20;
/// Checks that simply passed get theirs only while the page is this light.
const PASSING_PICTURE_LIMIT: usize = 1 << 20;

pub(super) fn render(report: &Report, judgement: &Judgement, folder: &Path) -> Result<String> {
    let excerpts = excerpts::pick(folder, &report.checks)?;
    let checks: Vec<_> = (judgement.over(report).zip(&excerpts.rows))
        .map(|((verdict, standing), rows)| (verdict, standing, check(report, verdict, standing, rows)))
        .collect();
    let (unexpected, others): (Vec<_>, Vec<_>) =
        checks.iter().partition(|(_, standing, _)| standing.is_unexpected());
    let by_family = |checks: Vec<&(&Verdict, &Standing, Value)>| {
        Value::from_iter(families(checks, |(verdict, ..)| &verdict.id).into_iter().map(|(name, members)| {
            context! { name, checks => Value::from_iter(members.into_iter().map(|(.., shown)| shown)) }
        }))
    };
    let levels = by_level(report).into_iter().map(|(level, counts)| {
        context! { name => level.to_string(), counts => Value::from_iter(counts) }
    });
    let not_run = not_run(report).into_iter().map(|group| {
        let keys = Value::from_iter(group.checks.iter().map(|verdict| verdict.key()));
        context! { status => group.status.to_string(), why => group.why, keys }
    });
    let data = json!({ "entries": excerpts.entries, "pictures": pictures(report, judgement, folder) });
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
        statuses => Value::from_iter(Status::SHOWN.map(|status| status.to_string())),
        levels => Value::from_iter(levels),
        not_run => Value::from_iter(not_run),
        overview => by_family(checks.iter().collect()),
        unexpected => Value::from_iter(unexpected.into_iter().map(|(.., shown)| shown)),
        families => by_family(others),
        provenance => Value::from_iter(provenance(report).into_iter().map(|(name, value)| context! { name, value })),
        data => template::data(&data),
    };
    template::render(&template::REPORT, contents)
}

fn check(report: &Report, verdict: &Verdict, standing: &Standing, rows: &BTreeSet<Seq>) -> Value {
    let numbers =
        |numbers: &mut dyn Iterator<Item = &Seq>| Vec::from_iter(numbers.map(Seq::to_string)).join(" ");
    let cases = verdict.cases.iter().map(|case| {
        context! { name => &case.name, status => case.status.to_string(), observed => &case.observed }
    });
    context! {
        key => verdict.key(),
        status => verdict.status.to_string(),
        level => report.run.gate.level(verdict).to_string(),
        basis => verdict.basis.to_string(),
        unexpected => standing.is_unexpected(),
        standing => standing.note(),
        tag => match standing {
            Standing::Known(_) => "known",
            Standing::Tolerated(_) => "not gating",
            Standing::Plain | Standing::Unexpected(_) => "",
        },
        requirement => &verdict.requirement,
        spec => template::link(verdict.spec.as_deref()),
        expected => &verdict.expected,
        observed => &verdict.observed,
        fix => &verdict.fix,
        again => report.again(verdict),
        cases => Value::from_iter(cases),
        screenshot => verdict.screenshot.as_deref(),
        evidence => numbers(&mut verdict.evidence.iter()),
        rows => numbers(&mut rows.iter()),
    }
}

/// The address of each screenshot. Those of unexpected and failed checks have first claim on the limit.
fn pictures<'a>(report: &'a Report, judgement: &'a Judgement, folder: &Path) -> BTreeMap<&'a str, String> {
    let mut verdicts: Vec<_> = judgement.over(report).collect();
    verdicts.sort_by_key(|(verdict, standing)| std::cmp::Reverse((standing.is_unexpected(), verdict.status)));
    let (mut pictures, mut size) = (BTreeMap::new(), 0);
    for (verdict, standing) in verdicts {
        let is_plain_pass = verdict.status == Status::Pass && !standing.is_unexpected();
        let limit = if is_plain_pass { PASSING_PICTURE_LIMIT } else { PICTURE_LIMIT };
        if let Some(relative) = verdict.screenshot.as_deref()
            && !pictures.contains_key(relative)
            && let Some(png) = read::screenshot(folder, relative)
        {
            size += png.len();
            let address = match size <= limit {
                true => format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png)),
                false => relative.into(),
            };
            pictures.insert(relative, address);
        }
    }
    pictures
}
