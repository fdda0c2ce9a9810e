//! One life of the server under test, with what surrounds it: the relay, the reference host and the browser.

use std::cell::RefCell;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use axum::serve::ListenerExt;
use hostproof_evidence::finding::{Outcome, inconclusive};
use hostproof_evidence::journal::{Journal, Seq};
use hostproof_evidence::verdict::{Status, Verdict};
use hostproof_mock_llm::Model;
use serde_json::Value;
use tokio::net::{TcpListener, UnixListener};
use tokio::sync::OnceCell;
use tokio_util::task::AbortOnDropHandle;

use super::message::Message;
use super::plan::Conditions;
use super::reference_host::ReferenceHost;
use super::relay::{PageState, Relay};
use super::server::{Address, Connection, Tool, published_name};
use super::session_gate::SessionGate;
use super::view_log::ViewLog;
use super::workbench;
use crate::browser::Browser;
use crate::profile::{Seconds, Timing};
use crate::rig::{Workspace, WorkspaceOptions};
use crate::session::{Job, page_errors};

/// `start` is also the limit for each of the server's answers, and `reply` for a view to paint or to fall silent.
const TIMING: Timing = Timing {
    start: Seconds(30.0),
    step: Seconds(5.0),
    view: Seconds(10.0),
    reply: Seconds(4.0),
    quiet: Seconds(0.4),
};
/// Under `out_of_order`, how many seconds an answer waits for a second call to overtake it.
const OVERTAKING_WAIT: f64 = 2.0;

/// The further clients that results are compared between. Over stdio, each has a server process of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Client {
    WithoutApps,
    SecondWithApps,
    SecondWithoutApps,
}

pub(super) struct AppSession<'a> {
    pub initialize_reply: Message,
    pub tools: Vec<Tool>,
    pub timing: Timing,
    pub job: &'a Job,
    pub connection: Connection,
    pub relay: Arc<Relay>,
    /// The server's folders and environment. A plan's `exec` steps use them too.
    pub workspace: Workspace,
    address: Address,
    further_clients: [OnceCell<Outcome<Connection>>; 3],
    host: RefCell<Option<Rc<ReferenceHost>>>,
    host_workspace: Workspace,
    relay_socket: PathBuf,
    workbench_url: String,
    _serving: [AbortOnDropHandle<()>; 2],
}

impl<'a> AppSession<'a> {
    /// Connects to the server. The host and the browser are started when they are first asked for.
    pub async fn start(job: &'a Job, address: &Address, pass_env: &[String]) -> Result<Self> {
        let (setup, timing) = (&job.setup, TIMING.scaled(job.setup.time_scale));
        let workspace_passing = |pass_env: &[String]| {
            let (pass_env, logs) = (pass_env.to_vec(), setup.logs.clone());
            Workspace::new(
                &WorkspaceOptions { pass_env, logs, ..WorkspaceOptions::default() },
                &setup.redactor,
            )
        };
        let (workspace, host_workspace) = (workspace_passing(pass_env)?, workspace_passing(&[])?);
        setup.journal.begin("connect");
        let connection =
            Connection::open(address, "server", &workspace, &setup.journal, timing.start.duration())?;
        let initialize_reply = connection.initialize(true).await?;
        let tools = connection.tools().await?;

        let relay = Arc::new(Relay::new(connection.peer.clone(), tools.clone(), setup.journal.clone()));
        let relay_socket = host_workspace.root().join("relay.sock");
        let relaying = tokio::spawn(relay.clone().serve(UnixListener::bind(&relay_socket)?));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let workbench_url = format!("http://{}", listener.local_addr()?);
        let routes = workbench::routes(host_workspace.secret(), setup.journal.clone(), relay.clone());
        // Without a model, the host would refuse a view's messages and context. Most real hosts accept them.
        let routes = routes.merge(Model::new(|_| {}).router());
        let serving = axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), routes);
        Ok(Self {
            initialize_reply,
            tools,
            timing,
            job,
            connection,
            relay,
            workspace,
            address: address.clone(),
            further_clients: Default::default(),
            host: RefCell::default(),
            host_workspace,
            relay_socket,
            workbench_url,
            _serving: [relaying, tokio::spawn(async { drop(serving.await) })].map(AbortOnDropHandle::new),
        })
    }

    pub fn journal(&self) -> &Journal {
        &self.job.setup.journal
    }

    /// The browser, started if there is none.
    pub async fn browser(&self) -> Result<Rc<Browser>> {
        let browser = self.job.browser().await?;
        browser.set_limit(self.timing.view.duration() * 2);
        Ok(browser)
    }

    /// The reference host, started if none is running.
    pub async fn host(&self) -> Result<Rc<ReferenceHost>> {
        let running = self.host.take().filter(|host| !host.has_ended());
        let host = match running {
            Some(host) => host,
            None => Rc::new(
                ReferenceHost::start(&self.host_workspace, &self.workbench_url, &self.relay_socket).await?,
            ),
        };
        self.host.replace(Some(host.clone()));
        Ok(host)
    }

    /// Makes the next page start a new browser and a new host. The server keeps running.
    pub async fn discard_host_and_browser(&self) {
        self.job.discard_browser().await;
        self.host.take();
    }

    /// Puts the relay under these conditions, and adds to the workbench's `options` those that the page applies.
    pub fn apply_conditions(&self, conditions: &Conditions, may_write: bool, mut options: Value) -> Value {
        let gate = conditions.gate.clone().map(SessionGate::new);
        *self.relay.page_state() = PageState { may_write, gate, ..PageState::default() };
        // This also makes the guard journal again a request that it has refused before.
        self.job.guard.set_stubs(Vec::new());
        options["conditions"] = conditions.for_workbench();
        options["patience"] = (OVERTAKING_WAIT * self.job.setup.time_scale).into();
        options
    }

    pub async fn client(&self, client: Client) -> Outcome<&Connection> {
        let [first, second, third] = &self.further_clients;
        let (cell, name) = match client {
            Client::WithoutApps => (first, "server-without-apps"),
            Client::SecondWithApps => (second, "server-again"),
            Client::SecondWithoutApps => (third, "server-without-apps-again"),
        };
        let connect = async || {
            let limit = self.timing.start.duration();
            let connection = Connection::open(&self.address, name, &self.workspace, self.journal(), limit)?;
            connection.initialize(client == Client::SecondWithApps).await.map(|_| connection)
        };
        let connected = cell.get_or_init(async || {
            connect().await.map_err(|cause| inconclusive(format!("a second client cannot connect: {cause}")))
        });
        connected.await.as_ref().map_err(Clone::clone)
    }

    /// A tool's name, as the evidence may show it.
    pub fn name_of(&self, tool: &Tool) -> String {
        published_name(tool.name(), &self.job.setup.redactor)
    }

    /// Gives a verdict that did not pass its filmstrip and its view's errors, from the entries after `began`.
    pub fn illustrated(&self, mut verdict: Verdict, began: Seq) -> Verdict {
        if verdict.status >= Status::Inconclusive {
            let journal = self.journal();
            let log = ViewLog::of(began, journal.after(began, |_| true));
            verdict.filmstrip = self.job.filmstrip(began + 1..=journal.mark(), verdict.screenshot.as_deref());
            let errors = log.errors();
            verdict.page_errors = page_errors(errors.iter().map(|it| &it.entry).chain(log.failed_loads()));
        }
        verdict
    }
}
