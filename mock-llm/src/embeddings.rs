//! Embeddings, for hosts that index their conversations. Texts that share words get similar vectors.

use std::hash::{DefaultHasher, Hash, Hasher};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::api::{Malformed, tokens};
use crate::event::Api;

const DIMENSIONS: u64 = 1536;
const MOST_DIMENSIONS: u64 = 4096;
const MOST_INPUTS: usize = 2048;

pub(crate) fn embed(api: Api, body: &Value) -> Result<Value, Malformed> {
    let inputs = match &body[if api == Api::Gemini { "requests" } else { "input" }] {
        // A list of numbers is one text, in tokens.
        Value::Array(items) if !items.iter().any(Value::is_number) => Vec::from_iter(items),
        Value::Null if api == Api::Gemini => vec![body],
        Value::Null => return Err("`input` must be a string or an array".into()),
        one => vec![one],
    };
    let first = inputs.first().ok_or("there is nothing to embed")?;
    let size = body["dimensions"].as_u64().or(first["outputDimensionality"].as_u64()).unwrap_or(DIMENSIONS);
    if inputs.len() > MOST_INPUTS || !(1..=MOST_DIMENSIONS).contains(&size) {
        let limits = format!("the limits are {MOST_INPUTS} inputs and {MOST_DIMENSIONS} dimensions");
        return Err(limits.as_str().into());
    }
    let texts = Vec::from_iter(inputs.iter().map(|input| input.get("content").unwrap_or(input).to_string()));
    let vectors = texts.iter().map(|text| vector(text, size));
    Ok(match api {
        Api::Gemini => {
            let all = Vec::from_iter(vectors.map(|values| json!({ "values": values })));
            if body["requests"].is_array() {
                json!({ "embeddings": all })
            } else {
                json!({ "embedding": all.first() })
            }
        }
        Api::Ollama => json!({ "model": body["model"], "embeddings": Vec::from_iter(vectors) }),
        _ => {
            let write = |vector: Vec<f32>| match body["encoding_format"] == "base64" {
                true => json!(
                    BASE64_STANDARD.encode(Vec::from_iter(vector.into_iter().flat_map(f32::to_le_bytes)))
                ),
                false => json!(vector),
            };
            let entry = |(index, vector)| json!({ "object": "embedding", "index": index, "embedding": write(vector) });
            let used = tokens(texts.iter().map(String::len).sum());
            json!({
                "object": "list",
                "model": body["model"],
                "data": Vec::from_iter(vectors.enumerate().map(entry)),
                "usage": { "prompt_tokens": used, "total_tokens": used },
            })
        }
    })
}

/// Counts the words in buckets, and scales the result to length 1.
fn vector(text: &str, size: u64) -> Vec<f32> {
    let mut counts = vec![0_f32; size as usize];
    for word in text.split(|letter: char| !letter.is_alphanumeric()) {
        let mut hasher = DefaultHasher::new();
        word.hash(&mut hasher);
        counts[(hasher.finish() % size) as usize] += 1.0;
    }
    let length = counts.iter().map(|count| count * count).sum::<f32>().sqrt();
    counts.iter().map(|count| count / length).collect()
}
