//! The process of the reference host, started with its workbench and with the relay as its only MCP server.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde_json::Value;

use crate::rig::{self, Launch, Process, Workspace};

const START_LIMIT: Duration = Duration::from_secs(30);

/// Another way to build a host that apps meet, as an option of the reference host and its value.
pub(super) type Design = Option<[&'static str; 2]>;

pub(super) struct ReferenceHost {
    pub design: Design,
    process: Process,
    page: String,
}

impl ReferenceHost {
    /// `workbench` is the URL that takes the workbench's reports and serves the mock model.
    pub async fn start(
        workspace: &Workspace,
        workbench: &str,
        relay_socket: &Path,
        design: Design,
    ) -> Result<Self> {
        let (binary, socket) = (rig::own_binary()?.to_string_lossy(), relay_socket.to_string_lossy());
        let (port, model) = (rig::free_port()?.to_string(), format!("{workbench}/v1"));
        let host = [&binary, "reference-host", "--port", &port, "--workbench", workbench];
        let rest =
            ["--model-url", &model, "--model", "mock", "--", &binary, "mcp-server", "--relay", &socket];
        let launch = Launch {
            name: "host".into(),
            command: host
                .into_iter()
                .chain(design.into_iter().flatten())
                .chain(rest)
                .map(String::from)
                .collect(),
            env: [("HOSTPROOF_REFERENCE_SECRET".into(), workspace.secret().into())].into(),
            cwd: None,
        };
        let (process, origin) = (Process::spawn(workspace, launch)?, format!("http://127.0.0.1:{port}/"));
        process.wait_ready(&origin, START_LIMIT).await?;
        Ok(Self { design, process, page: format!("{origin}?secret={}", workspace.secret()) })
    }

    /// The address of the host's page, with these options for the workbench.
    pub fn page_with(&self, options: &Value) -> String {
        let options: String = url::form_urlencoded::byte_serialize(options.to_string().as_bytes()).collect();
        format!("{}&workbench={options}", self.page)
    }

    pub fn has_ended(&self) -> bool {
        self.process.exited().is_some()
    }

    /// Waits until the process ends, and says how it did.
    pub async fn breakdown(&self) -> anyhow::Error {
        let how = self.process.wait().await;
        anyhow!("the reference host {how}. Its log ends:\n{}", self.process.tail())
    }
}
