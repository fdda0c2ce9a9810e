//! A command in a workspace, under a watchdog.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tokio::sync::watch;

use super::logs::{Log, Output};
use super::{Workspace, http_client};
use crate::os::watchdog::{Ending, Input, Supervised};
use crate::wait::Wait;

/// A server may accept a connection while it starts, and never answer on it.
const ANSWER_LIMIT: Duration = Duration::from_secs(10);

/// How long a stopped process's last output may take to reach the log.
const DRAIN_LIMIT: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Default)]
pub struct Launch {
    /// Names the process in messages, and its log.
    pub name: String,
    /// The program and its arguments. No shell reads them.
    pub command: Vec<String>,
    /// Defaults to the workspace's project.
    pub cwd: Option<PathBuf>,
    /// Added to the workspace's environment.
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
    supervised: Supervised,
    output: Output,
    /// Set once the whole tree is gone and its output is recorded.
    ending: watch::Receiver<Option<Ending>>,
    workspace: Workspace,
}

/// Runs a command with its standard input closed. Running past `limit` is an error; a failing exit code is not.
pub async fn run_to_end(workspace: &Workspace, launch: Launch, limit: Duration) -> Result<Finished> {
    let process = Process::start(workspace, launch, Input::Closed)?;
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
    pub fn spawn(workspace: &Workspace, launch: Launch) -> Result<Self> {
        Self::start(workspace, launch, Input::Open)
    }

    /// Starts a command to talk to: its standard input, and then its output, connect to `socket`. Only its standard
    /// error is logged.
    pub fn spawn_on_socket(workspace: &Workspace, launch: Launch, socket: &Path) -> Result<Self> {
        Self::start(workspace, launch, Input::Socket(socket))
    }

    fn start(workspace: &Workspace, launch: Launch, input: Input) -> Result<Self> {
        let name = launch.name.clone();
        Self::try_start(workspace, launch, input).with_context(|| format!("cannot start `{name}`"))
    }

    fn try_start(workspace: &Workspace, launch: Launch, input: Input) -> Result<Self> {
        let cwd = launch.cwd.as_deref().unwrap_or(workspace.project());
        ensure!(cwd.is_dir(), "its working folder {} does not exist; correct `cwd`", cwd.display());
        check_program(workspace, &launch, cwd)?;
        let log = workspace
            .logs()
            .map(|folder| Log::open(folder, &launch.name, workspace.redactor()))
            .transpose()?;

        let (printed, printer) = io::pipe()?;
        let mut command = Supervised::command(&launch.command, input)?;
        command.current_dir(cwd).envs(workspace.env()).envs(&launch.env).stdout(printer);
        let (supervised, report) = Supervised::spawn(command, workspace.folder())?;

        let (announce, ending) = watch::channel(None);
        let output = Output::default();
        let process = Self {
            name: launch.name,
            supervised,
            output: output.clone(),
            ending,
            workspace: workspace.clone(),
        };
        thread::Builder::new().spawn(move || {
            output.record(printed, log);
            announce.send_replace(Some(report.wait()));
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
            let wait = Wait::up_to(limit).every(Duration::from_millis(10));
            loop {
                let request = client.get(address.clone()).timeout(ANSWER_LIMIT).send();
                latest = match tokio::time::timeout(wait.time_left(), request).await {
                    Ok(Ok(answer)) if answer.status().as_u16() < 404 => return true,
                    Ok(Ok(answer)) => format!("it answered {}", answer.status()),
                    Ok(Err(error)) => anyhow!(error).root_cause().to_string(),
                    Err(_) => return false,
                };
                if !wait.again().await {
                    return false;
                }
            }
        };
        let problem = tokio::select! {
            biased;
            ending = self.ended() => format!("{ending} before it was ready; check its command"),
            is_ready = answered => match is_ready {
                true => return Ok(()),
                false => format!(
                    "was not ready at {url} within {limit:?} ({latest}); check that URL and its port, or allow more time"
                ),
            },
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
        self.output.tail(self.workspace.redactor())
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
        let problem = self.workspace.redactor().apply(problem);
        match self.tail().replace('\n', "\n  ") {
            tail if tail.is_empty() => anyhow!("`{}` {problem}. It printed nothing.", self.name),
            tail => anyhow!("`{}` {problem}. The end of its log:\n  {tail}", self.name),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.supervised.stop();
        let wait = Wait::up_to(DRAIN_LIMIT).every(Duration::from_millis(1));
        while self.exited().is_none() && wait.again_blocking() {}
    }
}

/// The watchdog would also report a missing program, but later and with a less helpful message.
fn check_program(workspace: &Workspace, launch: &Launch, cwd: &Path) -> Result<()> {
    let program = launch.command.first().context("its command is empty; name a program")?;
    let path = launch.env.get("PATH").map(Into::into).or_else(|| workspace.env().get("PATH").cloned());
    match which::which_in(program, path, cwd) {
        Ok(_) => Ok(()),
        Err(_) if !program.contains('/') => {
            bail!("`{program}` is not on PATH; install it, or give its full path")
        }
        Err(_) if cwd.join(program).exists() => bail!("{program} is not an executable file; check its mode"),
        Err(_) => bail!("{program} does not exist; correct the command"),
    }
}
