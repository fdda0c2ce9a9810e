//! One run of the reference host in the selftest, and how each of its checks must end.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, ensure};
use globset::{Glob, GlobSet, GlobSetBuilder};
use hostproof_harness::check::{Basis, Check, Level};
use hostproof_harness::scenario::{Scenario, select};
use hostproof_harness::verdict::{Status, Verdict};
use hostproof_reference_host::Overlay;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Clean,
    Variant,
    Fault,
}

pub struct Trial {
    pub kind: Kind,
    pub name: String,
    /// The variables of the reference profile.
    pub set: Vec<(String, String)>,
    pub scenarios: Vec<Scenario>,
    /// The checks that must end otherwise than in `pass`.
    pub declared: BTreeMap<&'static str, Status>,
}

/// A check that did not end as it had to.
pub struct Surprise<'a> {
    pub verdict: &'a Verdict,
    pub expected: Status,
}

pub fn glob_set(globs: &[String]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        set.add(Glob::new(glob)?);
    }
    Ok(set.build()?)
}

/// An optional feature cannot fail by being absent, so for a `may` its absence is proof enough.
pub fn is_proof(status: Status, level: Level) -> bool {
    status == Status::Fail || status == Status::Unsupported && level == Level::May
}

pub fn checks(scenarios: &[Scenario]) -> impl Iterator<Item = &'static Check> {
    scenarios.iter().flat_map(Scenario::checks)
}

/// What an overlay says of the checks in `scenarios`. An id beats a glob, and otherwise the earlier list wins.
fn declared(overlay: &Overlay, scenarios: &[Scenario]) -> Result<BTreeMap<&'static str, Status>> {
    let lists = [
        (Status::Fail, &overlay.fail),
        (Status::Unsupported, &overlay.unsupported),
        (Status::Skipped, &overlay.skipped),
        (Status::Inconclusive, &overlay.inconclusive),
        (Status::Error, &overlay.error),
    ];
    let mut patterns: Vec<_> =
        lists.iter().flat_map(|(status, list)| list.iter().map(|glob| (glob, *status))).collect();
    patterns.sort_by_key(|(glob, _)| glob.contains('*'));
    let mut declared = BTreeMap::new();
    for (glob, status) in patterns {
        let matcher = Glob::new(glob)?.compile_matcher();
        let ids: Vec<_> = checks(scenarios).map(|check| check.id).filter(|id| matcher.is_match(id)).collect();
        ensure!(!ids.is_empty(), "{} declares `{glob}`, which matches no check", overlay.id);
        for id in ids {
            declared.entry(id).or_insert(status);
        }
    }
    Ok(declared)
}

impl Trial {
    pub fn clean(transport: &str, scenarios: Vec<Scenario>) -> Self {
        let set = vec![("transport".into(), transport.into())];
        Self { kind: Kind::Clean, name: transport.into(), set, scenarios, declared: BTreeMap::new() }
    }

    /// Runs the checks of `all` that are `wanted`.
    pub fn variant(variant: &Overlay, all: &[Scenario], wanted: impl Fn(&Check) -> bool) -> Result<Self> {
        let (declared, scenarios) = (declared(variant, all)?, select(all.to_vec(), wanted));
        for check in checks(all) {
            // A variant is legal, so it can depart only from what the SDK does or from our own advice.
            let is_no_rule =
                (check.basis == Basis::Sdk || check.level == Level::Advisory) && check.tags.is_empty();
            let status = declared.get(check.id).copied().unwrap_or(Status::Pass);
            ensure!(
                status < Status::Inconclusive || status == Status::Fail && is_no_rule,
                "the variant {} declares that {} is {status}, so it is a fault",
                variant.id,
                check.id
            );
        }
        Ok(Self {
            kind: Kind::Variant,
            name: variant.id.clone(),
            set: settings("variant", variant),
            scenarios,
            declared,
        })
    }

    /// Runs the whole of each scenario in which the fault claims a finding or the loss of a feature, or that it bears on.
    pub fn fault(fault: &Overlay, all: &[Scenario]) -> Result<Self> {
        let mut declared = declared(fault, all)?;
        let bears_on = glob_set(&fault.bears_on)?;
        let is_touched = |check: &Check| {
            matches!(declared.get(check.id), Some(Status::Fail | Status::Unsupported | Status::Error))
                || bears_on.is_match(check.id)
        };
        let scenarios: Vec<_> =
            all.iter().filter(|scenario| scenario.checks().any(is_touched)).cloned().collect();
        ensure!(!scenarios.is_empty(), "{} declares no check that fails or that it bears on", fault.id);
        declared.retain(|id, _| checks(&scenarios).any(|check| check.id == *id));
        Ok(Self {
            kind: Kind::Fault,
            name: fault.id.clone(),
            set: settings("fault", fault),
            scenarios,
            declared,
        })
    }

    /// Whether it shows that `check` can leave `pass` for a reason of its own.
    pub fn proves(&self, check: &Check) -> bool {
        self.declared.get(check.id).is_some_and(|status| is_proof(*status, check.level))
    }

    pub fn surprises<'a>(&self, verdicts: &'a [Verdict]) -> Vec<Surprise<'a>> {
        let surprise = |verdict: &'a Verdict| {
            let expected = self.declared.get(verdict.id.as_str()).copied().unwrap_or(Status::Pass);
            (verdict.status != expected).then_some(Surprise { verdict, expected })
        };
        verdicts.iter().filter_map(surprise).collect()
    }

    /// The command that shows one of its checks with all the evidence.
    pub fn command(&self, check: &str) -> String {
        let settings: String =
            self.set.iter().map(|(name, value)| format!("--set {name}={value} ")).collect();
        format!("hostproof run {settings}{check}")
    }
}

fn settings(variable: &str, overlay: &Overlay) -> Vec<(String, String)> {
    overlay.set.clone().into_iter().chain([(variable.into(), overlay.id.clone())]).collect()
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Clean => "clean",
            Self::Variant => "variant",
            Self::Fault => "fault",
        })
    }
}

impl Surprise<'_> {
    pub fn name(&self) -> &'static str {
        match (self.expected, self.verdict.status) {
            (_, Status::Error) => "error",
            (Status::Pass, _) => "false alarm",
            (_, Status::Pass) => "survived",
            _ => "wrong status",
        }
    }
}
