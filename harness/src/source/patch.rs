//! Reads a series of patches and applies it, naming the file and hunk that do not fit.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::fetch::plain_git;
use crate::cache::Attempt;

pub struct Patch {
    pub name: String,
    pub bytes: Vec<u8>,
}

struct Hunk {
    file: String,
    /// Among those of its file, from 1.
    number: usize,
    header: String,
    old_start: String,
    has_context: bool,
}

/// The `.patch` and `.diff` files of a folder, in the order of their names.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>())
        .with_context(|| format!("cannot read {}", folder.display()))?;
    paths
        .retain(|path| path.extension().is_some_and(|extension| extension == "patch" || extension == "diff"));
    paths.sort();
    Ok(paths)
}

impl Patch {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { name, bytes: as_git_wrote_it(&bytes) })
    }

    /// Applies it as a commit.
    pub fn commit(&self, attempt: &mut Attempt) -> Result<()> {
        let hunks = self.hunks();
        // `git am` cannot place a hunk that has no context: it refuses it, or appends it to the file.
        if self.bytes.starts_with(b"From ") && hunks.iter().all(|hunk| hunk.has_context) {
            return self
                .feed(attempt, plain_git().args(["am", "--keep-cr", "--committer-date-is-author-date"]));
        }
        self.feed(attempt, plain_git().args(["apply", "--index", "--unidiff-zero"]))?;
        let date = "2000-01-01T00:00:00Z";
        let mut commit = plain_git();
        commit.envs([("GIT_AUTHOR_DATE", date), ("GIT_COMMITTER_DATE", date)]);
        attempt.run(commit.args(["commit", "--quiet", "--allow-empty", "--message", &self.name])).map(drop)
    }

    /// Applies it to a folder that is not a repository.
    pub fn apply(&self, attempt: &mut Attempt) -> Result<()> {
        // Were git to find a repository above the cache, it would skip every file without a word.
        let nowhere = attempt.dir().join(".no-repository");
        self.feed(attempt, plain_git().env("GIT_DIR", nowhere).args(["apply", "--unidiff-zero"]))
    }

    fn feed(&self, attempt: &mut Attempt, git: &mut std::process::Command) -> Result<()> {
        attempt.announce(&format!("applying {}", self.name));
        attempt
            .run_with_input(git, &self.bytes)
            .map(drop)
            .map_err(|error| self.explain(&format!("{error:#}")))
    }

    fn explain(&self, output: &str) -> anyhow::Error {
        let hunks = self.hunks();
        let complaints = output.lines().filter_map(|line| line.split_once("error: ").map(|(_, text)| text));
        let mut causes: Vec<_> = complaints
            .filter(|complaint| !complaint.ends_with(": patch does not apply"))
            .map(|complaint| {
                let is_meant =
                    |hunk: &&Hunk| complaint == format!("patch failed: {}:{}", hunk.file, hunk.old_start);
                hunks.iter().find(is_meant).map_or(
                    complaint.to_owned(),
                    |Hunk { file, number, header, .. }| {
                        format!("{file}: hunk {number} ({header}) does not match")
                    },
                )
            })
            .collect();
        if causes.is_empty() {
            causes.push(output.to_owned());
        }
        anyhow!(
            "the patch {} does not apply\n  {}\nRebase its change on the pinned source, then run `hostproof patches refresh`.",
            self.name,
            causes.join("\n  ")
        )
    }

    fn hunks(&self) -> Vec<Hunk> {
        let text = String::from_utf8_lossy(&self.bytes);
        let (mut hunks, mut file, mut number, mut old_lines_left) = (Vec::<Hunk>::new(), "", 0, 0usize);
        for line in text.lines() {
            if old_lines_left > 0 {
                let is_context = line.is_empty() || line.starts_with(' ');
                old_lines_left -= usize::from(is_context || line.starts_with('-'));
                if let Some(hunk) = hunks.last_mut() {
                    hunk.has_context |= is_context;
                }
            } else if let Some(path) = line.strip_prefix("--- ") {
                let path = path.split('\t').next().unwrap_or(path);
                (file, number) = (path.split_once('/').map_or(path, |(_, within)| within), 0);
            } else if let Some((ranges, _)) =
                line.strip_prefix("@@ -").and_then(|rest| rest.split_once(" @@"))
            {
                let old = ranges.split(' ').next().unwrap_or(ranges);
                let (old_start, count) = old.split_once(',').unwrap_or((old, "1"));
                old_lines_left = count.parse().unwrap_or(0);
                number += 1;
                hunks.push(Hunk {
                    file: file.to_owned(),
                    number,
                    header: format!("@@ -{ranges} @@"),
                    old_start: old_start.to_owned(),
                    // A new file has no place to be found.
                    has_context: file == "dev/null",
                });
            }
        }
        hunks
    }
}

/// Undoes what an editor or a checkout on Windows does. Git ends its own first line with LF, even for a CRLF file.
fn as_git_wrote_it(bytes: &[u8]) -> Vec<u8> {
    let bytes = hostproof_evidence::text::without_bom(bytes);
    let lines = || bytes.split_inclusive(|byte| *byte == b'\n');
    if !lines().next().is_some_and(|first| first.ends_with(b"\r\n")) {
        return bytes.to_vec();
    }
    lines()
        .flat_map(|line| line.strip_suffix(b"\r\n").map_or(line.to_vec(), |text| [text, b"\n"].concat()))
        .collect()
}
