//! The kinds of content that a view may give the model.

use hostproof_fixtures::demo::{NOTE_URI, PIXEL, SILENCE};
use hostproof_harness::stage::ModelRequest;

use super::model_context::tell;
use crate::support::prelude::*;
use crate::support::speech::{speak, text_block};

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("modalities").check(&MODALITIES, modalities)]
}

struct Sample {
    kind: String,
    block: Value,
    /// The text by which it is known at the model.
    sign: String,
}

fn sample(kind: &str) -> Option<Sample> {
    let word = nonce();
    let (block, sign) = match kind {
        "text" => (text_block(&word), word),
        "image" => (json!({"type": "image", "mimeType": "image/png", "data": PIXEL}), PIXEL.into()),
        "audio" => (json!({"type": "audio", "mimeType": "audio/wav", "data": SILENCE}), SILENCE.into()),
        "resource" => {
            let resource =
                json!({"uri": format!("demo://hostproof/{word}"), "mimeType": "text/plain", "text": word});
            (json!({"type": "resource", "resource": resource}), word)
        }
        "resourceLink" => (json!({"type": "resource_link", "uri": NOTE_URI, "name": word}), word),
        _ => return None,
    };
    Some(Sample { kind: kind.into(), block, sign })
}

/// Whether there is an image part anywhere, in any of the three APIs. A host may have encoded it anew.
fn has_image(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_image),
        Value::Object(fields) => {
            matches!(value["type"].as_str(), Some("image" | "image_url" | "input_image"))
                || fields.values().any(has_image)
        }
        _ => false,
    }
}

impl Sample {
    /// The first request after `mark` that holds it.
    async fn at_model(&self, view: &View, mark: u64) -> Outcome<Option<ModelRequest>> {
        let (stage, mut signs) = (view.stage(), vec![self.sign.clone()]);
        if self.kind == "resourceLink" {
            signs.push(NOTE_URI.into());
            for read in stage.reads_of(NOTE_URI) {
                let answer = stage.server_answer(&read).await?;
                signs.extend(answer.data["result"]["contents"][0]["text"].as_str().map(String::from));
            }
        }
        // A host may list the server's resources in every request.
        signs.retain(|sign| !view.turn.requests().iter().any(|earlier| earlier.mentions(sign)));
        let holds_it = |request: &ModelRequest| {
            signs.iter().any(|sign| request.mentions(sign))
                || self.kind == "image" && has_image(&request.entry.data["body"])
        };
        Ok(stage.model_requests(mark).into_iter().find(holds_it))
    }
}

const MODALITIES: Check = Check {
    id: "message/modalities",
    level: Level::May,
    basis: Basis::AppsDraft,
    section: "host-capabilities",
    requirement: "The kinds of content advertised for messages and context are the ones delivered.",
    expected: "a block of each advertised kind in a model request",
    method: "The view sends each kind that hostCapabilities.message and updateModelContext list, and the \
        model's request is searched for it. A link may arrive as it is, or as the text that it leads to.",
    fix: "advertise only the kinds of block that you pass on",
    peers: &["capabilities/content-modalities"],
    revised: Some(2),
    ..Check::BASE
};

async fn modalities(stage: &Stage) -> Outcome {
    stage.need_model()?;
    let mut found = Vec::new();
    for capability in ["message", "updateModelContext"] {
        // A conversation of its own, so that the blocks of one cannot be taken for the other's.
        let view = stage.fresh_view(Fixture::Counter).await?;
        let kinds = view.capability(capability);
        let samples: Vec<_> =
            kinds.as_object().into_iter().flatten().filter_map(|(kind, _)| sample(kind)).collect();
        let Some(lead) = samples.iter().find(|sample| sample.kind == "text").or(samples.first()) else {
            continue;
        };
        let (began, content) =
            (stage.now(), Value::from_iter(samples.iter().map(|sample| sample.block.clone())));
        let attempt = match capability {
            "message" => speak(&view, "user", content, &lead.sign).await?.attempt,
            _ => tell(&view, json!({"content": content}), &lead.sign).await?,
        };
        for sample in &samples {
            let finding = match sample.at_model(&view, began).await? {
                Some(request) => pass("delivered").citing([&request.entry]),
                None => attempt.without_effect("this block never reached the model"),
            };
            found.push((format!("{capability} {}", sample.kind), finding));
        }
    }
    Ok(if found.is_empty() { unsupported("the host advertises no kinds of content") } else { cases(found) })
}
