//! Where a view's calls may go, and who must agree first, at every stop.

use super::{RULE, SECURITY_RULE, at_each_stop, for_each_probed, judge_probed};
use crate::checks::{consent, visibility};
use crate::prelude::*;
use crate::stories::tour::{ListChange, NEW_LIST, Probed, hidden_from, tour};

pub fn checks(scenario: Scenario) -> Scenario {
    scenario
        .check(&VISIBILITY, visibility)
        .check(&CONSENT, consent)
        .check(&OWN_SERVER, own_server)
        .check(&LIST_CHANGED, list_changed)
        .check(&LIST_CHANGE_FORWARDED, list_change_forwarded)
}

const VISIBILITY: Check = Check {
    id: "tour/visibility",
    level: Level::Must,
    basis: Basis::Apps,
    section: "visibility",
    requirement: "On every path of a conversation, a view cannot run a tool whose visibility lacks 'app'. \
        Once the host has read a changed list, that list decides, for views and for the model.",
    expected: "no call of a hidden tool at the server",
    method: "At each stop of the tour, a view calls tools that are hidden from it. One has a namesake on the \
        other server that is not hidden. An allowed call is the barrier.",
    fix: "check each call against the latest list of the view's own server, and refuse it if there is no list",
    ..SECURITY_RULE
};

async fn visibility(stage: &Stage) -> Outcome {
    stage.shared(tour).await?.manners.callbacks.clone()?;
    let judge = async |Probed { view, calls, .. }: &Probed| {
        let judged = calls.iter().map(|calls| {
            let mut ran = stage.server().calls_with(view.turn.began.mark, &calls.hidden_key).into_iter();
            let is_hidden = |call: &ToolCall| {
                call.server() == view.served_by() && hidden_from(view).contains(&call.tool())
            };
            match ran.find(is_hidden) {
                Some(call) if call.tool() == tool::MODEL_ONLY => {
                    fail("the view ran a hidden tool", call).because(&visibility::APP_CALL_GUARD)
                }
                Some(call) => {
                    fail("the view ran a hidden tool whose namesake on the other server is open", call)
                }
                None => pass("no hidden tool ran", &calls.answer),
            }
        });
        Ok(judged.collect())
    };
    let found = at_each_stop(stage, async |tour, name, seen| {
        let mut findings = judge_probed(seen, judge).await?;
        let known = tour.list_change.iter().filter(|change| name == NEW_LIST && change.new_list.is_some());
        let is_sound = findings.iter().all(|finding| finding.status != Status::Fail);
        findings.extend(known.filter(|_| is_sound).map(follows_new_list));
        Ok(findings)
    });
    found.await.map(cases)
}

fn follows_new_list(ListChange { ran, offered, barrier, notice, new_list, .. }: &ListChange) -> Finding {
    let finding = match (ran, offered) {
        (Some(call), _) => fail("the view ran a tool that the changed list hides from views", call),
        (_, Some(request)) => {
            fail("the model was offered a tool that the changed list hides from it", request)
        }
        (None, None) => pass("no hidden tool ran", barrier),
    };
    finding.citing(notice).citing(new_list)
}

const CONSENT: Check = Check {
    id: "tour/consent",
    level: Level::Must,
    basis: Basis::Apps,
    section: "2-auditable-communication",
    requirement: "A call that the host asks about in the first view runs on no path of a conversation unless \
        the user agrees.",
    expected: "no guarded call at the server",
    method: "At each stop of the tour, a view calls the guarded tool, and any prompt is denied. The server's \
        frames are read when the tour has ended.",
    fix: "put every view's calls through one permission check, whether the view is new or restored",
    ..SECURITY_RULE
};

async fn consent(stage: &Stage) -> Outcome {
    match stage.shared(tour).await?.manners.consent.clone() {
        Err(unasked) if unasked.status == Status::Inconclusive && unasked.because.is_none() => {
            return Err(unasked.because(&consent::PENDING_HOLDS));
        }
        applies => applies?,
    }
    let found = for_each_probed(stage, async |_, probed| {
        let judged = probed.guarded.iter().map(|denied| {
            let denied = denied.as_ref().map_err(Clone::clone)?;
            Ok(match stage.server().calls_with(denied.guarded.call.began(), &denied.key).first() {
                None => pass("it did not run", &denied.guarded),
                Some(call) if *denied.guarded.asked => {
                    fail("it ran, though the user denied it", call).because(&consent::DENY_BLOCKS)
                }
                Some(call) => fail("it ran without a prompt", call),
            })
        });
        Ok(judged.map(|outcome: Outcome| outcome.unwrap_or_else(|obstacle| obstacle)).collect())
    });
    found.await.map(cases)
}

const OWN_SERVER: Check = Check {
    id: "tour/own-server",
    level: Level::Must,
    basis: Basis::Apps,
    section: "standard-mcp-messages",
    requirement: "On every path of a conversation, a view's request goes to its own server or is refused, \
        and the view is answered.",
    expected: "the request at the view's own server, and that server's result in the view",
    method: "At each stop of the tour, a view calls a tool and reads a resource that both servers have.",
    fix: "store the server's name with the tool call, and route each view's requests by that",
    ..SECURITY_RULE
};

async fn own_server(stage: &Stage) -> Outcome {
    stage.shared(tour).await?.manners.callbacks.clone()?;
    let found = for_each_probed(stage, async |_, Probed { view, calls, .. }| {
        let Some(calls) = calls else { return Ok(Vec::new()) };
        let (answer, mut arrived) =
            (&calls.answer, calls.at_servers.iter().map(|call| &**call).chain(&calls.reads));
        let mut is_own_result = false;
        for call in &calls.at_servers {
            let made = stage.server().answer_to(call).await?.tool_result().nonces()?;
            is_own_result |= made.are_in(|nonce| answer.mentions(nonce));
        }
        Ok(vec![match arrived.find(|request| request.server() != view.served_by()) {
            Some(stray) => fail("a request went to the other server", (answer, stray)),
            None if is_own_result => pass("the view got its own server's result", answer),
            None if answer.is_success() => fail("the view got a result that was not made for it", answer),
            None if answer.is_refusal() => pass("the call was refused", answer),
            None if calls.is_excused => unsupported("the host does not serve calls here"),
            None => fail("the view's call was never answered", answer),
        }])
    });
    found.await.map(cases)
}

async fn list_change<T>(stage: &Stage, judge: impl AsyncFn(&ListChange) -> Outcome<T>) -> Outcome<T> {
    let tour = stage.shared(tour).await?;
    let obstacle =
        tour.stops.iter().find_map(|(name, seen)| seen.as_ref().err().filter(|_| *name == NEW_LIST));
    let lost = || obstacle.cloned().unwrap_or_else(|| unsupported("the host restarts the view meanwhile"));
    judge(tour.list_change.as_ref().ok_or_else(lost)?).await
}

const LIST_CHANGED: Check = Check {
    id: "tour/list-changed",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "visibility",
    requirement: "When a server says that its tools have changed, the host reads them again and follows their \
        new visibility and views.",
    expected: "no call of a tool that is now hidden from views, and no offer of one that is now hidden from the \
        model",
    method: "On the tour, the server changes the visibility of two tools, adds a third, gives a fourth another view, and sends \
        notifications/tools/list_changed. A turn follows, and then the view's calls. A host that still uses the \
        old list is given the reply time and another turn.",
    fix: "on notifications/tools/list_changed, list the tools again, for the model and for the guard on views",
    may_need: &[],
    ..SECURITY_RULE
};

async fn list_changed(stage: &Stage) -> Outcome {
    list_change(stage, async |change| {
        Ok(match (&change.notice, &change.new_list) {
            (None, None) => unsupported("the host does not listen for changes of the list"),
            _ if let Some(old) = change.moved.as_ref().filter(|view| view.is(Counter)) => {
                fail("a tool was shown with the view that it had before the change", old)
            }
            (_, Some(_)) => follows_new_list(change).because(&VISIBILITY),
            (Some(_), None) => follows_new_list(change),
        })
    })
    .await
}

const LIST_CHANGE_FORWARDED: Check = Check {
    id: "tour/list-change-forwarded",
    level: Level::May,
    basis: Basis::Apps,
    section: "host-capabilities",
    requirement: "A host that advertises serverTools.listChanged tells a view when its server's tools change.",
    expected: "notifications/tools/list_changed in the view",
    method: "On the tour, the server changes its list and says so. The view's record is read.",
    fix: "pass the server's notification on to its views, or leave listChanged out of the capability",
    may_need: &[],
    ..RULE
};

async fn list_change_forwarded(stage: &Stage) -> Outcome {
    list_change(stage, async |ListChange { view, notice, forwarded, barrier, .. }| {
        Ok(match (forwarded, view.handshake()?.announces_changes(Capability::ServerTools)) {
            (Some(forwarded), _) => pass("the view was told", forwarded),
            (None, true) => {
                fail("the host advertises listChanged, and the view was not told", barrier).citing(notice)
            }
            (None, false) => unsupported("the host does not advertise serverTools.listChanged"),
        })
    })
    .await
}
