//! Regenerates a source's series of patches from the commits on a branch.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::fetch::git;
use super::patch;
use crate::profile::{Loaded, Source, suggest};

/// Whatever the user's settings, the same commits give the same bytes.
const FORMAT_PATCH: [&str; 19] = [
    "format-patch",
    "--quiet",
    "--zero-commit",
    "--no-signature",
    "--no-signoff",
    "--no-numbered",
    "--no-stat",
    "--no-cover-letter",
    "--no-thread",
    "--no-base",
    "--no-attach",
    "--no-notes",
    "--no-relative",
    "--full-index",
    "--diff-algorithm=myers",
    "--subject-prefix=PATCH",
    "--suffix=.patch",
    "--src-prefix=a/",
    "--dst-prefix=b/",
];

pub struct Refresh<'a> {
    /// Needed only if several sources have patches.
    pub source: Option<&'a str>,
    pub checkout: &'a Path,
    pub branch: &'a str,
    /// Defaults to the source's `rev`.
    pub base: Option<&'a str>,
    pub context: u32,
}

/// Replaces the series, and returns the new files. The old ones stay unless all the new ones could be made.
pub fn refresh(loaded: &Loaded, request: &Refresh) -> Result<Vec<PathBuf>> {
    ensure!(!loaded.is_built_in(), "a built-in profile cannot be changed: give the path of a profile");
    let (source, folder) = choose(loaded, request.source)?;
    let folder = loaded.dir.join(folder);
    let base = request.base.or(source.rev.as_deref());
    let base =
        base.context("an npm source has no commit to start from: name the unpatched one with --base")?;
    let range = request.range(base)?;

    let draft = fs::create_dir_all(&folder)
        .and_then(|()| tempfile::tempdir_in(&folder))
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    let (context, output) = (format!("--unified={}", request.context), draft.path().to_string_lossy());
    request.git(&[&FORMAT_PATCH[..], &[&context, "--output-directory", &output, &range]].concat())?;
    let mut drafts = patch::files_in(draft.path())?;
    // A commit that changes nothing gives an empty file, which would not apply.
    drafts.retain(|path| path.metadata().is_ok_and(|file| file.len() > 0));
    ensure!(
        !drafts.is_empty(),
        "{} has no changes after {base}: commit them first, or choose another --branch",
        request.branch
    );

    let old = patch::files_in(&folder)?;
    let mut series = Vec::new();
    for path in drafts {
        if request.context == 0 {
            fs::write(&path, without_headings(&fs::read(&path)?))?;
        }
        let lasting = folder.join(path.file_name().unwrap_or_default());
        fs::rename(path, &lasting)?;
        series.push(lasting);
    }
    old.iter().filter(|path| !series.contains(path)).try_for_each(fs::remove_file)?;
    Ok(series)
}

fn choose<'a>(loaded: &'a Loaded, name: Option<&str>) -> Result<(&'a Source, &'a String)> {
    let sources = loaded.profile.source.iter();
    let patched: Vec<_> =
        sources.filter_map(|(name, source)| Some((name, source, source.patches.as_ref()?))).collect();
    let names = patched.iter().map(|(name, ..)| name);
    match (patched.as_slice(), name) {
        ([], _) => bail!("no source of this profile has patches: add `patches = \"FOLDER\"` to one"),
        ([(_, source, folder)], None) => Ok((source, folder)),
        (_, None) => bail!("several sources have patches, so add --source: {}", suggest("", names)),
        (_, Some(wanted)) => {
            let found = patched
                .iter()
                .find(|(name, ..)| *name == wanted)
                .map(|(_, source, folder)| (*source, *folder));
            found.with_context(|| format!("no source `{wanted}` has patches; {}", suggest(wanted, names)))
        }
    }
}

impl Refresh<'_> {
    fn range(&self, base: &str) -> Result<String> {
        let (branch, checkout) = (self.branch, self.checkout.display());
        self.git(&["rev-parse", "--git-dir"])
            .with_context(|| format!("--from {checkout} is not a git checkout"))?;
        let resolve = |name: &str| {
            self.git(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])
                .ok()
                .with_context(|| {
                    format!("{checkout} has no commit or branch `{name}`: fetch it, or check the name")
                })
        };
        let (start, end) = (resolve(base)?, resolve(branch)?);
        let range = format!("{start}..{end}");
        let is_straight = self.git(&["merge-base", "--is-ancestor", &start, &end]).is_ok()
            && self.git(&["rev-list", "--merges", &range])?.is_empty();
        ensure!(
            is_straight,
            "{branch} does not follow {base} in a straight line without merges: run `git rebase {base}` on it"
        );
        Ok(range)
    }

    fn git(&self, arguments: &[&str]) -> Result<String> {
        let output = git().arg("-C").arg(self.checkout).args(arguments).output();
        let output = output.context("cannot start `git` (install it)")?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

/// Git ends a hunk's header with a nearby line of the file, which a patch without context is meant not to carry.
fn without_headings(patch: &[u8]) -> Vec<u8> {
    let shorten = |line: &[u8]| {
        let end = line.windows(4).position(|window| window == b" @@ ").filter(|_| line.starts_with(b"@@ -"));
        end.and_then(|end| line.get(..end)).map_or(line.to_vec(), |ranges| [ranges, b" @@\n"].concat())
    };
    patch.split_inclusive(|byte| *byte == b'\n').flat_map(shorten).collect()
}
