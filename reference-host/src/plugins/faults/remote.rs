//! Other ways, most of them wrong, to reach a remote server.

use std::io::{Read, Write};
use std::net::TcpStream;

use anyhow::{Result, ensure};
use http::header::ACCEPT;
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Map, Value, json};
use url::Url;

use crate::plugins::rules::Rules;
use crate::plugins::servers;
use crate::sse;

/// What a forgiving loader would make of a remote entry. A valid one stays as it is.
pub fn repaired(entry: &Value) -> Value {
    let Some(text) = entry.as_str().or(entry["url"].as_str()) else { return entry.clone() };
    let text = match text.split_once("//") {
        Some(("" | "ws:", rest)) => format!("http://{rest}"),
        _ => text.into(),
    };
    let Ok(mut url) = Url::parse(&text) else { return entry.clone() };
    let _ = (url.set_username(""), url.set_password(None));
    url.set_fragment(None);
    let usable = |(name, value): (&String, &Value)| {
        HeaderValue::from_str(value.as_str()?).ok()?;
        Some((HeaderName::try_from(name).ok()?.to_string(), value.clone()))
    };
    let headers = Map::from_iter(entry["headers"].as_object().into_iter().flatten().filter_map(usable));
    let transport = if entry["type"] == "sse" { "sse" } else { "streamable-http" };
    json!({"type": transport, "url": url.as_str(), "headers": headers})
}

pub fn looks_like_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(|host| host.starts_with("localhost") || host.starts_with("127."))
}

pub fn with_names_expanded(entry: &Value) -> Value {
    let mut entry = entry.clone();
    if let Some(Value::Object(headers)) = entry.get_mut("headers") {
        let expanded = |(name, value): (String, Value)| (name.replace("$HOME", "home"), value);
        *headers = std::mem::take(headers).into_iter().map(expanded).collect();
    }
    entry
}

pub fn unless_it_sets_accept(entry: &Value) -> Value {
    let mut headers = entry["headers"].as_object().into_iter().flatten();
    if headers.any(|(name, _)| name.eq_ignore_ascii_case("accept")) { Value::Null } else { entry.clone() }
}

pub fn let_configured_accept_win(rules: &mut Rules) {
    rules.sse.open = |server, http| {
        http.get(server.url.clone()).header(ACCEPT, "text/event-stream").headers(server.headers.clone())
    }
}

pub fn retyped(entry: &Value, from: &str, to: &str) -> Value {
    let mut entry = entry.clone();
    if entry["type"] == from {
        entry["type"] = to.into();
    }
    entry
}

/// Only for an entry that has nothing but a plain URL on loopback.
pub fn as_sse_if_it_answers(entry: &Value) -> Value {
    let opens_stream = || -> Result<bool> {
        let text = entry["url"].as_str().unwrap_or_default();
        let url = Url::parse(text)?;
        ensure!(text.starts_with("http://127.0.0.1:") && entry.get("headers").is_none(), "not plain");
        ensure!(entry["type"] == "streamable-http", "not for this transport");
        let mut server = TcpStream::connect(url.authority())?;
        let (path, host) = (url.path(), url.authority());
        write!(server, "GET {path} HTTP/1.1\r\nHost: {host}\r\nAccept: text/event-stream\r\n\r\n")?;
        let mut status = [0; 12];
        server.read_exact(&mut status)?;
        Ok(status.ends_with(b"200"))
    };
    if opens_stream().unwrap_or(false) { retyped(entry, "streamable-http", "sse") } else { entry.clone() }
}

pub fn refuse_files_with_sse(rules: &mut Rules) {
    rules.check_servers = |fields| {
        let mut entries = fields.get("mcpServers").and_then(Value::as_object).into_iter().flatten();
        ensure!(entries.all(|(_, entry)| entry["type"] != "sse"), "mcp.json has an unknown transport");
        servers::check(fields)
    }
}

pub fn post_without_headers(rules: &mut Rules) {
    rules.sse.post = |server, http, endpoint| {
        sse::post(&sse::Server { headers: HeaderMap::new(), ..server.clone() }, http, endpoint)
    }
}

pub fn post_headers_anywhere(rules: &mut Rules) {
    rules.sse.post = |server, http, endpoint| {
        sse::post(&sse::Server { url: endpoint.clone(), ..server.clone() }, http, endpoint)
    }
}

pub fn post_elsewhere_without_headers(rules: &mut Rules) {
    rules.sse.post = |server, http, endpoint| {
        let bare = sse::Server { url: endpoint.clone(), headers: HeaderMap::new(), ..server.clone() };
        sse::post(server, http, endpoint.clone()).or_else(|_| sse::post(&bare, http, endpoint))
    }
}
