//! Getting Agent Plugins packages into a host and out again, and what their servers saw.

use hostproof_evidence::finding::Outcome;
use hostproof_fixtures::plugin::{Launch, Package, Part, Visit};
use serde::de::DeserializeOwned;
use serde_json::json;

use super::Stage;
use crate::events::{Message, Recorded};
use crate::needs::missing_steps;
use crate::profile::Action;

#[derive(Clone, Copy)]
pub struct Plugins<'a>(&'a Stage);

impl Stage {
    pub fn plugins(&self) -> Plugins<'_> {
        Plugins(self)
    }
}

impl Plugins<'_> {
    /// Returns the entry that describes the package.
    pub async fn install(self, package: &Package) -> Outcome<Recorded> {
        self.hand_over(Action::InstallPlugin, package).await
    }

    /// `package` takes the place of its earlier version, in the same folder.
    pub async fn update(self, package: &Package) -> Outcome<Recorded> {
        self.hand_over(Action::UpdatePlugin, package).await
    }

    /// The package's folder stays, so that only the host can make the plugin go.
    pub async fn remove(self, package: &Package) -> Outcome<()> {
        self.act_on(Action::RemovePlugin, package).await
    }

    async fn hand_over(self, action: Action, package: &Package) -> Outcome<Recorded> {
        self.0.0.providers.servers.publish(package).await?;
        let parts = Vec::from_iter(package.parts.iter().map(|part| json!({&part.case: part.name()})));
        let note =
            self.0.note(format!("package {}: {}", package.name, package.case), json!({"parts": parts}));
        self.act_on(action, package).await?;
        Ok(note.seen())
    }

    async fn act_on(self, action: Action, package: &Package) -> Outcome<()> {
        if !self.0.user().can(action) {
            return Err(missing_steps(action));
        }
        let root = self.0.0.providers.servers.packages().await?;
        let plugin = json!({"dir": root.join(&package.folder), "name": package.name, "root": root});
        self.0.user().act_with(action, &[("plugin", plugin)]).await?;
        Ok(())
    }

    /// Each start of a package's stdio server.
    pub fn launches(self, server: &Part) -> Vec<Recorded<Launch>> {
        self.reports(server, "launch")
    }

    /// Each request for a package's HTTP server.
    pub fn visits(self, server: &Part) -> Vec<Recorded<Visit>> {
        self.reports(server, "visit")
    }

    /// The host's first request for the tools of a package's server, which shows that it has connected.
    pub fn connection_to(self, server: &Part) -> Option<Message> {
        self.0.server().tool_lists().into_iter().find(|list| list.server() == server.name())
    }

    fn reports<T: DeserializeOwned>(self, server: &Part, key: &str) -> Vec<Recorded<T>> {
        let name = server.name();
        let entries = self.0.journal().after(self.0.host_started(), |entry| entry.source == name);
        entries.iter().filter_map(|entry| Recorded::read(entry, entry.data.get(key)?)).collect()
    }
}
