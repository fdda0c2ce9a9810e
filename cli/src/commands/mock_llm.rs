//! The mock model on its own, for a host's own tests and for trying a profile by hand.

use std::io::Write;
use std::net::Ipv4Addr;
use std::path::PathBuf;

use anyhow::Context;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::post;
use hostproof_mock_llm::{Model, ScriptEntry, ScriptFile};
use serde::Serialize;
use serde_json::json;
use tokio::net::TcpListener;

use crate::exit::{Exit, Failure, Outcome};

/// Serve a scripted model on 127.0.0.1, and print what it sees as JSON lines
///
/// It speaks OpenAI Chat Completions, OpenAI Responses and Anthropic Messages. The first line has its URL.
#[derive(clap::Args)]
#[command(after_help = r#"Example:
  hostproof mock-llm --port 8080 --script script.toml

A script answers the conversation that holds its token:
  format = 1

  [[script]]
  token = "weather"
  replies = [
    { call = { tool = "get_forecast", arguments = { city = "Oslo" } } },
    { text = "It will snow." },
  ]"#)]
pub struct Args {
    /// The port to listen on; 0 takes a free one
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// A TOML file of scripts; without one, every request gets a default text
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Outcome {
        let scripts = match &self.script {
            Some(path) => {
                ScriptFile::load(path)
                    .with_context(|| format!("cannot use the script file {}", path.display()))
                    .map_err(Failure::bad_input)?
                    .scripts
            }
            None => Vec::new(),
        };
        super::block_on(serve(self.port, scripts))
    }
}

async fn serve(port: u16, scripts: Vec<ScriptEntry>) -> Outcome {
    let model = Model::new(|event| print_line(&event));
    let tokens: Vec<_> = scripts.iter().map(|script| script.token.clone()).collect();
    for script in scripts {
        model.script(&script.token, script.replies);
    }
    let router = model.router();
    let release = async move |Path(token): Path<String>| {
        if !tokens.contains(&token) {
            return (StatusCode::NOT_FOUND, format!("no script has the token {token:?}\n"));
        }
        model.release(&token);
        (StatusCode::OK, "released\n".to_owned())
    };

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.with_context(|| {
        format!("cannot listen on 127.0.0.1:{port}; give another --port, or 0 for a free one")
    })?;
    let url = format!("http://{}/v1", listener.local_addr()?);
    print_line(&json!({ "event": "listening", "format": 1, "url": url }));
    axum::serve(listener, router.route("/release/{token}", post(release))).await?;
    Ok(Exit::AsExpected)
}

/// A reader that wanted only the URL may have closed the pipe, and the model still has to serve.
fn print_line(value: &impl Serialize) {
    if let Ok(line) = serde_json::to_string(value) {
        let _ = writeln!(std::io::stdout().lock(), "{line}");
    }
}
