//! What outlives a session: the guard and the browser, which are slow to start and keep nothing of a host.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use hostproof_evidence::journal::{Journal, Kind, Party};
use hostproof_evidence::redact::Redactor;
use hostproof_evidence::report::RunFolder;
use hostproof_fixtures::protocol::queries::early_tap;
use serde_json::json;

use super::Host;
use crate::browser::{Browser, BrowserOptions, Camera, ControlBrowser, Surroundings};
use crate::os::Opener;
use crate::profile::HostKind;
use crate::rig::{Guard, Workspace, WorkspaceOptions};

/// How one job runs, whatever the host.
#[derive(Clone)]
pub struct Setup {
    pub browser: BrowserOptions,
    /// This job's own lane.
    pub journal: Journal,
    pub redactor: Redactor,
    pub logs: PathBuf,
    /// Where screenshots go. Without it none are taken.
    pub folder: Option<RunFolder>,
    pub keep_state: bool,
    /// Whether to wait for Enter after each check that goes wrong.
    pub pauses: bool,
    /// Multiplies every time limit of a profile.
    pub time_scale: f64,
}

impl Setup {
    /// In Chromium, with nothing written anywhere.
    pub fn without_evidence() -> Self {
        Self {
            browser: BrowserOptions::default(),
            journal: Journal::new(|_| {}),
            redactor: Redactor::default(),
            logs: PathBuf::new(),
            folder: None,
            keep_state: false,
            pauses: false,
            time_scale: 1.0,
        }
    }
}

pub struct Job {
    pub setup: Setup,
    pub guard: Rc<Guard>,
    browser: RefCell<Option<Rc<Browser>>>,
    pub(super) camera: RefCell<Option<Camera>>,
    pub(super) controls: Rc<ControlBrowser>,
    opener: Opener,
    workspace: Workspace,
}

impl Job {
    pub async fn new(setup: Setup) -> Result<Self> {
        let guard = Rc::new(Guard::start(&setup.journal).await?);
        let options = WorkspaceOptions { logs: setup.logs.clone(), ..WorkspaceOptions::default() };
        let workspace = Workspace::new(&options, &setup.redactor)?;
        std::fs::write(workspace.root().join(CA_FILE), guard.ca_pem())?;
        let around = Surroundings { workspace: &workspace, proxy: guard.address(), journal: &setup.journal };
        let controls = ControlBrowser::new(&setup.browser, around).into();
        let opener = Opener::install(workspace.root().join("opener"), record_link(setup.journal.clone()))?;
        let (browser, camera) = Default::default();
        Ok(Self { setup, guard, browser, camera, controls, opener, workspace })
    }

    pub(super) fn ca_file(&self) -> PathBuf {
        self.workspace.root().join(CA_FILE)
    }

    pub(super) fn workspace_for(&self, host: &Host) -> Result<Workspace> {
        let opener = (host.loaded.profile.kind == HostKind::Desktop).then(|| self.opener.folder().into());
        let options = WorkspaceOptions {
            pass_env: host.loaded.profile.pass_env.clone(),
            path: opener.into_iter().chain(host.prepared.path.clone()).collect(),
            proxy: Some(self.guard.address()),
            ca_file: Some(self.ca_file()),
            keep: self.setup.keep_state,
            logs: self.setup.logs.clone(),
        };
        Workspace::new(&options, &self.setup.redactor)
    }

    pub(super) fn around<'a>(&'a self, workspace: &'a Workspace) -> Surroundings<'a> {
        Surroundings { workspace, proxy: self.guard.address(), journal: &self.setup.journal }
    }

    /// The browser, started if there is none.
    pub async fn browser(&self) -> Result<Rc<Browser>> {
        if let Some(browser) = self.browser.borrow().clone() {
            return Ok(browser);
        }
        let browser = Rc::new(Browser::launch(&self.setup.browser, self.around(&self.workspace)).await?);
        if browser.has_bidi() {
            browser.preload(&early_tap()).await?;
        }
        self.film(&browser);
        self.browser.replace(Some(browser.clone()));
        Ok(browser)
    }

    /// Points the camera at `browser`, if this run keeps pictures.
    pub(super) fn film(&self, browser: &Browser) {
        let Setup { folder, journal, .. } = &self.setup;
        self.camera.replace(folder.as_ref().and_then(|_| Camera::start(browser, journal)));
    }

    /// Empties the browser for the next host. One that no longer answers is replaced.
    pub async fn clear_browser(&self) {
        let Some(browser) = self.browser.borrow().clone() else { return };
        if browser.clear().await.is_err() {
            self.browser.take();
        }
    }

    pub async fn discard_browser(&self) {
        if let Some(browser) = self.browser.take().and_then(Rc::into_inner) {
            browser.quit().await;
        }
    }

    pub async fn quit(self) {
        self.discard_browser().await;
    }
}

/// The system's browser would request the link, so it counts as a request at a canary.
fn record_link(journal: Journal) -> impl Fn(&str) + Send {
    move |url| {
        let data = json!({"url": url, "handed_to_system": url});
        journal.append(
            Kind::Canary,
            (Party::Host, Party::Network),
            "",
            format!("has the system open {url}"),
            data,
        );
    }
}

const CA_FILE: &str = "guard-ca.pem";
