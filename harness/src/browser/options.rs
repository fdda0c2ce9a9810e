//! Which browser to start, and what it is started in.

use std::net::SocketAddr;
use std::path::PathBuf;

use hostproof_evidence::journal::Journal;

use crate::rig::Workspace;

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Engine {
    #[default]
    Chromium,
    Firefox,
    Webkit,
}

#[derive(Debug, Clone, Default)]
pub struct BrowserOptions {
    pub engine: Engine,
    pub browser_path: Option<PathBuf>,
    pub driver_path: Option<PathBuf>,
    /// The URL of a driver that is already running on this machine.
    pub webdriver: Option<String>,
    /// The user's own arguments for the browser.
    pub args: Vec<String>,
    pub headed: bool,
    pub site_isolation: bool,
}

#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub workspace: &'a Workspace,
    /// The address of the guard proxy.
    pub proxy: SocketAddr,
    pub journal: &'a Journal,
}
