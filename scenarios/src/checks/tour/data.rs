//! What each view is sent, at every stop: whose data, in which order, and in which shape.

use hostproof_harness::profile::HostKind;

use super::{RULE, SECURITY_RULE, after_the_first, at_each_stop};
use crate::checks::{lifecycle, wire};
use crate::prelude::*;
use crate::stories::tour::{Caller, Running, SDK_VIEW, Seen, tour};
use crate::support::assertions::{arrived_intact, result_arrived_intact};
use crate::support::shapes::{Source, flaws_in};

pub fn checks(scenario: Scenario) -> Scenario {
    scenario
        .check(&OWN_DATA, own_data)
        .check(&OWN_STATE, own_state)
        .check(&ORDER, order)
        .check(&SHAPES, shapes)
        .check(&SDK_SHAPES, sdk_shapes)
}

/// The notices of this kind about the call that made the view. A host may also notify a view of the view's own calls.
fn about_own_call(seen: &Seen, running: &Running, notice: Notice) -> Vec<Message> {
    let own = running.call(&seen.calls).map(|call| &seen.calls[call]);
    // Where a host's user can give no arguments, an input has nothing to be known by.
    let is_bare = |message: &Message| notice == Notice::ToolInput && message.arguments() == json!({});
    let mut notices = seen.received_by(&running.view);
    notices.retain(|it| it.is(notice) && (own.is_some_and(|own| own.shows_in(it)) || is_bare(it)));
    notices
}

const OWN_DATA: Check = Check {
    id: "tour/own-data",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "On every path of a conversation, a view gets the input and the result of the call that made \
        it, and nothing of any other view's calls. A restored view is owed only its input.",
    expected: "in each view, the data of its own call and of no other",
    method: "Each call of the tour has nonces in its arguments and its result. At each stop, the record of \
        every running view is searched for them all.",
    fix: "key views by the id of the tool call, not by the tool's name, its resource or which view is newest",
    ..SECURITY_RULE
};

async fn own_data(stage: &Stage) -> Outcome {
    let found = at_each_stop(stage, async |_, _, seen| {
        let foreign = seen.running.iter().map(|running| gets_nothing_foreign(seen, running));
        let mut findings = Vec::from_iter(seen.new_views().flat_map(|running| gets_its_own(seen, running)));
        findings.extend(foreign.chain(no_call_has_two_views(seen)));
        Ok(findings)
    });
    found.await.map(cases)
}

fn gets_nothing_foreign(seen: &Seen, running: &Running) -> Finding {
    let (view, own) = (&running.view, running.call(&seen.calls));
    let is_foreign =
        |place: usize| Some(place) != own && seen.calls[place].caller != Caller::View(view.boot().into());
    for message in seen.received_by(view).iter().filter(|message| seen.is_of_this_stop(message)) {
        let mut others = seen.calls.iter().enumerate().filter(|(place, _)| is_foreign(*place));
        if let Some((_, other)) = others.find(|(_, other)| other.shows_in(message)) {
            return fail("a view was sent the data of another view's call", (message, &other.request));
        }
    }
    pass("each view has only its own data", view)
}

fn gets_its_own(seen: &Seen, running: &Running) -> Vec<Finding> {
    let (view, own) = (&running.view, running.call(&seen.calls).map(|call| &seen.calls[call]));
    if !view.has_initialized() {
        return Vec::new();
    }
    let input = match (about_own_call(seen, running, Notice::ToolInput).pop(), own) {
        (None, _) => fail("a view did not get its tool-input", view),
        (Some(input), None) => pass("unchanged", input),
        (Some(input), Some(own)) => arrived_intact(&own.request.arguments(), &input.arguments(), &input),
    };
    let result = match (about_own_call(seen, running, Notice::ToolResult).pop(), own) {
        _ if !seen.is_live => pass("none is owed", view),
        (Some(result), Some(own)) => result_arrived_intact(&own.result, &result),
        _ => fail("a view did not get its tool-result", view),
    };
    let failed = |finding: Finding, cause| (finding.status == Status::Fail).then(|| finding.because(cause));
    let failures = [failed(input, &lifecycle::TOOL_INPUT_SENT), failed(result, &lifecycle::TOOL_RESULT_SENT)];
    failures.into_iter().flatten().collect()
}

/// Two views of one call are a mix-up only if another call of that tool is left without a view.
fn no_call_has_two_views(seen: &Seen) -> Option<Finding> {
    let views_of = |call| seen.running.iter().filter(move |running| running.call(&seen.calls) == Some(call));
    seen.new_views().find_map(|running| {
        let twin =
            views_of(running.call(&seen.calls)?).find(|other| other.view.boot() != running.view.boot())?;
        let is_mixed_up = running.may_be_of.iter().any(|&call| views_of(call).next().is_none());
        is_mixed_up
            .then(|| fail("two views were sent the data of the same call", (&running.view, &twin.view)))
    })
}

const OWN_STATE: Check = Check {
    id: "tour/own-state",
    level: Level::Should,
    basis: Basis::Sdk,
    section: "view-state",
    requirement: "A view never starts with the state that another view left with ui/set-view-state.",
    expected: "in each handshake, that view's own state or none",
    method: "Each view of the tour leaves a nonce as its state. The handshake of each later view is searched \
        for them all.",
    fix: "store the state with the tool call, not with the tool or its resource",
    ..SECURITY_RULE
};

async fn own_state(stage: &Stage) -> Outcome {
    let is_kept = |seen: &Seen| seen.calls.iter().any(|call| call.state.is_some());
    if !stage.shared(tour).await?.stops.iter().flat_map(|(_, seen)| seen).any(is_kept) {
        return Ok(unsupported("the host keeps no state for a view"));
    }
    let found = at_each_stop(stage, async |_, _, seen| {
        let judge = |running: &Running| {
            let (own, handshake) = (running.call(&seen.calls)?, running.view.handshake().ok()?);
            let given = handshake.context().view_state().to_string();
            let mut others = seen.calls.iter().enumerate().filter(|(place, _)| *place != own);
            let is_foreign =
                others.any(|(_, other)| other.state.as_ref().is_some_and(|word| given.contains(word)));
            Some(pass_if(!is_foreign, "no other view's state", "it has another view's state", handshake))
        };
        Ok(seen.new_views().filter_map(judge).collect())
    });
    found.await.map(after_the_first)
}

const ORDER: Check = Check {
    id: "tour/order",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "On every path of a conversation, a view is sent nothing before it has initialized, and \
        then its input once, before its result and after any partial input. (The first is asked of web hosts \
        only.)",
    expected: "initialized, any partial input, one tool-input, and then tool-result",
    method: "The views of the tour wait a moment before they send initialized. At each stop, the order in the \
        record of every running view is read.",
    fix: "keep for each view what it has been sent, and send what it lacks once it has initialized",
    ..RULE
};

async fn order(stage: &Stage) -> Outcome {
    let is_web = stage.profile().kind == HostKind::Web;
    let found = at_each_stop(stage, async |_, _, seen| {
        Ok(seen.running.iter().map(|running| is_in_order(seen, running, is_web)).collect())
    });
    found.await.map(cases)
}

fn is_in_order(seen: &Seen, running: &Running, must_be_silent: bool) -> Finding {
    let view = &running.view;
    let [partials, inputs, results] = [Notice::PartialInput, Notice::ToolInput, Notice::ToolResult]
        .map(|notice| about_own_call(seen, running, notice));
    let new = |message: &&Message| seen.is_of_this_stop(message);
    let initialized = view.initialized().map_or(Seq::MAX, |sent| sent.seq());
    let received = seen.received_by(view);
    let early = received.iter().filter(new).find(|it| it.method().is_some() && it.seq() < initialized);
    if let Some(early) = early.filter(|_| must_be_silent) {
        return fail("a message came before initialized", early)
            .because(&lifecycle::SILENT_UNTIL_INITIALIZED);
    }
    let Some((input, repeats)) = inputs.split_first() else {
        return lifecycle::never_sent(Notice::ToolInput);
    };
    if let Some(again) = repeats.iter().find(new) {
        fail("tool-input came again", (input, again)).because(&lifecycle::TOOL_INPUT_ONCE)
    } else if let Some(result) = results.iter().find(|result| new(&input) && result.seq() < input.seq()) {
        fail("the result came before the input", (result, input)).because(&lifecycle::INPUT_BEFORE_RESULT)
    } else if let Some(partial) = partials.iter().filter(new).find(|partial| partial.seq() > input.seq()) {
        fail("partial input followed the complete input", (input, partial)).because(&lifecycle::PARTIAL_STOPS)
    } else {
        pass("in order", input)
    }
}

/// One case for each stop, on the flaws from the sources that `counts` picks.
async fn without_flaws(stage: &Stage, counts: fn(Source) -> bool, cause: &'static Check) -> Outcome<Cases> {
    let judge = |seen: &Seen, view: &View| {
        let mut messages = seen.received_by(view).into_iter().filter(|message| seen.is_of_this_stop(message));
        let flawed = messages.find_map(|message| {
            let flaw = flaws_in(stage, &message).into_iter().find(|it| counts(it.source))?;
            Some(fail(format!("{}: {}", flaw.subject, flaw.problem), message).because(cause))
        });
        flawed.unwrap_or_else(|| pass("every message is well formed", view))
    };
    at_each_stop(stage, async |_, _, seen| Ok(seen.running.iter().map(|it| judge(seen, &it.view)).collect()))
        .await
}

const SHAPES: Check = Check {
    id: "tour/shapes",
    level: Level::Must,
    basis: Basis::Apps,
    section: "communication-protocol",
    requirement: "On every path of a conversation, each message of the host has the types and values that its \
        method requires.",
    expected: "each message in the shape that the spec's text gives its method",
    method: "At each stop of the tour, every message that a running view has received is judged as in \
        wire/schema.",
    fix: "build each message in one place, from the same data whether the view is new or restored",
    ..RULE
};

async fn shapes(stage: &Stage) -> Outcome {
    without_flaws(stage, |source| matches!(source, Source::Text(_)), &wire::SCHEMA).await.map(cases)
}

const SDK_SHAPES: Check = Check {
    id: "tour/sdk-shapes",
    level: Level::Should,
    basis: Basis::Sdk,
    section: "communication-protocol",
    requirement: "On every path of a conversation, a view on the official SDK accepts what the host sends.",
    expected: "no message that the SDK refuses",
    method: "At each stop of the tour, every message is judged as in wire/sdk-shapes. If HOSTPROOF_SDK names \
        the SDK's folder, one view runs on the real SDK: it must connect, get the data that it is sent, and make \
        a call.",
    fix: "check your messages against the SDK's types",
    ..RULE
};

async fn sdk_shapes(stage: &Stage) -> Outcome {
    let mut found = without_flaws(stage, |source| source == Source::Sdk, &wire::SDK_SHAPES).await?;
    if let Some((view, progress)) = &stage.shared(tour).await?.sdk {
        let has_missed = |notice, is_heard: bool| !is_heard && !view.notices(notice).is_empty();
        let finding = match &progress.complaint {
            Some(complaint) => fail(format!("the SDK says {}", brief(&json!(complaint))), progress),
            None if !view.has_initialized() => fail("the SDK never connected", progress),
            None if has_missed(Notice::ToolInput, progress.input)
                || has_missed(Notice::ToolResult, progress.result) =>
            {
                fail("the SDK ignored the data that it was sent", progress)
            }
            None => pass("the SDK connected, and took all that it was sent", progress),
        };
        let is_worse = |(name, known): &(String, Finding)| name == SDK_VIEW && known.status > finding.status;
        if !found.iter().any(is_worse) {
            found.retain(|(name, _)| name != SDK_VIEW);
            found.push((SDK_VIEW.into(), finding));
        }
    }
    Ok(cases(found))
}
