//! The HTTP routes, and the errors for what they cannot serve.

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use tower_http::cors::CorsLayer;

use crate::MODEL_NAME;
use crate::api::{Conversation, Turn, tokens};
use crate::delivery::deliver;
use crate::event::{self, Api, Event};
use crate::model::Model;

/// The largest request body, in bytes.
pub const BODY_LIMIT: usize = 32 << 20;

impl Model {
    /// The three APIs and the list of models, under `/v1`. Serve it on loopback only: it asks for no key.
    pub fn router(&self) -> axum::Router {
        routes(self.clone())
    }
}

fn routes(model: Model) -> Router {
    let serve = |api| post(move |State(model), request| answer(model, api, request));
    Router::new()
        .route("/v1/chat/completions", serve(Api::Chat))
        .route("/v1/responses", serve(Api::Responses))
        .route("/v1/messages", serve(Api::Messages))
        .route("/v1/messages/count_tokens", post(count_tokens))
        .route("/v1/models", get(list_models))
        .route(&format!("/v1/models/{MODEL_NAME}"), get(async || Json(model_entry())))
        .fallback(|State(model), request| misdirected(model, StatusCode::NOT_FOUND, request))
        .method_not_allowed_fallback(|State(model), request| {
            misdirected(model, StatusCode::METHOD_NOT_ALLOWED, request)
        })
        .layer(DefaultBodyLimit::max(BODY_LIMIT))
        // Some hosts call the model from their page, with headers of their own.
        .layer(CorsLayer::very_permissive().allow_private_network(true))
        .with_state(model)
}

async fn answer(model: Model, api: Api, request: Request) -> Response {
    let Received { body, conversation, input_tokens } = match receive(api, request).await {
        Ok(received) => received,
        Err(refusal) => return refusal.send(&model),
    };
    let number = model.next_number();
    let decision = model.decide(number, &conversation);
    let streamed = body["stream"] == true;
    let frames = api.write(&Turn::new(number, &body, input_tokens, decision.outputs.clone()), streamed);
    let Conversation { tools, messages, .. } = conversation;
    let token = decision.token.clone();
    model.witness(Event::Request(event::Request { number, api, token, tools, messages, body }));
    deliver(model, number, decision, frames, streamed).await
}

async fn count_tokens(State(model): State<Model>, request: Request) -> Response {
    match receive(Api::Messages, request).await {
        Ok(received) => Json(json!({ "input_tokens": received.input_tokens })).into_response(),
        Err(refusal) => refusal.send(&model),
    }
}

/// Has the fields of both vendors, who share the path.
async fn list_models() -> Json<Value> {
    Json(json!({
        "object": "list",
        "data": [model_entry()],
        "has_more": false,
        "first_id": MODEL_NAME,
        "last_id": MODEL_NAME,
    }))
}

fn model_entry() -> Value {
    json!({
        "id": MODEL_NAME,
        "object": "model",
        "created": 0,
        "owned_by": "hostproof",
        "type": "model",
        "display_name": MODEL_NAME,
        "created_at": "1970-01-01T00:00:00Z",
    })
}

async fn misdirected(model: Model, status: StatusCode, request: Request) -> Response {
    let path = request.uri().path().to_owned();
    let anthropic = request.headers().contains_key("anthropic-version") || path.ends_with("/messages");
    let reason = format!(
        "{} {path} is not served; use POST /v1/chat/completions, /v1/responses or /v1/messages, or GET /v1/models",
        request.method()
    );
    Refusal { api: if anthropic { Api::Messages } else { Api::Chat }, path, status, reason }.send(&model)
}

struct Received {
    body: Value,
    conversation: Conversation,
    input_tokens: usize,
}

async fn receive(api: Api, request: Request) -> Result<Received, Refusal> {
    let path = request.uri().path().to_owned();
    let refuse = |status, reason| Refusal { api, path: path.clone(), status, reason };
    let bytes = Bytes::from_request(request, &()).await.map_err(|rejection| match rejection.status() {
        status @ StatusCode::PAYLOAD_TOO_LARGE => {
            refuse(status, format!("the body is over the limit of {} MiB", BODY_LIMIT >> 20))
        }
        status => refuse(status, rejection.body_text()),
    })?;
    let body = serde_json::from_slice(&bytes)
        .map_err(|error| refuse(StatusCode::BAD_REQUEST, format!("the body is not plain JSON: {error}")))?;
    let conversation = api.read(&body).map_err(|error| refuse(StatusCode::BAD_REQUEST, error.to_string()))?;
    Ok(Received { body, conversation, input_tokens: tokens(bytes.len()) })
}

struct Refusal {
    api: Api,
    path: String,
    status: StatusCode,
    reason: String,
}

impl Refusal {
    fn send(self, model: &Model) -> Response {
        let Self { api, path, status, reason } = self;
        let body = api.error(status, &reason);
        model.witness(Event::Refused { path, status: status.as_u16(), reason });
        (status, Json(body)).into_response()
    }
}
