//! A scripted, streaming model server that speaks OpenAI Chat Completions, OpenAI Responses, Anthropic
//! Messages, Gemini and Ollama, and tells a witness what it was shown and what it answered.
//!
//! A request is read into one form (`api`), matched to a script (`script`, `side`, `tools`), and answered in
//! the API that it came in (`api`, `delivery`).

mod api;
mod delivery;
mod embeddings;
mod event;
mod guarantees;
mod listings;
mod model;
mod reply;
mod routes;
mod script;
mod script_file;
mod server;
mod side;
mod store;
mod tools;

pub use event::{Answer, Api, Event, Message, Request, Role, Tool};
pub use model::Model;
pub use reply::{Call, Reply};
pub use script::{CodeMode, DEFAULT_TEXT};
pub use script_file::{ScriptEntry, ScriptFile, ScriptFileError};
pub use server::BODY_LIMIT;

/// The one model that is listed. A request may name any.
pub const MODEL_NAME: &str = "mock";
