//! What runs inside a watchdog process: `hostproof watchdog`.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::errno::Errno;
use nix::sys::signal::{SigHandler, SigSet, Signal, kill, killpg, signal};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use super::{Ending, FOLDER_PREFIX, Input, tree};
use crate::os::files::remove_tree;

/// Only a process stuck in the kernel outlasts SIGKILL, and waiting longer would not help.
const KILL_LIMIT: Duration = Duration::from_secs(10);

/// Runs `command` until it ends or the lifeline closes, and then kills all that it started.
///
/// The command writes to this process's standard output only. Standard error is the lifeline of the folder's
/// watchdog, so that the folder stays until no process is left that could write to it.
pub fn supervise(command: &[OsString], input: Input) -> Result<()> {
    let mut signals = requests_to_end();
    signals.add(Signal::SIGCHLD);
    signals.thread_block()?;
    // macOS discards a SIGCHLD that has no handler, even while it is blocked.
    extern "C" fn do_nothing(_: i32) {}
    // SAFETY: the handler does nothing.
    unsafe { signal(Signal::SIGCHLD, SigHandler::Handler(do_nothing)) }?;
    // Orphans become our children, so a double fork hides nothing.
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;
    let mut lifeline = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    thread::Builder::new().spawn(|| {
        wait_for_lifeline();
        kill(Pid::this(), Signal::SIGTERM)
    })?;

    let ending = match start(command, input) {
        Ok(child) => {
            let leader = Pid::from_raw(child.id().cast_signed());
            let ending = wait_for_ending(leader, &signals);
            kill_descendants(leader);
            ending
        }
        Err(error) => Ending::NotStarted(error.to_string()),
    };
    // Nobody listens if hostproof itself is dead.
    let _ = lifeline.write_all(&serde_json::to_vec(&ending)?);
    Ok(())
}

/// Removes a disposable folder once the lifeline closes.
pub fn remove_afterwards(folder: &Path) -> Result<()> {
    let ours = folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(FOLDER_PREFIX));
    ensure!(ours, "{} is not one of hostproof's disposable folders", folder.display());
    // A signal meant for every process of a job must not stop the one that tidies up after it.
    requests_to_end().thread_block()?;
    wait_for_lifeline();
    remove_tree(folder).with_context(|| format!("cannot remove {}", folder.display()))
}

fn requests_to_end() -> SigSet {
    [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP].into_iter().collect()
}

fn wait_for_lifeline() {
    // An error, too, means that the other end is gone.
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
}

fn start(command: &[OsString], input: Input) -> io::Result<Child> {
    let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(arguments).process_group(0).stderr(io::stdout());
    match input {
        Input::Closed => command.stdin(Stdio::null()),
        Input::Open => command.stdin(Stdio::piped()),
        Input::File(path) => command.stdin(File::open(path)?),
        Input::Socket(path) => {
            // Two connections, or a command that makes its input non-blocking would do the same to its output.
            let connect = || UnixStream::connect(path).map(OwnedFd::from);
            command.stdin(connect()?).stdout(connect()?)
        }
    };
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

/// Kills the leader's group, and then each generation of orphans as they become our children.
///
/// No SIGTERM comes first, because anything that these processes could save is about to be removed.
fn kill_descendants(leader: Pid) {
    if !cfg!(target_os = "linux") {
        // Orphans are not handed to us here, so the family is listed while it is whole and cannot grow.
        let _ = killpg(leader, Signal::SIGSTOP);
        tree::family(leader).into_iter().for_each(|process| _ = kill(process, Signal::SIGKILL));
    }
    let _ = killpg(leader, Signal::SIGKILL);
    let started = Instant::now();
    while started.elapsed() < KILL_LIMIT {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Err(Errno::ECHILD) => return,
            Ok(WaitStatus::StillAlive) => {
                // A child keeps its id until we reap it, so these signals cannot hit a stranger.
                for child in tree::children() {
                    let _ = killpg(child, Signal::SIGKILL);
                    let _ = kill(child, Signal::SIGKILL);
                }
                thread::sleep(Duration::from_millis(1));
            }
            _ => {}
        }
    }
}
