//! The options of every command that starts a host from its profile.

use anyhow::anyhow;
use hostproof_evidence::redact::Redactor;
use hostproof_evidence::report::{HostInfo, RunFolder};
use hostproof_harness::browser::Engine;
use hostproof_harness::profile::{self, Loaded};
use hostproof_harness::runner::Setup;

use crate::browser_args::BrowserArgs;
use crate::exit::Failure;

const DEFAULT_HOST: &str = "reference";

#[derive(clap::Args)]
pub struct HostArgs {
    /// A built-in host's name, or the path of a profile
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_HOST)]
    host: String,
    /// Give a value to a variable that the profile declares
    #[arg(long, value_name = "KEY=VALUE", value_parser = profile::parse_setting)]
    pub set: Vec<(String, String)>,
    /// Multiply every time limit, for a slow or busy machine
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = parse_factor)]
    pub time_scale: f64,
    /// Keep the host's temporary folders, and print their paths
    #[arg(long)]
    keep_state: bool,
    /// For a host that is already running: print what to configure, then wait for Enter
    #[arg(long)]
    pub wait: bool,
}

pub fn parse_factor(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|factor| (0.1..=100.0).contains(factor)).ok_or("give a number from 0.1 to 100")
}

/// Also refuses a fault or a variant that the reference host does not have. Its profiles do not list them.
pub fn load_profile(host: &str, set: &[(String, String)]) -> Result<Loaded, Failure> {
    let loaded = profile::load(host, set).map_err(Failure::bad_input)?;
    for (name, value) in set.iter().filter(|(_, value)| value != "none") {
        let overlays = match (host, name.as_str()) {
            ("reference" | "reference-desktop" | "reference-electron", "fault") => {
                hostproof_reference_host::faults()
            }
            ("reference", "variant") => hostproof_reference_host::variants(),
            _ => continue,
        };
        let ids = Vec::from_iter(overlays.iter().map(|overlay| overlay.id.clone()));
        profile::check_value(name, value, &ids).map_err(Failure::bad_input)?;
    }
    Ok(loaded)
}

/// Also refuses a profile that uses a variable which the environment lacks.
pub fn load_runnable(host: &str, set: &[(String, String)]) -> Result<Loaded, Failure> {
    let loaded = load_profile(host, set)?;
    let unset = Vec::from_iter(loaded.profile.unset_variables.iter().map(String::as_str)).join(" and ");
    if !unset.is_empty() {
        let advice = "or give its `env.NAME` a `default` filter";
        return Err(Failure::bad_input(anyhow!(
            "the profile uses {unset}: set that in your environment, {advice}"
        )));
    }
    Ok(loaded)
}

/// What a report says of a host before its sources are prepared.
pub fn describe_host(loaded: &Loaded, set: &[(String, String)]) -> HostInfo {
    HostInfo {
        name: loaded.profile.name.clone(),
        version: loaded.profile.version.clone().unwrap_or_default(),
        about: loaded.profile.about.clone(),
        profile_sha256: loaded.sha256.clone(),
        lock_sha256: loaded.lock.as_ref().map(|lock| lock.sha256()).unwrap_or_default(),
        set: set.iter().cloned().collect(),
        sources: Vec::new(),
    }
}

impl HostArgs {
    pub fn load(&self) -> Result<Loaded, Failure> {
        load_runnable(&self.host, &self.set)
    }

    pub fn setup(
        &self,
        browser: &BrowserArgs,
        folder: &RunFolder,
        redactor: &Redactor,
    ) -> anyhow::Result<Setup> {
        Ok(Setup {
            browser: browser.options(),
            journal: folder.journal()?,
            redactor: redactor.clone(),
            logs: folder.logs(),
            folder: Some(folder.clone()),
            keep_state: self.keep_state,
            pauses: false,
            time_scale: self.time_scale,
        })
    }

    /// The words that run this host in this browser, without what is particular to one machine.
    pub fn run_words(&self, browser: &BrowserArgs) -> Vec<String> {
        let mut words = vec!["hostproof".into(), "run".into(), "--host".into(), self.host.clone()];
        words.extend(self.set.iter().flat_map(|(key, value)| ["--set".into(), format!("{key}={value}")]));
        words.extend(self.options(browser));
        words
    }

    /// Those of them that say how the host is driven.
    pub fn options(&self, browser: &BrowserArgs) -> Vec<String> {
        let mut words = Vec::new();
        if browser.browser != Engine::default() {
            words.extend(["--browser".into(), browser.browser.to_string()]);
        }
        words.extend(browser.site_isolation.then(|| "--site-isolation".into()));
        if self.time_scale != 1.0 {
            words.extend(["--time-scale".into(), self.time_scale.to_string()]);
        }
        words
    }

    pub fn run_command(&self, browser: &BrowserArgs) -> String {
        quoted(&self.run_words(browser))
    }

    pub fn is_default(&self) -> bool {
        self.host == DEFAULT_HOST
    }
}

pub fn quoted(words: &[String]) -> String {
    // No word here can be taken for an assignment, so KEY=VALUE needs no quotes for its sign.
    let quote =
        |part| if str::is_empty(part) { "".into() } else { shlex::try_quote(part).unwrap_or_default() };
    Vec::from_iter(words.iter().map(|word| Vec::from_iter(word.split('=').map(quote)).join("="))).join(" ")
}
