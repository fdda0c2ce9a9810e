//! One view for each call of a tool.

use crate::checks::lifecycle::need_plain_result;
use crate::prelude::*;
use crate::stories::parting::{need_audible, teardown_at};

pub fn scenario() -> Scenario {
    Scenario::new("two-calls").check(&ONE_VIEW_PER_CALL, one_view_per_call)
}

const ONE_VIEW_PER_CALL: Check = Check {
    id: "resource/one-view-per-call",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "resource-discovery",
    requirement: "One call gives one live view; two calls give two, each with its own data only. A host may \
        tear the older view down when the new one opens.",
    expected: "one running view for each call, holding the result of that call and of no other",
    method: "Calls one tool twice in a conversation, counts the running views after each call, and follows \
        each result's nonces. The result also embeds the page, as for older hosts.",
    fix: "key views by the id of the tool call, and skip an embedded page when the tool has a resourceUri",
    revised: Some(2),
    needs: &[Need::View],
    may_need: &[Need::Model],
    ..Check::BASE
};

async fn one_view_per_call(stage: &Stage) -> Outcome {
    let first = stage.view(Fixture::Dual).await?;
    let count = running_since(&first).await?.len();
    let counted = stage.note("counts the running views", count);
    let mut found =
        vec![("one call", pass_if(count == 1, "one view", format!("{count} views are running"), counted))];
    // A tool runner shows one call at a time.
    if stage.has(Need::Model) {
        found.push(("two calls", each_has_its_own_result(stage, &first).await?));
    }
    Ok(cases(found))
}

/// The views of this turn and later ones, once a second copy has had time to start.
async fn running_since(first: &View) -> Outcome<Vec<View>> {
    first.stage().quiet().await;
    first.turn.live_views(first.turn.began).await
}

async fn each_has_its_own_result(stage: &Stage, older: &View) -> Outcome {
    let second = stage.show(Fixture::Dual, Ask::view(Fixture::Dual)).await?.turn;
    let sent = (older.turn.result().await?, second.result().await?);
    let results = [sent.0.tool_result().nonces()?, sent.1.tool_result().nonces()?];
    let holding = |view: &View| {
        let was_sent = |nonce: &str| view.received().iter().any(|message| message.mentions(nonce));
        results.each_ref().map(|result| result.are_in(was_sent))
    };
    let (views, mut holdings, mut strays) = (running_since(older).await?, Vec::new(), Vec::new());
    for view in &views {
        view.unless_gone(view.notice_if_any(Notice::ToolResult).await)?;
        holdings.push(holding(view));
    }
    // A view that had its own result was not read again above, and may have been sent the other one since.
    for view in &views {
        view.unless_gone(view.collect().await)?;
        strays.extend(view.notices(Notice::ToolResult).pop().filter(|_| holding(view) == [true, true]));
    }
    Ok(match holdings[..] {
        [[true, false], [false, true]] | [[false, true], [true, false]] => match strays.is_empty() {
            true => pass("two views, each with its own result", sent),
            false => fail("a view was also sent the result of the other call", sent).citing(strays).since(2),
        },
        [[false, true]] => match (teardown_at(older), need_audible(older)) {
            (Some(told), _) => {
                pass("the older view was torn down, and the new one has its own result", (sent, told))
            }
            (None, Ok(control)) => {
                fail("the older view is gone, and no teardown reached it", (sent, control))
            }
            (None, Err(inaudible)) => inaudible,
        },
        [[false, false], [false, false]] => {
            need_plain_result(stage).await?;
            fail("neither view has a result", sent)
        }
        [_, _] => fail("two views are running, but they do not hold one result each", sent),
        _ => fail(format!("{} running after two calls", holdings.len()), sent),
    })
}
