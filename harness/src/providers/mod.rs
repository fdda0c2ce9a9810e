//! The five parties through which checks act on a host. Each is a trait, so that a run can provide it in another way.
//!
//! A provider acts. What the host does in answer reaches the checks through the journal.

mod steps;
mod webdriver;
mod witnesses;

use std::path::PathBuf;
use std::rc::Rc;

use async_trait::async_trait;
use hostproof_evidence::finding::Outcome;
use hostproof_evidence::journal::Seq;
use hostproof_fixtures::demo::Server;
use hostproof_fixtures::plugin::Package;
use hostproof_fixtures::protocol::events::{Marker, Visit};
use hostproof_fixtures::view::Fixture;
use hostproof_mock_llm::{Call, Reply};
use serde_json::Value;

use self::webdriver::WebDriver;
use crate::browser::{BrowserError, Frame};
use crate::profile::{Action, Feature, ModelApi, Step};
use crate::session::Session;
use crate::steps::StepError;

/// The summary of the journal's entry for a native dialog that nobody expected.
pub(crate) const DISMISSAL: &str = "dismisses a dialog";

#[derive(Clone)]
pub struct Providers {
    pub user: Rc<dyn User>,
    pub channel: Option<Rc<dyn Channel>>,
    pub page: Option<Rc<dyn Page>>,
    pub model: Option<Rc<dyn Model>>,
    pub servers: Rc<dyn Servers>,
    /// In a guided run, in place of the model.
    pub calls: Option<Rc<dyn Calls>>,
}

impl Providers {
    /// The profile's steps as the user, WebDriver for the view and the page, the mock model and the demo servers.
    pub fn of(session: &Rc<Session>) -> Self {
        let driver = WebDriver::of(session).map(Rc::new);
        Self {
            user: session.clone(),
            channel: driver.clone().map(|driver| driver as _),
            page: driver.map(|driver| driver as _),
            model: (session.profile.model != ModelApi::None).then(|| session.clone() as _),
            servers: session.clone(),
            calls: None,
        }
    }
}

/// Acts on the host as a person would.
#[async_trait(?Send)]
pub trait User {
    fn can(&self, action: Action) -> bool;
    /// `details` are the named values that the action works with, such as `prompt`. Returns what it printed.
    async fn act(&self, action: Action, details: &[(&str, Value)]) -> Result<String, StepError>;
    /// Follows steps that the profile gives for a check of its own.
    async fn follow(&self, label: &str, steps: &[Step]) -> Result<(), StepError>;
    /// Whether the host is showing the prompt that `action` answers.
    async fn is_asked(&self, action: Action) -> Outcome<bool>;
    /// Answers that prompt if it is showing, and says whether it was.
    async fn answer_if_asked(&self, action: Action) -> Outcome<bool>;
    /// Leaves the host on a conversation that nobody has spoken in.
    async fn start_conversation(&self) -> Outcome<()>;
    /// Whether the user has said that the host is meant to have this feature.
    fn expects(&self, _feature: Feature) -> bool {
        false
    }
}

/// A call that the client's own model has made.
pub struct MadeCall {
    pub tool: String,
    /// The journal's last entry, and the time in milliseconds, from before the prompt that led to it.
    pub began: (Seq, f64),
}

/// Has a model that is not ours make calls, through the user's prompts.
#[async_trait(?Send)]
pub trait Calls {
    /// A call that does what `wanted` would, once its view is running or is known to be missing.
    async fn take(&self, wanted: &Call) -> Outcome<MadeCall>;
    /// Whether the client is a page in a browser, as far as its views can tell.
    fn is_web(&self) -> bool;
}

pub enum Visited {
    /// The new lines of the view's record.
    Record(Vec<Value>),
    /// A native dialog is open, so the view cannot answer.
    BehindDialog,
    Gone,
}

/// Carries commands to a probe view, and its record back.
#[async_trait(?Send)]
pub trait Channel {
    /// Whether a view's notes on the console reach the journal, even as the view is removed.
    fn hears_console(&self) -> bool;
    /// Every probe that is running, in the order of the page.
    async fn views(&self) -> Outcome<Vec<(Frame, Marker)>>;
    async fn view_in(&self, frame: &Frame) -> Outcome<Option<Marker>>;
    async fn visit(&self, frame: &Frame, visit: &Visit) -> Outcome<Visited>;
    /// A real click, or with `by_key` a press of Enter. False if it certainly missed.
    async fn press(&self, frame: &Frame, css: &str, by_key: bool) -> Outcome<bool>;
    async fn has_dialog(&self) -> Outcome<bool>;
    async fn dismiss_dialog(&self) -> Outcome<()>;
}

/// Where a script runs.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    In(&'a Frame),
    /// In the document around the frame, with `element` its iframe.
    Around(&'a Frame),
}

/// Looks at the host's own documents and windows.
#[async_trait(?Send)]
pub trait Page {
    /// `body` is the body of an async function of `args`.
    async fn run(&self, place: Place<'_>, body: &str, args: Value) -> Result<Value, BrowserError>;
    /// Runs one of the queries of `fixtures/page/queries.js`. `None` if the frame has gone.
    async fn query(&self, place: Place<'_>, name: &str, args: Value) -> Outcome<Option<Value>>;
    /// Like [`Self::run`], in a window of our own, which is how controls run.
    async fn run_aside(&self, url: &str, body: &str, args: Value) -> Outcome<Value>;
    async fn frames(&self) -> Outcome<Vec<Frame>>;
    /// The text of whatever a locator of the profile finds now.
    async fn text_at(&self, locator: &str) -> Outcome<Option<String>>;
    /// Returns how many there were.
    async fn close_other_windows(&self) -> Outcome<usize>;
    /// Returns the size that the window then has. `None` changes nothing.
    async fn resize_window(&self, size: Option<(u32, u32)>) -> Outcome<(u32, u32)>;
    /// Gives the page fake devices and the user's consent to them. False where the browser cannot.
    async fn grant_devices(&self) -> bool;
    fn download_folder(&self) -> Outcome<PathBuf>;
}

/// Decides what the host's model says.
pub trait Model {
    /// The replies to the requests that hold `token`.
    fn script(&self, token: &str, replies: Vec<Reply>);
    /// Ends a pause in that script.
    fn release(&self, token: &str);
}

/// Decides how the MCP servers behave.
#[async_trait(?Send)]
pub trait Servers {
    /// Holds back the answer to each call that has `key` as its tool or its key.
    fn hold(&self, server: Server, key: &str);
    fn release(&self, server: Server, key: &str);
    fn expire_handle(&self, server: Server);
    /// Changes the server's list of tools, and has it tell its clients.
    fn change_tools(&self, server: Server);
    /// Has the server list these invalid fixtures, and no others.
    fn list_invalid(&self, server: Server, fixtures: &[Fixture]);
    /// Drops the server's connections and sessions. It goes on listening.
    fn restart(&self, server: Server);
    /// Whether the server can offer a view that runs on the official SDK.
    fn has_sdk(&self, server: Server) -> bool;
    /// Drops the server's connections, and stops listening.
    fn kill(&self, server: Server);
    /// An origin with a nonce in it, which the view `Granted` declares.
    fn audited_origin(&self, server: Server) -> String;
    /// Writes a plugin package and readies its servers.
    async fn publish(&self, package: &Package) -> Outcome<()>;
    /// The folder that holds the packages.
    async fn packages(&self) -> Outcome<PathBuf>;
}
