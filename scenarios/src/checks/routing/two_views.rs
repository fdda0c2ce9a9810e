//! With two live views, what one asks for or is told concerns that one alone.

use crate::checks::{consent, model_context, size};
use crate::prelude::*;
use crate::stories::context::{plain_update, text_update, update};
use crate::stories::pair::{
    AGES, OwnCall, Resized, Rivalry, Survivor, both_go_fullscreen, call_under_one_id, close_one, pair,
    resize_beside, theme_under_both,
};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("two-views")
            .takes(Counter, Trace::ORDINARY)
            .check(&OWN_REPLIES, own_replies)
            .check(&OWN_FRAME, own_frame)
            .check(&OWN_CONTEXT, own_context)
            .check(&THEME_TO_ALL, theme_to_all)
            .check(&OWN_MODE, own_mode)
            .check(&consent::ONE_ANSWER, consent::one_answer)
            .check(&OWN_TEARDOWN, own_teardown),
    ]
}

const OF_TWO: Check = Check { since: 3, needs: &[Need::View, Need::Page], ..Check::BASE };

const OWN_REPLIES: Check = Check {
    id: "routing/own-replies",
    level: Level::Must,
    basis: Basis::Apps,
    section: "standard-mcp-messages",
    requirement: "When two views have a request open under the same id, each gets its own reply and not the other's.",
    expected: "in each view, the result of its own call alone",
    method: "Two views of one tool call under one id. The server holds both calls, and answers the newer first.",
    fix: "keep open requests by view as well as by id, and post a reply only to the window that asked",
    tags: Check::SECURITY.tags,
    guided: Some(Proof::Observed),
    ..OF_TWO
};

async fn own_replies(stage: &Stage) -> Outcome {
    stage.view(Counter).await?.need_callbacks().await?;
    let calls = call_under_one_id(&pair(stage).await?).await?;
    let holds = |message: &Message, result: &Option<Message>| {
        let nonces = result.as_ref().and_then(|result| result.tool_result().nonces().ok());
        nonces.is_some_and(|nonces| nonces.are_in(|nonce| message.mentions(nonce)))
    };
    let judge = |(OwnCall { view, answer, result }, other): (&OwnCall, &OwnCall)| match (
        view.received().into_iter().find(|message| holds(message, &other.result)),
        &answer.reply,
    ) {
        (Some(stray), _) => fail("it was sent the other view's result", stray),
        (None, Some(reply)) if holds(reply, result) => pass("it got its own result", answer),
        (None, _) if answer.is_refusal() => pass("its call was refused", answer),
        (None, _) => fail(format!("it got {answer} without its own result"), answer),
    };
    Ok(cases(AGES.into_iter().zip(calls.iter().zip(calls.iter().rev()).map(judge))))
}

const OWN_FRAME: Check = Check {
    id: "routing/own-frame",
    level: Level::Must,
    basis: Basis::Apps,
    section: "container-dimensions",
    requirement: "With two views, a reported height goes to the frame of the view that reported it.",
    expected: "each frame takes its own view's height, and not the other's",
    method: "Each of two views reports another height, and both frames are measured. A view that is out of \
        sight is not judged.",
    fix: "find the frame from the message's source, and keep a height for each view",
    guided: Some(Proof::Partial),
    ..OF_TWO
};

async fn own_frame(stage: &Stage) -> Outcome {
    let ([older, newer], mut found) = (pair(stage).await?, Vec::new());
    for (age, (view, other, share)) in AGES.into_iter().zip([(&older, &newer, 0.83), (&newer, &older, 0.57)])
    {
        found.extend(resize_beside(view, other, share).await?.map(|resized| (age, resized)));
    }
    let is_followed = found.iter().any(|(_, it)| it.own.status == Status::Pass || it.stray.is_some());
    let judge = |Resized { own, stray }| match stray {
        Some(stray) => fail("the other view's frame took its height", stray).resting_on(&own),
        None if is_followed => own,
        None => as_precondition(own, &size::FOLLOWS),
    };
    match found.is_empty() {
        true => Ok(unsupported("the host gives views a fixed height")),
        false => Ok(cases(found.into_iter().map(|(age, resized)| (age, judge(resized))))),
    }
}

const OWN_CONTEXT: Check = Check {
    id: "routing/own-context",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "requests-view--host",
    requirement: "One view's context for the model does not replace another view's.",
    expected: "the context of both views in the next turn",
    method: "Each of two views of one tool updates the model's context, and a user's turn follows.",
    fix: "keep the latest context for each tool call, and not one for each tool or conversation",
    needs: &[Need::Model, Need::View, Need::Page],
    ..OF_TWO
};

async fn own_context(stage: &Stage) -> Outcome {
    stage.known(plain_update).await?.attempt.working(&model_context::NEXT_TURN)?;
    let (views, words) = (pair(stage).await?, [nonce(), nonce()]);
    for (view, word) in views.iter().zip(&words) {
        if !update(view, text_update(word)).await?.answer.is_success() {
            return Ok(unsupported("the host does not take context from both of two views"));
        }
    }
    let (turn, request) = stage.chat().await?;
    let is_lost = words.iter().any(|word| stage.model().saw(turn.began.mark, word).is_none());
    Ok(pass_if(
        !is_lost,
        "the model got both",
        "the host accepted both, and the model did not get both",
        request,
    ))
}

const THEME_TO_ALL: Check = Check {
    id: "routing/theme-to-all",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "notifications-host--view",
    requirement: "A host that notifies a change of theme tells every running view.",
    expected: "host-context-changed with the new theme in both views",
    method: "Plays the profile's toggle_theme steps while two views are running.",
    fix: "send a change of context to every view, and not only to the newest",
    needs: &[Need::View, Need::Page, Need::ToggleTheme],
    guided: Some(Proof::Attested),
    ..OF_TWO
};

async fn theme_to_all(stage: &Stage) -> Outcome {
    Ok(match &theme_under_both(&pair(stage).await?).await?[..] {
        [Ok(one), Ok(other)] => pass("both views were told", (one, other)),
        [Ok(told), Err(barrier)] | [Err(barrier), Ok(told)] => {
            fail("only one of two views was told", (told, barrier))
        }
        _ => unsupported("the host does not notify the new theme"),
    })
}

const OWN_MODE: Check = Check {
    id: "routing/own-mode",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "display-modes",
    requirement: "When one view goes fullscreen, no other view is told that it is. A view that loses fullscreen to \
        another is told so.",
    expected: "in each view, the displayMode that it is really in",
    method: "The older of two views asks for fullscreen, and then the newer does.",
    fix: "keep a display mode for each view, and change that of the view that asked",
    guided: Some(Proof::Partial),
    ..OF_TWO
};

async fn own_mode(stage: &Stage) -> Outcome {
    let Rivalry { answer, stray, is_misled } = both_go_fullscreen(&pair(stage).await?).await?;
    let (told_too, untold) =
        ("it was told that it is fullscreen", "it was put back inline, and was not told");
    Ok(cases([
        ("other view", pass_if(stray.is_none(), "it was left as it was", told_too, answer).citing(stray)),
        ("displaced view", pass_if(!*is_misled, "it knows its mode", untold, &is_misled)),
    ]))
}

const OWN_TEARDOWN: Check = Check {
    id: "routing/own-teardown",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "notifications-host--view",
    requirement: "Closing one view leaves another as it was: it gets no teardown, and is still answered.",
    expected: "no ui/resource-teardown in the view that stays, and an answer to its next request",
    method: "Plays the profile's close steps while two views of one tool each have a call at the server.",
    fix: "give each view a bridge and a listener of its own, and end only those",
    needs: &[Need::View, Need::Page, Need::Close],
    ..OF_TWO
};

async fn own_teardown(stage: &Stage) -> Outcome {
    let Survivor { view, barriers: [after, before], call } = close_one(&pair(stage).await?).await?;
    Ok(match view.notices(Notice::Teardown).pop() {
        Some(stray) => fail("the view that stays was told to tear down", stray),
        None if after.is_silent() && !before.is_silent() => {
            fail("the view that stays is no longer answered", (before, after))
        }
        None if let Some(call) = call.filter(|call| !call.is_success()) => {
            fail(format!("a running call of the view that stays got {call}"), call)
        }
        None => pass("the other view goes on", after),
    })
}
