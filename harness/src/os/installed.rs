//! Where browsers and drivers are installed, apart from PATH.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::{env, fs};

use walkdir::WalkDir;

/// A launcher script is far shorter than this.
const LONGEST_LAUNCHER: u64 = 16 << 10;
/// As deep as `chrome/mac_arm-1.2/chrome-mac-arm64/NAME.app/Contents/MacOS/NAME`.
const CACHE_DEPTH: usize = 7;

/// The programs of the macOS applications with these names.
pub fn applications(names: &[(&str, &str)]) -> Vec<PathBuf> {
    let folders = [Some("/Applications".into()), env::home_dir().map(|home| home.join("Applications"))];
    let within = |folder: PathBuf| {
        names.iter().map(move |(app, program)| folder.join(format!("{app}.app/Contents/MacOS/{program}")))
    };
    folders.into_iter().flatten().flat_map(within).filter(|path| path.is_file()).collect()
}

/// The programs with these names that Puppeteer or Playwright has downloaded. Within each cache, the newest is first.
pub fn downloaded(names: &[&str]) -> Vec<PathBuf> {
    let given = ["PUPPETEER_CACHE_DIR", "PLAYWRIGHT_BROWSERS_PATH"]
        .into_iter()
        .filter_map(env::var_os)
        .map(PathBuf::from);
    let usual = [".cache/puppeteer", ".cache/ms-playwright", "Library/Caches/ms-playwright"];
    let caches = given.chain(usual.into_iter().filter_map(|folder| Some(env::home_dir()?.join(folder))));
    let within = |cache: PathBuf| {
        let entries = WalkDir::new(cache).max_depth(CACHE_DEPTH).into_iter().flatten();
        let named = entries.filter(|entry| {
            entry.file_type().is_file() && names.iter().any(|name| entry.file_name() == *name)
        });
        let mut found = Vec::from_iter(named.map(walkdir::DirEntry::into_path));
        found.sort_by_cached_key(|path| Reverse(numbers_in(path)));
        found
    };
    caches.flat_map(within).collect()
}

fn numbers_in(path: &Path) -> Vec<u64> {
    path.to_string_lossy()
        .split(|letter: char| !letter.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
        .collect()
}

/// Whether the program is a snap, or starts one. A snap has a `/tmp` of its own, and cannot see a run's folders.
pub fn is_snap(program: &Path) -> bool {
    let Ok(real) = program.canonicalize() else { return false };
    let is_short = real.metadata().is_ok_and(|file| file.len() < LONGEST_LAUNCHER);
    real.starts_with("/snap")
        || real.ends_with("bin/snap")
        || is_short && fs::read_to_string(&real).is_ok_and(|script| script.contains("/snap/bin/"))
}

/// Ubuntu since 23.10 gives user namespaces only to the programs that AppArmor lists. Google Chrome is one.
pub fn restricts_user_namespaces() -> bool {
    fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
        .is_ok_and(|value| value.trim() == "1")
}

pub const ALLOW_USER_NAMESPACES: &str = "sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0";
