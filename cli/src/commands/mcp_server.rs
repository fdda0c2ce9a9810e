use std::net::Ipv4Addr;
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use hostproof_fixtures::apps;
use hostproof_fixtures::demo::{self, Demo, Server};
use hostproof_harness::profile::suggest;
use tokio::net::TcpListener;

use crate::exit::{Exit, Failure, Outcome};

/// Run the demo MCP server, whose tools show a counter and the other probe views
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hostproof mcp-server\n  hostproof mcp-server --port 3001")]
pub struct Args {
    /// Serve Streamable HTTP on this loopback port (0 for any) in place of standard input and output
    #[arg(long)]
    port: Option<u16>,
    /// Run the second demo server, which shares some names with the first
    #[arg(long)]
    second: bool,
    /// Serve one of the selftest's fixture apps instead, such as app-clean, on standard input and output
    #[arg(long, value_name = "ID", conflicts_with_all = ["port", "second", "relay"])]
    app: Option<String>,
    /// Relay to the server of a run
    #[arg(long, hide = true, conflicts_with_all = ["port", "second"])]
    relay: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Outcome {
        if let Some(id) = &self.app {
            let ids = || apps::all().iter().map(|app| &app.id);
            let unknown = || Failure::bad_input(anyhow!("there is no app `{id}`; {}", suggest(id, ids())));
            apps::all().iter().find(|app| app.id == *id).ok_or_else(unknown)?.serve()?;
            return Ok(Exit::AsExpected);
        }
        if let Some(socket) = &self.relay {
            demo::relay(socket).context("the run that this server belongs to has ended")?;
            return Ok(Exit::AsExpected);
        }
        super::block_on(async {
            let demo = Demo::new(if self.second { Server::Other } else { Server::Demo }, |_| {});
            let Some(port) = self.port else {
                demo.serve_stream(tokio::io::stdin(), tokio::io::stdout()).await?;
                return Ok(Exit::AsExpected);
            };
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
                .await
                .with_context(|| format!("cannot listen on port {port}; choose another with --port"))
                .map_err(Failure::bad_input)?;
            println!("http://{}/mcp", listener.local_addr()?);
            demo.serve_http(listener);
            std::future::pending().await
        })
    }
}
