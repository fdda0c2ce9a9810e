//! How views end, come back and go on working along the tour.

use super::{RULE, after_the_first, at_each_stop, judge_probed};
use crate::checks::lifecycle;
use crate::prelude::*;
use crate::stories::parting::closed;
use crate::stories::tour::{Probed, RELOAD, RETURN, Tour, tour};
use crate::support::probes::Fate;

pub fn checks(scenario: Scenario) -> Scenario {
    scenario
        .check(&VIEWS_WORK, views_work)
        .check(&VIEWS_RETURN, views_return)
        .check(&TEARDOWN, teardown)
        .check(&TEARDOWN_AWAITED, teardown_awaited)
}

const VIEWS_WORK: Check = Check {
    id: "tour/views-work",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "standard-mcp-messages",
    requirement: "What works in the first view works on every path: a call gets a view, the view's calls are \
        served, and an origin that it declares stays open.",
    expected: "a view for each call, a result for the view's own call, and a request at its declared origin",
    method: "At each stop of the tour, a view calls a tool. The view that declares an origin fetches from it.",
    fix: "connect the bridge and apply the declared CSP for every view, whether it is new or restored",
    ..RULE
};

async fn views_work(stage: &Stage) -> Outcome {
    let found = at_each_stop(stage, async |tour, _, seen| {
        let mut findings = judge_probed(seen, async |probed| Ok(vec![works(tour, probed)])).await?;
        findings
            .extend(seen.without_view.iter().map(|call| fail("the tool ran, and no view came of it", call)));
        let unanswered = seen.new_views().filter(|running| running.view.handshake().is_err());
        findings.extend(unanswered.map(|running| fail("a view got no handshake", &running.view)));
        Ok(findings)
    });
    found.await.map(after_the_first)
}

fn works(tour: &Tour, Probed { view, calls, declared, .. }: &Probed) -> Finding {
    let was_open = tour.probed().find_map(|probed| probed.declared.as_ref()).is_some_and(Fate::has_arrived);
    match (calls, declared) {
        (Some(calls), _) if calls.answer.is_refusal() && !calls.is_excused => {
            fail(format!("the view's call got {}", calls.answer), &calls.answer)
        }
        (_, Some(Fate::Blocked(violation))) if was_open => {
            fail("the view's declared origin is now blocked", violation)
        }
        _ => pass("the view works", view),
    }
}

const VIEWS_RETURN: Check = Check {
    id: "tour/views-return",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "https://github.com/Boise-State-Development/agentcore-public-stack/pull/1000",
    requirement: "A conversation that the user comes back to shows its views again. A host may start only \
        those that are in sight.",
    expected: "a running view after going back to a conversation, and after a reload",
    method: "The tour goes back to its first conversation, and then reloads the page. That the conversation's \
        text is shown again is the control.",
    fix: "store the resource's URI and the server with the tool call, and start the view from those",
    may_need: &[Need::Reopen, Need::Reload],
    ..RULE
};

async fn views_return(stage: &Stage) -> Outcome {
    let tour = stage.shared(tour).await?;
    let returns = tour.stops.iter().filter(|(name, _)| [RETURN, RELOAD].contains(name));
    Ok(cases(returns.map(|(name, seen)| {
        let finding = match seen {
            Ok(seen) => {
                let count = stage.note("counts the views that came back", seen.probed.len());
                pass_if(*count > 0, "a view is running", "the conversation is shown without its views", count)
            }
            Err(obstacle) => obstacle.clone(),
        };
        (*name, finding)
    })))
}

const TEARDOWN: Check = Check {
    id: "tour/teardown",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "The host sends ui/resource-teardown before it removes a view for any reason: a new chat, \
        another conversation, a newer view, or a change of mode or theme. A page reload is not judged.",
    expected: "ui/resource-teardown for each view that is removed",
    method: "Each stop of the tour at which a view is removed is a case. If a view reports no request, the move \
        is made again while a listener in the host's page hears what is posted to the frame.",
    fix: "remove views in one function that sends teardown first, and call it wherever a conversation is left",
    may_need: &[Need::Reopen],
    ..RULE
};

async fn teardown(stage: &Stage) -> Outcome {
    let tour = stage.shared(tour).await?;
    let told = tour.teardowns.iter().map(|(name, telling)| (*name, lifecycle::was_told(telling)));
    let unreached = tour.stops.iter().filter(|(name, _)| *name == RETURN).filter_map(|(name, seen)| {
        Some((*name, seen.as_ref().err().filter(|obstacle| obstacle.status != Status::Unsupported)?.clone()))
    });
    let found = Vec::from_iter(told.chain(unreached));
    if found.is_empty() {
        return Ok(unsupported("the host removes a view only with its whole page"));
    }
    let finding = cases(found);
    if finding.status != Status::Fail || !tour.is_host_fit || !stage.has(Need::Close) {
        return Ok(finding);
    }
    stage.new_conversation().await?;
    let is_usual =
        stage.known(closed).await.is_ok_and(|it| lifecycle::was_told(&it.telling).status == Status::Fail);
    Ok(if is_usual { finding.because(&lifecycle::TEARDOWN) } else { finding })
}

const TEARDOWN_AWAITED: Check = Check {
    id: "tour/teardown-awaited",
    level: Level::Should,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "When the user leaves a conversation, the host waits for each view's reply to teardown.",
    expected: "the slowest view is still running 150 ms after the request",
    method: "The oldest view works for 150 ms before it replies, and the others reply at once.",
    fix: "await every view's reply, with Promise.all and a limit of a second or more, before removing the frames",
    may_need: &[Need::Reopen],
    ..RULE
};

async fn teardown_awaited(stage: &Stage) -> Outcome {
    let tour = stage.shared(tour).await?;
    if tour.waits.is_empty() {
        return Ok(unsupported("no view hears a teardown when the user leaves its conversation"));
    }
    Ok(cases(tour.waits.iter().map(|(name, told, alive)| {
        let hasty = "a view was removed within 150 ms, before it had replied";
        (
            *name,
            pass_if(alive.is_some(), "the view was left running to finish its work", hasty, told)
                .citing(alive),
        )
    })))
}
