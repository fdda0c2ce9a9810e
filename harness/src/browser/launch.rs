//! Starts a driver and a session on a browser of our own.

use anyhow::{Context, Result, bail};
use fantoccini::Client;
use serde_json::{Value, json};

use super::bidi::Bidi;
use super::capabilities::{HEIGHT, Settings, WIDTH};
use super::devtools::DevTools;
use super::driver::{Driver, START_LIMIT};
use super::handle::Browser;
use super::options::{BrowserOptions, Engine, Surroundings};
use super::wire::Wire;
use super::{programs, realms};

impl Browser {
    pub async fn launch(options: &BrowserOptions, around: Surroundings<'_>) -> Result<Self> {
        let (engine, is_ours) = (options.engine, options.webdriver.is_none());
        if engine == Engine::Webkit && !is_ours {
            bail!(
                "hostproof can send WebKit's requests through its guard proxy only if it starts WebKit itself. Leave out --webdriver"
            );
        }
        let binary = match is_ours {
            true => programs::browser(engine, options.browser_path.as_deref())?,
            false => options.browser_path.clone(),
        };
        let driver = Driver::start(options, around, true).await?;
        let profile = driver.folder.path().join("profile");
        std::fs::create_dir(&profile).context("cannot create the browser's profile")?;
        let settings = Settings {
            engine,
            binary: binary.as_deref(),
            profile: is_ours.then_some(&profile),
            downloads: &driver.downloads,
            proxy: around.proxy,
            args: &options.args,
            headed: options.headed,
            site_isolation: options.site_isolation,
        };
        let client = match (driver.open_session(settings.capabilities()).await, &binary) {
            (Ok(client), _) => client,
            (Err(error), Some(binary)) if engine == Engine::Chromium => {
                let version = programs::major_version(around.workspace, binary).await;
                return Err(driver.explain(error, around.workspace, version).await);
            }
            (Err(error), _) => return Err(driver.explain(error, around.workspace, None).await),
        };
        let mut browser = Self::assemble(engine, driver, client, around, None).await?;
        if let Some(address) = browser.wire.devtools_address().filter(|_| !options.site_isolation) {
            let connected = DevTools::connect(address, &browser.window, START_LIMIT).await;
            browser.devtools = Some(connected.with_context(|| {
                format!("cannot reach Chromium's DevTools port at {address}. Use a driver that runs on this machine")
            })?);
        }
        browser.keeps_aside = engine == Engine::Chromium && !options.headed;
        browser.track_requests(&browser.window, false).await?;
        if engine == Engine::Webkit {
            browser.wire.send(|client| client.set_window_size(WIDTH, HEIGHT)).await?;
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
            Some(window) => wire.switch_to(&window).await.map(|()| window)?,
            None => wire.window().await?,
        };
        let browser = Self {
            engine,
            is_embedded: attached && wire.window_size().await.is_err(),
            mismatch: programs::other_version(&granted),
            description: format!(
                "{engine} {}",
                granted["browserVersion"].as_str().unwrap_or("of unknown version")
            ),
            attached,
            first_windows: wire.windows().await?,
            keeps_aside: false,
            aside: Default::default(),
            window,
            wire,
            bidi,
            devtools: None,
            position: Default::default(),
            last_walk: Default::default(),
            preloads: Default::default(),
            downloads: driver.downloads,
            driver: driver.process,
            _display: driver.display,
            _folder: driver.folder,
            _workspace: around.workspace.clone(),
        };
        if engine == Engine::Chromium && browser.has_bidi() {
            browser.ask_bidi("session.subscribe", json!({ "events": realms::EVENTS })).await?;
        }
        if engine == Engine::Chromium {
            // An attached application has none of our preferences. One that saves files its own way may refuse.
            let params = json!({ "behavior": "allow", "downloadPath": browser.downloads.to_string_lossy() });
            let _ = browser.wire.devtools("Browser.setDownloadBehavior", params).await;
        }
        Ok(browser)
    }
}
