//! Starts a WebDriver server, opens a session on it, and explains why that failed.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use fantoccini::error::NewSessionError;
use fantoccini::{Client, ClientBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::Value;
use tempfile::TempDir;

use super::capabilities::webkit_env;
use super::display::Display;
use super::options::{BrowserOptions, Engine, Surroundings};
use super::programs;
use crate::rig::{self, Launch, Process, Workspace};

pub(super) const START_LIMIT: Duration = Duration::from_secs(90);

/// A WebDriver server, ours or the user's, and what its browser needs around it.
pub(super) struct Driver {
    url: String,
    program: Option<PathBuf>,
    pub process: Option<Process>,
    pub display: Option<Display>,
    pub downloads: PathBuf,
    pub folder: TempDir,
}

impl Driver {
    pub async fn start(
        options: &BrowserOptions,
        around: Surroundings<'_>,
        opens_windows: bool,
    ) -> Result<Self> {
        let workspace = around.workspace;
        let folder = TempDir::with_prefix_in("browser-", workspace.root())
            .context("cannot create the browser's folder")?;
        let downloads = folder.path().join("downloads");
        std::fs::create_dir(&downloads).context("cannot create the folder for downloads")?;
        if let Some(url) = &options.webdriver {
            let url = format!("{}/", url.trim_end_matches('/'));
            return Ok(Self { url, program: None, process: None, display: None, downloads, folder });
        }

        let program = programs::driver(options)?;
        let display = match options.engine {
            _ if !opens_windows => None,
            _ if options.headed => Some(Display::of_user().context(
                "--headed needs a local X display, and DISPLAY names none. Set DISPLAY, or leave out --headed",
            )?),
            Engine::Webkit => Some(Display::start_xvfb(workspace).await?),
            Engine::Chromium | Engine::Firefox => None,
        };
        let port = rig::free_port()?;
        let mut command = vec![program.to_string_lossy().into_owned(), format!("--port={port}")];
        match options.engine {
            // Otherwise the reason why the browser exits is lost.
            Engine::Chromium => command.push("--enable-chrome-logs".into()),
            Engine::Firefox => command.push(format!("--websocket-port={}", rig::free_port()?)),
            Engine::Webkit => {}
        }
        // An application brings its own Chromium, which is seldom the version of the system's driver.
        command.extend((!opens_windows).then(|| "--disable-build-check".into()));
        let mut env = display.as_ref().map(Display::env).unwrap_or_default();
        if options.engine == Engine::Webkit {
            env.extend(webkit_env(around.proxy));
        }
        let process = Process::spawn(workspace, Launch { name: "driver".into(), command, cwd: None, env })?;
        let url = format!("http://127.0.0.1:{port}/");
        process.wait_ready(&format!("{url}status"), START_LIMIT).await.with_context(|| {
            format!(
                "{} did not start. Name a driver for {} with --driver-path",
                program.display(),
                options.engine
            )
        })?;
        Ok(Self { url, program: Some(program), process: Some(process), display, downloads, folder })
    }

    pub async fn open_session(&self, capabilities: Value) -> Result<Client> {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        let mut builder = ClientBuilder::new(connector);
        builder.capabilities(serde_json::from_value(capabilities)?);
        let session = tokio::time::timeout(START_LIMIT, builder.connect(&self.url)).await;
        session.map_err(|_| anyhow!("no answer in {} s", START_LIMIT.as_secs()))?.map_err(|error| match error
        {
            NewSessionError::SessionNotCreated(error) => anyhow!("{}", error.message),
            NewSessionError::NotW3C(reply) if reply["message"].is_string() => anyhow!("{}", reply["message"]),
            NewSessionError::Failed(_) | NewSessionError::FailedC(_) => anyhow!("the connection failed"),
            other => anyhow!("{other}"),
        })
    }

    /// Adds the likely cause and the next thing to do. `chromium` is the browser's major version, if it is one.
    pub async fn explain(
        &self,
        error: anyhow::Error,
        workspace: &Workspace,
        chromium: Option<u32>,
    ) -> anyhow::Error {
        let (Some(program), Some(process)) = (&self.program, &self.process) else {
            return anyhow!(
                "the WebDriver server at {} did not start a session: {error}\nCheck that it is running on this machine, over \
                 plain HTTP, and that --browser names its engine",
                self.url
            );
        };
        let known = programs::mismatch(workspace, program, chromium).await;
        known.or_else(|| programs::lacks_sandbox(&process.output())).unwrap_or_else(|| {
            anyhow!(
                "{} could not open the browser: {error}\nCheck that the browser starts by itself, or name another \
                 with --browser-path. The driver's log ends:\n{}",
                program.display(),
                process.tail()
            )
        })
    }
}
