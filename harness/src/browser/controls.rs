//! A browser of our own for the controls, where the host is an application that will not open a window for them.

use std::cell::RefCell;
use std::net::SocketAddr;
use std::rc::Rc;

use hostproof_evidence::finding::{Outcome, skipped};
use hostproof_evidence::journal::Journal;
use serde_json::Value;

use super::handle::Browser;
use super::options::{BrowserOptions, Surroundings};
use crate::rig::Workspace;

/// It is started when the first control needs it.
pub struct ControlBrowser {
    options: BrowserOptions,
    workspace: Workspace,
    proxy: SocketAddr,
    journal: Journal,
    browser: RefCell<Option<Rc<Browser>>>,
}

impl ControlBrowser {
    pub fn new(options: &BrowserOptions, Surroundings { workspace, proxy, journal }: Surroundings) -> Self {
        // A driver that the user names is the one for the application's Chromium.
        let options = BrowserOptions { driver_path: None, webdriver: None, headed: false, ..options.clone() };
        Self {
            options,
            workspace: workspace.clone(),
            proxy,
            journal: journal.clone(),
            browser: RefCell::default(),
        }
    }

    async fn browser(&self) -> Outcome<Rc<Browser>> {
        if let Some(browser) = self.browser.borrow().clone() {
            return Ok(browser);
        }
        let around = Surroundings { workspace: &self.workspace, proxy: self.proxy, journal: &self.journal };
        let browser = Browser::launch(&self.options, around).await.map_err(|cause| {
            skipped(format!(
                "the application opens no window for the control, and no Chromium starts for it: {cause:#}"
            ))
        })?;
        Ok(self.browser.borrow_mut().insert(browser.into()).clone())
    }

    /// Like [`Browser::run_aside`].
    pub async fn run(&self, url: &str, body: &str, args: Value) -> Outcome<Value> {
        let ran = self.browser().await?.run_aside(url, body, args).await;
        self.browser.borrow_mut().take_if(|_| ran.as_ref().is_err_and(|cause| cause.is_fatal()));
        Ok(ran?)
    }

    pub async fn close_popups(&self) -> Outcome<()> {
        let Some(browser) = self.browser.borrow().clone() else { return Ok(()) };
        Ok(browser.close_other_windows().await.map(drop)?)
    }
}
