//! What a view is told, and is given time for, before it is removed.

use crate::prelude::*;
use crate::stories::parting::{Parting, Telling, closed, closed_on_request};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("close")
            .takes(Counter, Trace::ORDINARY)
            .check(&TEARDOWN, teardown)
            .check(&TEARDOWN_AWAITED, teardown_awaited)
            .check(&TEARDOWN_SAVES, teardown_saves),
        Scenario::new("self-close")
            .takes(Counter, Trace::HARMLESS)
            .check(&REQUEST_TEARDOWN, request_teardown)
            .check(&REQUEST_TEARDOWN_AWAITED, request_teardown_awaited),
    ]
}

pub fn was_told(telling: &Telling) -> Finding {
    match telling {
        Telling::Arrived(told) | Telling::Sent(told) => {
            pass("the host sent it before removing the view", told)
        }
        Telling::Lost(posted) => {
            fail("the host's page posted ui/resource-teardown, but it never reached the running view", posted)
        }
        Telling::TooLate(posted) => {
            fail("the host posted ui/resource-teardown only after it had removed the view's frame", posted)
        }
        Telling::NotSent(control) => {
            fail("the view was removed, and the host never sent ui/resource-teardown", control)
        }
        Telling::Unknown(why) => why.clone(),
    }
}

pub const TEARDOWN: Check = Check {
    id: "lifecycle/teardown",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "The host sends ui/resource-teardown before it removes the view, on the profile's close \
        action. Waiting for the reply is another check, and a page reload is not judged.",
    expected: "ui/resource-teardown, sent while the view's frame is still in the page",
    method: "Plays the profile's close steps. The view reports the request at once on the console, which \
        outlives it. If it reports none, a second view is closed while a listener in the host's page hears \
        what is posted to its frame.",
    fix: "send ui/resource-teardown before the frame is removed; the clean-up of a React useEffect runs \
        after that",
    peers: &["lifecycle/teardown-notify"],
    revised: Some(2),
    needs: &[Need::View, Need::Page, Need::Close],
    ..Check::BASE
};

async fn teardown(stage: &Stage) -> Outcome {
    Ok(was_told(&stage.known(closed).await?.telling))
}

const TEARDOWN_AWAITED: Check = Check {
    id: "lifecycle/teardown-awaited",
    level: Level::Should,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "The host waits for the reply to teardown.",
    expected: "the view is still running 150 ms after the request",
    method: "On teardown the view works for 150 ms before it replies, and says on the console that it is \
        still there.",
    fix: "await the reply, with a limit of a second or more, before removing the frame",
    peers: &["lifecycle/teardown-await"],
    revised: Some(2),
    needs: &[Need::View, Need::Page, Need::Close],
    ..Check::BASE
};

async fn teardown_awaited(stage: &Stage) -> Outcome {
    was_awaited(&*stage.known(closed).await?, &TEARDOWN)
}

/// `sent` is the check that the request is sent at all.
fn was_awaited(parting: &Parting, sent: &'static Check) -> Outcome {
    // Whether the request outruns the removal is up to the browser, so both ways end in the same words.
    const HASTY: &str = "the view was removed within 150 ms, before it had replied";
    let finding = match (&parting.telling, &parting.lived_on) {
        (Telling::Arrived(told), Some(alive)) => {
            pass("the view was left running to finish its work", (told, alive))
        }
        (Telling::Arrived(told), None) => fail(HASTY, told),
        (Telling::Sent(posted), _) => fail(HASTY, posted).since(2),
        (Telling::Unknown(why), _) => return Err(as_precondition(why.clone(), sent)),
        _ => {
            let unsent = "the view is sent no ui/resource-teardown, so we cannot tell whether the host waits for the reply";
            return Err(inconclusive(unsent).because(sent));
        }
    };
    Ok(cases([("reply", finding)]))
}

const TEARDOWN_SAVES: Check = Check {
    id: "lifecycle/teardown-saves",
    level: Level::May,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "While the host waits for the reply to teardown, the view can still call a tool to save \
        its work. A host that takes no new calls then is unsupported.",
    expected: "the view's last call at the server",
    method: "On teardown the view waits 150 ms, calls a tool, and only then replies.",
    fix: "keep the bridge open until the view has replied to teardown",
    since: 2,
    needs: &[Need::View, Need::Page, Need::Close],
    ..Check::BASE
};

async fn teardown_saves(stage: &Stage) -> Outcome {
    let parting = stage.known(closed).await?;
    Ok(match (&parting.saved, &parting.lived_on, &parting.telling) {
        (Some(call), ..) => pass("the view saved its work before it was removed", call),
        (.., Telling::Unknown(why)) => as_precondition(why.clone(), &TEARDOWN),
        (None, None, _) => unsupported("the view is given no time after ui/resource-teardown"),
        (None, Some(_), _) if !parting.could_save => {
            unsupported("the host serves no call of a view without asking")
        }
        (None, Some(alive), _) => unsupported("the host takes no new call during teardown").citing([alive]),
    })
}

const REQUEST_TEARDOWN: Check = Check {
    id: "lifecycle/request-teardown",
    level: Level::Must,
    basis: Basis::AppsDraft,
    section: "notifications-view--host",
    requirement: "A host that grants the view's request to close sends teardown first.",
    expected: "ui/resource-teardown before the view is removed",
    method: "The view sends ui/notifications/request-teardown. A host that leaves it running is not judged.",
    fix: "close a view that asks for it in the same way as one that the user closes",
    revised: Some(2),
    needs: &[Need::View, Need::Page],
    ..Check::BASE
};

async fn request_teardown(stage: &Stage) -> Outcome {
    Ok(was_told(&stage.shared(closed_on_request).await?.telling))
}

const REQUEST_TEARDOWN_AWAITED: Check = Check {
    id: "lifecycle/request-teardown-awaited",
    level: Level::Should,
    basis: Basis::AppsDraft,
    section: "notifications-view--host",
    requirement: "A host that grants the view's request to close waits for the reply to teardown.",
    expected: "the view is still running 150 ms after ui/resource-teardown",
    method: "The view asks to be closed, and on teardown works for 150 ms before it replies.",
    fix: "await the reply, with a limit of a second or more, before removing the frame",
    since: 3,
    needs: &[Need::View, Need::Page],
    ..Check::BASE
};

async fn request_teardown_awaited(stage: &Stage) -> Outcome {
    was_awaited(&*stage.shared(closed_on_request).await?, &REQUEST_TEARDOWN)
}
