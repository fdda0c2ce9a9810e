use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use hostproof_fixtures::script::nonce;
use hostproof_harness::rig;
use hostproof_reference_host::{
    self as reference, Config, Endpoint, Host, MODEL_KEY_VARIABLE, Model, Overlay, SECRET_VARIABLE,
};

use crate::exit::{Exit, Failure, Outcome};

/// Serve the reference host: a chat page that implements MCP Apps
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hostproof reference-host -- hostproof mcp-server
  hostproof reference-host --servers mcp.json --model-url http://127.0.0.1:11434/v1 --model qwen3

It prints the address to open, and then its audit log. Without a model, type /call SERVER TOOL {\"key\": \"value\"}.

Environment:
  HOSTPROOF_MODEL_KEY         the model's API key
  HOSTPROOF_REFERENCE_SECRET  the secret in the address [default: a random one]")]
pub struct Args {
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long)]
    port: Option<u16>,
    /// MCP servers, as {"mcpServers": {NAME: {"url"} or {"command", "args", "env", "cwd"}}}
    #[arg(long, value_name = "FILE")]
    servers: Option<PathBuf>,
    /// One MCP server over Streamable HTTP, named "server"
    #[arg(long, conflicts_with_all = ["servers", "command"])]
    url: Option<String>,
    /// Load the Agent Plugins package in this folder (repeatable)
    #[arg(long, value_name = "DIR")]
    plugin: Vec<PathBuf>,
    /// Where plugins keep their data [default: ~/.local/share/hostproof/plugins]
    #[arg(long, value_name = "DIR")]
    plugin_data: Option<PathBuf>,
    /// The base URL of a Chat Completions API
    #[arg(long, value_name = "URL")]
    model_url: Option<String>,
    /// The model's name
    #[arg(long, value_name = "NAME", default_value = "default", requires = "model_url")]
    model: String,
    /// Ask before this tool runs (repeatable)
    #[arg(long, value_name = "TOOL")]
    ask: Vec<String>,
    /// Block this origin for every view, even one that declares it (repeatable)
    #[arg(long, value_name = "ORIGIN")]
    block: Vec<String>,
    /// Break the host in one way: see `hostproof list faults`
    #[arg(long, value_name = "ID", default_value = NONE)]
    fault: String,
    /// Use another design of the host: see `hostproof list variants`
    #[arg(long, value_name = "ID", default_value = NONE)]
    variant: String,
    /// Report to the `hostproof app` that listens here
    #[arg(long, value_name = "URL", hide = true)]
    workbench: Option<String>,
    /// One MCP server over stdio, named "server"
    #[arg(last = true, conflicts_with = "servers")]
    command: Vec<String>,
}

const NONE: &str = "none";

impl Args {
    pub fn run(self) -> Outcome {
        let config = self.config().map_err(Failure::bad_input)?;
        rig::install_crypto();
        super::block_on(async {
            let host = Host::bind(config).await.map_err(Failure::bad_input)?;
            println!("Open {}", host.url());
            host.serve().await?;
            Ok(Exit::AsExpected)
        })
    }

    fn config(self) -> anyhow::Result<Config> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let variant = find("variant", &self.variant, reference::variants)?;
        let fault = find("fault", &self.fault, reference::faults)?;
        Ok(Config {
            port: self.port.unwrap_or(0),
            secret: variable(SECRET_VARIABLE).unwrap_or_else(|| [nonce(), nonce(), nonce()].concat()),
            servers: self.endpoints()?,
            model: self.model_url.map(|url| Model {
                url,
                name: self.model,
                key: variable(MODEL_KEY_VARIABLE),
            }),
            plugins: self.plugin,
            plugin_data: self.plugin_data.unwrap_or_else(|| {
                std::env::home_dir().unwrap_or_default().join(".local/share/hostproof/plugins")
            }),
            ask: self.ask,
            block: self.block,
            workbench: self.workbench,
            overlays: variant.into_iter().chain(fault).collect(),
        })
    }

    fn endpoints(&self) -> anyhow::Result<BTreeMap<String, Endpoint>> {
        let endpoint = match (&self.servers, &self.url, self.command.split_first()) {
            (Some(path), ..) => {
                return read_servers(path).with_context(|| format!("cannot use {}", path.display()));
            }
            (_, Some(url), _) => Endpoint::Http { url: url.clone() },
            (.., Some((command, args))) => Endpoint::Stdio {
                command: command.clone(),
                args: args.to_vec(),
                env: BTreeMap::new(),
                cwd: None,
            },
            _ if !self.plugin.is_empty() => return Ok(BTreeMap::new()),
            _ => anyhow::bail!(
                "there is no MCP server: give --plugin DIR, --servers FILE, --url URL or -- COMMAND"
            ),
        };
        Ok([("server".into(), endpoint)].into())
    }
}

fn read_servers(path: &Path) -> anyhow::Result<BTreeMap<String, Endpoint>> {
    #[derive(serde::Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct File {
        mcp_servers: BTreeMap<String, Endpoint>,
    }
    let text = hostproof_evidence::text::read_file(path, 16 << 20)?;
    Ok(serde_json::from_str::<File>(&text)?.mcp_servers)
}

fn find(kind: &str, id: &str, all: fn() -> &'static [Overlay]) -> anyhow::Result<Option<&'static Overlay>> {
    if id == NONE {
        return Ok(None);
    }
    let found = all().iter().find(|overlay| overlay.id == id);
    found.map(Some).ok_or_else(|| anyhow!("there is no {kind} `{id}`; `hostproof list {kind}s` names them"))
}
