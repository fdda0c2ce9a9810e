//! The kinds of content that a view may give the model.

use hostproof_fixtures::demo::{NOTE_URI, PIXEL, SILENCE};

use crate::prelude::*;
use crate::stories::context::tell;
use crate::stories::speech::speak;

pub fn scenario() -> Scenario {
    Scenario::new("modalities")
        .takes(Counter, &[Trace::Requests, Trace::Denial, Trace::Layout])
        .leaves(Counter, &[Trace::Requests, Trace::Talk, Trace::Context])
        .check(&MODALITIES, modalities)
}

struct Sample {
    kind: String,
    block: Value,
    /// The text by which it is known at the model.
    sign: String,
}

impl Sample {
    fn of(kind: &str) -> Option<Self> {
        let word = nonce();
        let (block, sign) = match kind {
            "text" => (text_block(&word), word),
            "image" => (json!({"type": "image", "mimeType": "image/png", "data": PIXEL}), PIXEL.into()),
            "audio" => (json!({"type": "audio", "mimeType": "audio/wav", "data": SILENCE}), SILENCE.into()),
            "resource" => {
                let resource = json!({"uri": format!("demo://hostproof/{word}"), "mimeType": "text/plain", "text": word});
                (json!({"type": "resource", "resource": resource}), word)
            }
            "resourceLink" => (json!({"type": "resource_link", "uri": NOTE_URI, "name": word}), word),
            _ => return None,
        };
        Some(Self { kind: kind.into(), block, sign })
    }

    /// The first request after `mark` that holds it.
    async fn at_model(&self, view: &View, mark: Seq) -> Outcome<Option<ModelRequest>> {
        let (stage, mut signs) = (view.stage(), vec![self.sign.clone()]);
        if self.kind == "resourceLink" {
            signs.push(NOTE_URI.into());
            for read in stage.server().reads_of(NOTE_URI) {
                signs.extend(stage.server().answer_to(&read).await?.resource_text().map(String::from));
            }
        }
        // A host may list the server's resources in every request.
        signs.retain(|sign| !view.turn.requests().iter().any(|earlier| earlier.mentions(sign)));
        // A host may encode an image anew.
        let holds_it = |request: &ModelRequest| {
            signs.iter().any(|sign| request.mentions(sign)) || self.kind == "image" && request.has_image()
        };
        Ok(stage.model().requests(mark).into_iter().find(holds_it))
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
    needs: &[Need::Model, Need::View, Need::Page],
    ..Check::BASE
};

async fn modalities(stage: &Stage) -> Outcome {
    let (handshake, mut found) = (stage.view(Counter).await?.handshake()?, Cases::new());
    for capability in [Capability::Message, Capability::UpdateModelContext] {
        let samples = Vec::from_iter(handshake.content_kinds(capability).into_iter().filter_map(Sample::of));
        let Some(lead) = samples.iter().find(|sample| sample.kind == "text").or(samples.first()) else {
            continue;
        };
        // A conversation for each, so that the blocks of one cannot be taken for the other's.
        let view =
            if found.is_empty() { stage.view(Counter).await? } else { stage.fresh_view(Counter).await? };
        let (mark, blocks) = (stage.now(), Vec::from_iter(samples.iter().map(|sample| sample.block.clone())));
        let attempt = match capability {
            Capability::Message => speak(&view, Request::message("user", blocks.into()), &lead.sign).await?,
            _ => tell(&view, Request::update_context(blocks), &lead.sign).await?,
        };
        for sample in &samples {
            let finding = match sample.at_model(&view, mark).await? {
                Some(request) => pass("delivered", request),
                None => attempt.without_effect("this block never reached the model"),
            };
            found.push((format!("{capability} {}", sample.kind), finding));
        }
    }
    Ok(if found.is_empty() { unsupported("the host advertises no kinds of content") } else { cases(found) })
}
