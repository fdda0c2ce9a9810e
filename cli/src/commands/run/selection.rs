//! The scenarios that a run plays on a host.

use anyhow::Result;
use hostproof_evidence::report::Shard;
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
