//! Finds a browser and its driver, and says what to do when one is missing or they do not match.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::options::Engine;
use crate::rig::{self, Launch, Workspace};

const VERSION_LIMIT: Duration = Duration::from_secs(10);

struct Program {
    names: &'static [&'static str],
    install: &'static str,
    flag: &'static str,
}

impl Program {
    fn find(&self, given: Option<&Path>) -> Result<PathBuf> {
        let Self { names, install, flag } = self;
        match given {
            Some(path) => which::which(path).map_err(|_| {
                anyhow!(
                    "{flag} {} is not a program. Correct the path, or leave out {flag} to search PATH",
                    path.display()
                )
            }),
            None => names.iter().find_map(|name| which::which(name).ok()).ok_or_else(|| {
                anyhow!(
                    "found no {} on PATH. Install it with {install}, or name it with {flag}",
                    names.join(" or ")
                )
            }),
        }
    }
}

/// `None` where the driver knows its own browser.
pub(crate) fn browser(engine: Engine, given: Option<&Path>) -> Result<Option<PathBuf>> {
    let (names, install): (&[&str], _) = match engine {
        Engine::Chromium => (
            &["chromium", "chromium-browser", "google-chrome"],
            "`sudo apt-get install chromium chromium-driver`",
        ),
        Engine::Firefox => (&["firefox", "firefox-esr"], "`sudo apt-get install firefox-esr`"),
        Engine::Webkit if given.is_none() => return Ok(None),
        Engine::Webkit => (&[], ""),
    };
    let found = Program { names, install, flag: "--browser-path" }.find(given)?;
    if engine != Engine::Firefox {
        return Ok(Some(found));
    }
    // geckodriver refuses a launcher script, such as Debian's `firefox`, so prefer what lies in Firefox's own folder.
    let candidates = names.iter().filter(|_| given.is_none()).filter_map(|name| which::which(name).ok());
    let mut real =
        std::iter::once(found.clone()).chain(candidates).filter_map(|path| path.canonicalize().ok());
    Ok(Some(real.find(|path| path.with_file_name("application.ini").exists()).unwrap_or(found)))
}

pub(crate) fn driver(engine: Engine, given: Option<&Path>) -> Result<PathBuf> {
    let (names, install): (&[&str], _) = match engine {
        Engine::Chromium => (&["chromedriver"], "`sudo apt-get install chromium-driver`"),
        Engine::Firefox => (&["geckodriver"], "`cargo install --locked geckodriver`"),
        Engine::Webkit => (&["WebKitWebDriver"], "`sudo apt-get install webkit2gtk-driver xvfb`"),
    };
    Program { names, install, flag: "--driver-path" }.find(given)
}

pub(super) fn xvfb() -> Result<PathBuf> {
    which::which("Xvfb").map_err(|_| {
        anyhow!(
            "this browser or application needs an X display, and Xvfb is not on PATH. Install it with `sudo apt-get install xvfb`"
        )
    })
}

/// The major version that `program --version` prints.
pub(super) async fn major_version(workspace: &Workspace, program: &Path) -> Option<u32> {
    let command = vec![program.to_string_lossy().into(), "--version".into()];
    let launch = Launch { name: "driver".into(), command, ..Launch::default() };
    major_in(&rig::run_to_end(workspace, launch, VERSION_LIMIT).await.ok()?.output)
}

/// The first number of the first version with four parts, such as `156.0.8078.159`.
pub(super) fn major_in(text: &str) -> Option<u32> {
    text.split([' ', '/', '\n']).find_map(|word| {
        let parts: Vec<u32> = word.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
        parts.first().copied().filter(|_| parts.len() == 4)
    })
}

/// What to say if chromedriver is not the one for Chromium of major version `wanted`.
pub(super) async fn mismatch(
    workspace: &Workspace,
    driver: &Path,
    wanted: Option<u32>,
) -> Option<anyhow::Error> {
    let (wanted, found) = (wanted?, major_version(workspace, driver).await?);
    (wanted != found).then(|| {
        anyhow!(
            "{} is for Chromium {found}, but the browser is Chromium {wanted}. Get chromedriver {wanted} with \
             `npx @puppeteer/browsers install chromedriver@{wanted}` and name it with --driver-path, or update both \
             with `sudo apt-get install chromium chromium-driver`",
            driver.display()
        )
    })
}
