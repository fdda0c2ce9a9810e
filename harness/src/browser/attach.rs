//! Attaches chromedriver to a Chromium-based application that is already running.

use std::time::Duration;

use anyhow::{Result, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::capabilities::session_rules;
use super::driver::{Driver, START_LIMIT};
use super::handle::Browser;
use super::options::{BrowserOptions, Engine, Surroundings};
use super::programs;
use crate::rig;
use crate::wait::Wait;

/// How long an application may take to open the wanted window, once its debugging port answers.
const WINDOW_LIMIT: Duration = Duration::from_secs(30);

/// An entry of the debugging port's list.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Target {
    /// Also its window handle and its BiDi context.
    id: String,
    r#type: String,
    title: String,
    url: String,
}

impl Target {
    fn is_blank(&self) -> bool {
        matches!(self.url.as_str(), "" | "about:blank")
    }

    fn name(&self) -> String {
        format!("{} ({})", self.title, self.url)
    }
}

impl Browser {
    /// Attaches to an application started with `desktop_flags`, and picks the first window whose URL or
    /// title contains `window`. With BiDi, its page is opened again, with `preload` in place.
    pub async fn attach(
        options: &BrowserOptions,
        around: Surroundings<'_>,
        debug_port: u16,
        window: Option<&str>,
        preload: &str,
    ) -> Result<Self> {
        if options.engine != Engine::Chromium {
            bail!("a desktop host is driven as Chromium. Leave out --browser {}", options.engine);
        }
        let driver = Driver::start(options, around, false).await?;
        let port = DebugPort { address: format!("127.0.0.1:{debug_port}"), client: rig::http_client() };
        let (chosen, before) = port.wait_for_window(window.unwrap_or_default()).await?;
        let capabilities = |bidi| {
            let mut capabilities = session_rules(bidi);
            capabilities["goog:chromeOptions"] = json!({ "debuggerAddress": port.address });
            capabilities
        };
        // BiDi needs a hidden tab, which not every application lets the driver open.
        let session = match driver.open_session(capabilities(true)).await {
            Ok(client) => Ok(client),
            Err(_) => driver.open_session(capabilities(false)).await,
        };
        let client = match session {
            Ok(client) => client,
            Err(error) => return Err(driver.explain(error, around.workspace, port.chromium().await).await),
        };
        let browser =
            Self::assemble(Engine::Chromium, driver, client, around, Some(chosen.id.clone())).await?;
        if browser.has_bidi() {
            browser.preload(preload).await?;
            if browser.is_embedded {
                browser.let_new_pages_run().await?;
            }
            // chromedriver blanks one of the windows as it starts a BiDi session.
            let after = port.windows().await.unwrap_or_default();
            let is_blanked = |window: &Target| after.iter().any(|now| now.id == window.id && now.is_blank());
            for window in before.iter().filter(|window| window.id == chosen.id || is_blanked(window)) {
                // BiDi does not know a `<webview>`.
                match window.r#type.as_str() {
                    "page" => browser.navigate(&window.id, &window.url, Duration::ZERO).await?,
                    _ => browser.reopen_guest(&window.id, &window.url).await?,
                }
            }
        }
        Ok(browser)
    }
}

struct DebugPort {
    address: String,
    client: reqwest::Client,
}

impl DebugPort {
    async fn get<T: DeserializeOwned>(&self, path: &str) -> Option<T> {
        let request = self.client.get(format!("http://{}/json/{path}", self.address)).timeout(WINDOW_LIMIT);
        request.send().await.ok()?.json().await.ok()
    }

    /// Oldest first. `None` while the application does not listen.
    async fn windows(&self) -> Option<Vec<Target>> {
        let targets: Vec<Target> = self.get("list").await?;
        Some(
            targets
                .into_iter()
                .rev()
                .filter(|target| matches!(target.r#type.as_str(), "page" | "webview"))
                .collect(),
        )
    }

    async fn chromium(&self) -> Option<u32> {
        programs::major_in(self.get::<Value>("version").await?["Browser"].as_str()?)
    }

    /// Returns the wanted window, and all that show a page.
    async fn wait_for_window(&self, wanted: &str) -> Result<(Target, Vec<Target>)> {
        self.wait_until_listening().await?;
        let wait = Wait::up_to(WINDOW_LIMIT);
        loop {
            let mut windows = self.windows().await.unwrap_or_default();
            windows.retain(|window| !window.is_blank());
            if let Some(chosen) =
                windows.iter().find(|window| window.r#type == "page" && window.name().contains(wanted))
            {
                return Ok((chosen.clone(), windows));
            }
            if !wait.again().await {
                let names = Vec::from_iter(windows.iter().map(Target::name));
                bail!(
                    "the application shows no page with {wanted:?} in its title or URL. Set desktop.window to part \
                     of one of these: {names:?}"
                );
            }
        }
    }

    async fn wait_until_listening(&self) -> Result<()> {
        let wait = Wait::up_to(START_LIMIT);
        while self.windows().await.is_none() {
            if !wait.again().await {
                bail!(
                    "the application does not listen for debugging at {}. Check that desktop.process names the \
                     application itself, and that it accepts --remote-debugging-port",
                    self.address
                );
            }
        }
        Ok(())
    }
}
