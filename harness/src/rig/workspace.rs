//! Disposable folders and a clean environment, so that a host neither sees nor changes anything of the user's.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use anyhow::{Context, Result};
use hostproof_evidence::redact::Redactor;

use crate::os::files;
use crate::os::watchdog::{DisposableFolder, FOLDER_PREFIX};

/// Chromium fails when TMPDIR is over 62 bytes, and the path of a Unix socket may have 107.
const LONGEST_BASE: usize = 32;

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Each folder, and the variables that name it.
const FOLDERS: [(&str, &[&str]); 7] = [
    ("home", &["HOME"]),
    ("home/.config", &["XDG_CONFIG_HOME"]),
    ("home/.cache", &["XDG_CACHE_HOME"]),
    ("home/.local/share", &["XDG_DATA_HOME"]),
    ("home/.local/state", &["XDG_STATE_HOME"]),
    ("run", &["XDG_RUNTIME_DIR"]),
    ("tmp", &["TMPDIR", "TMP", "TEMP"]),
];

/// The same on every machine, unless the user passes one through.
const DEFAULTS: [(&str, &str); 7] = [
    ("DO_NOT_TRACK", "1"),
    ("LANG", "C.UTF-8"),
    ("LANGUAGE", "en_US:en"),
    ("NO_COLOR", "1"),
    ("SHELL", "/bin/sh"),
    ("TERM", "dumb"),
    ("USER", "hostproof"),
];

#[derive(Clone, Default)]
pub struct WorkspaceOptions {
    /// Names of the user's variables that children get too. Their values are redacted.
    pub pass_env: Vec<String>,
    /// Folders to put first on PATH.
    pub path: Vec<PathBuf>,
    /// The address of the guard proxy.
    pub proxy: Option<SocketAddr>,
    /// A file with the guard's certificate, for children to trust.
    pub ca_file: Option<PathBuf>,
    /// Leaves the folders in place afterwards.
    pub keep: bool,
    /// The folder in which each process appends to NAME.log. When empty, no log is written.
    pub logs: PathBuf,
}

/// Dropping the last clone removes the folders. Each running process holds a clone.
#[derive(Clone)]
pub struct Workspace {
    inner: Arc<Inner>,
}

struct Inner {
    root: DisposableFolder,
    home: PathBuf,
    tmp: PathBuf,
    project: PathBuf,
    secret: String,
    env: BTreeMap<String, OsString>,
    logs: PathBuf,
    redactor: Redactor,
}

impl Workspace {
    pub fn new(options: &WorkspaceOptions, redactor: &Redactor) -> Result<Self> {
        let root = create_root(options.keep)?;
        let [home, tmp, project] = ["home", "tmp", "project"].map(|name| root.path().join(name));
        create_folders(root.path(), &project).with_context(|| {
            format!("cannot write in {}; free some space there, or set TMPDIR", root.path().display())
        })?;
        let secret = format!("{:032x}", rand::random::<u128>());

        redactor.hide(&secret, "[secret]");
        redactor.hide_path(&root.path().to_string_lossy(), "[sandbox]");
        hide_users_values(&options.pass_env, redactor);

        let env = environment(options, root.path())?;
        let (logs, redactor) = (options.logs.clone(), redactor.clone());
        Ok(Self { inner: Arc::new(Inner { root, home, tmp, project, secret, env, logs, redactor }) })
    }

    pub fn root(&self) -> &Path {
        self.inner.root.path()
    }

    pub fn home(&self) -> &Path {
        &self.inner.home
    }

    pub fn tmp(&self) -> &Path {
        &self.inner.tmp
    }

    /// An empty git repository, and the default working folder.
    pub fn project(&self) -> &Path {
        &self.inner.project
    }

    pub fn secret(&self) -> &str {
        &self.inner.secret
    }

    /// The whole environment of a child, before its own variables.
    pub fn env(&self) -> &BTreeMap<String, OsString> {
        &self.inner.env
    }

    pub fn redactor(&self) -> &Redactor {
        &self.inner.redactor
    }

    pub(super) fn logs(&self) -> Option<&Path> {
        Some(self.inner.logs.as_path()).filter(|folder| !folder.as_os_str().is_empty())
    }

    pub(super) fn folder(&self) -> &DisposableFolder {
        &self.inner.root
    }
}

/// The folder that holds all the others.
fn create_root(keep: bool) -> Result<DisposableFolder> {
    let name = format!("{FOLDER_PREFIX}{:010x}", rand::random::<u64>() >> 24);
    let mut root = DisposableFolder::watch(short_base()?.join(name))?;
    if keep {
        root.keep();
    }
    files::private_folders().create(root.path()).with_context(|| {
        format!("cannot create {}; set TMPDIR to a folder with free space", root.path().display())
    })?;
    Ok(root)
}

/// The user's temporary folder, or else the system's if its path is too long or needs quoting.
fn short_base() -> Result<PathBuf> {
    let plain = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte));
    [env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()]
        .iter()
        .filter_map(|folder| folder.canonicalize().ok())
        .filter(|folder| folder.to_str().is_some_and(|text| text.len() <= LONGEST_BASE && plain(text)))
        .find(|folder| files::is_writable_folder(folder))
        .with_context(|| {
            format!(
                "no temporary folder is usable; set TMPDIR to a writable one of at most {LONGEST_BASE} bytes"
            )
        })
}

fn create_folders(root: &Path, project: &Path) -> io::Result<()> {
    let create = |folder: PathBuf| files::private_folders().recursive(true).create(folder);
    FOLDERS.iter().try_for_each(|(folder, _)| create(root.join(folder)))?;
    // All that git needs to see a repository, without needing git.
    let git = project.join(".git");
    ["objects", "refs/heads", "refs/tags"].iter().try_for_each(|folder| create(git.join(folder)))?;
    fs::write(git.join("HEAD"), "ref: refs/heads/main\n")?;
    fs::write(git.join("config"), "[core]\n\trepositoryformatversion = 0\n\tbare = false\n")
}

/// Hides the user's home folder, and the values of the variables named in `pass_env`.
pub fn hide_users_values(pass_env: &[String], redactor: &Redactor) {
    // PATH and the source cache lead there, so it shows in stack traces.
    if let Some(users_home) = env::home_dir() {
        redactor.hide_path(&users_home.join("").to_string_lossy(), "~/");
    }
    for (name, value) in passed_through(pass_env) {
        redactor.hide(&value.to_string_lossy(), &format!("[${name}]"));
    }
}

fn passed_through(pass_env: &[String]) -> impl Iterator<Item = (String, OsString)> {
    pass_env.iter().filter_map(|name| Some((name.clone(), env::var_os(name)?)))
}

fn environment(options: &WorkspaceOptions, root: &Path) -> Result<BTreeMap<String, OsString>> {
    let mut all: BTreeMap<String, OsString> =
        DEFAULTS.map(|(name, value)| (name.into(), value.into())).into();
    all.extend(passed_through(&options.pass_env));
    // What follows is the isolation itself, so nothing passed through replaces it.
    let mut set = |names: &[&str], value: OsString| {
        all.extend(names.iter().map(|name| (name.to_string(), value.clone())));
    };
    for (folder, names) in FOLDERS {
        set(names, root.join(folder).into());
    }
    let users_path = env::var_os("PATH").unwrap_or_else(|| DEFAULT_PATH.into());
    let path = env::join_paths(options.path.iter().cloned().chain(env::split_paths(&users_path)));
    set(&["PATH"], path.context("a folder with a colon in its path cannot go on PATH; move it")?);
    if let Some(proxy) = options.proxy {
        let names = ["http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];
        set(&names, format!("http://{proxy}").into());
        set(&["no_proxy", "NO_PROXY"], "localhost,.localhost,127.0.0.1,::1".into());
        // Node ignores the others without it.
        set(&["NODE_USE_ENV_PROXY"], "1".into());
    }
    if let Some(file) = &options.ca_file {
        set(&["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"], file.into());
    }
    Ok(all)
}
