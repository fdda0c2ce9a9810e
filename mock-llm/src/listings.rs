//! What each vendor says of its models.

use serde_json::{Value, json};

use crate::MODEL_NAME;
use crate::event::Api;

pub(crate) const EPOCH: &str = "1970-01-01T00:00:00Z";
/// Large, so that no host shortens a conversation.
const CONTEXT_TOKENS: u32 = 1_000_000;

pub(crate) fn models(api: Api) -> Value {
    let entry = model(api, MODEL_NAME);
    match api {
        Api::Gemini | Api::Ollama => json!({ "models": [entry] }),
        _ => json!({
            "object": "list",
            "data": [entry],
            "has_more": false,
            "first_id": MODEL_NAME,
            "last_id": MODEL_NAME,
        }),
    }
}

pub(crate) fn model(api: Api, name: &str) -> Value {
    match api {
        Api::Gemini => json!({
            "name": format!("models/{name}"),
            "displayName": name,
            "inputTokenLimit": CONTEXT_TOKENS,
            "outputTokenLimit": CONTEXT_TOKENS,
            "supportedGenerationMethods": ["generateContent", "countTokens", "embedContent"],
        }),
        Api::Ollama => json!({
            "name": name,
            "model": name,
            "modified_at": EPOCH,
            "size": 0,
            "digest": "0",
            "details": { "format": "gguf", "family": name, "parameter_size": "0", "quantization_level": "F32" },
            "model_info": { "general.architecture": name, format!("{name}.context_length"): CONTEXT_TOKENS },
            "capabilities": ["completion", "tools", "vision"],
        }),
        // OpenAI and Anthropic share the path, so it has the fields of both.
        _ => json!({
            "id": name,
            "object": "model",
            "created": 0,
            "owned_by": "hostproof",
            "type": "model",
            "display_name": name,
            "created_at": EPOCH,
        }),
    }
}
