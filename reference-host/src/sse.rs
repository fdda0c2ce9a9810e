//! The client's side of the legacy HTTP+SSE transport of MCP 2024-11-05, which rmcp no longer has.
//!
//! One GET stays open for the server's messages. Its first event names the URL to which the client posts its own.

use anyhow::{Context, Result, ensure};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue};
use reqwest::{Client, RequestBuilder, Response};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use url::Url;

const PIPE_SIZE: usize = 64 << 10;

#[derive(Debug, Clone)]
pub struct Server {
    pub url: Url,
    /// As configured.
    pub headers: HeaderMap,
    pub rules: Rules,
}

#[derive(Debug, Clone, Copy)]
pub struct Rules {
    /// The request that opens the stream.
    pub open: fn(&Server, &Client) -> RequestBuilder,
    /// The request that carries a message to the endpoint which the server named.
    pub post: fn(&Server, &Client, Url) -> Result<RequestBuilder>,
}

impl Default for Rules {
    fn default() -> Self {
        Self { open, post }
    }
}

pub fn open(server: &Server, http: &Client) -> RequestBuilder {
    let mut headers = server.headers.clone();
    headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
    http.get(server.url.clone()).headers(headers)
}

pub fn post(server: &Server, http: &Client, endpoint: Url) -> Result<RequestBuilder> {
    ensure!(endpoint.origin() == server.url.origin(), "it asks for messages at another origin");
    let mut headers = server.headers.clone();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    Ok(http.post(endpoint).headers(headers))
}

impl Server {
    /// Returns a pipe that carries one message on each line, as stdio does. Dropping it closes the stream.
    pub async fn connect(&self, http: &Client) -> Result<DuplexStream> {
        let response = (self.rules.open)(self, http).send().await?;
        ensure!(response.status().is_success(), "it answered {}", response.status());
        let mut events = Events { response, unread: Vec::new() };
        let endpoint = events.next("endpoint").await?;
        let post = (self.rules.post)(self, http, events.response.url().join(&endpoint)?)?;

        let (near, far) = tokio::io::duplex(PIPE_SIZE);
        let (from_client, mut to_client) = tokio::io::split(far);
        let inbound = async move {
            while let Ok(data) = events.next("message").await {
                let message: Value = serde_json::from_str(&data)?;
                to_client.write_all(format!("{message}\n").as_bytes()).await?;
            }
            anyhow::Ok(())
        };
        let outbound = async move {
            let mut lines = BufReader::new(from_client).lines();
            while let Some(line) = lines.next_line().await? {
                let post = post.try_clone().context("the request cannot be repeated")?;
                post.body(line).send().await?.error_for_status()?;
            }
            anyhow::Ok(())
        };
        tokio::spawn(async move {
            if let Err(error) = tokio::select! { ended = inbound => ended, ended = outbound => ended } {
                eprintln!("An HTTP+SSE connection has ended: {error:#}");
            }
        });
        Ok(near)
    }
}

struct Events {
    response: Response,
    unread: Vec<u8>,
}

impl Events {
    /// The data of the next event of this type.
    async fn next(&mut self, wanted: &str) -> Result<String> {
        let (mut kind, mut data) = (None, Vec::new());
        loop {
            let line = self.line().await?;
            match line.split_once(':') {
                Some(("event", value)) => kind = Some(value.trim().to_owned()),
                Some(("data", value)) => data.push(value.trim().to_owned()),
                _ if !line.is_empty() => {}
                _ if kind.as_deref().unwrap_or("message") == wanted && !data.is_empty() => {
                    return Ok(data.join("\n"));
                }
                _ => (kind, data) = (None, Vec::new()),
            }
        }
    }

    async fn line(&mut self) -> Result<String> {
        loop {
            if let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                let line = Vec::from_iter(self.unread.drain(..=end));
                return Ok(String::from_utf8_lossy(&line).trim_end().into());
            }
            self.unread.extend(self.response.chunk().await?.context("the stream of events has ended")?);
        }
    }
}
