//! Serves each route, and gives the errors for what cannot be served.

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, Request, State};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::{Value, json};
use tower_http::cors::CorsLayer;

use crate::api::{Conversation, Malformed, Turn, tokens};
use crate::delivery::deliver;
use crate::event::{self, Api, Event};
use crate::model::Model;
use crate::routes::Route;
use crate::{MODEL_NAME, embeddings, guarantees, listings, store};

/// The largest request body, in bytes.
pub const BODY_LIMIT: usize = 32 << 20;
/// Hosts ask whether it is new enough for tools.
const OLLAMA_VERSION: &str = "0.20.0";

impl Model {
    /// Serve it on loopback only: it asks for no key.
    pub fn router(&self) -> Router {
        Router::new()
            .fallback(receive)
            .layer(DefaultBodyLimit::max(BODY_LIMIT))
            // Some hosts call the model from their page, with headers of their own.
            .layer(CorsLayer::very_permissive().allow_private_network(true))
            .with_state(self.clone())
    }
}

struct Refusal(StatusCode, String);

impl From<Malformed> for Refusal {
    fn from(malformed: Malformed) -> Self {
        Self(StatusCode::BAD_REQUEST, malformed.to_string())
    }
}

fn unknown(id: &str) -> Refusal {
    Refusal(StatusCode::NOT_FOUND, format!("nothing is stored under the id {id}"))
}

async fn receive(State(model): State<Model>, request: Request) -> Response {
    let (method, path) = (request.method().clone(), request.uri().path().to_owned());
    let is_google = request.headers().contains_key("x-goog-api-key");
    let (api, served) = match Route::find(&method, &path, is_google) {
        Some(route) => (route.api(), serve(&model, route, request).await),
        None => {
            let is_anthropic =
                request.headers().contains_key("anthropic-version") || path.ends_with("/messages");
            let is_known = [Method::GET, Method::POST]
                .iter()
                .any(|other| Route::find(other, &path, is_google).is_some());
            let status = if is_known { StatusCode::METHOD_NOT_ALLOWED } else { StatusCode::NOT_FOUND };
            let reason = format!(
                "{method} {path} is not served; use POST /v1/chat/completions, /v1/responses, /v1/messages, \
                 /v1beta/models/{MODEL_NAME}:generateContent or /api/chat"
            );
            (if is_anthropic { Api::Messages } else { Api::Chat }, Err(Refusal(status, reason)))
        }
    };
    served.unwrap_or_else(|Refusal(status, reason)| {
        let body = api.error(status, &reason);
        model.witness(Event::Refused { path, status: status.as_u16(), reason });
        (status, Json(body)).into_response()
    })
}

async fn serve(model: &Model, route: Route, request: Request) -> Result<Response, Refusal> {
    let (mut body, input_tokens) = read_body(request).await?;
    let plain = match route {
        Route::Answer(api) => {
            if api == Api::Responses {
                model.store().recall(&mut body).map_err(|id| unknown(&id))?;
            }
            let streamed = body["stream"].as_bool().unwrap_or(api == Api::Ollama);
            let name = body["model"].as_str().unwrap_or(MODEL_NAME).to_owned();
            return answer(model, Asked { api, body, input_tokens, name, streamed }).await;
        }
        Route::Gemini { model: name, streamed } => {
            return answer(model, Asked { api: Api::Gemini, body, input_tokens, name, streamed }).await;
        }
        Route::CountTokens(Api::Gemini) => json!({ "totalTokens": input_tokens }),
        Route::CountTokens(Api::Responses) => {
            json!({ "object": "response.input_tokens", "input_tokens": input_tokens })
        }
        Route::CountTokens(api) => api.read(&body).map(|_| json!({ "input_tokens": input_tokens }))?,
        Route::Embed(api) => embeddings::embed(api, &body)?,
        Route::Models(api) => listings::models(api),
        Route::Model(api, name) => listings::model(api, &name),
        Route::OllamaModel => listings::model(Api::Ollama, MODEL_NAME),
        Route::OllamaVersion => json!({ "version": OLLAMA_VERSION }),
        Route::Compact => store::compaction(model.next_number(), &body["input"]),
        Route::StoredResponse(id) => model.store().response(&id).ok_or_else(|| unknown(&id))?,
        Route::NewConversation => model.store().begin_conversation(&body["items"]),
        Route::Conversation(id) => {
            model.store().items(&id).map(|_| store::conversation(&id)).ok_or_else(|| unknown(&id))?
        }
        Route::Items(id) => store::list(model.store().items(&id).ok_or_else(|| unknown(&id))?),
        Route::AddItems(id) => {
            let added = store::items_of(&body["items"]);
            model.store().items(&id).ok_or_else(|| unknown(&id))?.extend(added.clone());
            store::list(&added)
        }
    };
    Ok(Json(plain).into_response())
}

/// The body, and its size in tokens.
async fn read_body(request: Request) -> Result<(Value, usize), Refusal> {
    let bytes = Bytes::from_request(request, &()).await.map_err(|rejection| match rejection.status() {
        status @ StatusCode::PAYLOAD_TOO_LARGE => {
            Refusal(status, format!("the body is over the limit of {} MiB", BODY_LIMIT >> 20))
        }
        status => Refusal(status, rejection.body_text()),
    })?;
    let body = serde_json::from_slice(if bytes.is_empty() { b"{}" } else { &bytes })
        .map_err(|error| Refusal(StatusCode::BAD_REQUEST, format!("the body is not plain JSON: {error}")))?;
    Ok((body, tokens(bytes.len())))
}

struct Asked {
    api: Api,
    body: Value,
    input_tokens: usize,
    /// Of the model.
    name: String,
    streamed: bool,
}

async fn answer(
    model: &Model,
    Asked { api, body, input_tokens, name, streamed }: Asked,
) -> Result<Response, Refusal> {
    let conversation = api.read(&body)?;
    let number = model.next_number();
    let decision = model.decide(number, &conversation);
    let outputs =
        decision.outputs.iter().map(|output| guarantees::keep(&conversation, output.clone())).collect();
    let turn = Turn::new(number, name, &body, input_tokens, outputs);
    if api == Api::Responses {
        model.store().keep(&body, api.whole(&turn));
    }
    let frames = api.write(&turn, streamed);
    let Conversation { tools, messages, .. } = conversation;
    let token = decision.token.clone();
    model.witness(Event::Request(event::Request { number, api, token, tools, messages, body }));
    Ok(deliver(model.clone(), number, decision, frames, streamed.then(|| api.stream_type())).await)
}
