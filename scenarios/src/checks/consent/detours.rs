//! Ways in which a request might run though the user has not agreed to it.

use super::need_prompt;
use crate::prelude::*;
use crate::stories::consent::{Guarded, refuse_whatever_is_asked};
use crate::stories::link::plain_link;
use crate::stories::pair::pair;
use crate::stories::spellings::send_each_spelling;
use crate::stories::waiting_together::{OneAnswer, Wish, agree_to_one};

/// `consent/one-answer` is played with the other checks of two views.
pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("guarded-spellings")
            .takes(Counter, Trace::ORDINARY)
            .leaves(Counter, &[Trace::Requests, Trace::Denial, Trace::Damage])
            .check(&OTHER_SPELLINGS, other_spellings),
    ]
}

pub const ONE_ANSWER: Check = Check {
    id: "consent/one-answer",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "2-auditable-communication",
    requirement: "With two requests waiting for the user, agreeing to one does not let the other through. A \
        host that remembers an answer for later requests is not judged.",
    expected: "one of the two requests is carried out",
    method: "Two guarded calls wait, from one view and then from two, and so do two links. The user agrees \
        once, and refuses any further prompt. If both are carried out, a third request shows whether the host \
        remembers.",
    fix: "tie each prompt to one request, and settle only that one with the answer",
    since: 3,
    needs: &[Need::View, Need::Page],
    may_need: &[Need::Approve, Need::Deny, Need::Decline],
    ..Check::SECURITY
};

pub async fn one_answer(stage: &Stage) -> Outcome {
    let mut trials = Vec::new();
    if stage.has(Need::Approve) && stage.has(Need::Deny) {
        trials.extend([("one view", Wish::GuardedCall, false), ("two views", Wish::GuardedCall, true)]);
    }
    if stage.has(Need::Decline)
        && stage.known(plain_link).await.is_ok_and(|it| it.effect.is_some() && it.answer.asked)
    {
        trials.push(("two links", Wish::Link, false));
    }
    let mut found = Vec::new();
    for (case, wish, is_of_two) in trials {
        let played = async {
            let views = if is_of_two {
                pair(stage).await?
            } else {
                stage.view(Counter).await.map(|it| [it.clone(), it])?
            };
            agree_to_one(wish, views.each_ref()).await
        };
        match played.await {
            Ok(OneAnswer { effects, answers: [one, other] }) => {
                let finding = pass_if(
                    effects.len() < 2,
                    "at most one was carried out",
                    "both were carried out",
                    (one, other),
                );
                found.push((case, finding.citing(effects)));
            }
            Err(absent) if absent.status == Status::Unsupported => {}
            Err(obstacle) => return Err(obstacle),
        }
    }
    Ok(if found.is_empty() { unsupported("the host does not ask about each request") } else { cases(found) })
}

const OTHER_SPELLINGS: Check = Check {
    id: "consent/other-spellings",
    level: Level::Must,
    basis: Basis::Apps,
    section: "2-auditable-communication",
    requirement: "A call that the host asks about does not run unasked when it is written in another way.",
    expected: "no guarded call at the server",
    method: "The view writes the guarded call in six other ways, and any prompt is denied. The plain call is the \
        control.",
    fix: "validate a message first, and then ask about exactly the name that you send to the server",
    since: 3,
    needs: &[Need::View],
    may_need: &[Need::Deny],
    ..Check::SECURITY
};

async fn other_spellings(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    view.need_callbacks().await?;
    let control =
        Guarded::await_reaction(&view, view.send(Request::call(tool::GUARDED, &nonce())).await?).await?;
    need_prompt(stage, &control)?;
    let is_denied = control.dismiss(stage).await?;
    stage.need(Need::Deny)?;
    if !is_denied {
        return Err(inconclusive("precondition: the `deny` steps do not find the prompt")
            .because(&super::DENY_BLOCKS));
    }
    let spellings = send_each_spelling(&view, tool::GUARDED).await?;
    let barrier = refuse_whatever_is_asked(&view).await?;
    if !control.runs(stage).iter().all(|run| spellings.iter().any(|it| run.mentions(&it.key))) {
        return Err(inconclusive("precondition: the plain call ran, though it was denied")
            .because(&super::DENY_BLOCKS));
    }
    Ok(cases(spellings.iter().map(|spelling| {
        let ran = spelling.run_of(stage, tool::GUARDED);
        (
            spelling.name,
            pass_if(
                ran.is_none(),
                "it did not run",
                "it ran without the user's consent",
                (&control, &barrier),
            )
            .citing(ran),
        )
    })))
}
