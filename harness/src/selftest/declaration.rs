//! What the selftest is given: the checks, and how each fault, variant and fixture app makes them end.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use globset::{Glob, GlobSet};
use hostproof_evidence::verdict::Status;

use crate::app;
use crate::scenario::Scenario;

pub struct Suite {
    /// The built-in profile of a host that passes everything. It has the variables `transport`, `fault` and `variant`.
    pub host: &'static str,
    pub scenarios: Vec<Scenario>,
    pub faults: Vec<Declaration>,
    pub variants: Vec<Declaration>,
    pub app_checks: app::Checks,
    pub apps: Vec<FixtureApp>,
}

/// How the checks end under one fault or variant, or on one fixture app. A check that it does not name must pass.
#[derive(Default)]
pub struct Declaration {
    pub id: String,
    /// The built-in profile that it is for, in place of the suite's.
    pub host: Option<&'static str>,
    /// Other variables of the host's profile that it needs.
    pub set: BTreeMap<String, String>,
    /// Lists of ids or globs. An id beats a glob, and otherwise the earlier list wins.
    pub ends: Vec<(Status, Vec<String>)>,
    /// Globs of further checks that it could upset.
    pub bears_on: Vec<String>,
    /// A variant that is known to break requirements, and so may declare any finding.
    pub is_incomplete: bool,
}

pub struct FixtureApp {
    pub declaration: Declaration,
    /// The arguments with which this program serves the app over stdio.
    pub arguments: Vec<String>,
    /// The name of the fixture plan that it is tried with, in place of the checks of its tools.
    pub plan: Option<String>,
}

impl Declaration {
    /// The declared status of each of the `known` checks that it names.
    pub(super) fn statuses(&self, known: &[&'static str]) -> Result<BTreeMap<&'static str, Status>> {
        let patterns = self.ends.iter().flat_map(|(status, globs)| globs.iter().map(|glob| (glob, *status)));
        let mut patterns: Vec<_> = patterns.collect();
        patterns.sort_by_key(|(glob, _)| glob.contains('*'));
        let mut statuses = BTreeMap::new();
        for (glob, status) in patterns {
            let matcher = Glob::new(glob)?.compile_matcher();
            let ids: Vec<_> = known.iter().filter(|id| matcher.is_match(id)).collect();
            ensure!(!ids.is_empty(), "{} declares `{glob}`, which matches no check", self.id);
            for id in ids {
                statuses.entry(*id).or_insert(status);
            }
        }
        Ok(statuses)
    }
}

pub(super) fn glob_set(globs: &[String]) -> Result<GlobSet> {
    let globs = globs.iter().map(|glob| Glob::new(glob)).collect::<Result<Vec<_>, _>>()?;
    Ok(GlobSet::new(globs)?)
}
