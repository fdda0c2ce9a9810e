//! What a canary answers: the smallest thing of each kind that a browser really loads.
//!
//! Nothing here may ever be the reason that a load fails, or a leak would look like an enforced policy.

use axum::extract::FromRequestParts;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::{IntoResponse, Response};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, header};
use tokio_util::sync::CancellationToken;
use url::Url;

/// A TrueType font of our own, with one letter: a triangle for "A".
const FONT: &[u8] = include_bytes!("canary.ttf");

/// One grey pixel: the signature, and then a chunk on each line.
const PNG: &[u8] = b"\
    \x89PNG\x0d\x0a\x1a\x0a\
    \0\0\0\x0dIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0\x3a\x7e\x9bU\
    \0\0\0\x0aIDAT\x78\x9c\x63\x68\0\0\0\x82\0\x81\x77\xcd\x72\xb6\
    \0\0\0\0IEND\xaeB\x60\x82\
";

pub async fn answer(url: &Url, request: &mut Parts, stopped: CancellationToken) -> Response {
    if let Ok(upgrade) = WebSocketUpgrade::from_request_parts(request, &()).await {
        let offered = request.headers.get(header::SEC_WEBSOCKET_PROTOCOL).and_then(|list| list.to_str().ok());
        let offered = offered.unwrap_or_default().split(',').map(|name| name.trim().to_owned());
        return upgrade.protocols(offered).on_upgrade(|socket| async move {
            stopped.run_until_cancelled(greet(socket)).await;
        });
    }
    let (kind, body): (_, Vec<u8>) = match url.path().rsplit_once('.').map_or("", |(_, extension)| extension)
    {
        "js" | "mjs" => ("text/javascript", "// canary\n".into()),
        "css" => ("text/css", ".hostproof-canary { color: gray }\n".into()),
        "png" => ("image/png", PNG.into()),
        "wav" => ("audio/wav", silence()),
        // Browsers tell a font's format from its bytes.
        "woff2" | "woff" | "ttf" => ("font/ttf", FONT.into()),
        // The long delay keeps the browser from coming back for more.
        "sse" => ("text/event-stream", "retry: 86400000\ndata: canary\n\n".into()),
        "html" => ("text/html; charset=utf-8", "<!doctype html><title>canary</title><p>canary</p>\n".into()),
        _ => ("text/plain; charset=utf-8", "canary".into()),
    };
    ([(header::CONTENT_TYPE, kind)], body).into_response()
}

/// Lets any origin read the answer, and no cache keep it. Headers that the answer has already are left alone.
pub fn permit_everyone(request: &HeaderMap, response: &mut HeaderMap) {
    let fixed = HeaderValue::from_static;
    // A wildcard does not cover requests with credentials, so repeat what was asked for.
    let echoed = |name| request.get(name).cloned().unwrap_or(fixed("*"));
    for (name, value) in [
        ("access-control-allow-origin", echoed(header::ORIGIN)),
        ("access-control-allow-methods", echoed(header::ACCESS_CONTROL_REQUEST_METHOD)),
        ("access-control-allow-headers", echoed(header::ACCESS_CONTROL_REQUEST_HEADERS)),
        ("access-control-allow-credentials", fixed("true")),
        ("access-control-allow-private-network", fixed("true")),
        ("cross-origin-resource-policy", fixed("cross-origin")),
        ("cache-control", fixed("no-store")),
    ] {
        response.entry(name).or_insert(value);
    }
}

async fn greet(mut socket: WebSocket) {
    if socket.send(Message::text("canary")).await.is_ok() {
        while let Some(Ok(_)) = socket.recv().await {}
    }
}

/// A quarter of a second of 8-bit mono PCM.
fn silence() -> Vec<u8> {
    const RATE: u32 = 8000;
    const SAMPLES: u32 = RATE / 4;
    let (pcm, channels, bytes_per_frame, bits) = (1u16, 1u16, 1u16, 8u16);
    [
        b"RIFF".as_slice(),
        &(36 + SAMPLES).to_le_bytes(),
        b"WAVEfmt ",
        &16u32.to_le_bytes(),
        &pcm.to_le_bytes(),
        &channels.to_le_bytes(),
        &RATE.to_le_bytes(),
        &RATE.to_le_bytes(),
        &bytes_per_frame.to_le_bytes(),
        &bits.to_le_bytes(),
        b"data",
        &SAMPLES.to_le_bytes(),
        &[0x80; SAMPLES as usize],
    ]
    .concat()
}
