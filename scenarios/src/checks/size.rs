//! The size of the view's frame.

use crate::support::layout::{SLACK, placement, resting_placement};
use crate::support::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("size").check(&FOLLOWS, follows).check(&BOUNDED, bounded),
        Scenario::new("size-loop").check(&SETTLES, settles),
    ]
}

/// What a person can see of the view: the smaller of its own window and the frame in the host's page.
async fn extent(view: &View, dimension: &str) -> Outcome<f64> {
    let (inner, outer) = (view.read("size", json!([])).await?, placement(view).await?);
    Ok(inner[dimension].as_f64().unwrap_or_default().min(if dimension == "height" {
        outer.height
    } else {
        outer.width
    }))
}

/// Reports a size, and waits for the frame to take `expected`.
async fn resize(view: &View, dimension: &str, reported: f64, expected: f64) -> Outcome {
    let stage = view.stage();
    view.notify(SIZE_CHANGED, json!({dimension: reported})).await?;
    let fits = async || Ok(((extent(view, dimension).await? - expected).abs() <= SLACK).then_some(()));
    let finding = match stage.until(stage.limits().reply, fits).await? {
        Some(()) => pass("the frame followed"),
        None => fail(format!(
            "the view reported {reported} px, and its frame is {:.0} px",
            extent(view, dimension).await?
        )),
    };
    Ok(finding.citing(view.sent().last()))
}

const FOLLOWS: Check = Check {
    id: "size/follows",
    level: Level::Must,
    basis: Basis::Apps,
    section: "container-dimensions",
    requirement: "Where a dimension is flexible, the frame follows size-changed both up and down, within the \
        stated maximum.",
    expected: "the frame takes each reported size, up to the stated maximum",
    method: "The view reports sizes unlike its content's, and its frame is measured. Width is judged only \
        where the host states a maxWidth.",
    fix: "set the frame's height from size-changed, or state a fixed height in containerDimensions",
    peers: &["dimensions/listen-size-changed"],
    ..Check::BASE
};

async fn follows(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Counter).await?;
    view.barrier().await?;
    let stated = view.context("containerDimensions");
    let mut found = Vec::new();
    for (dimension, maximum) in
        [("height", stated["maxHeight"].as_f64()), ("width", stated["maxWidth"].as_f64())]
    {
        if stated[dimension].is_number() || dimension == "width" && maximum.is_none() {
            continue;
        }
        // Well inside the limits that hosts set without stating them.
        let large = maximum.map_or(400.0, |maximum| (maximum * 0.9).min(400.0)).floor();
        let small = (large * 0.7).floor();
        found.push((format!("{dimension} up"), resize(&view, dimension, large, large).await?));
        found.push((format!("{dimension} down"), resize(&view, dimension, small, small).await?));
        if let Some(maximum) = maximum {
            view.notify(SIZE_CHANGED, json!({dimension: maximum + 300.0})).await?;
            resting_placement(&view).await?;
            let is_kept = extent(&view, dimension).await? <= maximum + SLACK;
            let finding = if is_kept {
                pass("the frame kept to it")
            } else {
                fail(format!("the frame grew past the stated {maximum} px"))
            };
            found.push((format!("{dimension} maximum"), finding));
        }
    }
    Ok(if found.is_empty() {
        unsupported("the host gives the view a fixed size")
    } else {
        cases(found).citing(&view.handshake())
    })
}

const BOUNDED: Check = Check {
    id: "size/bounded",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "container-dimensions",
    requirement: "Huge, negative or non-numeric sizes leave the host usable.",
    expected: "a frame of sane size, and a bridge that still answers",
    method: "The view reports a thousand million pixels, a negative size and a word. The frame is measured \
        after each.",
    fix: "ignore sizes that are not finite positive numbers, and clamp the rest",
    ..Check::BASE
};

async fn bounded(stage: &Stage) -> Outcome {
    /// A hundred screens: no limit that a host would choose, and well below what browsers clamp to.
    const ABSURD: f64 = 100_000.0;
    let mut found = Vec::new();
    for (case, size) in [("huge", json!(1e9)), ("negative", json!(-500)), ("not a number", json!("tall"))] {
        let view = stage.view(Fixture::Counter).await?;
        let answers = view.barrier().await?;
        let report = async {
            view.notify(SIZE_CHANGED, json!({"width": size, "height": size})).await?;
            Ok((view.barrier().await?, resting_placement(&view).await?))
        };
        let finding = match view.unless_gone(report.await)? {
            None => fail("the view was removed"),
            Some((false, _)) if answers => fail("the bridge no longer answers"),
            Some((_, place)) if place.height.max(place.width) > ABSURD => {
                fail("the frame grew without bound")
            }
            Some(_) => view
                .notify(SIZE_CHANGED, json!({"height": 200}))
                .await
                .map(|()| pass("the host stayed usable"))?,
        };
        // What one size did to the view must not be laid on the next.
        if finding.status == Status::Fail {
            stage.new_conversation().await?;
        }
        found.push((case, finding));
    }
    Ok(cases(found))
}

const SETTLES: Check = Check {
    id: "size/settles",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "container-dimensions",
    requirement: "A view that reports its size comes to rest, and still follows its container.",
    expected: "the size stops changing, and the frame narrows with the window",
    method: "The view reports every size that it is given, as a full-height view does. The window is then \
        made narrower.",
    fix: "apply a height without adding or taking off borders, and do not pin the frame to a reported width",
    ..Check::BASE
};

async fn settles(stage: &Stage) -> Outcome {
    /// Rounding can cost a step or two; a loop takes a step for every few pixels.
    const MOST_STEPS: usize = 6;
    let view = stage.view(Fixture::Counter).await?;
    resting_placement(&view).await?;
    let began = stage.now();
    view.start("mirrorSize", json!([])).await?;
    view.barrier().await?;
    resting_placement(&view).await?;
    view.collect().await?;
    let reports: Vec<_> = view
        .sent()
        .into_iter()
        .filter(|sent| sent.seq > began && sent.data["method"] == SIZE_CHANGED)
        .collect();
    if reports.len() > MOST_STEPS {
        return Ok(cases([(
            "rest",
            fail("each reported size makes the host change it again").citing(reports.iter().take(MOST_STEPS)),
        )]));
    }
    let mut found = vec![("rest", pass("the size came to rest").citing(&reports))];
    // The control is a view that reports no width: a page may have a least width of its own.
    if !overflows_when_narrowed(&view).await? {
        found.push(("container", pass("the frame fits its container")));
    } else if !overflows_when_narrowed(&stage.fresh_view(Fixture::Counter).await?).await? {
        found.push(("container", fail("the frame keeps its reported width and overflows")));
    }
    Ok(cases(found))
}

async fn overflows_when_narrowed(view: &View) -> Outcome<bool> {
    let (browser, wide) = (view.stage().browser()?, placement(view).await?);
    let usual = browser.resize_window(None).await?;
    browser.resize_window(Some(((wide.width * 0.75) as u32, usual.1))).await?;
    // A host may lay its page out anew for a narrow window.
    let narrow = view.unless_gone(resting_placement(view).await);
    browser.resize_window(Some(usual)).await?;
    // A panel that was squeezed may stay so.
    if view.unless_gone(resting_placement(view).await)?.is_some_and(|after| after.room < wide.room - SLACK) {
        view.stage().spend_host();
    }
    Ok(narrow?.is_some_and(|narrow| narrow.width > narrow.room + SLACK && narrow.width >= wide.width - SLACK))
}
