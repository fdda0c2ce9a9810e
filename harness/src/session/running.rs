//! A host that the user has started. It is told where the witnesses are, and it keeps them for the whole run.

use anyhow::Result;
use hostproof_mock_llm::MODEL_NAME;

use super::{Job, Session};
use crate::profile::{ModelApi, Transport};

impl Session {
    /// What to enter in a host that hostproof does not start.
    pub fn directions(&self) -> String {
        let api = match self.profile.model {
            ModelApi::Chat => Some("OpenAI Chat Completions"),
            ModelApi::Responses => Some("OpenAI Responses"),
            ModelApi::Messages => Some("Anthropic Messages"),
            ModelApi::Gemini => Some("Gemini"),
            ModelApi::Ollama => Some("Ollama"),
            ModelApi::None => None,
        };
        let mut rows = Vec::from_iter(api.map(|api| {
            let path =
                if matches!(self.profile.model, ModelApi::Gemini | ModelApi::Ollama) { "" } else { "/v1" };
            (
                "model".to_owned(),
                format!("{}{path} ({api}; model {MODEL_NAME}; any key)", self.witnesses.model_origin),
            )
        }));
        rows.extend(self.witnesses.addresses.iter().map(|server| {
            let address = match self.profile.transport {
                Transport::Http => format!("{} (Streamable HTTP)", server.url),
                Transport::Stdio => format!("{} {} (stdio)", server.command.display(), server.args.join(" ")),
            };
            (format!("MCP server {}", server.name), address)
        }));
        rows.extend(
            self.profile
                .https
                .then(|| ("CA to trust".into(), self.names.render("{{ ca_file }}").unwrap_or_default())),
        );
        let rows = String::from_iter(rows.iter().map(|(what, address)| format!("\n  {what:<18}{address}")));
        format!(
            "This profile starts no host, so the run is not isolated. Configure the running host with:{rows}"
        )
    }

    /// The nearest thing to a restart: a new browser, which has none of the page's state.
    pub async fn resume(mut self, job: &Job) -> Result<Self> {
        if self.browser.take().is_some() {
            job.discard_browser().await;
            self.browser = Some(job.browser().await?);
            self.limit_browser();
        }
        self.needs_restart.set(false);
        self.used.set(false);
        self.witnesses.demo.reset();
        self.witnesses.other.reset();
        Ok(self)
    }
}

/// What `--wait` says, before it waits.
pub const PRESS_ENTER: &str = "They are listening now. Press Enter when the host is running and configured.";

/// Returns at a line on standard input, or at its end.
pub async fn enter_pressed() {
    drop(tokio::task::spawn_blocking(|| std::io::stdin().read_line(&mut String::new())).await);
}
