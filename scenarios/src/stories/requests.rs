//! The optional requests that take one step each: reading a resource, sampling, keeping state and logging.

use hostproof_fixtures::demo::NOTE_URI;

use crate::prelude::*;
use crate::support::features::Attempt;

/// Reads a plain resource. A host may block that and serve ui:// resources alone, so one of those is tried next.
///
/// Also returns the server's answer.
pub async fn plain_read(stage: &Stage) -> Outcome<(Attempt<Message>, Outcome<Message>)> {
    let view = stage.view(Counter).await?;
    let mut attempt = read(&view, NOTE_URI).await?;
    if attempt.effect.is_none() && attempt.answer.is_refusal() {
        attempt =
            Some(read(&view, &Counter.uri()).await?).filter(|own| own.effect.is_some()).unwrap_or(attempt);
    }
    let sent = match &attempt.effect {
        Some(read) => stage.server().answer_to(read).await,
        None => Err(inconclusive("the server was never asked")),
    };
    Ok((attempt, sent))
}

/// The effect is the read at the server.
async fn read(view: &View, uri: &str) -> Outcome<Attempt<Message>> {
    let at_server = || view.stage().server().reads_of(uri).pop();
    let mut attempt = Attempt::make(view, Capability::ServerResources, Request::read(uri), at_server).await?;
    // An earlier read counts only if the host answers from its cache.
    attempt.effect.take_if(|read| read.seq() < attempt.answer.began() && !attempt.answer.is_success());
    Ok(attempt)
}

pub struct Sampled {
    /// The effect is the request at the model.
    pub attempt: Attempt<ModelRequest>,
    /// What the model said to that.
    pub said: Option<Recorded<String>>,
}

pub async fn plain_sampling(stage: &Stage) -> Outcome<Sampled> {
    stage.need(Need::Model)?;
    let (view, word) = (stage.view(Counter).await?, nonce());
    let mark = stage.now();
    let at_model = || stage.model().saw(mark, &word);
    let attempt = Attempt::make(&view, Capability::Sampling, Request::sample(&word), at_model).await?;
    let said = match &attempt.effect {
        Some(request) => stage.model().reply_to(request).await,
        None => None,
    };
    Ok(Sampled { attempt, said })
}

/// The effect is only that the host accepted it.
pub async fn set_view_state(view: &View, state: &Value) -> Outcome<Attempt<()>> {
    let mut attempt =
        Attempt::make(view, Capability::ViewState, Request::set_view_state(state), || Some(())).await?;
    attempt.effect.take_if(|()| !attempt.answer.is_success());
    if attempt.effect.is_none() && view.handshake()?.is_view_state_read_only() {
        return Err(unsupported("the host's view state is read-only"));
    }
    Ok(attempt)
}

/// Whether a view's log message gets into the host's log.
pub async fn log_line(view: &View) -> Outcome<Recorded<bool>> {
    let text = nonce();
    view.stage().need(Need::Log)?;
    view.stage().host_log().await?;
    view.notify(Request::log(&text)).await?;
    view.stage().is_logged(&text).await
}

/// The same for the plain view, with whether the host advertises logging.
pub async fn plain_log(stage: &Stage) -> Outcome<(bool, Outcome<Recorded<bool>>)> {
    let view = stage.view(Counter).await?;
    Ok((view.advertises(Capability::Logging), log_line(&view).await))
}
