//! The options that say where the app's server is, and what lets a client in.

use std::ffi::OsStr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::TypedValueParser;
use clap::error::ErrorKind;
use hostproof_evidence::redact::Redactor;
use hostproof_harness::app::{self, Address, OAuth, Remote};
use hostproof_harness::profile::Seconds;
use hostproof_harness::rig;
use http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

#[derive(clap::Args)]
pub struct ServerArgs {
    /// A server that is running or starting, over Streamable HTTP
    #[arg(long, group = "server", value_parser = UrlParser)]
    pub url: Option<Url>,
    /// Send this header to that server (repeatable). Its value is hidden in the evidence
    #[arg(long, value_name = "'NAME: VALUE'", conflicts_with = "command")]
    header: Vec<String>,
    /// Sign in to that server with OAuth, in a browser of your own
    #[arg(long, conflicts_with = "command")]
    oauth: bool,
    /// The id of a client that is registered already [default: register one]
    #[arg(long, value_name = "ID", requires = "oauth")]
    oauth_client: Option<String>,
    /// The port in that client's address, http://127.0.0.1:PORT/callback [default: any]
    #[arg(long, value_name = "PORT", requires = "oauth")]
    oauth_port: Option<u16>,
    /// How long the server may take to start, such as 90 or 5m [default: 2m for a command, 30s for a URL]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    start_timeout: Option<Duration>,
    /// Pass this variable of your environment to the server (repeatable)
    #[arg(long, value_name = "NAME", conflicts_with = "url")]
    pub env: Vec<String>,
    /// The command that starts a server over stdio
    #[arg(last = true, group = "server")]
    pub command: Vec<String>,
}

/// Unlike clap's own parsers, it does not quote a bad value, which may hold a token.
#[derive(Clone)]
struct UrlParser;

impl TypedValueParser for UrlParser {
    type Value = Url;

    fn parse_ref(
        &self,
        command: &clap::Command,
        _: Option<&clap::Arg>,
        text: &OsStr,
    ) -> Result<Url, clap::Error> {
        let url = text.to_str().and_then(|text| Url::parse(text).ok());
        url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            let message = "--url is not an HTTP URL: write it in full, like http://127.0.0.1:3001/mcp\n";
            clap::Error::raw(ErrorKind::ValueValidation, message).with_cmd(command)
        })
    }
}

fn parse_time(text: &str) -> Result<Duration, &'static str> {
    let written = text.parse::<f64>().map_or_else(|_| text.into(), serde_json::Value::from);
    let time = serde_json::from_value(written).ok().map(Seconds::duration);
    time.filter(|time| !time.is_zero()).ok_or("give a number of seconds, or a time such as 90s or 5m")
}

impl ServerArgs {
    /// No message here quotes a value, which may be a secret.
    pub fn address(&self) -> Result<Address> {
        for name in &self.env {
            let shown = name.split('=').next().unwrap_or_default();
            ensure!(
                shown == name,
                "--env takes a name alone: set {shown} in your environment, and give --env {shown}"
            );
            ensure!(
                std::env::var_os(name).is_some(),
                "--env {name}: there is no such variable in your environment"
            );
        }
        let Some(url) = &self.url else { return Ok(Address::Command(self.command.clone())) };
        let mut headers = HeaderMap::new();
        for header in &self.header {
            let parts = split_header(header)
                .and_then(|(name, value)| Some((HeaderName::try_from(name).ok()?, value)));
            let (name, value) = parts.context("write a header as --header 'NAME: VALUE', with the colon")?;
            ensure!(!value.is_empty(), "the header {name} has no value; is a variable of your shell unset?");
            let value = HeaderValue::try_from(value).ok();
            headers.append(
                &name,
                value
                    .with_context(|| format!("the header {name} has a line break or a control character"))?,
            );
        }
        Ok(Address::Url(Remote::new(url.clone(), headers)))
    }

    pub fn oauth(&self) -> Option<OAuth> {
        self.oauth.then(|| OAuth { client_id: self.oauth_client.clone(), port: self.oauth_port.unwrap_or(0) })
    }

    pub fn start_limit(&self) -> Option<Duration> {
        self.start_timeout
    }

    pub fn hide_secrets(&self, redactor: &Redactor) {
        rig::hide_users_values(&self.env, redactor);
        self.url.iter().for_each(|url| app::hide_credentials(url, redactor));
        self.header
            .iter()
            .filter_map(|header| split_header(header))
            .for_each(|(_, value)| app::hide_header(value, redactor));
    }

    /// These options without their secrets, and without the command.
    pub fn words(&self) -> Vec<String> {
        let options = [
            ("--url", self.url.as_ref().map(app::without_credentials)),
            ("--oauth-client", self.oauth_client.clone()),
            ("--oauth-port", self.oauth_port.map(|port| port.to_string())),
            ("--start-timeout", self.start_timeout.map(|time| time.as_secs_f64().to_string())),
        ];
        let headers = self
            .header
            .iter()
            .map(|it| ("--header", split_header(it).map(|(name, _)| format!("{name}: {}", app::HIDDEN))));
        let all = options
            .into_iter()
            .chain(headers)
            .chain(self.env.iter().map(|name| ("--env", Some(name.clone()))));
        let words = all.filter_map(|(name, value)| Some([name.into(), value?])).flatten();
        words.chain(self.oauth.then(|| "--oauth".into())).collect()
    }
}

fn split_header(header: &str) -> Option<(&str, &str)> {
    header.split_once(':').map(|(name, value)| (name.trim(), value.trim()))
}
