//! The two transports to a server, each as a stream of raw messages in either direction.

use std::time::Duration;

use anyhow::{Context, Result};
use futures::stream::FuturesUnordered;
use futures::{SinkExt, StreamExt};
use hostproof_fixtures::script::nonce;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, Transport as _};
use serde_json::{Value, json};
use tokio::net::UnixListener;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec, LinesCodecError};
use url::Url;

use super::credentials::without_credentials;
use super::event_watch::WatchingClient;
use super::remote::Remote;
use super::unreadable::{self, LONGEST_MESSAGE, stray_text};
use crate::rig::{Launch, Process, Workspace};

/// How long a process that has closed its output may take to end.
const EXIT_LIMIT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub enum Address {
    /// A program and its arguments, to be started in the current folder.
    Command(Vec<String>),
    Url(Remote),
}

pub(super) enum Transport {
    Stdio(UnixListener),
    Http(Remote, reqwest::Client),
}

impl Transport {
    pub fn open(address: &Address, workspace: &Workspace, name: &str) -> Result<(Self, Option<Process>)> {
        match address {
            Address::Command(command) => {
                let socket = workspace.root().join(nonce());
                let listener = UnixListener::bind(&socket)?;
                let cwd = Some(std::env::current_dir().context("cannot open the current folder")?);
                let launch = Launch { name: name.into(), command: command.clone(), cwd, ..Launch::default() };
                Ok((Self::Stdio(listener), Some(Process::spawn_on_socket(workspace, launch, &socket)?)))
            }
            Address::Url(remote) => Ok((Self::Http(remote.clone(), remote.client()?), None)),
        }
    }

    /// Carries messages until the server breaks the transport's rules, and says how it did.
    pub async fn carry(self, outgoing: UnboundedReceiver<Value>, on_message: impl Fn(Value)) -> String {
        match self {
            Self::Stdio(listener) => {
                over_stdio(listener, outgoing, on_message).await.unwrap_or_else(|error| format!("{error:#}"))
            }
            Self::Http(Remote { url, tokens, .. }, client) => {
                let (complaints, mut complained) = mpsc::unbounded_channel();
                tokio::select! {
                    biased;
                    Some(how) = complained.recv() => how,
                    carried = over_http(&url, WatchingClient { client, tokens, complaints }, outgoing, on_message) => {
                        carried.unwrap_or_else(|error| http_failure(&url, &error))
                    }
                }
            }
        }
    }
}

async fn over_stdio(
    listener: UnixListener,
    mut outgoing: UnboundedReceiver<Value>,
    on_message: impl Fn(Value),
) -> Result<String> {
    let mut input = FramedWrite::new(listener.accept().await?.0, LinesCodec::new());
    let mut output =
        FramedRead::new(listener.accept().await?.0, LinesCodec::new_with_max_length(LONGEST_MESSAGE));
    let write = async {
        // A failed write is not reported here: the server then exits or hangs, which says more.
        while let Some(message) = outgoing.recv().await {
            drop(input.send(message.to_string()).await);
        }
        std::future::pending().await
    };
    let read = async {
        while let Some(line) = output.next().await {
            match line {
                Ok(line) if line.trim().is_empty() => {}
                Ok(line) => match serde_json::from_str::<Value>(&line) {
                    Ok(message) if message["jsonrpc"] == "2.0" => on_message(message),
                    Ok(_) => return stray_text(&line),
                    Err(error) => {
                        return unreadable::message(&line, &error).unwrap_or_else(|| stray_text(&line));
                    }
                },
                Err(LinesCodecError::MaxLineLengthExceeded) => {
                    return format!("printed a line longer than the limit of {} MiB", LONGEST_MESSAGE >> 20);
                }
                Err(_) => return stray_text("(bytes that are not UTF-8)"),
            }
        }
        // If the server is exiting, its exit code is the better message.
        tokio::time::sleep(EXIT_LIMIT).await;
        "closed its standard output".into()
    };
    Ok(tokio::select! { how = write => how, how = read => how })
}

/// Completes "the server …".
fn http_failure(url: &Url, error: &anyhow::Error) -> String {
    let (cause, url) = (format!("{error:#}"), without_credentials(url));
    if ["Auth required", "Insufficient scope", "HTTP 401", "HTTP 403"].iter().any(|sign| cause.contains(sign))
    {
        let advice = "give a valid token with --header 'Authorization: Bearer …', or sign in with --oauth";
        return format!("at {url} does not let this client in; {advice}: {cause}");
    }
    let advice = "check that it runs, and serves Streamable HTTP at that path";
    unreadable::past_a_limit(&cause)
        .unwrap_or_else(|| format!("cannot be reached at {url}; {advice}: {cause}"))
}

async fn over_http(
    url: &Url,
    client: WatchingClient,
    mut outgoing: UnboundedReceiver<Value>,
    on_message: impl Fn(Value),
) -> Result<String> {
    let target = StreamableHttpClientTransportConfig::with_uri(url.as_str());
    let mut transport = StreamableHttpClientTransport::with_client(client, target);
    let mut sending = FuturesUnordered::new();
    // The transport takes the two messages of the handshake only in their order.
    for _ in 0..2 {
        let Some(message) = outgoing.recv().await else { break };
        let is_request = message.get("id").is_some();
        transport.send(serde_json::from_value(message)?).await?;
        if is_request {
            on_message(json!(transport.receive().await.context("it gave no answer")?));
        }
    }
    loop {
        tokio::select! {
            Some(message) = outgoing.recv() => sending.push(transport.send(serde_json::from_value(message)?)),
            Some(sent) = sending.next() => sent?,
            message = transport.receive() => on_message(json!(message.context("it closed the connection")?)),
        }
    }
}
