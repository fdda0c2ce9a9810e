//! A command in a sandbox, under a watchdog.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use tokio::sync::watch;

use super::logs::{Log, Output};
use super::watchdog::{self, Ending};
use super::{Sandbox, http_client};

const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// A server may accept a connection while it starts, and never answer on it.
const POLL_LIMIT: Duration = Duration::from_secs(10);

/// How long a stopped process's last output may take to reach the log.
const DRAIN_LIMIT: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Default)]
pub struct Launch {
    /// Names the process in messages, and its log.
    pub name: String,
    /// The program and its arguments. No shell reads them.
    pub command: Vec<String>,
    /// Defaults to the sandbox's project.
    pub cwd: Option<PathBuf>,
    /// Added to the sandbox's environment.
    pub env: BTreeMap<String, String>,
}

#[derive(Debug, Clone)]
pub struct Finished {
    /// `None` when a signal ended it.
    pub code: Option<i32>,
    /// Standard output and error together, unredacted.
    pub output: String,
}

/// Dropping it ends the command and all that it started. So does the command's own exit.
pub struct Process {
    name: String,
    watchdog: Child,
    lifeline: UnixStream,
    output: Output,
    /// Set once the whole tree is gone and its output is recorded.
    ending: watch::Receiver<Option<Ending>>,
    sandbox: Sandbox,
}

/// Runs a command with its standard input closed. Running past `limit` is an error; a failing exit code is not.
pub async fn run_to_end(sandbox: &Sandbox, launch: Launch, limit: Duration) -> Result<Finished> {
    let process = Process::start(sandbox, launch, &[])?;
    let code = match tokio::time::timeout(limit, process.ended()).await {
        Ok(Ending::Code(code)) => Some(code),
        Ok(ending @ Ending::NotStarted(_)) => return Err(process.failure(&ending.to_string())),
        Ok(Ending::Signal(_) | Ending::Stopped) => None,
        Err(_) => {
            return Err(process
                .failure(&format!("did not end within {limit:?}; if it is only slow, allow more time")));
        }
    };
    Ok(Finished { code, output: process.output() })
}

impl Process {
    /// Starts a long-running command. Its standard input stays open, since some servers exit when it closes.
    pub fn spawn(sandbox: &Sandbox, launch: Launch) -> Result<Self> {
        Self::start(sandbox, launch, &["--open-input".as_ref()])
    }

    /// Starts a command to talk to: its standard input, and then its output, connect to `socket`. Only its standard
    /// error is logged.
    pub fn spawn_on_socket(sandbox: &Sandbox, launch: Launch, socket: &Path) -> Result<Self> {
        Self::start(sandbox, launch, &["--stdio".as_ref(), socket.as_ref()])
    }

    fn start(sandbox: &Sandbox, launch: Launch, watchdog_options: &[&OsStr]) -> Result<Self> {
        let name = launch.name.clone();
        Self::try_start(sandbox, launch, watchdog_options).with_context(|| format!("cannot start `{name}`"))
    }

    fn try_start(sandbox: &Sandbox, launch: Launch, watchdog_options: &[&OsStr]) -> Result<Self> {
        let cwd = launch.cwd.as_deref().unwrap_or(sandbox.project());
        ensure!(cwd.is_dir(), "its working folder {} does not exist; correct `cwd`", cwd.display());
        check_program(sandbox, &launch, cwd)?;
        let log =
            sandbox.logs().map(|folder| Log::open(folder, &launch.name, sandbox.redactor())).transpose()?;

        let (lifeline, watchdogs_end) = UnixStream::pair()?;
        let report = lifeline.try_clone()?;
        let (printed, printer) = io::pipe()?;
        let watchdog = watchdog::command()?
            .args(watchdog_options)
            .arg("--")
            .args(&launch.command)
            .current_dir(cwd)
            .envs(sandbox.env())
            .envs(&launch.env)
            .stdin(OwnedFd::from(watchdogs_end))
            .stdout(printer)
            .stderr(sandbox.lifeline()?)
            .spawn()?;

        let (announce, ending) = watch::channel(None);
        let output = Output::default();
        let process = Self {
            name: launch.name,
            watchdog,
            lifeline,
            output: output.clone(),
            ending,
            sandbox: sandbox.clone(),
        };
        thread::Builder::new().spawn(move || {
            output.record(printed, log);
            announce.send_replace(Some(serde_json::from_reader(report).unwrap_or(Ending::Stopped)));
        })?;
        Ok(process)
    }

    /// Waits until `url` answers with a status below 404, so a login page or a redirect counts as ready.
    pub async fn wait_ready(&self, url: &str, limit: Duration) -> Result<()> {
        let address = reqwest::Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let address = address.with_context(|| format!("`{url}` is not an HTTP URL; correct `ready`"))?;
        let client = http_client();
        let mut latest = String::from("it gave no answer");
        let answered = async {
            loop {
                latest = match client.get(address.clone()).timeout(POLL_LIMIT).send().await {
                    Ok(answer) if answer.status().as_u16() < 404 => return,
                    Ok(answer) => format!("it answered {}", answer.status()),
                    Err(error) => anyhow!(error).root_cause().to_string(),
                };
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        };
        let problem = tokio::select! {
            biased;
            ending = self.ended() => format!("{ending} before it was ready; check its command"),
            () = answered => return Ok(()),
            () = tokio::time::sleep(limit) => format!(
                "was not ready at {url} within {limit:?} ({latest}); check that URL and its port, or allow more time"
            ),
        };
        Err(self.failure(&problem))
    }

    /// How it ended, as in "exited with code 1", or `None` while it runs.
    pub fn exited(&self) -> Option<String> {
        self.ending.borrow().as_ref().map(Ending::to_string)
    }

    /// Waits until it ends, and says how.
    pub async fn wait(&self) -> String {
        self.ended().await.to_string()
    }

    /// The last MiB that it printed, unredacted.
    pub fn output(&self) -> String {
        self.output.text()
    }

    /// The last lines that it printed, redacted.
    pub fn tail(&self) -> String {
        self.output.tail(self.sandbox.redactor())
    }

    /// The same as dropping it, without blocking the thread.
    pub async fn stop(self) {
        let _ = tokio::task::spawn_blocking(|| drop(self)).await;
    }

    async fn ended(&self) -> Ending {
        let mut ending = self.ending.clone();
        ending
            .wait_for(Option::is_some)
            .await
            .ok()
            .and_then(|ending| ending.clone())
            .unwrap_or(Ending::Stopped)
    }

    fn failure(&self, problem: &str) -> anyhow::Error {
        let problem = self.sandbox.redactor().apply(problem);
        match self.tail().replace('\n', "\n  ") {
            tail if tail.is_empty() => anyhow!("`{}` {problem}. It printed nothing.", self.name),
            tail => anyhow!("`{}` {problem}. The end of its log:\n  {tail}", self.name),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.lifeline.shutdown(Shutdown::Write);
        let _ = self.watchdog.wait();
        let stopped = Instant::now();
        while self.ending.borrow().is_none() && stopped.elapsed() < DRAIN_LIMIT {
            thread::sleep(Duration::from_millis(1));
        }
    }
}

/// The watchdog would find the same fault, but later and with less to say.
fn check_program(sandbox: &Sandbox, launch: &Launch, cwd: &Path) -> Result<()> {
    let program = launch.command.first().context("its command is empty; name a program")?;
    let path = launch.env.get("PATH").map(Into::into).or_else(|| sandbox.env().get("PATH").cloned());
    match which::which_in(program, path, cwd) {
        Ok(_) => Ok(()),
        Err(_) if !program.contains('/') => {
            bail!("`{program}` is not on PATH; install it, or give its full path")
        }
        Err(_) if cwd.join(program).exists() => bail!("{program} is not an executable file; check its mode"),
        Err(_) => bail!("{program} does not exist; correct the command"),
    }
}
