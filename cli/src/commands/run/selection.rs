//! Which checks a run plays: its globs, and its shard.

use anyhow::{Result, bail, ensure};
use globset::{Glob, GlobSet};
use hostproof_harness::profile::Profile;
use hostproof_harness::report::Shard;
use hostproof_harness::runner::custom;
use hostproof_harness::scenario::{self, Scenario};
use hostproof_harness::text;
use hostproof_scenarios::NEGATIVE_CONTROL;

#[derive(clap::Args)]
pub struct SelectionArgs {
    /// The ids of the checks to run [default: all]
    #[arg(value_name = "GLOB")]
    pub globs: Vec<Glob>,
    /// Leave these checks out
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<Glob>,
    /// Run only the I-th of N parts; `hostproof merge` joins them
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    pub shard: Option<(usize, usize)>,
}

fn parse_shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    let (index, count) = numbers.ok_or("give this part and the number of parts, such as 2/3")?;
    if (1..=count).contains(&index) { Ok((index, count)) } else { Err("the part must be from 1 to N") }
}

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

impl SelectionArgs {
    pub fn select(&self, profile: &Profile, negative: bool) -> Result<Selection> {
        let all = [custom::scenarios(profile), hostproof_scenarios::all()].concat();
        let known = ids(&all);
        let (wanted, unwanted) = (matching(&self.globs, &known)?, matching(&self.exclude, &known)?);
        let mut scenarios = scenario::select(all, |check| match negative {
            true => NEGATIVE_CONTROL.contains(&check.id),
            false => (wanted.is_empty() || wanted.is_match(check.id)) && !unwanted.is_match(check.id),
        });
        ensure!(!scenarios.is_empty(), "--exclude leaves no check to run");
        let selected = ids(&scenarios);
        let shard = self.shard.map(|(index, count)| {
            // Dealt in turn, so that a family of slow scenarios is spread over the shards.
            scenarios = scenarios.drain(..).skip(index - 1).step_by(count).collect();
            Shard { index, count, selection: selected.iter().map(|id| id.to_string()).collect() }
        });
        Ok(Selection { scenarios, left_out: known.len() - selected.len(), known, shard })
    }
}

/// A glob that matches nothing is a mistake, which would otherwise quietly weaken the gate.
fn matching(globs: &[Glob], known: &[&str]) -> Result<GlobSet> {
    for glob in globs {
        let matcher = glob.compile_matcher();
        if !known.iter().any(|id| matcher.is_match(id)) {
            ensure!(
                !glob.glob().starts_with("app/"),
                "`{glob}` judges an app, not a host; use `hostproof app`"
            );
            let family = format!("{}/", glob.glob().trim_end_matches('/'));
            let guess = match known.iter().any(|id| id.starts_with(&family)) {
                true => Some(format!("{family}*")),
                false => text::nearest(glob.glob(), known.iter().copied()).map(String::from),
            };
            bail!("`{glob}` matches no check; {}", text::advice_on_checks(guess.as_deref()));
        }
    }
    Ok(GlobSet::new(globs)?)
}
