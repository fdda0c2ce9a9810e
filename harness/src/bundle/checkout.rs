//! Names what a run's folder cannot carry by its commit.

use std::path::Path;
use std::process::Stdio;

use crate::source::git;

/// Such as "at commit 0123…, with uncommitted changes". `None` for a path that no git checkout holds.
pub fn commit_of(path: &Path) -> Option<String> {
    let folder = path.ancestors().find(|ancestor| ancestor.is_dir())?;
    folder.ancestors().find(|ancestor| ancestor.join(".git").exists())?;
    let ask = |question: &[&str]| {
        let mut git = git();
        git.args(["--no-optional-locks", "-c", "core.fsmonitor=false"]).args(question);
        let output = git.current_dir(folder).stdin(Stdio::null()).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    let commit = ask(&["rev-parse", "--verify", "HEAD"])?;
    let changes = ask(&["status", "--porcelain", "--untracked-files=no"])?;
    Some(format!("at commit {commit}{}", if changes.is_empty() { "" } else { ", with uncommitted changes" }))
}
