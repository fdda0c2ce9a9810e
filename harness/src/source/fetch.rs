//! Fetches exactly the commit that a source pins.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::tools::GIT_LOCATION;
use crate::cache::Attempt;

/// Whether `git` names a URL, and not the path of a checkout.
pub fn is_remote(repository: &str) -> bool {
    repository.split_once(':').is_some_and(|(before, _)| !before.contains('/'))
}

pub fn commit(attempt: &mut Attempt, repository: &str, rev: &str, profile_dir: &Path) -> Result<()> {
    let location = if is_remote(repository) {
        OsString::from(repository)
    } else {
        let checkout = profile_dir.join(repository);
        ensure!(checkout.exists(), "there is no repository at {}: correct `git`", checkout.display());
        checkout.into()
    };
    attempt.announce(&format!("fetching {rev}"));
    attempt.run(plain_git().args(["init", "--quiet", "--template="]))?;
    let mut fetch = git();
    fetch.args([
        "-c",
        "protocol.version=2",
        "fetch",
        "--quiet",
        "--depth=1",
        "--no-tags",
        "--no-auto-gc",
        "--",
    ]);
    attempt.run(fetch.arg(location).arg(rev)).with_context(|| {
        format!("cannot fetch {rev}; check that the repository can be read and has this commit")
    })?;
    attempt.run(plain_git().args(["checkout", "--quiet", "--detach", "FETCH_HEAD"]))?;
    let head = attempt.run(plain_git().args(["rev-parse", "HEAD"]))?;
    ensure!(head.trim() == rev, "{rev} is a tag: pin its commit, {}", head.trim());
    Ok(())
}

/// Git with the user's settings, which a fetch needs for credentials and mirrors.
pub fn git() -> Command {
    let mut git = Command::new("git");
    for name in GIT_LOCATION {
        git.env_remove(name);
    }
    git.env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
    git
}

/// Git without them, so that hooks, signing or line-end conversion cannot change what is built.
pub fn plain_git() -> Command {
    let mut git = git();
    git.envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_CONFIG_COUNT", "0")]);
    for role in ["AUTHOR", "COMMITTER"] {
        git.env(format!("GIT_{role}_NAME"), "hostproof")
            .env(format!("GIT_{role}_EMAIL"), "hostproof@localhost");
    }
    git
}
