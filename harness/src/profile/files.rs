//! Writes a profile's `[[file]]` entries, inside the disposable folders and nowhere else.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Names, Profile};

pub fn write_files(profile: &Profile, names: &Names, root: &Path) -> Result<()> {
    let root = root.canonicalize().with_context(|| format!("cannot open {}", root.display()))?;
    for file in &profile.files {
        let path = resolve_links(&without_dots(Path::new(&names.render(&file.path)?)));
        let inside = path.filter(|path| path.starts_with(&root));
        let path = inside.with_context(|| {
            format!(
                "the [[file]] `{}` is outside the disposable folders: start its path with {{{{ home }}}}, \
                 {{{{ project }}}} or {{{{ tmp }}}}",
                file.path
            )
        })?;
        ensure!(!path.is_dir(), "the [[file]] `{}` is a folder: add a file name", file.path);
        let text = names.render(&file.text)?;
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("cannot write the [[file]] `{}`", file.path))?;
    }
    Ok(())
}

pub(super) fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}

/// Where a write to `path` would land. None for a relative path, or one that goes through a dangling link.
fn resolve_links(path: &Path) -> Option<PathBuf> {
    let existing =
        path.ancestors().find(|ancestor| ancestor.is_absolute() && ancestor.symlink_metadata().is_ok())?;
    let mut resolved = existing.canonicalize().ok()?;
    resolved.extend(path.strip_prefix(existing).ok()?);
    Some(resolved)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    /// Writes one file with a root that holds a link to its parent and a dangling link.
    fn write(path: &str) -> (tempfile::TempDir, Result<()>) {
        let outer = tempfile::tempdir().unwrap();
        let root = outer.path().join("ro ot");
        fs::create_dir(&root).unwrap();
        std::os::unix::fs::symlink(outer.path(), root.join("link")).unwrap();
        std::os::unix::fs::symlink(outer.path().join("escaped"), root.join("dangling")).unwrap();
        let text =
            format!("format = 1\nname = 'h'\nfile = [{{ path = '{path}', text = '{{{{ 1 + 1 }}}}' }}]");
        let profile = toml::from_str(&text).unwrap();
        let written = write_files(&profile, &Names::new(&profile).with("home", &root), &root);
        (outer, written)
    }

    #[test]
    fn makes_folders_and_renders_the_text() {
        let (outer, written) = write("{{ home }}/é/x/../config");
        written.unwrap();
        assert_eq!(fs::read_to_string(outer.path().join("ro ot/é/config")).unwrap(), "2");
    }

    #[rstest]
    #[case("{{ home }}/../escaped")]
    #[case("{{ home }}/new/../../escaped")]
    #[case("{{ home }}/link/escaped")]
    #[case("{{ home }}/dangling")]
    #[case("escaped")]
    fn refuses_a_path_outside_the_root(#[case] path: &str) {
        let (outer, written) = write(path);
        assert!(written.unwrap_err().to_string().contains("outside the disposable folders"));
        assert!(!outer.path().join("escaped").exists());
    }
}
