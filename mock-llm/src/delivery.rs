//! Sends an answer frame by frame, pausing a held call and witnessing the end.

use std::convert::Infallible;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use tokio::sync::mpsc;

use crate::api::Frames;
use crate::event::Event;
use crate::model::Model;
use crate::script::Decision;

pub(crate) async fn deliver(
    model: Model,
    request: u64,
    decision: Decision,
    frames: Frames,
    stream_type: Option<&'static str>,
) -> Response {
    let (sender, mut receiver) = mpsc::channel(1);
    // A task of its own outlives the connection, so the witness hears the end even if the client leaves.
    tokio::spawn(async move {
        send(&sender, frames.opening).await;
        if let Some(hold) = &decision.hold {
            // Room in the channel means that the connection has taken all that came before.
            drop(sender.reserve().await);
            model.witness(Event::Holding { token: hold.token.clone() });
            tokio::select! {
                () = model.released(hold) => {}
                () = sender.closed() => {}
            }
        }
        send(&sender, frames.middle).await;
        model.witness(Event::Replied { request, token: decision.token, answer: decision.answer });
        send(&sender, frames.closing).await;
    });

    if let Some(stream_type) = stream_type {
        let frames = futures::stream::poll_fn(move |context| {
            receiver.poll_recv(context).map(|frame| frame.map(Ok::<_, Infallible>))
        });
        let headers = [(CONTENT_TYPE, stream_type), (CACHE_CONTROL, "no-cache")];
        (headers, Body::from_stream(frames)).into_response()
    } else {
        ([(CONTENT_TYPE, "application/json")], receiver.recv().await.unwrap_or_default()).into_response()
    }
}

async fn send(sender: &mpsc::Sender<String>, frames: Vec<String>) {
    for frame in frames {
        if sender.send(frame).await.is_err() {
            return;
        }
    }
}
