//! What every format says of a report, so that they all say the same.

use strum::VariantArray;

use super::{Report, Standing};
use crate::check::{Level, Proof};
use crate::text;
use crate::verdict::{Case, Status, Verdict};

/// Keeps a failure that has many pieces of evidence readable.
const EVIDENCE_SHOWN: usize = 12;

/// All that there is to say of one verdict, as plain safe lines.
pub(super) fn account(report: &Report, verdict: &Verdict, standing: &Standing) -> String {
    let mut fields = vec![("expected", verdict.expected.clone()), ("observed", observed(verdict))];
    let is_told =
        |case: &Case| verdict.observed.contains(&case.name) && verdict.observed.contains(&case.observed);
    for case in verdict.cases.iter().filter(|case| case.status != Status::Pass && !is_told(case)) {
        let detail = if case.observed.is_empty() { String::new() } else { format!(": {}", case.observed) };
        fields.push(("case", format!("{} ({}){detail}", case.name, case.status)));
    }
    fields.push(("proof", lesser_proof(verdict).into()));
    fields.push(("because", verdict.because.clone().unwrap_or_default()));
    if verdict.status == Status::Fail {
        fields.push(("fix", verdict.fix.clone()));
    }
    if verdict.status == Status::Error {
        fields.push(("picture", verdict.screenshot.clone().unwrap_or_default()));
    }
    fields.extend([("gate", standing.note().into()), ("again", report.again(verdict))]);
    let margin = " ".repeat(10);
    let fields = fields.iter().filter(|(_, value)| !value.is_empty());
    let lines = fields.map(|(name, value)| format!("{name:<10}{}", text::block(value, &margin)));
    let requirement = Some(text::block(&verdict.requirement, "")).filter(|text| !text.is_empty());
    requirement.into_iter().chain(lines).collect::<Vec<_>>().join("\n")
}

/// What a verdict rests on, if that is less than an observation.
pub(super) fn lesser_proof(verdict: &Verdict) -> &'static str {
    match verdict.proof {
        Proof::Observed => "",
        Proof::Partial => "partial: seen from inside the view alone",
        Proof::Attested => "attested: it rests on what the person said",
    }
}

/// Verdicts with the others that only follow from them.
pub(super) struct Folded<'a> {
    pub verdict: &'a Verdict,
    pub standing: &'a Standing,
    pub followers: Vec<&'a Verdict>,
}

/// One item for each cause among `shown`, in their order. A verdict whose cause is not among them stands alone.
pub(super) fn fold<'a>(report: &'a Report, shown: &[(&'a Verdict, &'a Standing)]) -> Vec<Folded<'a>> {
    let is_shown = |cause: &&Verdict| shown.iter().any(|(verdict, _)| std::ptr::eq(*verdict, *cause));
    let cause_of = |verdict| report.cause_of(verdict).filter(is_shown);
    let with_followers = |&(verdict, standing): &(&'a Verdict, &'a Standing)| {
        let follows = |other: &&'a Verdict| cause_of(other).is_some_and(|cause| std::ptr::eq(cause, verdict));
        Folded {
            verdict,
            standing,
            followers: shown.iter().map(|(other, _)| *other).filter(follows).collect(),
        }
    };
    shown.iter().filter(|(verdict, _)| cause_of(verdict).is_none()).map(with_followers).collect()
}

/// What was observed, with the journal entries that show it.
pub(super) fn observed(verdict: &Verdict) -> String {
    if verdict.evidence.is_empty() {
        return verdict.observed.clone();
    }
    let numbers: Vec<_> = verdict.evidence.iter().take(EVIDENCE_SHOWN).map(u64::to_string).collect();
    let more = if verdict.evidence.len() > EVIDENCE_SHOWN { ", …" } else { "" };
    format!("{} (journal {}{more})", verdict.observed.trim_end(), numbers.join(", "))
}

/// Groups `items` by the part of their check's id before the slash, in order of first appearance.
pub fn families<'a, T>(
    items: impl IntoIterator<Item = T>,
    id: impl Fn(&T) -> &'a str,
) -> Vec<(&'a str, Vec<T>)> {
    grouped(items, |item| id(item).split('/').next().unwrap_or_default())
}

pub(crate) fn grouped<K: Clone + Eq + std::hash::Hash, T>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let mut places = std::collections::HashMap::new();
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for item in items {
        let key = key(&item);
        let place = *places.entry(key.clone()).or_insert(groups.len());
        match groups.get_mut(place) {
            Some((_, members)) => members.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups
}

/// For each level that occurs, how many checks ended in each status of [`Status::SHOWN`].
pub(super) fn by_level(report: &Report) -> Vec<(Level, [usize; 6])> {
    let count = |level, status| {
        let fits = |verdict: &&Verdict| verdict.status == status && report.run.gate.level(verdict) == level;
        report.checks.iter().filter(fits).count()
    };
    let rows = Level::VARIANTS.iter().map(|&level| (level, Status::SHOWN.map(|status| count(level, status))));
    rows.filter(|(_, counts)| counts.iter().any(|count| *count > 0)).collect()
}

/// Checks that were not tried, for one reason.
pub(crate) struct NotRun<'a> {
    pub status: Status,
    pub why: &'a str,
    pub checks: Vec<&'a Verdict>,
}

/// The commonest reason first.
pub(crate) fn not_run(report: &Report) -> Vec<NotRun<'_>> {
    let absent = report
        .checks
        .iter()
        .filter(|verdict| matches!(verdict.status, Status::Skipped | Status::Unsupported));
    let mut groups = grouped(absent, |verdict| (verdict.status, verdict.observed.as_str()));
    groups.sort_by_key(|(_, checks)| std::cmp::Reverse(checks.len()));
    groups.into_iter().map(|((status, why), checks)| NotRun { status, why, checks }).collect()
}

/// What was tested, with what, and under which rules.
pub(crate) fn provenance(report: &Report) -> Vec<(String, String)> {
    let (host, run) = (&report.host, &report.run);
    let mut facts = vec![("Host".to_owned(), report.title())];
    let mut add =
        |name: &str, value: &str| facts.extend((!value.is_empty()).then(|| (name.into(), value.into())));
    add("About", &host.about);
    add("Variables", &report.settings());
    add("Profile SHA-256", &host.profile_sha256);
    add("Lock SHA-256", &host.lock_sha256);
    report.pins().iter().for_each(|pin| add("Source", pin));
    add("Browser", &run.browser);
    add("Node", &run.node);
    add("Platform", &run.platform);
    add("Isolation", &run.isolation);
    add("hostproof", &run.hostproof);
    add("Gate", &run.gate.describe());
    if run.unselected > 0 {
        add("Not selected", &text::count(run.unselected, "check"));
    }
    if let Some(shard) = &run.shard {
        add("Shard", &format!("{} of {}", shard.index, shard.count));
    }
    if let Some(repeat) = &run.repeat {
        add("Repeats", &repeat.times.to_string());
    }
    add("Started", &run.started);
    add("Command", &run.reproduce);
    add("Reproduce", report.reproduce_from_folder().unwrap_or_default());
    report.not_carried().iter().for_each(|what| add("Not carried", what));
    facts
}
