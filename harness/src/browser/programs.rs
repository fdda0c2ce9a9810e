//! Finds a browser and its driver, and says what to do when one is missing or they do not match.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::options::{BrowserOptions, Engine};
use crate::os::{self, installed};
use crate::rig::{self, Launch, Workspace};

const VERSION_LIMIT: Duration = Duration::from_secs(10);
const CHROMIUMS: [&str; 4] = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];

fn named(flag: &str, path: &Path) -> Result<PathBuf> {
    which::which(path).map_err(|_| {
        anyhow!(
            "{flag} {} is not a program. Correct the path, or leave out {flag} to search PATH",
            path.display()
        )
    })
}

fn on_path(names: &[&str]) -> Vec<PathBuf> {
    let all = names.iter().flat_map(which::which_all).flatten();
    all.filter(|program| !installed::is_snap(program)).collect()
}

fn missing(names: &[&str], install: &str, flag: &str) -> anyhow::Error {
    let found = match names.iter().find_map(|name| which::which(name).ok()) {
        Some(snap) => format!(
            "{} is a snap, which cannot see a run's temporary folders. Install another",
            snap.display()
        ),
        None => format!("found no {} on PATH. Install it", names.join(" or ")),
    };
    anyhow!("{found} with {install}, or name it with {flag}")
}

/// The command that puts a Chrome or its driver where hostproof finds it.
fn download(package: &str) -> String {
    format!("`npx @puppeteer/browsers install {package} --path ~/.cache/puppeteer`")
}

/// `None` where the driver knows its own browser.
pub(crate) fn browser(engine: Engine, given: Option<&Path>) -> Result<Option<PathBuf>> {
    let given = given.map(|path| named("--browser-path", path)).transpose()?;
    match engine {
        Engine::Chromium => given.map_or_else(chromium, Ok).map(Some),
        Engine::Firefox => firefox(given).map(Some),
        Engine::Webkit => Ok(given),
    }
}

fn chromium() -> Result<PathBuf> {
    let mut names = CHROMIUMS;
    if installed::restricts_user_namespaces() {
        names.rotate_left(2);
    }
    let applications =
        || installed::applications(&[("Google Chrome", "Google Chrome"), ("Chromium", "Chromium")]);
    let downloaded = || installed::downloaded(&["chrome", "Google Chrome for Testing", "Chromium"]);
    let places: [&dyn Fn() -> Vec<PathBuf>; 3] = [&|| on_path(&names), &applications, &downloaded];
    places.iter().find_map(|look| look().into_iter().next()).ok_or_else(|| {
        let apt =
            if os::IS_MACOS { "" } else { " (on Debian, `sudo apt-get install chromium chromium-driver`)" };
        missing(&CHROMIUMS[..3], &(download("chrome@stable") + apt), "--browser-path")
    })
}

fn firefox(given: Option<PathBuf>) -> Result<PathBuf> {
    let names = ["firefox", "firefox-esr"];
    let found = given.map_or_else(
        || [on_path(&names), installed::applications(&[("Firefox", "firefox")])].concat(),
        |given| vec![given],
    );
    // geckodriver refuses a launcher script, such as Debian's `firefox`, so prefer what lies in Firefox's own folder.
    let real = found
        .iter()
        .filter_map(|path| path.canonicalize().ok())
        .find(|path| path.with_file_name("application.ini").exists());
    let install =
        if os::IS_MACOS { "`brew install --cask firefox`" } else { "`sudo apt-get install firefox-esr`" };
    real.or(found.into_iter().next()).ok_or_else(|| missing(&names, install, "--browser-path"))
}

pub(crate) fn driver(options: &BrowserOptions) -> Result<PathBuf> {
    let (name, install) = match (options.engine, &options.driver_path) {
        (_, Some(given)) => return named("--driver-path", given),
        (Engine::Chromium, _) => return chromedriver(options.browser_path.as_deref()),
        (Engine::Firefox, _) if os::IS_MACOS => ("geckodriver", "`brew install geckodriver`"),
        (Engine::Firefox, _) => ("geckodriver", "`cargo install --locked geckodriver`"),
        (Engine::Webkit, _) => ("WebKitWebDriver", "`sudo apt-get install webkit2gtk-driver xvfb`"),
    };
    on_path(&[name]).into_iter().next().ok_or_else(|| missing(&[name], install, "--driver-path"))
}

/// Of several, the one that was made for the browser.
fn chromedriver(given_browser: Option<&Path>) -> Result<PathBuf> {
    let names = ["chromedriver"];
    let mut found = [on_path(&names), installed::downloaded(&names)].concat();
    found.dedup_by_key(|path| path.canonicalize().ok());
    if let [only] = found.as_slice() {
        return Ok(only.clone());
    }
    let major = |program: &PathBuf| {
        let printed = Command::new(program).arg("--version").output().ok()?;
        major_in(&String::from_utf8_lossy(&printed.stdout))
    };
    let wanted = browser(Engine::Chromium, given_browser).ok().flatten().as_ref().and_then(major);
    found.iter().find(|driver| major(driver) == wanted).or(found.first()).cloned().ok_or_else(|| {
        let version = wanted.map_or("stable".into(), |major| major.to_string());
        missing(&names, &download(&format!("chromedriver@{version}")), "--driver-path")
    })
}

/// What to say if the driver's log shows that Chromium could not start its sandbox.
pub(super) fn lacks_sandbox(log: &str) -> Option<anyhow::Error> {
    log.contains("No usable sandbox").then(|| {
        anyhow!(
            "Chromium found no usable sandbox, because this system forbids user namespaces. On Ubuntu, allow them \
             with `{}`. Or give --browser-arg=--no-sandbox, which changes no rule that a page can observe",
            installed::ALLOW_USER_NAMESPACES
        )
    })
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

/// What a report says of a session, with these capabilities, whose chromedriver is for another Chromium.
pub(super) fn other_version(granted: &serde_json::Value) -> Option<String> {
    let browser = major_in(granted["browserVersion"].as_str()?)?;
    let driver = major_in(granted["chrome"]["chromedriverVersion"].as_str()?)?;
    (browser != driver).then(|| {
        format!(
            "chromedriver {driver} drove Chromium {browser}, which it was not made for. If a check ends in error, \
             get its own driver with `npx @puppeteer/browsers install chromedriver@{browser}` and name that with \
             --driver-path"
        )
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
            "{} is for Chromium {found}, but the browser is Chromium {wanted}. Get chromedriver {wanted} with {}. \
             hostproof then finds it, unless --driver-path names another",
            driver.display(),
            download(&format!("chromedriver@{wanted}"))
        )
    })
}
