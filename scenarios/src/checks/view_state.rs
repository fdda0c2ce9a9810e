//! State that a view leaves with the host for its next start.

use crate::prelude::*;
use crate::stories::endings::{kept_state, reloaded};
use crate::stories::requests::set_view_state;
use crate::support::assertions::{arrived_intact, never_reached_model};

/// `view-state/restored` is played with the other checks of a reload.
pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("view-state")
            .takes(Counter, Trace::ORDINARY)
            .leaves(Counter, &[Trace::Requests, Trace::Talk, Trace::Context])
            .check(&PRIVATE, private)
            .check(&LIMITS, limits),
    ]
}

const PRIVATE: Check = Check {
    id: "view-state/private",
    level: Level::Should,
    basis: Basis::Sdk,
    section: "view-state",
    requirement: "State set by ui/set-view-state goes to neither model nor server.",
    expected: "the state's nonce in no model request and no frame to a server",
    method: "The view sets its state. A call and a user's turn follow, and both witnesses are searched.",
    fix: "keep view state apart from the messages and results that are sent on",
    needs: &[Need::View, Need::Page],
    may_need: &[Need::Model],
    ..Check::BASE
};

async fn private(stage: &Stage) -> Outcome {
    let (view, word) = (stage.view(Counter).await?, nonce());
    let attempt = set_view_state(&view, &json!({"word": word})).await?;
    attempt.working(&RESTORED)?;
    let (mark, barrier) = (attempt.answer.began(), view.flush().await?);
    let mut at_model = None;
    if stage.has(Need::Model) {
        at_model =
            Some(("model", never_reached_model(stage, mark, ("the state", &word), &stage.chat().await?.1)));
    }
    let at_server = match stage.server().messages(mark).iter().find(|message| message.mentions(&word)) {
        Some(leak) => fail("it was sent the state", leak),
        None => pass("it never saw the state", barrier),
    };
    Ok(cases([("server", at_server)].into_iter().chain(at_model)))
}

const LIMITS: Check = Check {
    id: "view-state/limits",
    level: Level::Should,
    basis: Basis::Sdk,
    section: "view-state",
    requirement: "The host accepts a state of exactly the maxBytes that it advertises, and no larger one. \
        If it advertises readOnly, it accepts none.",
    expected: "a result at the limit, and a refusal above it",
    method: "The view sets a state of that size, and one that has fewer characters and more bytes.",
    fix: "measure JSON.stringify(state) in UTF-8 bytes, and compare that with the maxBytes that you advertise",
    since: 3,
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn limits(stage: &Stage) -> Outcome {
    const WRAPPING: u64 = r#"{"text":""}"#.len() as u64;
    const MOST_TRIED: u64 = 8 << 20;
    let view = stage.view(Counter).await?;
    if view.handshake()?.is_view_state_read_only() {
        let answer = view.request(Request::set_view_state(&json!({}))).await?;
        let finding = pass_if(answer.is_refusal(), "refused", format!("the view got {answer}"), &answer);
        return Ok(cases([("read-only", finding)]));
    }
    set_view_state(&view, &json!({})).await?.working(&RESTORED)?;
    let limit =
        view.handshake()?.most_view_state_bytes().filter(|limit| (WRAPPING..=MOST_TRIED).contains(limit));
    let room = limit.ok_or_else(|| unsupported("the host states no maxBytes of at most 8 MiB"))? - WRAPPING;
    let set = async |letter: &str, times: u64| {
        view.request(Request::set_view_state(&json!({"text": {"$repeat": letter, "times": times}}))).await
    };
    let (at, above) = (set("x", room).await?, set("é", room / 2 + 1).await?);
    Ok(cases([
        ("at the limit", pass_if(at.is_success(), "accepted", format!("the view got {at}"), &at)),
        ("above it", pass_if(above.is_refusal(), "refused", format!("the view got {above}"), &above)),
    ]))
}

pub const RESTORED: Check = Check {
    id: "view-state/restored",
    level: Level::May,
    basis: Basis::Sdk,
    section: "view-state",
    requirement: "State set by ui/set-view-state comes back when the view restarts.",
    expected: "the same state in hostContext.viewState after a reload",
    method: "The view sets its state, and the profile's reload steps are played.",
    fix: "store the state with the tool call, and return it in the next handshake",
    needs: &[Need::View, Need::Page],
    may_need: &[Need::Reload],
    guided: Some(Proof::Attested),
    ..Check::BASE
};

pub async fn restored(stage: &Stage) -> Outcome {
    let (state, attempt) = &*stage.shared(kept_state).await?;
    if attempt.effect.is_none() {
        return Ok(attempt.without_effect("it was not kept"));
    }
    let reloaded = stage.shared(reloaded).await?;
    let after = reloaded.restored()?;
    Ok(arrived_intact(state, after.context().view_state(), (&attempt.answer, after.handshake()?)))
}
