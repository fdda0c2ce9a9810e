//! A view that leaves something for the model's next turn.

use crate::prelude::*;
use crate::support::features::Attempt;

pub fn text_update(text: &str) -> Request {
    Request::update_context(vec![text_block(text)])
}

pub async fn update(view: &View, request: Request) -> Outcome<Attempt<()>> {
    Attempt::make(view, Capability::UpdateModelContext, request, || Some(())).await
}

/// Updates the context and, if that is accepted, takes a turn. The effect is the request that holds `word`.
pub async fn tell(view: &View, request: Request, word: &str) -> Outcome<Attempt<ModelRequest>> {
    let attempt = update(view, request).await?;
    if !attempt.answer.is_success() {
        return Ok(attempt.with_effect(None));
    }
    let (turn, request) = view.stage().chat().await?;
    let effect = view.stage().model().saw(turn.began.mark, word);
    let tools_before = view.turn.requests().first().map_or(usize::MAX, |first| first.tools().len());
    if effect.is_none() && request.tools().len() > tools_before {
        return Err(skipped(
            "the host gives the model a new tool in place of the context, and the mock model cannot know how to call it",
        ));
    }
    Ok(attempt.with_effect(effect))
}

/// A plain update of text, and the turn after it.
pub struct PlainUpdate {
    pub word: String,
    pub attempt: Attempt<ModelRequest>,
}

pub async fn plain_update(stage: &Stage) -> Outcome<PlainUpdate> {
    stage.need(Need::Model)?;
    let word = nonce();
    Ok(PlainUpdate { attempt: tell(&stage.view(Counter).await?, text_update(&word), &word).await?, word })
}
