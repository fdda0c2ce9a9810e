//! Tells from the end of a path what is asked for. Gateways, Azure and mistyped base URLs all change its start.

use axum::http::Method;

use crate::event::Api;

pub(crate) enum Route {
    Answer(Api),
    /// Gemini names the model, and whether to stream, in the path.
    Gemini {
        model: String,
        streamed: bool,
    },
    CountTokens(Api),
    Embed(Api),
    Models(Api),
    Model(Api, String),
    OllamaModel,
    OllamaVersion,
    Compact,
    StoredResponse(String),
    NewConversation,
    Conversation(String),
    AddItems(String),
    Items(String),
}

impl Route {
    /// Google's clients share the paths of the models with the others, and are known by their header.
    pub fn find(method: &Method, path: &str, is_google: bool) -> Option<Self> {
        let parts = Vec::from_iter(path.trim_end_matches('/').split('/'));
        let vendor = if is_google || parts.contains(&"v1beta") { Api::Gemini } else { Api::Chat };
        Some(match (method.as_str(), parts.as_slice()) {
            ("POST", [.., "chat", "completions"]) => Self::Answer(Api::Chat),
            ("POST", [.., "responses"]) => Self::Answer(Api::Responses),
            ("POST", [.., "messages"]) => Self::Answer(Api::Messages),
            ("POST", [.., "api", "chat"]) => Self::Answer(Api::Ollama),
            ("POST", [.., "messages", "count_tokens"]) => Self::CountTokens(Api::Messages),
            ("POST", [.., "responses", "input_tokens"]) => Self::CountTokens(Api::Responses),
            ("POST", [.., "responses", "compact"]) => Self::Compact,
            ("GET", [.., "responses", id]) => Self::StoredResponse(id.to_string()),
            ("POST", [.., "conversations"]) => Self::NewConversation,
            ("GET", [.., "conversations", id]) => Self::Conversation(id.to_string()),
            ("POST", [.., "conversations", id, "items"]) => Self::AddItems(id.to_string()),
            ("GET", [.., "conversations", id, "items"]) => Self::Items(id.to_string()),
            ("POST", [.., "api", "embed"]) => Self::Embed(Api::Ollama),
            ("POST", [.., "embeddings"]) => Self::Embed(Api::Chat),
            ("GET", [.., "api", "tags"]) => Self::Models(Api::Ollama),
            ("POST", [.., "api", "show"]) => Self::OllamaModel,
            ("GET", [.., "api", "version"]) => Self::OllamaVersion,
            ("GET", [.., "openai", "models"]) => Self::Models(Api::Chat),
            ("GET", [.., "models"]) => Self::Models(vendor),
            ("GET", [.., "models", name]) => Self::Model(vendor, name.to_string()),
            ("POST", [.., "models", action]) => match action.rsplit_once(':')? {
                (model, "generateContent") => Self::Gemini { model: model.into(), streamed: false },
                (model, "streamGenerateContent") => Self::Gemini { model: model.into(), streamed: true },
                (_, "countTokens") => Self::CountTokens(Api::Gemini),
                (_, "embedContent" | "batchEmbedContents") => Self::Embed(Api::Gemini),
                _ => return None,
            },
            _ => return None,
        })
    }

    /// Whose form its errors have.
    pub fn api(&self) -> Api {
        match self {
            Self::Answer(api) | Self::CountTokens(api) | Self::Embed(api) => *api,
            Self::Models(api) | Self::Model(api, _) => *api,
            Self::Gemini { .. } => Api::Gemini,
            Self::OllamaModel | Self::OllamaVersion => Api::Ollama,
            _ => Api::Responses,
        }
    }
}
