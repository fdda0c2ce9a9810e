//! Getting Agent Plugins packages into a host and out again, and what their servers saw of it.

use std::sync::Arc;

use hostproof_fixtures::plugin::{Depot, Event, Launch, Package, Part, Visit};
use hostproof_fixtures::script::nonce;
use hostproof_mock_llm::Call;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{Ask, Stage};
use crate::finding::Outcome;
use crate::journal::{Entry, Journal, Kind, Party};
use crate::json::describe_message;
use crate::profile::Action;
use crate::rig::own_binary;

/// What a server reported, and the entry that holds it.
pub type Reported<T> = (Arc<Entry>, T);

impl Ask {
    /// The one tool of a package's server.
    pub fn plugin_tool(server: &Part) -> Self {
        Self(Call {
            server: server.name(),
            tool: server.tool(),
            mark: Some(server.mark()),
            arguments: json!({"key": nonce()}),
            ..Call::default()
        })
    }
}

impl Stage {
    /// Returns the entry that describes the package.
    pub async fn install_plugin(&self, package: &Package) -> Outcome<Arc<Entry>> {
        self.hand_over(Action::InstallPlugin, package).await
    }

    /// `package` takes the place of its earlier version, in the same folder.
    pub async fn update_plugin(&self, package: &Package) -> Outcome<Arc<Entry>> {
        self.hand_over(Action::UpdatePlugin, package).await
    }

    /// The package's folder stays, so that only the host can make the plugin go.
    pub async fn remove_plugin(&self, package: &Package) -> Outcome<()> {
        self.need(Action::RemovePlugin)?;
        self.act_on(Action::RemovePlugin, package).await
    }

    async fn hand_over(&self, action: Action, package: &Package) -> Outcome<Arc<Entry>> {
        self.need(action)?;
        self.depot().await?.publish(package)?;
        let parts: Vec<_> = package.parts.iter().map(|part| json!({&part.case: part.name()})).collect();
        let note = self.note(format!("package {}: {}", package.name, package.case), json!({"parts": parts}));
        self.act_on(action, package).await?;
        Ok(note)
    }

    async fn act_on(&self, action: Action, package: &Package) -> Outcome<()> {
        let root = self.depot().await?.packages();
        let plugin = json!({"dir": root.join(&package.folder), "name": package.name, "root": root});
        // A conversation that is already open may keep the plugins that it began with.
        self.session().used.set(true);
        self.act_with(action, &self.names().with("plugin", plugin)).await?;
        Ok(())
    }

    async fn depot(&self) -> anyhow::Result<&Depot> {
        let session = self.session();
        let open = async || {
            Depot::open(session.sandbox.root(), own_binary()?, record(session.journal.clone())).await
        };
        session.witnesses.plugins.get_or_try_init(open).await
    }

    /// Each start of a package's stdio server.
    pub fn launches(&self, server: &Part) -> Vec<Reported<Launch>> {
        self.reports(server, "launch")
    }

    /// Each request for a package's HTTP server.
    pub fn visits(&self, server: &Part) -> Vec<Reported<Visit>> {
        self.reports(server, "visit")
    }

    /// The host's first request for the tools of a package's server, which shows that it has connected.
    pub fn connection_to(&self, server: &Part) -> Option<Arc<Entry>> {
        let name = server.name();
        let lists = self.server_requests(self.host_started(), "tools/list");
        lists.into_iter().find(|list| list.source.split('/').next() == Some(&name))
    }

    fn reports<T: DeserializeOwned>(&self, server: &Part, key: &str) -> Vec<Reported<T>> {
        let name = server.name();
        let entries = self.journal().after(self.host_started(), |entry| entry.source == name);
        let parse = |entry: Arc<Entry>| Some((entry.clone(), T::deserialize(entry.data.get(key)?).ok()?));
        entries.into_iter().filter_map(parse).collect()
    }
}

fn record(journal: Journal) -> impl Fn(Event) + Send + Sync {
    const INBOUND: (Party, Party) = (Party::Host, Party::Server);
    move |event| {
        match event {
            Event::Launched(launch) => {
                let summary = format!("starts {}", launch.server);
                journal.append(Kind::Observation, INBOUND, &launch.server, summary, json!({"launch": launch}))
            }
            Event::Visited(visit) => {
                let place = if visit.redirected { " at the other origin" } else { "" };
                let summary = format!("HTTP request for {}{place}", visit.server);
                journal.append(Kind::Observation, INBOUND, &visit.server, summary, json!({"visit": visit}))
            }
            Event::Frame { server, frame } => {
                let parties = if frame.inbound { INBOUND } else { (Party::Server, Party::Host) };
                let source = format!("{server}/{}", frame.connection);
                journal.append(
                    Kind::Mcp,
                    parties,
                    &source,
                    describe_message(frame.message),
                    frame.message.clone(),
                )
            }
        };
    }
}
