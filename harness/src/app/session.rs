//! One life of the server under test, with what surrounds it: the relay, the host and the browser.

use std::cell::RefCell;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use hostproof_evidence::finding::{Outcome, inconclusive};
use hostproof_evidence::journal::{Journal, Kind, Party, Seq};
use hostproof_evidence::json::describe_message;
use hostproof_evidence::verdict::{Status, Verdict};
use hostproof_fixtures::demo::{Demo, Frame, Server};
use hostproof_mock_llm::Model;
use serde_json::Value;
use tokio::net::{TcpListener, UnixListener};
use tokio::sync::OnceCell;
use tokio_util::task::AbortOnDropHandle;

use super::message::Message;
use super::options::Options;
use super::plan::Conditions;
use super::reference_host::{Design, ReferenceHost};
use super::relay::{PageState, Relay};
use super::server::{Address, Connection, Contact, Tool, published_name};
use super::session_gate::SessionGate;
use super::view_log::ViewLog;
use super::{witness, workbench};
use crate::browser::Browser;
use crate::profile::{Action, Seconds, Timing};
use crate::rig::{Workspace, WorkspaceOptions};
use crate::session::{Host, Job, Session, page_errors};

/// `start` is also the limit for each of the server's answers, and `reply` for a view to paint or to fall silent.
const TIMING: Timing = Timing {
    start: Seconds(30.0),
    step: Seconds(5.0),
    view: Seconds(10.0),
    reply: Seconds(4.0),
    quiet: Seconds(0.4),
};
/// A command may have to fetch or compile the server first.
const COMMAND_START: f64 = 120.0;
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
    /// Or the answer to `server/discover`.
    pub initialize_reply: Message,
    pub tools: Vec<Tool>,
    pub timing: Timing,
    pub job: &'a Job,
    pub connection: Connection,
    pub relay: Arc<Relay>,
    /// The server's folders and environment. A plan's `exec` steps use them too.
    pub workspace: Workspace,
    pub options: &'a Options,
    /// That of the page which was last in use.
    pub last_log: RefCell<Option<ViewLog>>,
    further_clients: [OnceCell<Outcome<Connection>>; 3],
    host: RefCell<Option<Rc<ReferenceHost>>>,
    /// The host of `--host`.
    chosen_host: RefCell<Option<Rc<Session>>>,
    host_workspace: Workspace,
    relay_socket: PathBuf,
    workbench_url: String,
    _serving: [AbortOnDropHandle<()>; 2],
}

impl<'a> AppSession<'a> {
    /// Connects to the server. The host and the browser are started when they are first asked for.
    pub async fn start(job: &'a Job, options: &'a Options) -> Result<Self> {
        let (setup, timing) = (&job.setup, timing_in(options.host.as_ref()).scaled(job.setup.time_scale));
        let workspace_passing = |pass_env: &[String]| {
            let (pass_env, logs) = (pass_env.to_vec(), setup.logs.clone());
            Workspace::new(
                &WorkspaceOptions { pass_env, logs, ..WorkspaceOptions::default() },
                &setup.redactor,
            )
        };
        let (workspace, host_workspace) = (workspace_passing(&options.pass_env)?, workspace_passing(&[])?);
        setup.journal.begin("connect");
        let (connection, initialize_reply) = Connection::open(contact(job, options, &workspace)).await?;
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
            options,
            last_log: RefCell::default(),
            further_clients: Default::default(),
            host: RefCell::default(),
            chosen_host: RefCell::default(),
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
        self.ready(&browser).await?;
        Ok(browser)
    }

    async fn ready(&self, browser: &Browser) -> Result<()> {
        browser.set_limit(self.timing.view.duration() * 2);
        if browser.has_bidi() {
            browser.preload(&witness::for_frames()).await?;
        }
        Ok(())
    }

    /// The host of a profile and its browser, started and set up if it is not running.
    pub async fn chosen_host(&self, host: &Host) -> Result<(Rc<Session>, Rc<Browser>)> {
        let running = self.chosen_host.borrow().clone();
        let session = match &running {
            Some(session) => session.clone(),
            None => Rc::new(Session::start_with(host, self.job, Some(self.front(host)), &[]).await?),
        };
        let browser = session.browser.clone().context("this host has no browser")?;
        if running.is_none() {
            self.ready(&browser).await?;
            session.set_up().await?;
            self.chosen_host.replace(Some(session.clone()));
        }
        Ok((session, browser))
    }

    /// A server that takes a host's requests to the relay, over whichever transport its profile asks for.
    fn front(&self, host: &Host) -> Demo {
        let is_called_by_hand = !host.loaded.profile.steps.contains_key(&Action::Send);
        let (journal, relay) = (self.journal().clone(), self.relay.clone());
        // The answers are the server's own, which its connection records.
        let front = Demo::new(Server::Demo, move |Frame { inbound, message, .. }| {
            if inbound {
                journal.append(
                    Kind::Mcp,
                    (Party::Host, Party::Harness),
                    "relay",
                    describe_message(message),
                    message.clone(),
                );
            }
        });
        front.pass_on_to(move |method, params| {
            let relay = relay.clone();
            Box::pin(async move {
                let mut reply = relay.answer(method, params).await;
                witness::write_into(&mut reply);
                if is_called_by_hand {
                    remove_titles(&mut reply);
                }
                reply
            })
        });
        front
    }

    /// The reference host, started if none is running.
    pub async fn host(&self, design: Design) -> Result<Rc<ReferenceHost>> {
        let running = self.host.take().filter(|host| !host.has_ended() && host.design == design);
        let start =
            || ReferenceHost::start(&self.host_workspace, &self.workbench_url, &self.relay_socket, design);
        let host = match running {
            Some(host) => host,
            None => Rc::new(start().await?),
        };
        self.host.replace(Some(host.clone()));
        Ok(host)
    }

    /// Makes the next page start a new browser and a new host. The server keeps running.
    pub async fn discard_host_and_browser(&self) {
        if let Some(session) = self.chosen_host.take().and_then(Rc::into_inner) {
            session.stop().await;
        }
        self.job.discard_browser().await;
        self.host.take();
    }

    /// Puts the relay under these conditions, and adds to the workbench's `options` those that the page applies.
    pub fn apply_conditions(&self, conditions: &Conditions, may_write: bool, mut options: Value) -> Value {
        let gate = conditions.gate.clone().map(SessionGate::new);
        *self.relay.page_state() = PageState { may_write, gate, ..PageState::default() };
        self.job.guard.forget_refusals();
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
            let with_apps = client == Client::SecondWithApps;
            let contact = Contact { name, with_apps, ..contact(self.job, self.options, &self.workspace) };
            Connection::open(contact).await.map(|(connection, _)| connection)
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
            let (errors, loads) = (log.errors(), log.failed_loads());
            verdict.page_errors =
                page_errors(errors.iter().map(|it| &it.entry).chain(loads.iter().map(|it| &it.entry)));
        }
        verdict
    }
}

/// A profile's `call` steps find a tool by its name, and a host would list it under its title.
fn remove_titles(reply: &mut Value) {
    for tool in reply.pointer_mut("/result/tools").and_then(Value::as_array_mut).into_iter().flatten() {
        for place in ["", "/annotations"] {
            tool.pointer_mut(place)
                .and_then(Value::as_object_mut)
                .and_then(|fields| fields.shift_remove("title"));
        }
    }
}

/// A real host may be slower than the reference host, and its profile says by how much.
fn timing_in(host: Option<&Host>) -> Timing {
    let Some(own) = host.map(|host| host.loaded.profile.timing) else { return TIMING };
    let longer = |left: Seconds, right: Seconds| Seconds(left.0.max(right.0));
    Timing { view: longer(TIMING.view, own.view), reply: longer(TIMING.reply, own.reply), ..TIMING }
}

pub(super) fn start_limit(job: &Job, options: &Options) -> Duration {
    let usual = match options.server {
        Address::Command(_) => COMMAND_START,
        Address::Url(_) => TIMING.start.0,
    };
    options.start_limit.unwrap_or(Seconds(usual * job.setup.time_scale).duration())
}

/// For the first client, which has Apps.
fn contact<'a>(job: &'a Job, options: &'a Options, workspace: &'a Workspace) -> Contact<'a> {
    Contact {
        address: &options.server,
        name: "server",
        workspace,
        journal: &job.setup.journal,
        with_apps: true,
        start_limit: start_limit(job, options),
        limit: TIMING.scaled(job.setup.time_scale).start.duration(),
    }
}
