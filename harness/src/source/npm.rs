//! Asks npm to install a source's packages, or to choose their dependencies for a lock.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};

use crate::cache::Attempt;
use crate::profile::LockedSource;

const ALWAYS: [&str; 3] = ["--ignore-scripts", "--global=false", "--loglevel=error"];

/// The user's own npm settings must not change what a lock holds, or what is installed from it.
const WITH_LOCK: [&str; 5] = [
    "--package-lock=true",
    "--legacy-peer-deps=false",
    "--install-strategy=hoisted",
    "--include=optional",
    "--include=peer",
];

/// Installs these packages, with whichever dependencies npm chooses today.
pub fn install(attempt: &mut Attempt, npm: Command, packages: &[String]) -> Result<()> {
    attempt.announce(&format!("installing {}", packages.join(" ")));
    add(attempt, npm, &[], packages)
        .context("npm could not install the packages; check their names and versions")
}

pub fn install_locked(attempt: &mut Attempt, mut npm: Command, locked: &LockedSource) -> Result<()> {
    attempt.announce("installing the locked packages");
    for (name, json) in locked.npm_files() {
        fs::write(attempt.dir().join(name), format!("{json:#}\n"))?;
    }
    attempt.run(npm.arg("ci").args(ALWAYS).args(WITH_LOCK)).map(drop).context(
        "npm could not install the locked packages; check that your registry has them unchanged, \
         or choose them again with `hostproof lock`",
    )
}

/// Chooses the dependencies of these packages, and installs nothing.
pub fn resolve(attempt: &mut Attempt, npm: Command, packages: &[String]) -> Result<LockedSource> {
    attempt.announce(&format!("resolving {}", packages.join(" ")));
    let lock_only = [
        "--package-lock-only",
        "--save=true",
        "--lockfile-version=3",
        "--omit-lockfile-registry-resolved=true",
    ];
    add(attempt, npm, &[WITH_LOCK.as_slice(), &lock_only].concat(), packages)
        .context("npm could not resolve the packages; check their names and versions")?;
    let written =
        fs::read_to_string(attempt.dir().join("package-lock.json")).context("npm wrote no lock file")?;
    let mut locked = LockedSource::from_npm(packages, &written)?;
    for name in locked.drop_unavailable() {
        attempt
            .announce(&format!("the registry lacks the optional package {name}, so the lock leaves it out"));
    }
    Ok(locked)
}

fn add(attempt: &mut Attempt, mut npm: Command, options: &[&str], packages: &[String]) -> Result<()> {
    // Without a manifest here, npm would look for a project in the folders above.
    fs::write(attempt.dir().join("package.json"), "{ \"name\": \"source\", \"private\": true }\n")?;
    npm.args(["install", "--save-exact"]).args(ALWAYS).args(options).arg("--").args(packages);
    attempt.run(&mut npm).map(drop)
}
