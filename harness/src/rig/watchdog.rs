//! The helper process that cleans up even when the orchestrator is killed.
//!
//! It is this binary again, in a session of its own. Its standard input is a *lifeline* whose other end the
//! orchestrator holds, and which the kernel closes however the orchestrator ends. One watchdog supervises each
//! command, and one more waits to remove each sandbox.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{fmt, fs, thread};

use anyhow::{Context, Result, ensure};
use nix::errno::Errno;
use nix::sys::signal::{SigSet, Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, setsid};
use serde::{Deserialize, Serialize};

/// A watchdog removes no folder whose name lacks this prefix.
pub(super) const FOLDER_PREFIX: &str = "hostproof-";

/// Only a process stuck in the kernel outlasts SIGKILL, and waiting longer would not help.
const KILL_LIMIT: Duration = Duration::from_secs(10);

/// How a supervised command ended. The watchdog sends it back up the lifeline.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Ending {
    Code(i32),
    Signal(String),
    NotStarted(String),
    Stopped,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with code {code}"),
            Self::Signal(name) => write!(f, "was killed by {name}"),
            Self::NotStarted(cause) => write!(f, "could not start: {cause}"),
            Self::Stopped => write!(f, "was stopped"),
        }
    }
}

/// The path of the `hostproof` binary.
pub fn own_binary() -> Result<&'static Path> {
    // Asked once: the kernel's answer changes when the file is replaced during a run.
    static BINARY: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let running = std::env::current_exe().ok()?;
        // Cargo runs tests from `deps`, one folder below the binary.
        let tests = running.parent().filter(|folder| folder.ends_with("deps"));
        Some(tests.map(|folder| folder.with_file_name("hostproof")).unwrap_or(running))
    });
    BINARY.as_deref().context("cannot find hostproof's own binary; check that /proc is mounted")
}

/// The command that starts a watchdog, with an empty environment and out of reach of the terminal's Ctrl-C.
pub(super) fn command() -> Result<Command> {
    let mut command = Command::new(own_binary()?);
    command.arg("watchdog").env_clear();
    // SAFETY: setsid is async-signal-safe.
    unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
    Ok(command)
}

/// Runs `command` until it ends or the lifeline closes, and then kills all that it started.
///
/// The command writes to this process's standard output only. Standard error is the lifeline of the sandbox's
/// watchdog, which so waits until nothing is left that could write to the folder.
pub fn supervise(command: &[OsString], open_input: bool, stdio: Option<&Path>) -> Result<()> {
    let mut signals = requests_to_end();
    signals.add(Signal::SIGCHLD);
    signals.thread_block()?;
    // Orphans become our children, so a double fork hides nothing.
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;
    let mut lifeline = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    thread::Builder::new().spawn(|| {
        wait_for_lifeline();
        kill(Pid::this(), Signal::SIGTERM)
    })?;

    let ending = match start(command, open_input, stdio) {
        Ok(child) => {
            let leader = Pid::from_raw(child.id().cast_signed());
            let ending = wait_for_ending(leader, &signals);
            kill_descendants(leader);
            ending
        }
        Err(error) => Ending::NotStarted(error.to_string()),
    };
    // Nobody listens if the orchestrator is dead.
    let _ = lifeline.write_all(&serde_json::to_vec(&ending)?);
    Ok(())
}

/// Removes a sandbox's folder once the lifeline closes.
pub fn remove_afterwards(folder: &Path) -> Result<()> {
    let ours = folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(FOLDER_PREFIX));
    ensure!(ours, "{} is not one of hostproof's disposable folders", folder.display());
    // A signal meant for every process of a job must not stop the one that tidies up after it.
    requests_to_end().thread_block()?;
    wait_for_lifeline();
    remove_tree(folder).with_context(|| format!("cannot remove {}", folder.display()))
}

/// Removes a folder, including the read-only folders that some package caches make.
pub(super) fn remove_tree(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            make_writable(folder);
            fs::remove_dir_all(folder)
        }
        _ => Ok(()),
    }
}

fn make_writable(path: &Path) {
    if fs::symlink_metadata(path).is_ok_and(|found| found.is_dir()) {
        let _ = fs::set_permissions(path, fs::Permissions::from_mode(0o700));
        fs::read_dir(path).into_iter().flatten().flatten().for_each(|entry| make_writable(&entry.path()));
    }
}

fn requests_to_end() -> SigSet {
    [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP].into_iter().collect()
}

fn wait_for_lifeline() {
    // An error, too, means that the other end is gone.
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
}

fn start(command: &[OsString], open_input: bool, stdio: Option<&Path>) -> io::Result<Child> {
    let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(arguments).process_group(0).stderr(io::stdout());
    command.stdin(if open_input { Stdio::piped() } else { Stdio::null() });
    if let Some(socket) = stdio {
        // Two connections, or a command that makes its input non-blocking would do the same to its output.
        let connect = || UnixStream::connect(socket).map(OwnedFd::from);
        command.stdin(connect()?).stdout(connect()?);
    }
    // SAFETY: both calls are async-signal-safe.
    unsafe {
        command.pre_exec(|| {
            #[cfg(target_os = "linux")]
            nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
            Ok(SigSet::empty().thread_set_mask()?)
        })
    };
    command.spawn()
}

fn wait_for_ending(leader: Pid, signals: &SigSet) -> Ending {
    while signals.wait() == Ok(Signal::SIGCHLD) {
        loop {
            match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
                Ok(WaitStatus::Exited(pid, code)) if pid == leader => return Ending::Code(code),
                Ok(WaitStatus::Signaled(pid, signal, _)) if pid == leader => {
                    return Ending::Signal(signal.to_string());
                }
                Ok(WaitStatus::StillAlive) => break,
                // nix cannot decode a death by a real-time signal.
                Err(_) if kill(leader, None).is_err() => return Ending::Signal("a signal".into()),
                Err(Errno::ECHILD) => break,
                _ => {}
            }
        }
    }
    Ending::Stopped
}

/// Kills the leader's group, and then each generation of orphans as it falls to us.
///
/// There is no polite signal first: all that these processes could save is about to be removed.
fn kill_descendants(leader: Pid) {
    let _ = killpg(leader, Signal::SIGKILL);
    let started = Instant::now();
    while started.elapsed() < KILL_LIMIT {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Err(Errno::ECHILD) => return,
            Ok(WaitStatus::StillAlive) => {
                // A child keeps its id until we reap it, so these signals cannot hit a stranger.
                for child in children() {
                    let _ = killpg(child, Signal::SIGKILL);
                    let _ = kill(child, Signal::SIGKILL);
                }
                thread::sleep(Duration::from_millis(1));
            }
            _ => {}
        }
    }
}

fn children() -> Vec<Pid> {
    let this = Pid::this();
    match fs::read_to_string(format!("/proc/self/task/{this}/children")) {
        Ok(list) => list.split_whitespace().filter_map(|id| id.parse().ok()).map(Pid::from_raw).collect(),
        // Not every kernel is built with that file.
        Err(_) => all_processes().filter(|process| parent_of(*process) == Some(this)).collect(),
    }
}

fn all_processes() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Pid::from_raw)
}

fn parent_of(process: Pid) -> Option<Pid> {
    let stat = fs::read(format!("/proc/{process}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (_, after_name) = stat.rsplit_once(')')?;
    after_name.split_whitespace().nth(1)?.parse().ok().map(Pid::from_raw)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_process_table_names_our_parent() {
        assert!(all_processes().any(|process| process == Pid::this()));
        assert_eq!(parent_of(Pid::this()), Some(Pid::parent()));
    }
}
