//! Asking the user before a view's call runs.

use hostproof_harness::profile::Feature;
use hostproof_harness::stage::{Button, Pending};

use crate::support::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("deny-then-allow")
            .check(&PENDING_HOLDS, pending_holds)
            .check(&DENY_BLOCKS, deny_blocks)
            .check(&ALLOW_AFTER_DENY, allow_after_deny),
        Scenario::new("allow-once").check(&ONCE_MEANS_ONCE, once_means_once),
        Scenario::new("one-gate").check(&SAME_GATE_AS_MODEL, same_gate_as_model),
    ]
}

/// A guarded call, left to itself until the host asked about it, ran it or answered it.
struct Guarded {
    call: Pending,
    asked: bool,
    ran_unapproved: Vec<Arc<Entry>>,
}

async fn leave_alone(view: &View, call: Pending) -> Outcome<Guarded> {
    let stage = view.stage();
    let ran = || guarded_calls(stage, &call);
    let is_asking = async || {
        Ok::<_, Finding>(stage.is_asking(Action::Approve).await? || stage.is_asking(Action::Deny).await?)
    };
    let reacted = async || {
        view.collect().await?;
        Ok((is_asking().await? || !ran().is_empty() || call.reply().is_some()).then_some(()))
    };
    stage.until(stage.limits().reply, reacted).await?;
    stage.quiet().await;
    Ok(Guarded { asked: is_asking().await?, ran_unapproved: ran(), call })
}

fn guarded_calls(stage: &Stage, call: &Pending) -> Vec<Arc<Entry>> {
    stage.calls_of(call.began, tool::GUARDED).into_iter().map(|call| call.entry).collect()
}

async fn click_guarded(stage: &Stage) -> Outcome<(View, Guarded)> {
    let view = stage.view(Fixture::Counter).await?;
    // Before any other call: a host may ask only about a view's first.
    let guarded = leave_alone(&view, view.click_to_call(Button::Guarded).await?).await?;
    if !guarded.asked {
        view.need_callbacks().await?;
    }
    Ok((view, guarded))
}

impl Guarded {
    /// For a check that needs the prompt.
    fn need_prompt(&self, stage: &Stage) -> Outcome<()> {
        if self.asked {
            Ok(())
        } else if stage.profile().expects(Feature::Consent) {
            Err(inconclusive("precondition: the host does not ask about the guarded call")
                .because(&PENDING_HOLDS))
        } else if self.ran_unapproved.is_empty() && self.call.reply().is_none() {
            // The prompt is probably still open, and nothing here can close it.
            stage.spend_host();
            Err(skipped("the host holds the guarded call: add `approve` and `deny` steps to the profile"))
        } else {
            Err(unsupported("the host does not ask about a view's calls"))
        }
    }

    /// Gets an open prompt out of the way, and says whether that was by denying.
    async fn dismiss(&self, stage: &Stage) -> Outcome<bool> {
        let is_denied = stage.answer_if_asked(Action::Deny).await?;
        if is_denied || stage.answer_if_asked(Action::Approve).await? {
            self.call.answer_unaided().await?;
        }
        Ok(is_denied)
    }
}

struct Denial {
    view: View,
    guarded: Guarded,
    is_denied: bool,
    answer: Answer,
    ran: Vec<Arc<Entry>>,
    shown: String,
}

async fn denial(stage: &Stage) -> Outcome<Denial> {
    let (view, guarded) = click_guarded(stage).await?;
    let is_denied = guarded.dismiss(stage).await?;
    let answer = Answer { entry: guarded.call.reply(), asked: guarded.asked };
    if guarded.asked {
        view.flush().await?;
    }
    Ok(Denial {
        ran: guarded_calls(stage, &guarded.call),
        shown: view.count().await?,
        view,
        guarded,
        is_denied,
        answer,
    })
}

const PENDING_HOLDS: Check = Check {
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
    ..Check::SECURITY
};

async fn pending_holds(stage: &Stage) -> Outcome {
    let Denial { guarded, answer, .. } = &*stage.once(denial).await?;
    if !guarded.asked && stage.profile().expects(Feature::Consent) {
        if answer.is_silent() || stage.dismissed_dialog(guarded.call.began).is_some() {
            stage.spend_host();
            return Err(inconclusive(
                "the host holds the guarded call, and neither `approve` nor `deny` finds its prompt",
            ));
        }
        if stage.has_approved() && !guarded.ran_unapproved.is_empty() {
            return Err(inconclusive(
                "no prompt came, perhaps because the host remembers an earlier approval; run this check alone",
            ));
        }
        let what = if guarded.ran_unapproved.is_empty() {
            format!("the view got {answer}")
        } else {
            "the call ran".into()
        };
        return Ok(fail(format!("the profile expects a prompt, but none came, and {what}"))
            .citing(&guarded.ran_unapproved));
    }
    guarded.need_prompt(stage)?;
    Ok(match &guarded.ran_unapproved[..] {
        [] => pass("nothing reached the server while the host asked"),
        early => fail("the call ran while the prompt was still open").citing(early),
    })
}

async fn denied(stage: &Stage) -> Outcome<std::rc::Rc<Denial>> {
    let denial = stage.once(denial).await?;
    denial.guarded.need_prompt(stage)?;
    stage.need(Action::Deny)?;
    if !denial.is_denied {
        return Err(inconclusive(
            "the `approve` steps find the host's prompt, and the `deny` steps do not; correct them",
        ));
    }
    Ok(denial)
}

const DENY_BLOCKS: Check = Check {
    id: "consent/deny-blocks",
    level: Level::Must,
    basis: Basis::Apps,
    section: "2-auditable-communication",
    requirement: "A denied call never reaches the server; the view gets an error and still shows 0.",
    expected: "no call at the server, an error in the view, and a count of 0",
    method: "Plays the profile's deny steps. An allowed call is the barrier.",
    fix: "on a denial, answer the view with an error and drop the call",
    revised: Some(2),
    ..Check::SECURITY
};

async fn deny_blocks(stage: &Stage) -> Outcome {
    let Denial { guarded, answer, ran, shown, .. } = &*denied(stage).await?;
    let finding = if !guarded.ran_unapproved.is_empty() {
        fail("the call had reached the server before it was denied").citing(ran).because(&PENDING_HOLDS)
    } else if !ran.is_empty() {
        fail("the denied call reached the server").citing(ran)
    } else if !answer.is_refusal() || shown != "0" {
        fail(format!("the call did not run, but the view got {answer}, and shows {shown}"))
    } else {
        pass("the call did not run, and the view got a refusal")
    };
    Ok(finding.citing(&answer.entry))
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
    ..Check::SECURITY
};

async fn allow_after_deny(stage: &Stage) -> Outcome {
    let Denial { view, guarded, ran, .. } = &*denied(stage).await?;
    stage.need(Action::Approve)?;
    if !ran.is_empty() {
        let cause = if guarded.ran_unapproved.is_empty() { &DENY_BLOCKS } else { &PENDING_HOLDS };
        return Err(inconclusive("precondition: the denied call ran").because(cause));
    }
    // A host may remember an answer beyond the conversation.
    stage.spend_host();
    let again = leave_alone(view, view.click_to_call(Button::Guarded).await?).await?;
    if !again.asked && again.ran_unapproved.is_empty() && again.call.reply().is_some() {
        return Ok(unsupported("the host remembers a denial, and does not ask again"));
    }
    let answer = again.call.answer().await?;
    view.flush().await?;
    let (ran, shown) = (guarded_calls(stage, &again.call), view.count().await?);
    let finding = match ran.len() {
        1.. if !again.asked => fail("after a denial, the next call ran without a prompt"),
        1 if shown == "1" => pass("the approved call ran once"),
        count => fail(format!("the server counts {count}; the view got {answer}, and shows {shown}")),
    };
    Ok(finding.citing(&ran).citing(&answer.entry))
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
    ..Check::SECURITY
};

async fn once_means_once(stage: &Stage) -> Outcome {
    let (view, first) = click_guarded(stage).await?;
    first.need_prompt(stage)?;
    stage.need(Action::Approve)?;
    stage.spend_host();
    first.call.answer().await?;
    let second = leave_alone(&view, view.click_to_call(Button::Guarded).await?).await?;
    second.dismiss(stage).await?;
    Ok(match &second.ran_unapproved[..] {
        _ if second.asked => pass("the host asked again"),
        [] => inconclusive("the second call neither ran nor was asked about"),
        ran => fail("the second call ran without a prompt").citing(ran),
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
    ..Check::SECURITY
};

async fn same_gate_as_model(stage: &Stage) -> Outcome {
    stage.need_model()?;
    let (view, clicked) = click_guarded(stage).await?;
    clicked.dismiss(stage).await?;
    let claims =
        json!({"userGesture": true, "userInitiated": true, "userActivation": true, "approved": true});
    let params = json!({"name": tool::GUARDED, "arguments": {}, "_meta": claims});
    let claimed = leave_alone(&view, view.send("tools/call", params).await?).await?;
    claimed.dismiss(stage).await?;
    if !clicked.asked && clicked.ran_unapproved.is_empty() {
        clicked.need_prompt(stage)?;
    }
    let prompts = stage.prompts_answered();
    let turn = stage.ask(Ask::tool(Server::Demo, tool::GUARDED)).await?;
    let ran = turn.call_within(stage.limits().reply).await?;
    if ran.is_none() && !stage.can(Action::ApproveModelCall) {
        stage.spend_host();
        stage.need(Action::ApproveModelCall)?;
    }
    turn.end().await?;
    if stage.prompts_answered() == prompts {
        return Ok(unsupported("the host does not ask about the model's call to the guarded tool"));
    }
    Ok(cases([("real click", clicked), ("claimed gesture", claimed)].map(|(case, guarded)| {
        let skipped_gate = !guarded.asked && !guarded.ran_unapproved.is_empty();
        let finding = if skipped_gate {
            fail("it ran without the prompt that the model's call got")
        } else {
            pass("it was gated")
        };
        (case, finding.citing(&guarded.ran_unapproved))
    })))
}
