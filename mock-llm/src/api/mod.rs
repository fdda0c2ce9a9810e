//! The wire formats. Each is read into a [`Conversation`] and written from a [`Turn`].

mod chat;
mod fragments;
mod gemini;
mod messages;
mod ollama;
mod responses;

use std::collections::HashMap;
use std::time::{SystemTime, UNIX_EPOCH};

use axum::http::StatusCode;
use serde_json::{Value, json};

pub(crate) use self::responses::usage as responses_usage;
use crate::event::{Api, Message, Role, Tool};

/// What matters of a request, whichever API it came in.
#[derive(Default)]
pub(crate) struct Conversation {
    pub messages: Vec<Message>,
    pub tools: Vec<Tool>,
    /// The call id of each tool result.
    pub results: Vec<String>,
    /// The id of an earlier response that stands for the history.
    pub continues: Option<String>,
    /// The schema of each tool's arguments, by its name.
    pub schemas: HashMap<String, Value>,
    pub choice: Choice,
    /// If the answer must be JSON: its schema, or null for any.
    pub format: Option<Value>,
    /// The request has the Responses API's tool search, which the host itself runs.
    pub has_search: bool,
    /// The request rules out several calls in one answer.
    pub is_one_call_at_a_time: bool,
}

#[derive(Default)]
pub(crate) enum Choice {
    #[default]
    Free,
    NoTool,
    AnyTool,
    Only(String),
}

impl Conversation {
    /// The tools that `tool_choice` leaves to the model.
    pub fn callable_tools(&self) -> &[Tool] {
        match &self.choice {
            Choice::Free | Choice::AnyTool => &self.tools,
            Choice::NoTool => &[],
            Choice::Only(name) => {
                self.tools.iter().find(|tool| tool.name == *name).map_or(&[], std::slice::from_ref)
            }
        }
    }

    /// Whether the answer is meant for a program: JSON, or the call of one given tool.
    pub fn wants_structure(&self) -> bool {
        self.format.is_some() || matches!(self.choice, Choice::Only(_))
    }

    fn say(&mut self, role: Role, content: &Value) {
        self.messages.push(Message { role, text: text_of(content) });
    }

    fn add_result(&mut self, call_id: &Value, content: &Value) {
        self.results.push(call_id.as_str().unwrap_or_default().to_owned());
        self.say(Role::Tool, content);
    }

    /// Built-in tools, such as web search, have a type and no name.
    fn offer(&mut self, tool: &Value, namespace: Option<&str>) -> Result<(), Malformed> {
        let name = tool["name"].as_str().or(tool["type"].as_str().filter(|kind| *kind != "function"));
        let name = name.ok_or("each tool needs a `name`")?.to_owned();
        let schema =
            ["parameters", "input_schema", "parametersJsonSchema"].iter().find_map(|key| tool.get(key));
        self.schemas.extend(schema.map(|schema| (name.clone(), schema.clone())));
        self.has_search |= tool["type"] == "tool_search" && tool["execution"] == "client";
        self.tools.push(Tool {
            name,
            description: tool["description"].as_str().unwrap_or_default().to_owned(),
            namespace: namespace.map(str::to_owned),
        });
        Ok(())
    }
}

/// Why a request cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Malformed(String);

impl From<&str> for Malformed {
    fn from(reason: &str) -> Self {
        Self(reason.to_owned())
    }
}

#[derive(Clone)]
pub(crate) enum Output {
    Text(String),
    Call { name: String, namespace: Option<String>, arguments: Value },
}

/// The name under which the Responses API's tool search is offered and called.
pub(crate) const TOOL_SEARCH: &str = "tool_search";

/// One answer, with all that its envelope needs.
pub(crate) struct Turn {
    /// One text, or one or more calls.
    outputs: Vec<Output>,
    stamp: String,
    model: String,
    created: u64,
    input_tokens: usize,
    output_tokens: usize,
    stream_usage: bool,
    /// The request's settings, which a response of the Responses API repeats.
    settings: Value,
}

impl Turn {
    pub fn new(number: u64, model: String, body: &Value, input_tokens: usize, outputs: Vec<Output>) -> Self {
        let length = |output: &Output| match output {
            Output::Text(text) => text.len(),
            Output::Call { name, arguments, .. } => name.len() + arguments.to_string().len(),
        };
        let output_tokens = tokens(outputs.iter().map(length).sum());
        Self {
            outputs,
            stamp: stamp(number),
            model,
            settings: responses::settings(body),
            created: SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs()),
            input_tokens,
            output_tokens,
            stream_usage: body["stream_options"]["include_usage"] == true,
        }
    }

    fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        self.outputs.iter().enumerate().map(|(index, output)| {
            let stamp = if index == 0 { self.stamp.clone() } else { format!("{}n{index}", self.stamp) };
            Part { index, stamp, output }
        })
    }

    fn calls_tools(&self) -> bool {
        self.outputs.iter().any(|output| matches!(output, Output::Call { .. }))
    }
}

/// One output, with its place in the answer.
struct Part<'a> {
    index: usize,
    /// For its ids.
    stamp: String,
    output: &'a Output,
}

/// An answer, in the pieces in which it is sent.
#[derive(Default)]
pub(crate) struct Frames<Frame = String> {
    /// Up to where a held call pauses.
    pub opening: Vec<Frame>,
    pub middle: Vec<Frame>,
    /// From the first frame that tells a client that a text or a call is whole.
    pub closing: Vec<Frame>,
}

impl<Frame: Default> Frames<Frame> {
    fn join(head: Vec<Frame>, mut parts: impl Iterator<Item = Self>, tail: Vec<Frame>) -> Self {
        let Self { opening, middle, mut closing } = parts.next().unwrap_or_default();
        closing
            .extend(parts.flat_map(|part| [part.opening, part.middle, part.closing]).flatten().chain(tail));
        Self { opening: head.into_iter().chain(opening).collect(), middle, closing }
    }

    /// Writes each frame, in order.
    fn map(self, mut write: impl FnMut(Frame) -> String) -> Frames {
        let mut all = |frames: Vec<Frame>| frames.into_iter().map(&mut write).collect();
        Frames { opening: all(self.opening), middle: all(self.middle), closing: all(self.closing) }
    }
}

impl Api {
    pub(crate) fn read(self, body: &Value) -> Result<Conversation, Malformed> {
        if !body.is_object() {
            return Err("the body must be a JSON object".into());
        }
        if !matches!(body["stream"], Value::Null | Value::Bool(_)) {
            return Err("`stream` must be true or false".into());
        }
        let mut conversation = match self {
            Self::Chat | Self::Ollama => chat::read(body),
            Self::Responses => responses::read(body),
            Self::Messages => messages::read(body),
            Self::Gemini => return gemini::read(body),
        }?;
        conversation.choice = choice(&body["tool_choice"]);
        conversation.format = if self == Self::Ollama { ollama::format(body) } else { format(body) };
        conversation.is_one_call_at_a_time =
            body["parallel_tool_calls"] == false || body["tool_choice"]["disable_parallel_tool_use"] == true;
        Ok(conversation)
    }

    pub(crate) fn whole(self, turn: &Turn) -> Value {
        match self {
            Self::Chat => chat::whole(turn),
            Self::Responses => responses::whole(turn),
            Self::Messages => messages::whole(turn),
            Self::Gemini => gemini::whole(turn),
            Self::Ollama => ollama::whole(turn),
        }
    }

    pub(crate) fn write(self, turn: &Turn, streamed: bool) -> Frames {
        match self {
            _ if !streamed => Frames { closing: vec![self.whole(turn).to_string()], ..Frames::default() },
            Self::Chat => chat::stream(turn),
            Self::Responses => responses::stream(turn),
            Self::Messages => messages::stream(turn),
            Self::Gemini => gemini::stream(turn),
            Self::Ollama => ollama::stream(turn),
        }
    }

    pub(crate) fn stream_type(self) -> &'static str {
        if self == Self::Ollama { "application/x-ndjson" } else { "text/event-stream" }
    }

    pub(crate) fn error(self, status: StatusCode, message: &str) -> Value {
        match self {
            Self::Chat | Self::Responses => {
                return json!({
                    "error": { "message": message, "type": "invalid_request_error", "param": null, "code": null }
                });
            }
            Self::Gemini => {
                return json!({ "error": { "code": status.as_u16(), "message": message, "status": "INVALID_ARGUMENT" } });
            }
            Self::Ollama => return json!({ "error": message }),
            Self::Messages => {}
        }
        let kind = match status {
            StatusCode::NOT_FOUND => "not_found_error",
            StatusCode::PAYLOAD_TOO_LARGE => "request_too_large",
            _ => "invalid_request_error",
        };
        json!({ "type": "error", "error": { "type": kind, "message": message } })
    }
}

/// The part of every id that names its request. Letters and digits only, which hosts that clean ids keep.
pub(crate) fn stamp(number: u64) -> String {
    format!("mock{number:08}")
}

/// Hosts only show and add up usage, so the usual rule of thumb is enough.
pub(crate) fn tokens(bytes: usize) -> usize {
    bytes.div_ceil(4).max(1)
}

fn choice(value: &Value) -> Choice {
    if value == "none" || value["type"] == "none" {
        return Choice::NoTool;
    }
    if value == "required" || value["type"] == "any" {
        return Choice::AnyTool;
    }
    let name = value["name"].as_str().or(value["function"]["name"].as_str());
    name.map_or(Choice::Free, |name| Choice::Only(name.to_owned()))
}

fn format(body: &Value) -> Option<Value> {
    let formats = [&body["response_format"], &body["text"]["format"], &body["output_config"]["format"]];
    let format =
        formats.into_iter().find(|format| format["type"].as_str().is_some_and(|kind| kind != "text"))?;
    Some(format.get("json_schema").unwrap_or(format)["schema"].clone())
}

/// The array under `key`. An absent one is empty.
fn list<'a>(parent: &'a Value, key: &str) -> Result<&'a [Value], Malformed> {
    match &parent[key] {
        Value::Null => Ok(&[]),
        Value::Array(items) => Ok(items),
        _ => Err(Malformed(format!("`{key}` must be an array"))),
    }
}

fn messages_of(body: &Value) -> Result<&[Value], Malformed> {
    match list(body, "messages")? {
        [] => Err("`messages` must hold at least one message".into()),
        messages => Ok(messages),
    }
}

fn role_of(message: &Value) -> Result<Role, Malformed> {
    match message["role"].as_str() {
        Some("system" | "developer") => Ok(Role::System),
        Some("user") => Ok(Role::User),
        Some("assistant") => Ok(Role::Assistant),
        Some("tool" | "function") => Ok(Role::Tool),
        _ => Err("each message needs a `role`: system, developer, user, assistant or tool".into()),
    }
}

/// Content is a string or a list of parts. Anything else is kept as JSON, since the model was shown it.
fn text_of(content: &Value) -> String {
    match content {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(parts) => {
            let texts = parts.iter().filter_map(|part| {
                part.as_str().or(part["text"].as_str()).or_else(|| {
                    (part["source"]["type"] == "text").then(|| part["source"]["data"].as_str()).flatten()
                })
            });
            texts.collect::<Vec<_>>().join("\n")
        }
        other => other.to_string(),
    }
}

/// A server-sent event that is named after its `type`.
fn named_event(data: &Value) -> String {
    format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap_or_default())
}
