//! The model and the servers, played by the mock model and the demo servers of a session.

use std::path::PathBuf;

use async_trait::async_trait;
use hostproof_evidence::finding::Outcome;
use hostproof_evidence::journal::{Journal, Kind, Party};
use hostproof_evidence::json::describe_message;
use hostproof_fixtures::demo::Server;
use hostproof_fixtures::plugin::{Event, Package, PluginServers};
use hostproof_fixtures::view::Fixture;
use hostproof_mock_llm::Reply;
use serde_json::json;

use super::{Model, Servers};
use crate::rig::own_binary;
use crate::session::Session;

impl Model for Session {
    fn script(&self, token: &str, replies: Vec<Reply>) {
        self.witnesses.model.script(token, replies);
    }

    fn release(&self, token: &str) {
        self.witnesses.model.release(token);
    }
}

#[async_trait(?Send)]
impl Servers for Session {
    fn hold(&self, server: Server, key: &str) {
        self.witnesses.server(server).hold(key);
    }

    fn release(&self, server: Server, key: &str) {
        self.witnesses.server(server).release(key);
    }

    fn expire_handle(&self, server: Server) {
        self.witnesses.server(server).expire_handle();
    }

    fn change_tools(&self, server: Server) {
        self.witnesses.server(server).change_tools();
    }

    fn list_invalid(&self, server: Server, fixtures: &[Fixture]) {
        self.witnesses.server(server).list_invalid(fixtures);
    }

    fn restart(&self, server: Server) {
        self.witnesses.server(server).restart();
    }

    fn has_sdk(&self, server: Server) -> bool {
        self.witnesses.server(server).has_sdk()
    }

    fn kill(&self, server: Server) {
        self.witnesses.server(server).die();
    }

    fn audited_origin(&self, server: Server) -> String {
        self.witnesses.server(server).audited_origin().into()
    }

    async fn publish(&self, package: &Package) -> Outcome<()> {
        Ok(plugin_servers(self).await?.publish(package)?)
    }

    async fn packages(&self) -> Outcome<PathBuf> {
        Ok(plugin_servers(self).await?.packages().into())
    }
}

async fn plugin_servers(session: &Session) -> anyhow::Result<&PluginServers> {
    let open = async || {
        PluginServers::open(session.workspace.root(), own_binary()?, record(session.journal.clone())).await
    };
    session.witnesses.plugins.get_or_try_init(open).await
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
