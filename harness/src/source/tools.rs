//! The programs that a profile needs, and the environment in which its sources are built.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use crate::cache::Cache;
use crate::profile::{Profile, parse_version};

/// What to install when any Node would do.
const DEFAULT_NODE: [u64; 1] = [24];

/// Settings that programs look for in HOME. Builds get another HOME, so these point back at the user's.
const USER_SETTINGS: [(&str, &str); 9] = [
    ("npm_config_userconfig", ".npmrc"),
    ("GIT_CONFIG_GLOBAL", ".gitconfig"),
    ("CONDARC", ".condarc"),
    ("MAMBARC", ".mambarc"),
    ("PIP_CONFIG_FILE", ".config/pip/pip.conf"),
    ("NETRC", ".netrc"),
    ("RUSTUP_HOME", ".rustup"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("VOLTA_HOME", ".volta"),
];

/// A git hook sets these, and they would turn our commands on the user's repository.
pub const GIT_LOCATION: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE"];

#[derive(Default)]
pub struct Tools {
    node: Option<Node>,
}

struct Node {
    bin: PathBuf,
    major: u64,
    is_first_on_path: bool,
}

fn dotted(version: &[u64]) -> String {
    version.iter().map(u64::to_string).collect::<Vec<_>>().join(".")
}

fn output_of(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok().filter(|output| output.status.success())?;
    let text = if output.stdout.is_empty() { output.stderr } else { output.stdout };
    Some(String::from_utf8_lossy(&text).trim().to_owned())
}

fn installed_version(program: impl AsRef<OsStr>) -> Option<Vec<u64>> {
    let text = output_of(Command::new(program).arg("--version"))?;
    let words = text.split(|character: char| !character.is_ascii_digit() && character != '.');
    words.filter(|word| word.contains('.')).find_map(|word| parse_version(word.trim_matches('.')))
}

impl Tools {
    pub fn find(profile: &Profile, cache: &Cache) -> Result<Self> {
        let mut tools = Self::default();
        let lowest = |text: &String| parse_version(text).unwrap_or_default();
        let uses_npm = profile.source.values().any(|source| !source.npm.is_empty());
        if let Some(lowest) = profile.tools.get("node").map(lowest).or(uses_npm.then(Vec::new)) {
            tools.node = Some(Node::find(&lowest, cache)?);
        }
        for (name, version) in profile.tools.iter().filter(|(name, _)| *name != "node") {
            let Ok(program) = which::which_in(name, Some(tools.search_path()?), ".") else {
                bail!("the profile needs `{name}` ({version}), which is not on PATH: install it");
            };
            let lowest = lowest(version);
            if !lowest.is_empty()
                && let Some(found) = installed_version(program).filter(|found| *found < lowest)
            {
                bail!(
                    "the profile needs `{name}` {version} or newer, and PATH has {}: upgrade it",
                    dotted(&found)
                );
            }
        }
        Ok(tools)
    }

    pub fn path(&self) -> Vec<PathBuf> {
        self.node.iter().filter(|node| !node.is_first_on_path).map(|node| node.bin.clone()).collect()
    }

    fn search_path(&self) -> Result<std::ffi::OsString> {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        Ok(std::env::join_paths(self.path().into_iter().chain(std::env::split_paths(&inherited)))?)
    }

    /// The version of the Node that builds and hosts are given, if the profile uses one.
    pub fn node_version(&self) -> Option<String> {
        installed_version(self.node.as_ref()?.bin.join("node")).as_deref().map(dotted)
    }

    /// Native modules built for one major version of Node do not load in another.
    pub fn node_major(&self) -> Option<u64> {
        self.node.as_ref().map(|node| node.major)
    }

    /// A command with the user's environment and registry settings, whose own writes go to the cache.
    pub fn command(&self, program: impl AsRef<OsStr>, cache: &Cache) -> Result<Command> {
        let mut command = at_home_in(cache, program)?;
        command.env("PATH", self.search_path()?);
        let Some(node) = &self.node else { return Ok(command) };
        // Each Node looks for the machine's npm settings under its own prefix.
        if !node.is_first_on_path
            && let Some(file) = output_of(at_home_in(cache, "npm")?.args(["config", "get", "globalconfig"]))
        {
            command.env("npm_config_globalconfig", file);
        }
        // Native modules build against this Node's headers, with no download.
        if let Some(prefix) = node.bin.parent().filter(|prefix| prefix.join("include/node").is_dir()) {
            command.env("npm_config_nodedir", prefix);
            if prefix.join("conda-meta").is_dir() {
                command.env("CPATH", prefix.join("include"));
            }
        }
        Ok(command)
    }
}

fn at_home_in(cache: &Cache, program: impl AsRef<OsStr>) -> Result<Command> {
    let mut command = Command::new(program);
    let is_set = |name: &str| std::env::vars_os().any(|(set, _)| set.eq_ignore_ascii_case(name));
    for (name, file) in USER_SETTINGS {
        if let Some(file) = std::env::home_dir().map(|home| home.join(file)).filter(|file| file.exists())
            && !is_set(name)
        {
            command.env(name, file);
        }
    }
    let user_folders = ["XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "NPM_CONFIG_CACHE"];
    for name in user_folders.into_iter().chain(GIT_LOCATION) {
        command.env_remove(name);
    }
    command
        .env("HOME", cache.folder("home")?)
        .env("npm_config_cache", cache.folder("npm")?)
        .envs([
            ("npm_config_update_notifier", "false"),
            ("npm_config_audit", "false"),
            ("npm_config_fund", "false"),
        ])
        .env("DO_NOT_TRACK", "1");
    Ok(command)
}

impl Node {
    fn find(lowest: &[u64], cache: &Cache) -> Result<Self> {
        let on_path = installed_version("node");
        if let Some(version) = on_path.as_deref().filter(|version| *version >= lowest) {
            return Self::on_path(version);
        }
        let wanted = if lowest.is_empty() { &DEFAULT_NODE } else { lowest };
        let (name, major) = (dotted(wanted), wanted.first().copied().unwrap_or_default());
        let prefix = cache.get_or_build("tools", &format!("node-{name}-conda"), "node", |attempt| {
            if which::which("micromamba").is_err() {
                let found = on_path.as_deref().map_or("none".into(), dotted);
                bail!(
                    "the profile needs Node {name} or newer, and PATH has {found}: install it (https://nodejs.org), \
                     or install micromamba and hostproof will fetch it"
                );
            }
            attempt.announce(&format!("installing Node {name} from conda-forge"));
            let mut create = at_home_in(cache, "micromamba")?;
            create
                .env("MAMBA_ROOT_PREFIX", cache.folder("mamba")?)
                .env("CONDA_PKGS_DIRS", cache.folder("mamba/pkgs")?)
                .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
                .arg(attempt.dir().join("env"))
                .arg(format!("nodejs>={name},<{}", major.saturating_add(1)));
            let advice = || format!("cannot fetch Node {name}; install it yourself (https://nodejs.org)");
            attempt.run(&mut create).map(drop).with_context(advice)
        })?;
        Ok(Self { bin: prefix.join("env/bin"), major, is_first_on_path: false })
    }

    /// A version manager's shim needs the user's HOME, so hosts are given the folder of the real program.
    fn on_path(version: &[u64]) -> Result<Self> {
        let found = which::which("node")?.canonicalize()?;
        let real = output_of(Command::new("node").args(["-p", "process.execPath"]))
            .map_or(found.clone(), PathBuf::from);
        Ok(Self {
            bin: real.parent().map(Path::to_owned).unwrap_or_default(),
            major: version.first().copied().unwrap_or_default(),
            is_first_on_path: real == found,
        })
    }
}
