//! What changed between two runs, once all that differs between any two runs is set aside.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use strum::VariantArray;

use crate::report::Report;
use crate::text::{self, code, count, markdown};
use crate::upgrade::{self, Upgrade};
use crate::verdict::{Ending, Status, Verdict};

#[derive(Debug, Clone, Copy, PartialEq, strum::VariantArray)]
pub(super) enum Kind {
    Regression,
    Fix,
    Status,
    Upgrade,
    Observation,
    Added,
    Removed,
}

impl Kind {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Regression => "Regressions",
            Self::Fix => "Fixes",
            Self::Status => "Other changes of status",
            Self::Upgrade => "From the upgrade of hostproof",
            Self::Observation => "Changed observations",
            Self::Added => "Only in the new run",
            Self::Removed => "Only in the old run",
        }
    }
}

pub(super) struct Change {
    pub kind: Kind,
    pub key: String,
    /// Such as "pass -> fail".
    status: String,
    /// What changed in hostproof, if that explains it.
    pub upgrade: Option<Upgrade>,
    /// Labelled observations.
    details: Vec<(String, String)>,
}

impl Change {
    fn explained_by(self, upgrade: Option<Upgrade>) -> Self {
        let Some(reason) = upgrade else { return self };
        Self { kind: Kind::Upgrade, status: format!("{}: {reason}", self.status), upgrade, ..self }
    }
}

pub struct Diff {
    /// What the two runs were.
    about: Vec<(&'static str, String)>,
    changes: Vec<Change>,
    /// How many checks both runs have.
    pub compared: usize,
}

impl Diff {
    pub fn between(old: &Report, new: &Report) -> Self {
        let earlier: HashMap<_, _> = old.checks.iter().map(|verdict| (verdict.key(), verdict)).collect();
        let later: HashSet<_> = new.checks.iter().map(Verdict::key).collect();
        let lone = |kind, verdict: &Verdict| Change {
            kind,
            key: verdict.key(),
            status: verdict.qualified(verdict.ending()),
            upgrade: None,
            details: Vec::new(),
        };
        let in_new = new.checks.iter().filter_map(|verdict| match earlier.get(&verdict.key()) {
            Some(before) if before.ending() == verdict.ending() => change(before, verdict),
            Some(before) => {
                let upgrade = upgrade::explain(&before.ending(), old.catalogue(), verdict);
                change(before, verdict).map(|change| change.explained_by(upgrade))
            }
            None => {
                // An old check that the old run lacks was just not selected.
                let upgrade = upgrade::explain(&Ending::PASS, old.catalogue(), verdict);
                Some(lone(Kind::Added, verdict).explained_by(upgrade.filter(|it| *it == Upgrade::NewCheck)))
            }
        });
        // As under a baseline: a tool that has lost its view takes its verdicts with it.
        let gone = old.checks.iter().filter(|verdict| !later.contains(&verdict.key())).map(|verdict| {
            if verdict.subject.as_deref().is_some_and(|subject| new.has_lost(subject)) {
                Change { status: format!("{} -> gone", verdict.ending()), ..lone(Kind::Regression, verdict) }
            } else {
                lone(Kind::Removed, verdict)
            }
        });
        Self {
            about: vec![("old", describe(old)), ("new", describe(new))],
            changes: in_new.chain(gone).collect(),
            compared: later.iter().filter(|key| earlier.contains_key(*key)).count(),
        }
    }

    pub fn has_regression(&self) -> bool {
        self.count(Kind::Regression) > 0
    }

    fn count(&self, kind: Kind) -> usize {
        self.changes.iter().filter(|change| change.kind == kind).count()
    }

    pub(super) fn sections(&self) -> impl Iterator<Item = (Kind, Vec<&Change>)> {
        let of = |kind: Kind| self.changes.iter().filter(|change| change.kind == kind).collect::<Vec<_>>();
        Kind::VARIANTS.iter().map(move |kind| (*kind, of(*kind))).filter(|section| !section.1.is_empty())
    }

    pub(super) fn conclusion(&self) -> String {
        let compared = count(self.compared, "check");
        if self.changes.is_empty() {
            return format!("No differences in {compared}.");
        }
        let [regressions, fixes, ours] =
            [Kind::Regression, Kind::Fix, Kind::Upgrade].map(|kind| self.count(kind));
        let others = count(self.changes.len() - regressions - fixes - ours, "other change");
        let ours = if ours > 0 { format!(", {ours} from the upgrade of hostproof") } else { String::new() };
        format!("{compared} compared: {}, {fixes} fixed, {others}{ours}.", count(regressions, "regression"))
    }

    pub fn text(&self) -> String {
        let mut lines: Vec<_> =
            self.about.iter().map(|(side, run)| format!("{side}  {}", text::line(run))).collect();
        for (kind, changes) in self.sections() {
            lines.push(format!("\n{}", kind.heading()));
            for Change { key, status, details, .. } in changes {
                lines.push(format!("  {}", text::block(&text::line(&format!("{key}  {status}")), "")));
                let detail = |(label, value): &(String, String)| text::line(&format!("{label}: {value}"));
                lines.extend(details.iter().map(|pair| format!("      {}", detail(pair))));
            }
        }
        format!("{}\n\n{}\n", lines.join("\n"), self.conclusion())
    }

    pub fn markdown(&self) -> String {
        let mut lines = vec!["## hostproof diff\n".to_owned(), format!("**{}**\n", self.conclusion())];
        lines.extend(self.about.iter().map(|(side, run)| format!("- {side}: {}", markdown(run))));
        for (kind, changes) in self.sections() {
            lines.push(format!("\n### {}\n", kind.heading()));
            for Change { key, status, details, .. } in changes {
                lines.push(format!("- {}: {}", code(key), markdown(&status.replace(" -> ", " → "))));
                let detail = |(label, value): &(String, String)| markdown(&format!("{label}: {value}"));
                lines.extend(details.iter().map(|pair| format!("  - {}", detail(pair))));
            }
        }
        lines.join("\n") + "\n"
    }
}

pub(super) fn describe(report: &Report) -> String {
    let browser =
        if report.run.browser.is_empty() { String::new() } else { format!(" on {}", report.run.browser) };
    let state = if report.is_whole() { "" } else { " (the run did not finish)" };
    format!("{}{browser}: {}{state}", report.title(), report.tally())
}

fn change(old: &Verdict, new: &Verdict) -> Option<Change> {
    let (before, after) = (old.ending(), new.ending());
    let kind = match (before.status, after.status) {
        _ if before == after && old.proof == new.proof => Kind::Observation,
        _ if before == after => Kind::Status,
        (Status::Fail, Status::Fail) if after.cases.is_subset(&before.cases) && !after.cases.is_empty() => {
            Kind::Fix
        }
        (Status::Fail, Status::Fail) => Kind::Regression,
        (_, Status::Pass) => Kind::Fix,
        // Neither was tried, and only the reason differs.
        (Status::Unsupported, Status::Skipped) => Kind::Status,
        (from, to) if to > from => Kind::Regression,
        _ => Kind::Status,
    };
    let mut details = Vec::new();
    let mut compare = |label: &str, was: &str, now: &str| {
        let differs = normalise(was) != normalise(now);
        if differs {
            details.push((format!("was{label}"), text::cut(was, 1000)));
            details.push((format!("now{label}"), text::cut(now, 1000)));
        }
        differs
    };
    // The cases are told only when the check's own observation does not show the change.
    if !compare("", &old.observed, &new.observed) {
        let (earlier, later) = (cases(old), cases(new));
        let names: std::collections::BTreeSet<_> = earlier.keys().chain(later.keys()).collect();
        for name in names {
            let [was, now] = [&earlier, &later].map(|cases| cases.get(name).map_or("absent", String::as_str));
            compare(&format!(" ({name})"), was, now);
        }
    }
    let (before, after) = (old.qualified(before), new.qualified(after));
    let status = if before == after { after } else { format!("{before} -> {after}") };
    (kind != Kind::Observation || !details.is_empty()).then(|| Change {
        kind,
        key: new.key(),
        status,
        upgrade: None,
        details,
    })
}

fn cases(verdict: &Verdict) -> HashMap<&str, String> {
    let told =
        |case: &crate::verdict::Case| format!("{} {}", case.status, case.observed).trim_end().to_owned();
    verdict.cases.iter().map(|case| (case.name.as_str(), told(case))).collect()
}

/// Replaces what is drawn afresh for each run: nonces, ids, times, ports and disposable paths.
fn normalise(text: &str) -> String {
    const RULES: [(&str, &str); 9] = [
        (r"hp[0-9a-f]{12}", "<nonce>"),
        (r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|[0-9a-f]{16,}", "<id>"),
        (
            r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:.]{5,}(Z|[+-][0-9:]{4,5})?|[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?",
            "<time>",
        ),
        (r"(?-u:\b)1[0-9]{12}(?-u:\b)", "<time>"),
        (r"(?-u:\b)[0-9]+(\.[0-9]+)? ?(ms|s|seconds?|milliseconds?)(?-u:\b)", "<duration>"),
        (r"(://[a-zA-Z0-9.*-]+|localhost|127(\.[0-9]+){3}|\[::1\]|\.test)(:|%3A)[0-9]{1,5}", "$1:<port>"),
        (r"(?-u:\b)(port|pid) [0-9]+", "$1 <number>"),
        (r"(/private)?(/var/folders/[^/ ]+/[^/ ]+/T|/var/tmp|/tmp)/[^/ \n]+", "<tmp>"),
        (r"results/runs/[^/ \n]+", "<run>"),
    ];
    static PATTERNS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        RULES.iter().filter_map(|(pattern, with)| Some((Regex::new(pattern).ok()?, *with))).collect()
    });
    PATTERNS.iter().fold(text.into(), |text, (pattern, with)| pattern.replace_all(&text, *with).into_owned())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::normalise;

    #[rstest]
    #[case("got hp0123456789ab", "got hpba9876543210")]
    #[case("0f8fad5b-d9cb-469f-a165-70867728950e", "7c9e6679-7425-40de-944b-e07fc1f90ae7")]
    #[case("at 2026-01-02T03:04:05.678Z", "at 2027-11-12T13:14:15Z")]
    #[case("now 1767322245678", "now 1767322245999")]
    #[case("after 12 ms, or 1.5s", "after 340 ms, or 2s")]
    #[case("http://127.0.0.1:4000/a and a.localhost:41", "http://127.0.0.1:50123/a and a.localhost:42")]
    #[case("on port 4000", "on port 50123")]
    #[case("/tmp/.tmpAb12/home/x", "/tmp/.tmpZz99/home/x")]
    #[case("results/runs/a-1/logs", "results/runs/a-2/logs")]
    fn what_each_run_draws_afresh_is_no_difference(#[case] one: &str, #[case] other: &str) {
        assert_eq!(normalise(one), normalise(other));
    }

    #[rstest]
    #[case("2 calls", "3 calls")]
    #[case("2 servers", "3 servers")]
    #[case("height 300", "height 400")]
    #[case("http://127.0.0.1:4000/a", "http://127.0.0.1:4000/b")]
    #[case("protocol 2025-11-25", "protocol 2026-07-28")]
    #[case("/tmp/x/home/a", "/tmp/x/home/b")]
    fn a_fact_stays_a_difference(#[case] one: &str, #[case] other: &str) {
        assert_ne!(normalise(one), normalise(other));
    }
}
