//! A profile's lock: the exact version and hash of every npm package that its sources install.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use hostproof_evidence::text;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::Profile;

const FORMAT: u32 = 1;
const SIZE_LIMIT: u64 = 16 << 20;

/// What npm needs to know of a package to install it. The other keys hold addresses, or are only for people.
const KEYS: [&str; 20] = [
    "name",
    "version",
    "integrity",
    "dependencies",
    "optionalDependencies",
    "peerDependencies",
    "peerDependenciesMeta",
    "bundleDependencies",
    "acceptDependencies",
    "bin",
    "os",
    "cpu",
    "libc",
    "engines",
    "optional",
    "peer",
    "extraneous",
    "inBundle",
    "hasShrinkwrap",
    "hasInstallScript",
];

#[derive(Debug, Clone)]
pub struct Lock {
    pub(crate) sources: BTreeMap<String, LockedSource>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct LockedSource {
    /// The packages that the profile listed when this was locked.
    npm: Vec<String>,
    /// By the folder that each is installed in, as in npm's own lock file.
    packages: BTreeMap<String, Map<String, Value>>,
}

impl Lock {
    /// `my-host.lock` for `my-host.toml`.
    pub fn path_for(profile_file: &Path) -> PathBuf {
        match profile_file.extension().is_some_and(|extension| extension == "toml") {
            true => profile_file.with_extension("lock"),
            false => profile_file.with_added_extension("lock"),
        }
    }

    /// `None` if there is no such file.
    pub(crate) fn read(path: &Path, profile: &Profile) -> Result<Option<Self>> {
        let json = match text::read_file(path, SIZE_LIMIT) {
            // A link whose target is gone must not quietly unlock the profile.
            Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => return Ok(None),
            json => json.context("it cannot be read")?,
        };
        let lock = Self::parse(&json)?;
        lock.check_fit(profile)?;
        Ok(Some(lock))
    }

    fn parse(json: &str) -> Result<Self> {
        let damaged =
            |error: serde_json::Error| anyhow!("it is damaged ({})", text::line(&error.to_string()));
        let mut file: Map<String, Value> = serde_json::from_str(json).map_err(damaged)?;
        let format = file.get("format").and_then(Value::as_u64).context("it has no `format`")?;
        ensure!(
            format == u64::from(FORMAT),
            "it has format {format}, and this hostproof reads format {FORMAT}; a newer hostproof may have written it"
        );
        let sources: BTreeMap<String, LockedSource> =
            serde_json::from_value(file.remove("sources").unwrap_or_default()).map_err(damaged)?;
        sources.values().try_for_each(LockedSource::check)?;
        Ok(Self { sources })
    }

    fn check_fit(&self, profile: &Profile) -> Result<()> {
        for (name, source) in profile.source.iter().filter(|(_, source)| !source.npm.is_empty()) {
            let locked = self.sources.get(name).with_context(|| format!("it lacks the source `{name}`"))?;
            if let Some(package) = source.npm.iter().find(|package| !locked.npm.contains(package)) {
                bail!(
                    "the source `{name}` asks for {package}, and it was locked with {}",
                    locked.npm.join(" ")
                );
            }
            if let Some(package) = locked.npm.iter().find(|package| !source.npm.contains(package)) {
                bail!("it has {package}, which the source `{name}` no longer asks for");
            }
        }
        let is_gone = |name: &&String| profile.source.get(*name).is_none_or(|source| source.npm.is_empty());
        match self.sources.keys().find(is_gone) {
            Some(name) => bail!("it has the npm source `{name}`, which the profile no longer has"),
            None => Ok(()),
        }
    }

    /// JSON with one line for each package, so that a diff shows which ones changed.
    pub fn text(&self) -> String {
        let source = |(name, locked): (&String, &LockedSource)| {
            let lines =
                locked.packages.iter().map(|(folder, it)| format!("      {}: {}", json!(folder), json!(it)));
            let packages = Vec::from_iter(lines).join(",\n");
            format!(
                "    {}: {{ \"npm\": {}, \"packages\": {{\n{packages}\n    }} }}",
                json!(name),
                json!(locked.npm)
            )
        };
        let sources = Vec::from_iter(self.sources.iter().map(source)).join(",\n");
        format!("{{\n  \"format\": {FORMAT},\n  \"sources\": {{\n{sources}\n  }}\n}}\n")
    }

    /// Of what it pins, however the file is laid out.
    pub fn sha256(&self) -> String {
        format!("{:x}", Sha256::digest(self.text()))
    }

    /// How many packages it pins for a source.
    pub fn packages(&self, source: &str) -> Option<usize> {
        self.sources.get(source).map(|locked| locked.packages.len())
    }
}

impl LockedSource {
    /// Takes what is needed from the package-lock.json that npm wrote for these packages.
    pub fn from_npm(npm: &[String], package_lock: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct PackageLock {
            packages: BTreeMap<String, Map<String, Value>>,
        }
        let PackageLock { mut packages } = serde_json::from_str(package_lock)
            .context("npm wrote an unknown lock file; use npm 9 or newer")?;
        packages.remove("");
        for (folder, package) in &mut packages {
            ensure!(
                !package.contains_key("resolved"),
                "{folder} comes from a URL, a folder or a git repository, and a lock holds only packages of a \
                 registry; use a `git` source whose build runs `npm ci`"
            );
            package.retain(|key, _| KEYS.contains(&key.as_str()));
        }
        // What npm writes for an optional package that the registry lacks.
        packages.retain(|_, package| package.contains_key("version") || !package.contains_key("optional"));
        let locked = Self { npm: npm.into(), packages };
        locked.check()?;
        Ok(locked)
    }

    /// Forgets the optional dependencies that are not locked, and returns their names. Otherwise npm would refuse the
    /// lock wherever a registry has them.
    pub fn drop_unavailable(&mut self) -> BTreeSet<String> {
        let folders = BTreeSet::from_iter(self.packages.keys().map(PathBuf::from));
        let mut dropped = BTreeSet::new();
        for (folder, package) in &mut self.packages {
            let Some(Value::Object(optional)) = package.get_mut("optionalDependencies") else { continue };
            optional.retain(|name, _| {
                let mut places =
                    Path::new(folder).ancestors().map(|base| base.join("node_modules").join(name));
                let is_locked = places.any(|place| folders.contains(&place));
                dropped.extend((!is_locked).then(|| name.clone()));
                is_locked
            });
        }
        dropped
    }

    /// A lock may come from a stranger's run: it must not send npm to another folder, or to another host.
    fn check(&self) -> Result<()> {
        for (folder, package) in &self.packages {
            let stays_inside = folder.split(['/', '\\']).all(|part| !["", ".", ".."].contains(&part));
            ensure!(folder.starts_with("node_modules/") && stays_inside, "{folder} is not in node_modules");
            if let Some(key) = package.keys().find(|key| !KEYS.contains(&key.as_str())) {
                bail!("{folder} has the key `{key}`, which a lock cannot hold");
            }
            let has = |key| package.get(key).and_then(Value::as_str).is_some_and(|value| !value.is_empty());
            // A bundled package is inside the archive of another one, whose hash covers it.
            let is_bundled = package.get("inBundle") == Some(&Value::Bool(true));
            ensure!(
                is_bundled || has("version") && has("integrity"),
                "{folder} has no version or no integrity hash"
            );
        }
        Ok(())
    }

    /// The package.json and the package-lock.json from which `npm ci` installs exactly these packages.
    pub fn npm_files(&self) -> [(&'static str, Value); 2] {
        let listed = BTreeMap::from_iter(self.npm.iter().filter_map(|package| package.rsplit_once('@')));
        let mut packages = json!({ "": { "name": "source", "dependencies": listed } });
        self.packages.iter().for_each(|(folder, package)| packages[folder] = json!(package));
        [
            ("package.json", json!({ "name": "source", "private": true, "dependencies": listed })),
            ("package-lock.json", json!({ "name": "source", "lockfileVersion": 3, "packages": packages })),
        ]
    }
}
