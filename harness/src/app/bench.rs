//! All that runs while an app is tried: its server, the relay, the reference host and the browser.

use std::net::Ipv4Addr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use axum::serve::ListenerExt;
use hostproof_mock_llm::Model;
use serde_json::{Map, Value, json};
use tokio::net::{TcpListener, UnixListener};
use tokio::sync::OnceCell;
use tokio_util::task::AbortOnDropHandle;

use super::connection::Connection;
use super::credentials::published_name;
use super::gate::Gatekeeper;
use super::plan::Conditions;
use super::relay::{Relay, Scene};
use super::{Address, Job, Seen, Showing, Tool, witness};
use crate::browser::Browser;
use crate::finding::{Outcome, inconclusive};
use crate::journal::{Entry, Journal, Seq};
use crate::profile::{Seconds, Timing};
use crate::rig::{self, Launch, Process, Sandbox, SandboxOptions};
use crate::session::{Equipment, page_errors};
use crate::verdict::{Status, Verdict};

/// `start` is also the limit for each of the server's answers, and `reply` for a view to paint or to fall silent.
const TIMING: Timing = Timing {
    start: Seconds(30.0),
    step: Seconds(5.0),
    view: Seconds(10.0),
    reply: Seconds(4.0),
    quiet: Seconds(0.4),
};
/// How long an answer that is to come out of order waits for another call.
const PATIENCE: f64 = 2.0;

/// The further clients that results are compared between. Over stdio, each has a server process of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Client {
    WithoutApps,
    SecondWithApps,
    SecondWithoutApps,
}

pub struct Bench<'a> {
    /// The server's answer to `initialize`.
    pub greeting: Arc<Entry>,
    pub tools: Vec<Tool>,
    pub(super) timing: Timing,
    pub(super) equipment: &'a Equipment,
    pub(super) connection: Connection,
    pub(super) relay: Arc<Relay>,
    pub(super) sandbox: Sandbox,
    address: Address,
    others: [OnceCell<Outcome<Connection>>; 3],
    host: Process,
    page: String,
    _serving: [AbortOnDropHandle<()>; 2],
}

impl<'a> Bench<'a> {
    /// A server that cannot be used gives a [`super::BadInput`].
    pub async fn start(equipment: &'a Equipment, address: Address, pass_env: &[String]) -> Result<Self> {
        let (setup, timing) = (&equipment.setup, TIMING.scaled(equipment.setup.time_scale));
        let sandbox_passing = |pass_env: &[String]| {
            let (pass_env, logs) = (pass_env.to_vec(), setup.logs.clone());
            Sandbox::new(&SandboxOptions { pass_env, logs, ..SandboxOptions::default() }, &setup.redactor)
        };
        let (sandbox, own) = (sandbox_passing(pass_env)?, sandbox_passing(&[])?);
        setup.journal.begin("connect");
        let connection =
            Connection::open(&address, "server", &sandbox, &setup.journal, timing.start.duration())?;
        let greeting = connection.initialize(true).await?;
        let tools = connection.tools().await?;

        let relay = Arc::new(Relay::new(connection.peer.clone(), tools.clone(), setup.journal.clone()));
        let socket = own.root().join("relay.sock");
        let relaying = tokio::spawn(relay.clone().serve(UnixListener::bind(&socket)?));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let workbench = format!("http://{}", listener.local_addr()?);
        // Without a model the host would refuse a view's messages and context, as few real hosts do.
        let routes = witness::routes(own.secret(), setup.journal.clone(), relay.clone());
        let routes = routes.merge(Model::new(|_| {}).router());
        let serving = axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), routes);
        let serving = [relaying, tokio::spawn(async { drop(serving.await) })].map(AbortOnDropHandle::new);

        let port = rig::free_port()?;
        let host = Process::spawn(&own, reference_host(&own, port, &workbench, &socket.to_string_lossy())?)?;
        host.wait_ready(&format!("http://127.0.0.1:{port}/"), TIMING.start.duration()).await?;
        let page = format!("http://127.0.0.1:{port}/?secret={}", own.secret());
        Ok(Self {
            greeting,
            tools,
            timing,
            equipment,
            connection,
            relay,
            sandbox,
            address,
            others: Default::default(),
            host,
            page,
            _serving: serving,
        })
    }

    pub fn journal(&self) -> &Journal {
        &self.equipment.setup.journal
    }

    /// Gives a verdict that did not pass its filmstrip and its view's errors, from the entries after `began`.
    pub(super) fn illustrated(&self, mut verdict: Verdict, began: Seq) -> Verdict {
        if verdict.status >= Status::Inconclusive {
            let journal = self.journal();
            let showing = Showing { entries: journal.after(began, |_| true), ..Showing::default() };
            verdict.filmstrip =
                self.equipment.filmstrip(began + 1..=journal.mark(), verdict.screenshot.as_deref());
            verdict.page_errors =
                page_errors([Seen::Error, Seen::Load].into_iter().flat_map(|what| showing.seen(what)));
        }
        verdict
    }

    /// A tool's name, as the evidence may show it.
    pub(super) fn name_of(&self, tool: &Tool) -> String {
        published_name(tool.name(), &self.equipment.setup.redactor)
    }

    pub(super) async fn browser(&self) -> Result<Rc<Browser>> {
        let browser = self.equipment.browser().await?;
        browser.set_limit(self.timing.view.duration() * 2);
        Ok(browser)
    }

    /// Waits until the server or the host has broken.
    pub async fn fault(&self) -> anyhow::Error {
        tokio::select! {
            fault = self.connection.fault() => fault.into(),
            how = self.host.wait() => anyhow!("the reference host {how}. Its log ends:\n{}", self.host.tail()),
        }
    }

    /// Puts these conditions in force, and returns the address of a page that applies them.
    pub(super) fn set_scene(&self, conditions: &Conditions, may_write: bool, mut options: Value) -> String {
        let gate = conditions.gate.clone().map(Gatekeeper::new);
        *self.relay.scene() = Scene { may_write, gate, ..Scene::default() };
        // This also makes the guard journal again what it has refused before.
        self.equipment.guard.set_stubs(Vec::new());
        options["conditions"] = conditions.in_the_host();
        options["patience"] = (PATIENCE * self.equipment.setup.time_scale).into();
        let options: String = url::form_urlencoded::byte_serialize(options.to_string().as_bytes()).collect();
        format!("{}&workbench={options}", self.page)
    }

    /// Readies the host for a person, under the conditions of the job's plan, and returns the address to open.
    pub async fn open_by_hand(&self, job: &Job) -> String {
        self.equipment.discard_browser().await;
        self.journal().begin("by hand");
        let conditions = job.plan.as_ref().map(|plan| plan.conditions.clone()).unwrap_or_default();
        let arguments = Map::from_iter(job.tool.clone());
        self.set_scene(&conditions, true, json!({ "byHand": true, "args": arguments }))
    }

    pub(super) async fn client(&self, client: Client) -> Outcome<&Connection> {
        let [first, second, third] = &self.others;
        let (cell, name) = match client {
            Client::WithoutApps => (first, "server-without-apps"),
            Client::SecondWithApps => (second, "server-again"),
            Client::SecondWithoutApps => (third, "server-without-apps-again"),
        };
        let connect = async || {
            let limit: Duration = self.timing.start.duration();
            let connection = Connection::open(&self.address, name, &self.sandbox, self.journal(), limit)?;
            connection.initialize(client == Client::SecondWithApps).await.map(|_| connection)
        };
        let connected = cell.get_or_init(async || {
            connect().await.map_err(|cause| inconclusive(format!("a further client cannot connect: {cause}")))
        });
        connected.await.as_ref().map_err(Clone::clone)
    }
}

fn reference_host(sandbox: &Sandbox, port: u16, workbench: &str, relay: &str) -> Result<Launch> {
    let (binary, port, model) =
        (rig::own_binary()?.to_string_lossy(), port.to_string(), format!("{workbench}/v1"));
    let host = [&binary, "reference-host", "--port", &port, "--workbench", workbench];
    let rest = ["--model-url", &model, "--model", "mock", "--", &binary, "mcp-server", "--relay", relay];
    Ok(Launch {
        name: "host".into(),
        command: host.into_iter().chain(rest).map(String::from).collect(),
        env: [("HOSTPROOF_REFERENCE_SECRET".into(), sandbox.secret().into())].into(),
        cwd: None,
    })
}
