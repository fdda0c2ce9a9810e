//! A model with a record of its events, and requests to send it.

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::http::Request;
use axum::response::Response;
use hostproof_mock_llm::{Answer, Api, Call, DEFAULT_TEXT, Event, Model, Reply};
use serde_json::{Value, json};
use tokio::sync::watch;
use tower::ServiceExt;

pub const TOKEN: &str = "hp0123456789ab";
pub const PROMPT: &str = "Show the counter. hp0123456789ab";
pub const APIS: [Api; 3] = [Api::Chat, Api::Responses, Api::Messages];

pub struct Mock {
    pub model: Model,
    pub events: watch::Receiver<Vec<Event>>,
}

impl Mock {
    pub fn new(replies: Vec<Reply>) -> Self {
        let (sender, events) = watch::channel(Vec::new());
        let sender = Arc::new(sender);
        let model = Model::new(move |event| sender.send_modify(|events| events.push(event)));
        model.script(TOKEN, replies);
        Self { model, events }
    }

    pub async fn send(&self, request: Request<Body>) -> Response {
        self.model.router().oneshot(request).await.unwrap()
    }

    pub async fn post(&self, api: Api, body: &Value) -> Response {
        self.send(Request::post(path(api)).body(body.to_string().into()).unwrap()).await
    }

    /// The token and answer that the witness heard for a Chat Completions request.
    pub async fn ask(&self, body: &Value) -> (Option<String>, Answer) {
        self.ask_in(Api::Chat, body).await
    }

    pub async fn ask_in(&self, api: Api, body: &Value) -> (Option<String>, Answer) {
        text_of(self.post(api, body).await).await;
        match self.events.borrow().as_slice() {
            [.., Event::Request(asked), Event::Replied { request, token, answer }] => {
                assert_eq!((asked.number, &asked.token), (*request, token));
                (token.clone(), answer.clone())
            }
            other => panic!("no request and reply in {other:#?}"),
        }
    }

    pub fn count(&self, wanted: fn(&Event) -> bool) -> usize {
        self.events.borrow().iter().filter(|event| wanted(event)).count()
    }

    pub async fn wait_for(&self, count: usize, wanted: fn(&Event) -> bool) {
        let enough = |events: &Vec<Event>| events.iter().filter(|event| wanted(event)).count() >= count;
        self.events.clone().wait_for(enough).await.unwrap();
    }
}

pub fn path(api: Api) -> &'static str {
    match api {
        Api::Chat => "/v1/chat/completions",
        Api::Responses => "/v1/responses",
        Api::Messages => "/v1/messages",
        Api::Gemini => "/v1beta/models/mock:generateContent",
        Api::Ollama => "/api/chat",
    }
}

pub async fn text_of(response: Response) -> String {
    String::from_utf8(to_bytes(response.into_body(), usize::MAX).await.unwrap().into()).unwrap()
}

pub fn call(tool: &str) -> Call {
    Call { server: "demo".into(), tool: tool.into(), mark: Some(format!("[demo/{tool}]")), ..Call::default() }
}

pub fn say(text: &str) -> Reply {
    Reply::Text(text.into())
}

pub fn said(text: &str) -> (Option<String>, Answer) {
    (Some(TOKEN.into()), Answer::Text { text: text.into() })
}

pub fn called(name: &str) -> (Option<String>, Answer) {
    (Some(TOKEN.into()), Answer::Call { name: name.into(), arguments: json!({}) })
}

pub fn not_offered(tool: &str) -> (Option<String>, Answer) {
    (Some(TOKEN.into()), Answer::NotOffered { tool: tool.into() })
}

pub fn unscripted() -> (Option<String>, Answer) {
    (None, Answer::Text { text: DEFAULT_TEXT.into() })
}

/// A Chat Completions body. Messages are (role, text). Tools named `demo_*` carry their mark.
pub fn chat(messages: &[(&str, &str)], tools: &[&str]) -> Value {
    let tool = |name: &&str| {
        let description = name.strip_prefix("demo_").map(|tool| format!("A tool. [demo/{tool}]"));
        json!({ "type": "function", "function": { "name": name, "description": description } })
    };
    json!({
        "messages": Vec::from_iter(messages.iter().map(|(role, text)| json!({ "role": role, "content": text }))),
        "tools": Vec::from_iter(tools.iter().map(tool)),
    })
}

/// The prompt with the tool `demo_show`, in any API.
pub fn first_request(api: Api, stream: bool) -> Value {
    let messages = json!([{ "role": "user", "content": PROMPT }]);
    let tools = json!([{ "name": "demo_show", "description": "[demo/show]" }]);
    let mut body = match api {
        Api::Chat | Api::Ollama => chat(&[("user", PROMPT)], &["demo_show"]),
        Api::Gemini => json!({ "contents": [{ "parts": [{ "text": PROMPT }] }] }),
        Api::Responses => json!({ "input": messages, "tools": tools }),
        Api::Messages => json!({ "messages": messages, "tools": tools }),
    };
    body["stream"] = stream.into();
    body
}
