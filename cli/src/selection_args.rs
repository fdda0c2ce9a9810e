//! The options that choose which checks a run plays: its globs, and its shard.

use anyhow::{Result, bail, ensure};
use globset::{Glob, GlobSet};
use hostproof_evidence::text;
use hostproof_harness::scheduler::Part;

#[derive(clap::Args)]
pub struct SelectionArgs {
    /// The ids of the checks to run [default: all]
    #[arg(value_name = "GLOB")]
    pub globs: Vec<Glob>,
    /// Leave these checks out
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<Glob>,
    /// Run only the I-th of N parts; `hostproof merge` joins them
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Part>,
}

impl SelectionArgs {
    /// The `known` ids that the globs select.
    pub fn select(&self, known: &[&'static str]) -> Result<Vec<&'static str>> {
        let (wanted, unwanted) = (matching(&self.globs, known)?, matching(&self.exclude, known)?);
        let is_selected = |id: &&str| (wanted.is_empty() || wanted.is_match(id)) && !unwanted.is_match(id);
        let selected: Vec<_> = known.iter().copied().filter(is_selected).collect();
        ensure!(!selected.is_empty(), "--exclude leaves no check to run");
        Ok(selected)
    }

    /// The words that select the same checks in a later run, without the shard.
    pub fn words(&self) -> Vec<String> {
        let excluded = self.exclude.iter().flat_map(|glob| ["--exclude".into(), glob.to_string()]);
        excluded.chain(self.globs.iter().map(ToString::to_string)).collect()
    }
}

/// A glob that matches nothing is a mistake, which would otherwise quietly weaken the gate.
fn matching(globs: &[Glob], known: &[&str]) -> Result<GlobSet> {
    for glob in globs {
        let matcher = glob.compile_matcher();
        if !known.iter().any(|id| matcher.is_match(id)) {
            ensure!(
                !glob.glob().starts_with("app/") || known.iter().any(|id| id.starts_with("app/")),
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
