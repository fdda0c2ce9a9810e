//! A run that is held in the middle of a check, so that a test can act on its processes.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};

use nix::sys::signal::{SigHandler, Signal, kill, signal};
use nix::unistd::Pid;

use crate::rig::eventually;
use crate::support::Job;

/// The step that holds a run until [`Paused::finish`].
pub const PAUSE: &str = "{ exec = ['sh', '-c', 'touch paused; until test -e go; do sleep 0.02; done'], cwd = '.', timeout = 120 }";

#[derive(Debug, Clone, Copy)]
pub enum Victim {
    Host,
    Driver,
    Browser,
    Relay,
}

impl Victim {
    fn is(self, command_line: &str) -> bool {
        let first_argument = command_line.split('\0').nth(1).unwrap_or_default();
        match self {
            Self::Host => first_argument == "reference-host",
            Self::Driver => first_argument.starts_with("--port="),
            Self::Browser => command_line.contains("--user-data-dir"),
            Self::Relay => first_argument == "mcp-server",
        }
    }
}

pub struct Paused<'a> {
    job: &'a Job,
    run: Child,
    /// All that the run has started, at any depth.
    pub processes: Vec<Pid>,
}

impl<'a> Paused<'a> {
    pub fn start(job: &'a Job, command: &mut Command) -> Self {
        let printed = File::create(job.path("printed")).expect("a file");
        command.stderr(printed.try_clone().expect("a file")).stdout(printed);
        let run = heeding_sigint(command).spawn().expect("the run starts");
        let mut paused = Self { job, run, processes: Vec::new() };
        eventually("the run has paused", || {
            assert!(matches!(paused.run.try_wait(), Ok(None)), "it ended early:\n{}", job.read("printed"));
            job.path("paused").exists()
        });
        paused.processes = descendants(paused.pid());
        paused
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.run.id().cast_signed())
    }

    /// Kills the outermost of the run's processes that is `victim`.
    pub fn kill(&self, victim: Victim) {
        let found = self.processes.iter().find(|pid| victim.is(&about(**pid, "cmdline")));
        let victim = *found.unwrap_or_else(|| panic!("the run has no {victim:?}"));
        kill(victim, Signal::SIGKILL).expect("the signal is sent");
        eventually("it has died", || !is_running(victim));
    }

    pub fn finish(&mut self) -> ExitStatus {
        self.job.write("go", "");
        self.wait()
    }

    pub fn wait(&mut self) -> ExitStatus {
        self.run.wait().expect("the run ends")
    }
}

impl Drop for Paused<'_> {
    fn drop(&mut self) {
        drop(self.run.kill().and_then(|()| self.run.wait()));
    }
}

/// A shell starts background jobs with SIGINT ignored, and their children inherit that.
pub fn heeding_sigint(command: &mut Command) -> &mut Command {
    // SAFETY: signal is async-signal-safe.
    unsafe { command.pre_exec(|| Ok(signal(Signal::SIGINT, SigHandler::SigDfl).map(drop)?)) }
}

pub fn all_processes() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").expect("/proc").flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Pid::from_raw)
}

/// One of a process's files under /proc. Empty once it is gone.
pub fn about(pid: Pid, file: &str) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default()).into()
}

fn status(pid: Pid, field: &str) -> Option<String> {
    about(pid, "status").lines().find_map(|line| Some(line.strip_prefix(field)?.trim().to_owned()))
}

pub fn is_running(pid: Pid) -> bool {
    status(pid, "State:").is_some_and(|state| !state.starts_with('Z'))
}

/// Parents come before their children.
fn descendants(root: Pid) -> Vec<Pid> {
    let with_parent = |pid| Some((pid, Pid::from_raw(status(pid, "PPid:")?.parse().ok()?)));
    let all = Vec::from_iter(all_processes().filter_map(with_parent));
    let children = |of: Pid| all.iter().filter(move |(_, parent)| *parent == of).map(|(pid, _)| *pid);
    let mut found = Vec::from_iter(children(root));
    let mut visited = 0;
    while let Some(&pid) = found.get(visited) {
        found.extend(children(pid));
        visited += 1;
    }
    found
}
