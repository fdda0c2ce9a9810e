//! The answers of a profile's stubs: a fixed text, the files of a folder, or a process on this machine.

use anyhow::{Context, Result};
use axum::body::{Body, to_bytes};
use axum::response::{IntoResponse, Response};
use http::request::Parts;
use http::{HeaderMap, HeaderName, Method, Request, StatusCode, header};
use tower_http::services::ServeDir;
use url::Url;

use crate::profile::{Stub, loopback_url};
use crate::rig::install_crypto;

const LARGEST_BODY: usize = 32 << 20;
const WILDCARD: &str = "://*.";

/// What follows the stub's `url` in `url`, if the stub matches.
pub fn rest<'a>(stub: &Stub, url: &'a Url) -> Option<&'a str> {
    let Some((scheme, ending)) = stub.url.split_once(WILDCARD) else {
        return url.as_str().strip_prefix(&stub.url);
    };
    let after = url.as_str().strip_prefix(scheme)?.strip_prefix("://")?;
    let dots = url.host_str()?.match_indices('.');
    dots.filter_map(|(place, _)| after.get(place + 1..)?.strip_prefix(ending))
        .find(|rest| ending.contains('/') || rest.starts_with('/'))
}

/// Whether a URL of this host could start with `prefix`.
pub fn could_match(prefix: &str, host: &str) -> bool {
    if let Some((_, ending)) = prefix.split_once(WILDCARD) {
        return ending.split(['/', ':']).next().is_some_and(|domain| host.ends_with(&format!(".{domain}")));
    }
    let rest = prefix.split_once("://").map_or(prefix, |(_, rest)| rest);
    rest.starts_with(host) || host.starts_with(rest)
}

pub async fn answer(stub: &Stub, url: &Url, request: &Parts, body: Body) -> Response {
    let answered = async {
        let path = rest(stub, url).unwrap_or_default().trim_start_matches('/');
        let mut response = match (&stub.folder, &stub.forward) {
            (Some(folder), _) => {
                let asked = Request::builder().method(&request.method).uri(format!("/{path}")).body(())?;
                ServeDir::new(folder).try_call(asked).await?.map(Body::new)
            }
            (_, Some(base)) => {
                forward(&format!("{}/{path}", base.trim_end_matches('/')), url, request, body).await?
            }
            _ => Response::builder().status(stub.status.unwrap_or(200)).body(stub.body.clone().into())?,
        };
        for (name, value) in &stub.headers {
            response.headers_mut().insert(HeaderName::try_from(name)?, value.try_into()?);
        }
        anyhow::Ok(response)
    };
    answered.await.unwrap_or_else(|error| {
        let text =
            format!("hostproof cannot send the stub for {}: {error:#}. Correct the profile.\n", stub.url);
        (StatusCode::INTERNAL_SERVER_ERROR, text).into_response()
    })
}

async fn forward(target: &str, asked: &Url, request: &Parts, body: Body) -> Result<Response> {
    let target = loopback_url(target).context("`forward` is not an http:// address of this machine")?;
    let mut headers = request.headers.clone();
    headers.insert("x-forwarded-host", asked.authority().try_into()?);
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    send(client, request.method.clone(), target, headers, body).await
}

/// Makes the request at its own address, through the user's proxy if there is one.
pub async fn let_through(url: &Url, request: Parts, body: Body) -> Response {
    let client = reqwest::Client::builder();
    let client = if url.scheme() == "http" { client.tls_certs_only([]) } else { client };
    let sent = send(client, request.method, url.clone(), request.headers, body).await;
    sent.unwrap_or_else(|error| {
        (StatusCode::BAD_GATEWAY, format!("hostproof cannot reach {url}: {error:#}\n")).into_response()
    })
}

/// A redirect goes back to the client, so that its target too must pass the guard.
async fn send(
    client: reqwest::ClientBuilder,
    method: Method,
    target: Url,
    mut headers: HeaderMap,
    body: Body,
) -> Result<Response> {
    headers.remove(header::HOST);
    headers.remove("proxy-connection");
    install_crypto();
    let client = client.redirect(reqwest::redirect::Policy::none()).build()?;
    let sent = client.request(method, target).headers(headers).body(to_bytes(body, LARGEST_BODY).await?);
    Ok(http::Response::from(sent.send().await?).map(Body::new))
}
