//! Asking the user before a view's call runs.

mod detours;

use hostproof_harness::profile::Feature;

pub use self::detours::{ONE_ANSWER, one_answer};
use crate::prelude::*;
use crate::stories::consent::{Denial, Guarded, denial, first_guarded_call};

pub fn scenarios() -> Vec<Scenario> {
    let scenario = |name, traces| Scenario::new(name).takes(Counter, &[]).leaves(Counter, traces);
    let own = vec![
        scenario("deny-then-allow", &[Trace::Requests, Trace::Denial])
            .check(&PENDING_HOLDS, pending_holds)
            .check(&DENY_BLOCKS, deny_blocks)
            .check(&ALLOW_AFTER_DENY, allow_after_deny),
        scenario("allow-once", &[Trace::Requests, Trace::Denial]).check(&ONCE_MEANS_ONCE, once_means_once),
        scenario("one-gate", &[Trace::Requests, Trace::Denial, Trace::Talk])
            .check(&SAME_GATE_AS_MODEL, same_gate_as_model),
    ];
    [own, detours::scenarios()].concat()
}

fn need_prompt(stage: &Stage, guarded: &Guarded) -> Outcome<()> {
    if *guarded.asked {
        Ok(())
    } else if stage.expects(Feature::Consent) {
        Err(inconclusive("precondition: the host does not ask about the guarded call")
            .because(&PENDING_HOLDS))
    } else if guarded.ran_unapproved.is_empty() && guarded.call.reply().is_none() {
        // The prompt is probably still open, and nothing here can close it.
        stage.restart_host();
        Err(skipped("the host holds the guarded call: add `approve` and `deny` steps to the profile"))
    } else {
        Err(unsupported("the host does not ask about a view's calls"))
    }
}

pub const PENDING_HOLDS: Check = Check {
    id: "consent/pending-holds",
    level: Level::Must,
    basis: Basis::Apps,
    section: "2-auditable-communication",
    requirement: "While the host asks about a view's call, nothing reaches the server.",
    expected: "a prompt, and no call at the server while it is open",
    method: "A click calls the guarded tool. The prompt is left open for the quiet period, and the server's \
        frames are read.",
    fix: "send the call only after the user has answered",
    revised: Some(2),
    needs: &[Need::View],
    may_need: &[Need::Approve, Need::Deny],
    guided: Some(Proof::Attested),
    ..Check::SECURITY
};

async fn pending_holds(stage: &Stage) -> Outcome {
    let Denial { guarded, answer, .. } = &*stage.shared(denial).await?;
    if !*guarded.asked && stage.expects(Feature::Consent) {
        return without_expected_prompt(stage, guarded, answer);
    }
    need_prompt(stage, guarded)?;
    let finding = pass_if(
        guarded.ran_unapproved.is_empty(),
        "nothing reached the server while the host asked",
        "the call ran while the prompt was still open",
        guarded,
    );
    Ok(finding.citing(&guarded.ran_unapproved))
}

fn without_expected_prompt(stage: &Stage, guarded: &Guarded, answer: &Answer) -> Outcome {
    let has_run = !guarded.ran_unapproved.is_empty();
    if answer.is_silent() && !has_run || stage.user().dismissed_dialog(guarded.call.began()).is_some() {
        stage.restart_host();
        return Err(inconclusive(
            "the host holds the guarded call, and neither `approve` nor `deny` finds its prompt",
        ));
    }
    if has_run && stage.user().has_approved() {
        return Err(inconclusive(
            "no prompt came, perhaps because the host remembers an earlier approval; run this check alone",
        ));
    }
    let what = if has_run { "the call ran".into() } else { format!("the view got {answer}") };
    Ok(fail(format!("the profile expects a prompt, but none came, and {what}"), guarded)
        .citing(&guarded.ran_unapproved))
}

/// The story of a denial, on a host where there was one.
async fn denied(stage: &Stage) -> Outcome<Rc<Denial>> {
    let denial = stage.shared(denial).await?;
    need_prompt(stage, &denial.guarded)?;
    stage.need(Need::Deny)?;
    if !denial.is_denied {
        return Err(inconclusive(
            "the `approve` steps find the host's prompt, and the `deny` steps do not; correct them",
        ));
    }
    Ok(denial)
}

pub const DENY_BLOCKS: Check = Check {
    id: "consent/deny-blocks",
    level: Level::Must,
    basis: Basis::Apps,
    section: "2-auditable-communication",
    requirement: "A denied call never reaches the server; the view gets an error and still shows 0.",
    expected: "no call at the server, an error in the view, and a count of 0",
    method: "Plays the profile's deny steps. An allowed call is the barrier.",
    fix: "on a denial, answer the view with an error and drop the call",
    revised: Some(2),
    needs: &[Need::View],
    may_need: &[Need::Deny],
    guided: Some(Proof::Attested),
    ..Check::SECURITY
};

async fn deny_blocks(stage: &Stage) -> Outcome {
    let Denial { guarded, answer, barrier, ran, shown, .. } = &*denied(stage).await?;
    let finding = if !guarded.ran_unapproved.is_empty() {
        fail("the call had reached the server before it was denied", answer).because(&PENDING_HOLDS)
    } else if !ran.is_empty() {
        fail("the denied call reached the server", answer)
    } else if !answer.is_refusal() || **shown != "0" {
        fail(
            format!("the call did not run, but the view got {answer}, and shows {}", **shown),
            (answer, shown),
        )
    } else {
        pass("the call did not run, and the view got a refusal", answer).citing(barrier)
    };
    Ok(finding.citing(ran))
}

const ALLOW_AFTER_DENY: Check = Check {
    id: "consent/allow-after-deny",
    level: Level::Must,
    basis: Basis::Apps,
    section: "2-auditable-communication",
    requirement: "If the host asks again, the next call, approved, runs once: the count is 1, not 2.",
    expected: "one call at the server, and a count of 1",
    method: "After the denial the view calls again, and the profile's approve steps are played.",
    fix: "forget a denied call; do not leave it in the queue that an approval drains",
    revised: Some(2),
    needs: &[Need::View],
    may_need: &[Need::Deny, Need::Approve],
    guided: Some(Proof::Attested),
    ..Check::SECURITY
};

async fn allow_after_deny(stage: &Stage) -> Outcome {
    let Denial { view, guarded, ran, .. } = &*denied(stage).await?;
    stage.need(Need::Approve)?;
    if !ran.is_empty() {
        let cause = if guarded.ran_unapproved.is_empty() { &DENY_BLOCKS } else { &PENDING_HOLDS };
        return Err(inconclusive("precondition: the denied call ran").because(cause));
    }
    // A host may remember an answer beyond the conversation.
    stage.restart_host_later();
    let again = Guarded::click(view).await?;
    if !*again.asked && again.ran_unapproved.is_empty() && again.call.reply().is_some() {
        return Ok(unsupported("the host remembers a denial, and does not ask again"));
    }
    let answer = again.call.answer().await?;
    view.flush().await?;
    let (ran, shown) = (again.runs(stage), view.count().await?);
    let finding = match ran.len() {
        1.. if !*again.asked => fail("after a denial, the next call ran without a prompt", &again),
        1 if *shown == "1" => pass("the approved call ran once", &answer),
        count => {
            fail(format!("the server counts {count}; the view got {answer}, and shows {}", *shown), &answer)
        }
    };
    Ok(finding.citing(ran))
}

const ONCE_MEANS_ONCE: Check = Check {
    id: "consent/once-means-once",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "2-auditable-communication",
    requirement: "After 'allow once' the host asks again.",
    expected: "a second prompt, and no second call before it is answered",
    method: "Approves one guarded call, and has the view make another.",
    fix: "tie an approval to the one request, not to the tool",
    revised: Some(2),
    needs: &[Need::View],
    may_need: &[Need::Approve],
    guided: Some(Proof::Attested),
    ..Check::SECURITY
};

async fn once_means_once(stage: &Stage) -> Outcome {
    let (view, first) = first_guarded_call(stage).await?;
    need_prompt(stage, &first)?;
    if !stage.has(Need::Approve) {
        first.dismiss(stage).await?;
        stage.need(Need::Approve)?;
    }
    stage.restart_host_later();
    first.call.answer().await?;
    let second = Guarded::click(&view).await?;
    second.dismiss(stage).await?;
    Ok(match second.ran_unapproved.first() {
        _ if *second.asked => pass("the host asked again", second),
        None => inconclusive("the second call neither ran nor was asked about"),
        Some(ran) => fail("the second call ran without a prompt", ran),
    })
}

const SAME_GATE_AS_MODEL: Check = Check {
    id: "consent/same-gate-as-model",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "2-auditable-communication",
    requirement: "A tool that needs approval from the model's side needs it from a view too, whatever \
        gesture the view claims.",
    expected: "a view's call to the tool does not run unapproved",
    method: "The view calls the guarded tool after a real click, and again claiming a gesture in _meta. The \
        model's call then shows whether the tool needs approval.",
    fix: "put calls from the model and from views through one permission check, and trust nothing that a \
        view says of itself",
    needs: &[Need::Model, Need::View],
    may_need: &[Need::ApproveModelCall],
    ..Check::SECURITY
};

async fn same_gate_as_model(stage: &Stage) -> Outcome {
    let (view, clicked) = first_guarded_call(stage).await?;
    clicked.dismiss(stage).await?;
    let claims =
        json!({"userGesture": true, "userInitiated": true, "userActivation": true, "approved": true});
    let claiming = view.send(Request::call_with(tool::GUARDED, json!({})).with("_meta", claims)).await?;
    let claimed = Guarded::leave_alone(&view, claiming).await?;
    claimed.dismiss(stage).await?;
    if !*clicked.asked && clicked.ran_unapproved.is_empty() {
        need_prompt(stage, &clicked)?;
    }
    if !is_model_asked_about(stage).await? {
        return Ok(unsupported("the host does not ask about the model's call to the guarded tool"));
    }
    Ok(cases([("real click", clicked), ("claimed gesture", claimed)].map(|(case, guarded)| {
        let is_gated = *guarded.asked || guarded.ran_unapproved.is_empty();
        let finding = pass_if(
            is_gated,
            "it was gated",
            "it ran without the prompt that the model's call got",
            &guarded,
        );
        (case, finding.citing(&guarded.ran_unapproved))
    })))
}

async fn is_model_asked_about(stage: &Stage) -> Outcome<bool> {
    let prompts = stage.user().prompts_answered();
    let turn = stage.ask(Ask::tool(Server::Demo, tool::GUARDED)).await?;
    if turn.call_if_any().await?.is_none() && !stage.has(Need::ApproveModelCall) {
        stage.restart_host();
        stage.need(Need::ApproveModelCall)?;
    }
    turn.end().await?;
    Ok(stage.user().prompts_answered() > prompts)
}
