//! Starts a driver and a session on a browser of our own.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use fantoccini::error::NewSessionError;
use fantoccini::{Client, ClientBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::bidi::Bidi;
use super::engine::{HEIGHT, WIDTH, Wish, webkit_env};
use super::windows::{handles, switch_to};
use super::wire::Wire;
use super::{Browser, Display, Engine, programs, realms};
use crate::journal::Journal;
use crate::rig::{self, Launch, Process, Sandbox};

pub(super) const START_LIMIT: Duration = Duration::from_secs(90);

#[derive(Debug, Clone, Default)]
pub struct BrowserOptions {
    pub engine: Engine,
    pub browser_path: Option<PathBuf>,
    pub driver_path: Option<PathBuf>,
    /// The URL of a driver that is already running on this machine.
    pub webdriver: Option<String>,
    pub headed: bool,
    pub site_isolation: bool,
}

#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub sandbox: &'a Sandbox,
    /// The guard.
    pub proxy: SocketAddr,
    pub journal: &'a Journal,
}

impl Browser {
    pub async fn launch(options: &BrowserOptions, around: Surroundings<'_>) -> Result<Self> {
        let (engine, is_ours) = (options.engine, options.webdriver.is_none());
        if engine == Engine::Webkit && !is_ours {
            bail!(
                "a WebKit that hostproof did not start cannot be put behind its guard. Leave out --webdriver"
            );
        }
        let binary = match is_ours {
            true => programs::browser(engine, options.browser_path.as_deref())?,
            false => options.browser_path.clone(),
        };
        let driver = Driver::start(options, around, true).await?;
        let profile = driver.folder.path().join("profile");
        std::fs::create_dir(&profile).context("cannot create the browser's profile")?;
        let wish = Wish {
            engine,
            binary: binary.as_deref(),
            profile: is_ours.then_some(&profile),
            downloads: &driver.downloads,
            proxy: around.proxy,
            headed: options.headed,
            site_isolation: options.site_isolation,
        };
        let client = match (driver.open_session(wish.capabilities()).await, &binary) {
            (Ok(client), _) => client,
            (Err(error), Some(binary)) if engine == Engine::Chromium => {
                let version = programs::major_version(around.sandbox, binary).await;
                return Err(driver.explain(error, around.sandbox, version).await);
            }
            (Err(error), _) => return Err(driver.explain(error, around.sandbox, None).await),
        };
        let mut browser = Self::assemble(engine, driver, client, around, None).await?;
        browser.one_process = engine == Engine::Chromium;
        browser.keeps_aside = engine == Engine::Chromium && !options.headed;
        browser.hear_requests(&browser.window, false).await?;
        if engine == Engine::Webkit {
            browser.wire.post("window/rect", json!({ "width": WIDTH, "height": HEIGHT })).await?;
        }
        Ok(browser)
    }

    pub(super) async fn assemble(
        engine: Engine,
        driver: Driver,
        client: Client,
        around: Surroundings<'_>,
        window: Option<String>,
    ) -> Result<Self> {
        let granted = Value::from(client.capabilities().cloned().unwrap_or_default());
        let wire = Wire::new(client);
        let bidi = match granted["webSocketUrl"].as_str() {
            Some(url) => Some(Bidi::connect(url, around.journal, START_LIMIT).await.with_context(|| {
                format!(
                    "cannot reach the driver's BiDi socket at {url}. Use a driver that runs on this machine"
                )
            })?),
            None => None,
        };
        let attached = window.is_some();
        let window = match window {
            Some(window) => switch_to(&wire, &window).await.map(|()| window)?,
            None => wire.get("window").await?.as_str().unwrap_or_default().into(),
        };
        let browser = Self {
            engine,
            description: format!(
                "{engine} {}",
                granted["browserVersion"].as_str().unwrap_or("of unknown version")
            ),
            one_process: false,
            attached,
            first_windows: handles(&wire).await?,
            keeps_aside: false,
            aside: Default::default(),
            window,
            wire,
            bidi,
            position: Default::default(),
            last_walk: Default::default(),
            preloads: Default::default(),
            downloads: driver.downloads,
            driver: driver.process,
            _display: driver.display,
            _folder: driver.folder,
            _sandbox: around.sandbox.clone(),
        };
        if engine == Engine::Chromium && browser.has_bidi() {
            browser.ask_bidi("session.subscribe", json!({ "events": realms::EVENTS })).await?;
        }
        if engine == Engine::Chromium {
            // An attached application has none of our preferences. One that saves files its own way may refuse.
            let params = json!({ "behavior": "allow", "downloadPath": browser.downloads.to_string_lossy() });
            let command = json!({ "cmd": "Browser.setDownloadBehavior", "params": params });
            let _ = browser.wire.post("goog/cdp/execute", command).await;
        }
        Ok(browser)
    }
}

/// A WebDriver server, ours or the user's, and what its browser needs around it.
pub(super) struct Driver {
    url: String,
    program: Option<PathBuf>,
    process: Option<Process>,
    display: Option<Display>,
    downloads: PathBuf,
    folder: TempDir,
}

impl Driver {
    pub(super) async fn start(
        options: &BrowserOptions,
        around: Surroundings<'_>,
        opens_windows: bool,
    ) -> Result<Self> {
        let sandbox = around.sandbox;
        let folder = TempDir::with_prefix_in("browser-", sandbox.root())
            .context("cannot create the browser's folder")?;
        let downloads = folder.path().join("downloads");
        std::fs::create_dir(&downloads).context("cannot create the folder for downloads")?;
        if let Some(url) = &options.webdriver {
            let url = format!("{}/", url.trim_end_matches('/'));
            return Ok(Self { url, program: None, process: None, display: None, downloads, folder });
        }

        let program = programs::driver(options.engine, options.driver_path.as_deref())?;
        let display = match options.engine {
            _ if !opens_windows => None,
            _ if options.headed => Some(Display::of_user().context(
                "--headed needs a local X display, and DISPLAY names none. Set DISPLAY, or leave out --headed",
            )?),
            Engine::Webkit => Some(Display::unseen(sandbox).await?),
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
        let mut env = display.as_ref().map(Display::env).unwrap_or_default();
        if options.engine == Engine::Webkit {
            env.extend(webkit_env(around.proxy));
        }
        let process = Process::spawn(sandbox, Launch { name: "driver".into(), command, cwd: None, env })?;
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

    pub(super) async fn open_session(&self, capabilities: Value) -> Result<Client> {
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
    pub(super) async fn explain(
        &self,
        error: anyhow::Error,
        sandbox: &Sandbox,
        chromium: Option<u32>,
    ) -> anyhow::Error {
        let (Some(program), Some(process)) = (&self.program, &self.process) else {
            return anyhow!(
                "the WebDriver server at {} gave no session: {error}\nCheck that it is running on this machine, over \
                 plain HTTP, and that --browser names its engine",
                self.url
            );
        };
        programs::mismatch(sandbox, program, chromium).await.unwrap_or_else(|| {
            anyhow!(
                "{} could not open the browser: {error}\nCheck that the browser starts by itself, or name another \
                 with --browser-path. The driver's log ends:\n{}",
                program.display(),
                process.tail()
            )
        })
    }
}
