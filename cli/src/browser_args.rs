//! The options of every command that drives a browser.

use std::path::PathBuf;

use hostproof_harness::browser::{BrowserOptions, Engine};
use hostproof_harness::profile::Profile;
use hostproof_harness::rig::{self, Isolation};

#[derive(clap::Args)]
#[command(next_help_heading = "Browser")]
pub struct BrowserArgs {
    /// The browser to drive
    #[arg(long, value_name = "chromium|firefox|webkit", default_value = "chromium")]
    pub browser: Engine,
    /// The browser's program [default: found on PATH, or where it is usually installed]
    #[arg(long, value_name = "FILE")]
    browser_path: Option<PathBuf>,
    /// The driver's program [default: found on PATH, or where it is usually installed]
    #[arg(long, value_name = "FILE")]
    driver_path: Option<PathBuf>,
    /// Give the browser this argument too, as in --browser-arg=--no-sandbox. The report lists it
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    browser_arg: Vec<String>,
    /// Use a WebDriver server that is already running on this machine
    #[arg(long, value_name = "URL")]
    pub webdriver: Option<String>,
    /// Show the browser's window
    #[arg(long)]
    headed: bool,
    /// Give each site's frames a process of their own, as Chromium does for users. It is slower
    #[arg(long)]
    pub site_isolation: bool,
}

impl BrowserArgs {
    /// Closes the network, unless the run needs something that is outside.
    pub fn isolate(&self, profile: &Profile) -> Isolation {
        if profile.is_already_running() {
            Isolation::none("the host was already running")
        } else if self.webdriver.is_some() {
            Isolation::none("the WebDriver server was already running")
        } else {
            rig::isolate()
        }
    }

    pub fn options(&self) -> BrowserOptions {
        BrowserOptions {
            engine: self.browser,
            browser_path: self.browser_path.clone(),
            driver_path: self.driver_path.clone(),
            webdriver: self.webdriver.clone(),
            args: self.browser_arg.clone(),
            headed: self.headed,
            site_isolation: self.site_isolation,
        }
    }
}
