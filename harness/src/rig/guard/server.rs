//! The guard's connections: plain requests, CONNECT tunnels and TLS, each reduced to a request and its full URL.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::response::{IntoResponse, Response};
use hostproof_evidence::journal::Party;
use http::{Method, StatusCode, header};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::authority::Authority;
use super::routes::Routes;
use super::sender::may_be_browser;

type Request = http::Request<Incoming>;

const TLS_HANDSHAKE: u8 = 0x16;

pub struct Server {
    pub authority: Authority,
    pub routes: Routes,
    pub stopped: CancellationToken,
}

impl Server {
    /// Runs `task` until the guard stops. A connection's error concerns only its client.
    pub fn spawn(&self, task: impl Future<Output = Result<()>> + Send + 'static) {
        tokio::spawn(self.stopped.clone().run_until_cancelled_owned(task));
    }

    pub async fn accept(self: Arc<Self>, listener: TcpListener) -> Result<()> {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                // Out of file descriptors, until some connection closes.
                tokio::time::sleep(Duration::from_millis(10)).await;
                continue;
            };
            let _ = stream.set_nodelay(true);
            let server = self.clone();
            self.spawn(serve(stream, move |request| server.clone().answer_as_proxy(request)));
        }
    }

    async fn answer_as_proxy(self: Arc<Self>, request: Request) -> Response {
        if request.method() == Method::CONNECT {
            return self.open_tunnel(request);
        }
        // A request without a scheme was sent to the guard itself, and not through it.
        let origin = match (request.uri().scheme_str(), request.uri().authority()) {
            (Some(scheme), Some(authority)) => format!("{scheme}://{authority}"),
            _ => format!("http://{}", self.routes.address()),
        };
        self.answer(origin, request).await
    }

    fn open_tunnel(self: Arc<Self>, request: Request) -> Response {
        let authority = request.uri().authority().map(ToString::to_string).unwrap_or_default();
        let Ok(url) = Url::parse(&format!("https://{authority}")) else {
            return StatusCode::BAD_REQUEST.into_response();
        };
        // Only the request inside the tunnel shows whether it is the browser's own. It is refused there.
        if !self.routes.may_answer_for(&url) && !may_be_browser(&url, request.headers()) {
            return self.routes.refuse(Party::Host, &Method::CONNECT, &url);
        }
        let host = url.host_str().unwrap_or_default().to_owned();
        self.spawn(self.clone().serve_tunnel(request, authority, host));
        StatusCode::OK.into_response()
    }

    async fn serve_tunnel(self: Arc<Self>, request: Request, authority: String, host: String) -> Result<()> {
        let mut stream = BufReader::new(TokioIo::new(hyper::upgrade::on(request).await?));
        // `ws://` comes through a tunnel too, so the port does not tell.
        if stream.fill_buf().await?.first() == Some(&TLS_HANDSHAKE) {
            let stream = self.authority.acceptor(&host)?.accept(stream).await?;
            serve(stream, move |request| self.clone().answer(format!("https://{authority}"), request)).await
        } else {
            serve(stream, move |request| self.clone().answer(format!("http://{authority}"), request)).await
        }
    }

    async fn answer(self: Arc<Self>, origin: String, request: Request) -> Response {
        let upgrade = request.headers().get(header::UPGRADE);
        let is_websocket = upgrade.is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"));
        let origin = match origin.strip_prefix("http") {
            Some(rest) if is_websocket => format!("ws{rest}"),
            _ => origin,
        };
        let path =
            request.uri().path_and_query().map(|path| path.as_str()).filter(|path| path.starts_with('/'));
        match Url::parse(&format!("{origin}{}", path.unwrap_or("/"))) {
            Ok(url) => {
                let (head, body) = request.into_parts();
                self.routes.answer(&url, head, axum::body::Body::new(body)).await
            }
            Err(_) => StatusCode::BAD_REQUEST.into_response(),
        }
    }
}

async fn serve<Answer: Future<Output = Response> + Send>(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    answer: impl Fn(Request) -> Answer + Send,
) -> Result<()> {
    let service = service_fn(move |request| {
        let answer = answer(request);
        async move { Ok::<_, Infallible>(answer.await) }
    });
    Ok(http1::Builder::new().serve_connection(TokioIo::new(stream), service).with_upgrades().await?)
}
