//! Where the client reaches a guided run's server.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use hostproof_evidence::redact::Redactor;
use hostproof_fixtures::demo::Demo;
use hostproof_fixtures::script::nonce;
use hostproof_harness::os;
use tokio::net::TcpListener;
use url::Url;

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub struct EndpointArgs {
    /// Serve Streamable HTTP on this loopback port [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The address of your own tunnel to --port, for a client that is not on this machine
    #[arg(long, value_name = "URL", requires = "port", value_parser = parse_public_url)]
    public_url: Option<Url>,
    /// Close the public address, and end the run, after this many minutes
    #[arg(long, value_name = "N", default_value_t = 120, requires = "public_url")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1440))]
    minutes: u16,
    /// Speak MCP on standard input and output, for a client that starts this command itself
    #[arg(long, conflicts_with_all = ["port", "public_url"])]
    pub stdio: bool,
}

fn parse_public_url(text: &str) -> Result<Url, &'static str> {
    let is_plain = |url: &Url| {
        let has_extras = url.query().is_some() || url.fragment().is_some() || !url.username().is_empty();
        matches!(url.scheme(), "https" | "http") && !has_extras && url.password().is_none()
    };
    Url::parse(text)
        .ok()
        .filter(is_plain)
        .ok_or("give an address such as https://name.example, with no query or password")
}

/// Taken before the run's folder is, so that a port in use costs no earlier result.
pub enum Endpoint {
    Stdio(std::fs::File),
    Loopback(std::net::TcpListener),
    Public { listener: std::net::TcpListener, url: Url, secret: String, life: Duration },
}

impl EndpointArgs {
    pub fn open(&self, redactor: &Redactor) -> Result<Endpoint> {
        if self.stdio {
            return Ok(Endpoint::Stdio(os::take_stdout()?));
        }
        let port = self.port.unwrap_or(0);
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .with_context(|| format!("cannot listen on port {port}; choose another with --port"))?;
        listener.set_nonblocking(true)?;
        let Some(url) = self.public_url.clone() else { return Ok(Endpoint::Loopback(listener)) };
        let secret = [nonce(), nonce(), nonce()].concat();
        redactor.hide(&secret, "[secret]");
        Ok(Endpoint::Public {
            listener,
            url,
            secret,
            life: Duration::from_secs(60 * u64::from(self.minutes)),
        })
    }
}

impl Endpoint {
    /// The options that give a later part of the run the same address. A public one gets a new secret.
    pub fn words(&self) -> Result<Vec<String>> {
        let port = |listener: &std::net::TcpListener| {
            listener.local_addr().map(|address| address.port().to_string())
        };
        Ok(match self {
            Self::Stdio(_) => vec!["--stdio".into()],
            Self::Loopback(listener) => vec!["--port".into(), port(listener)?],
            Self::Public { listener, url, .. } => {
                vec!["--port".into(), port(listener)?, "--public-url".into(), url.to_string()]
            }
        })
    }

    /// Prints the address, and serves until the client or the time is gone. The error says which.
    pub async fn serve(self, server: &Demo) -> Result<std::convert::Infallible> {
        match self {
            Self::Stdio(output) => {
                server.serve_stream(tokio::io::stdin(), tokio::fs::File::from_std(output)).await?;
                Err(anyhow!("the client closed the connection"))
            }
            Self::Loopback(listener) => {
                println!("MCP URL http://{}/mcp", listener.local_addr()?);
                server.serve_http(TcpListener::from_std(listener)?);
                std::future::pending().await
            }
            Self::Public { listener, url, secret, life } => {
                println!("MCP URL {}/{secret}/mcp", url.as_str().trim_end_matches('/'));
                server.serve_public(TcpListener::from_std(listener)?, &secret, life);
                tokio::time::sleep(life).await;
                Err(anyhow!("the public address has reached the end of its life, which --minutes sets"))
            }
        }
    }
}
