//! One browser, driven over WebDriver.
//!
//! Classic WebDriver does all that every engine must do. Where the engine has WebDriver BiDi, that adds console
//! messages, preload scripts and request interception. A Chromium that we launched also takes the most frequent
//! commands over DevTools, which costs less processor time. Every method has a time limit.
//!
//! `handle.rs` declares [`Browser`]. The modules that import it each add one group of methods.

mod attach;
mod bidi;
mod camera;
mod capabilities;
mod console;
mod controls;
mod cut;
mod devtools;
mod display;
mod driver;
mod envelope;
mod error;
mod frame;
mod guests;
mod handle;
mod input;
mod intercept;
mod launch;
mod options;
mod programs;
mod realms;
mod script;
mod shortcut;
mod socket;
mod walk;
mod windows;
mod wire;

pub use camera::{Camera, Shot};
pub use capabilities::desktop_flags;
pub use controls::ControlBrowser;
pub use cut::Cut;
pub use display::Display;
pub(crate) use envelope::Script;
pub use error::BrowserError;
pub use frame::Frame;
pub(crate) use frame::{Element, Point};
pub use handle::Browser;
pub use options::{BrowserOptions, Engine, Surroundings};
pub(crate) use programs::{browser as find_browser, driver as find_driver};
