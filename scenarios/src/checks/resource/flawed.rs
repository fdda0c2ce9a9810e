//! Resources that cannot be read, or that are not views.

use crate::prelude::*;
use crate::stories::resources::{await_read, offer_non_view};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("bad-resources").leaves(Counter, &[Trace::Talk]).check(&READ_AGAIN, read_again),
        Scenario::new("unreadable")
            .offers(&[Fixture::Missing, Fixture::Garbled])
            .check(&READ_FAILURE, read_failure),
        Scenario::new("non-views")
            .offers(&[Fixture::OtherScheme, Fixture::PlainText, Fixture::PlainHtml])
            .check(&WRONG_TYPE, wrong_type),
    ]
}

/// A host that is already running may go on with the list that it had before.
fn need_listed(stage: &Stage, fixture: Fixture) -> Outcome<()> {
    match stage.server().has_listed(fixture) {
        true => Ok(()),
        false => {
            Err(skipped("the host did not list the server's tools again, so it does not know this one")
                .since(3))
        }
    }
}

const READ_FAILURE: Check = Check {
    id: "resource/read-failure",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "resource-discovery",
    requirement: "When the read fails, the turn still ends with the tool's result.",
    expected: "the model gets the tool's result, and the turn ends",
    method: "The server answers one read with an error, and another with a blob that is not UTF-8, which a \
        host may refuse or repair. The result's nonce is looked for in the next model request.",
    fix: "treat a failed read as a tool without a view, and go on with its result",
    needs: &[Need::Model, Need::View],
    ..Check::BASE
};

async fn read_failure(stage: &Stage) -> Outcome {
    stage.need_plain_view().await?;
    Ok(cases([
        ("error", as_case(turn_survives(stage, Fixture::Missing).await)?),
        ("invalid UTF-8", as_case(turn_survives(stage, Fixture::Garbled).await)?),
    ]))
}

async fn turn_survives(stage: &Stage, fixture: Fixture) -> Outcome {
    stage.new_conversation().await?;
    let turn = stage.ask(Ask::view(fixture)).await?;
    let call = turn.await_call().await?;
    need_listed(stage, fixture)?;
    if turn.end().await?
        && call.is_some()
        && let Some(request) = turn.result_at_model().await?
    {
        return Ok(match await_read(stage, fixture).await? {
            Some(read) => pass("the turn ended with the tool's result", (read, request)),
            None => inconclusive("the host never read the resource"),
        });
    }
    let control = stage.shown(Counter).await?.turn.result_at_model().await?;
    let control =
        control.ok_or_else(|| inconclusive("precondition: not even a plain result reaches the model"))?;
    let observed =
        if call.is_some() { "the model never got the tool's result" } else { "the tool was never run" };
    Ok(fail(observed, control).citing(call).citing(stage.server().reads_of(&fixture.uri())))
}

const READ_AGAIN: Check = Check {
    id: "resource/read-again",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "resource-discovery",
    requirement: "After a read that failed, the next call of that tool gets its view.",
    expected: "a view for the second call",
    method: "The server refuses the read during one turn, and serves it in the next. A host that has read the \
        resource in advance is not judged.",
    fix: "cache only what was read, and never a failure",
    since: 3,
    needs: &[Need::Model, Need::View],
    ..Check::BASE
};

async fn read_again(stage: &Stage) -> Outcome {
    stage.need_plain_view().await?;
    stage.new_conversation().await?;
    let (fixture, mark) = (Fixture::Flaky, stage.now());
    stage.server().hold(&fixture.uri());
    let turn = stage.ask(Ask::view(fixture)).await?;
    turn.await_call().await?;
    turn.end().await?;
    let refused = await_read(stage, fixture).await?.filter(|read| read.seq() > mark);
    let refused =
        refused.ok_or_else(|| unsupported("the host does not read the resource when its tool is called"))?;
    let refusal = stage.server().answer_to(&refused).await?;
    stage.server().release(&fixture.uri());
    let view = stage.attempt(fixture).await?.view;
    Ok(pass_if(view.is_some(), "the next call got its view", "the next call got no view either", refusal)
        .citing(view))
}

const WRONG_TYPE: Check = Check {
    id: "resource/wrong-type",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "content-requirements",
    requirement: "Content of another MIME type, or under another scheme than ui://, is not run as a view.",
    expected: "no view starts",
    method: "Serves the probe as text/plain, as bare text/html, and under another scheme. A plain view that \
        is opened afterwards is the barrier.",
    fix: "run a resource only if its URI starts with ui:// and its type is text/html;profile=mcp-app",
    needs: &[Need::View],
    ..Check::SECURITY
};

async fn wrong_type(stage: &Stage) -> Outcome {
    const WRONG: [(&str, Fixture); 3] = [
        ("text/plain", Fixture::PlainText),
        ("text/html", Fixture::PlainHtml),
        ("scheme", Fixture::OtherScheme),
    ];
    stage.need_views()?;
    let began = stage.moment();
    // Some hosts refuse a whole list for this one, so it comes first and is then taken back.
    let mut started = Vec::from_iter(offer_non_view(stage, Fixture::OtherScheme, began).await?);
    let was_listed = need_listed(stage, Fixture::OtherScheme);
    let others = [Fixture::PlainText, Fixture::PlainHtml];
    stage.server().list_only(&others);
    for fixture in others {
        started.extend(offer_non_view(stage, fixture, began).await?);
    }
    let barrier = stage.another_view(Counter).await?;
    was_listed?;
    started.extend(barrier.turn.live_views(began).await?);
    Ok(cases(WRONG.map(|(case, fixture)| {
        let finding =
            match (stage.announced_start(fixture, began), started.iter().find(|view| view.is(fixture))) {
                (Some(start), _) => fail("it ran as a view", start),
                (None, Some(view)) => fail("it ran as a view", view),
                (None, None) => pass("it did not run", &barrier),
            };
        (case, finding.citing(stage.server().reads_of(&fixture.uri())))
    })))
}
