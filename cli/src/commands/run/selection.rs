//! The scenarios that a run plays on a host.

use std::path::Path;

use anyhow::{Result, ensure};
use globset::Glob;
use hostproof_evidence::report::{Shard, StoredRun};
use hostproof_evidence::text;
use hostproof_evidence::verdict::Status;
use hostproof_harness::profile::Profile;
use hostproof_harness::runner::custom;
use hostproof_harness::scenario::{self, Scenario};
use hostproof_scenarios::NEGATIVE_CONTROL;

use crate::selection_args::SelectionArgs;

pub struct Selection {
    pub scenarios: Vec<Scenario>,
    /// The id of every check that this host could be given.
    pub known: Vec<&'static str>,
    /// How many of those no shard runs.
    pub left_out: usize,
    pub shard: Option<Shard>,
}

impl Selection {
    pub fn count(&self) -> usize {
        ids(&self.scenarios).len()
    }
}

pub fn ids(scenarios: &[Scenario]) -> Vec<&'static str> {
    scenarios.iter().flat_map(Scenario::checks).map(|check| check.id).collect()
}

pub fn select(args: &SelectionArgs, profile: &Profile, negative: bool) -> Result<Selection> {
    let all = [custom::scenarios(profile), hostproof_scenarios::all()].concat();
    let known = ids(&all);
    let wanted = if negative { NEGATIVE_CONTROL.to_vec() } else { args.select(&known)? };
    let mut scenarios = scenario::select(all, |check| wanted.contains(&check.id));
    let selected = ids(&scenarios);
    if let Some(part) = args.shard {
        scenarios = part.share_of(scenarios);
    }
    let shard = args.shard.map(|part| part.describe(selected.iter().map(ToString::to_string).collect()));
    Ok(Selection { scenarios, left_out: known.len() - selected.len(), known, shard })
}

/// Narrows `args` to what went wrong in an earlier run, and says whether anything is left.
pub fn keep_failed(args: &mut SelectionArgs, run: &Path, profile: &Profile) -> Result<bool> {
    let report = StoredRun::open(run)?.report;
    ensure!(
        report.host.name == profile.name,
        "{} is a run of {}, and this is {}; give the same --host",
        run.display(),
        text::line(&report.host.name),
        profile.name
    );
    let judgement = report.judge();
    let wrong = judgement
        .over(&report)
        .filter(|(verdict, standing)| standing.is_unexpected() || verdict.status == Status::Error);
    let failed = Vec::from_iter(wrong.map(|(verdict, _)| &verdict.id).chain(&report.run.unreached));
    let selected = ids(&select(args, profile, false)?.scenarios);
    let again = selected.into_iter().filter(|id| failed.iter().any(|failed| failed == id));
    *args = SelectionArgs {
        globs: again.map(Glob::new).collect::<Result<_, _>>()?,
        exclude: Vec::new(),
        shard: None,
    };
    Ok(!args.globs.is_empty())
}
