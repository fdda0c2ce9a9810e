//! Pinned sources: fetched, patched, built and cached before isolation begins.

mod fetch;
mod npm;
mod patch;
mod recipe;
mod refresh;
mod tools;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
pub use hostproof_evidence::report::SourceInfo;

pub(crate) use self::fetch::{git, is_remote};
pub(crate) use self::patch::files_in as patches_in;
use self::recipe::Recipe;
pub(crate) use self::recipe::path_at_start;
pub use self::refresh::{Refresh, refresh};
use self::tools::Tools;
use crate::cache::Cache;
use crate::profile::{Loaded, Lock};

#[derive(Debug, Clone, Default)]
pub struct Prepared {
    /// The built folder of each source.
    pub dirs: BTreeMap<String, PathBuf>,
    /// Folders to put first on `PATH`.
    pub path: Vec<PathBuf>,
    /// The profile's `version`, or else that of its first source.
    pub version: Option<String>,
    pub sources: Vec<SourceInfo>,
    /// The version of Node, if the profile uses it.
    pub node: Option<String>,
}

/// Finds the profile's tools and builds whatever the cache lacks. Blocks, starts no thread, and reports on stderr.
pub fn prepare(loaded: &Loaded) -> Result<Prepared> {
    let profile = &loaded.profile;
    let cache = Cache::locate()?;
    let tools = Tools::find(profile, &cache)?;
    let mut prepared = Prepared { path: tools.path(), node: tools.node_version(), ..Prepared::default() };
    let mut versions = BTreeMap::new();
    for (name, source) in profile.build_order() {
        let failed = || format!("cannot prepare the source `{name}`");
        let recipe = Recipe::new(name, source, loaded, &prepared.dirs).with_context(failed)?;
        let dir = cache
            .get_or_build("sources", &recipe.key(&tools).with_context(failed)?, name, |attempt| {
                recipe.build(attempt, &tools, &cache)
            })
            .with_context(failed)?;
        versions.insert(name, recipe.version());
        prepared.sources.push(recipe.info());
        prepared.dirs.insert(name.clone(), dir);
    }
    prepared.version = profile.version.clone().or(versions.into_values().next());
    Ok(prepared)
}

/// Installs one pinned package that has no dependencies, with the user's npm. Returns the folder that holds it.
pub(crate) fn lone_package(name: &str, version: &str) -> Result<PathBuf> {
    let package = format!("{name}@{version}");
    let dir = Cache::locate()?.get_or_build("sources", &format!("{name}-{version}"), name, |attempt| {
        let mut npm = std::process::Command::new("npm");
        // A run goes on without it, so a machine that is offline must not be kept waiting.
        npm.env("npm_config_fetch_retries", "0").env("npm_config_fetch_timeout", "20000");
        npm::install(attempt, npm, &[package])
    })?;
    Ok(dir.join("node_modules").join(name))
}

/// Chooses every package of the profile's npm sources anew, from the user's registry.
pub fn lock(loaded: &Loaded) -> Result<Lock> {
    let cache = Cache::locate()?;
    let tools = Tools::find(&loaded.profile, &cache)?;
    let mut sources = BTreeMap::new();
    for (name, source) in loaded.profile.source.iter().filter(|(_, source)| !source.npm.is_empty()) {
        let locked = npm::resolve(&mut cache.scratch(name)?, tools.command("npm", &cache)?, &source.npm);
        sources.insert(name.clone(), locked.with_context(|| format!("cannot lock the source `{name}`"))?);
    }
    Ok(Lock { sources })
}
