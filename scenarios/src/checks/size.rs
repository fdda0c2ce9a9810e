//! The size of the view's frame.

use crate::support::features::as_precondition;
use crate::support::layout::{SLACK, placement, report_size, resting_placement};
use crate::support::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("size")
            .check(&FOLLOWS, follows)
            .check(&HEIGHT_ALONE, height_alone)
            .check(&MAXIMUM_KEPT, maximum_kept)
            .check(&BOUNDED, bounded),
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

/// Waits for the frame to take a size that the view has just reported.
async fn takes(view: &View, dimension: &str, reported: f64) -> Outcome {
    let stage = view.stage();
    let fits = async || Ok(((extent(view, dimension).await? - reported).abs() <= SLACK).then_some(()));
    let finding = match stage.until(stage.limits().reply, fits).await? {
        Some(()) => pass("the frame followed"),
        None => fail(format!(
            "the view reported {reported} px, and its frame is {:.0} px",
            extent(view, dimension).await?
        )),
    };
    Ok(finding.citing(view.sent().last()))
}

async fn resize(view: &View, dimension: &str, reported: f64) -> Outcome {
    report_size(view, dimension, reported).await?;
    takes(view, dimension, reported).await
}

/// A dimension that the view controls.
struct Flexible {
    name: &'static str,
    maximum: Option<f64>,
}

impl Flexible {
    /// Well inside the limits that hosts set without stating them.
    fn large(&self) -> f64 {
        self.maximum.map_or(400.0, |maximum| (maximum * 0.9).min(400.0)).floor()
    }

    fn small(&self) -> f64 {
        (self.large() * 0.7).floor()
    }
}

/// The plain view, with its height first. Width counts only where the host states a maxWidth.
async fn flexible(stage: &Stage) -> Outcome<(View, Vec<Flexible>)> {
    let view = stage.view(Fixture::Counter).await?;
    view.barrier().await?;
    let stated = view.context("containerDimensions");
    let mut dimensions = Vec::from(
        [("height", "maxHeight"), ("width", "maxWidth")]
            .map(|(name, maximum)| Flexible { name, maximum: stated[maximum].as_f64() }),
    );
    dimensions.retain(|it| !stated[it.name].is_number() && (it.name == "height" || it.maximum.is_some()));
    if dimensions.is_empty() { Err(fixed_size()) } else { Ok((view, dimensions)) }
}

fn fixed_size() -> Finding {
    unsupported("the host gives the view a fixed size")
}

const FOLLOWS: Check = Check {
    id: "size/follows",
    level: Level::Must,
    basis: Basis::Apps,
    section: "container-dimensions",
    requirement: "Where a dimension is flexible, the frame follows size-changed both up and down.",
    expected: "the frame takes each reported size",
    method: "The view reports sizes unlike its content's and within any stated maximum, always with both \
        dimensions, and its frame is measured. Width is judged only where the host states a maxWidth.",
    fix: "set the frame's size from size-changed, or state a fixed height or width in containerDimensions",
    peers: &["dimensions/listen-size-changed"],
    revised: Some(2),
    ..Check::BASE
};

async fn follows(stage: &Stage) -> Outcome {
    let (view, dimensions) = flexible(stage).await?;
    let mut found = Vec::new();
    for dimension @ Flexible { name, .. } in &dimensions {
        found.push((format!("{name} up"), resize(&view, name, dimension.large()).await?));
        found.push((format!("{name} down"), resize(&view, name, dimension.small()).await?));
    }
    Ok(cases(found).citing(&view.handshake()))
}

const HEIGHT_ALONE: Check = Check {
    id: "size/height-alone",
    level: Level::May,
    basis: Basis::Sdk,
    section: "container-dimensions",
    requirement: "A size-changed with a height and no width is followed too. The SDK's type allows that, \
        and the spec's shape has both.",
    expected: "the frame takes the reported height",
    method: "The view reports both dimensions as the control, and then a height alone.",
    fix: "apply each of width and height whenever it is there",
    since: 2,
    ..Check::BASE
};

async fn height_alone(stage: &Stage) -> Outcome {
    let (view, dimensions) = flexible(stage).await?;
    let height = dimensions.iter().find(|dimension| dimension.name == "height").ok_or_else(fixed_size)?;
    let control = resize(&view, "height", height.small()).await?;
    if control.status != Status::Pass {
        return Err(as_precondition(control, &FOLLOWS));
    }
    view.notify(SIZE_CHANGED, json!({"height": height.large()})).await?;
    let found = takes(&view, "height", height.large()).await?;
    let ignored = unsupported("the host ignores a size without a width");
    Ok(if found.status == Status::Pass { found } else { Finding { evidence: found.evidence, ..ignored } })
}

const MAXIMUM_KEPT: Check = Check {
    id: "size/maximum-kept",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "container-dimensions",
    requirement: "The frame stays within a maximum that the host stated, even if the view reports more. The \
        spec leaves that to the view.",
    expected: "a frame no larger than maxHeight and maxWidth",
    method: "The view reports 300 px more than each stated maximum, and its frame is measured.",
    fix: "clamp a reported size to the maximum that you state",
    since: 2,
    ..Check::BASE
};

async fn maximum_kept(stage: &Stage) -> Outcome {
    let (view, dimensions) = flexible(stage).await?;
    let mut found = Vec::new();
    for dimension @ Flexible { name, maximum } in &dimensions {
        let Some(maximum) = maximum else { continue };
        report_size(&view, name, maximum + 300.0).await?;
        view.barrier().await?;
        resting_placement(&view).await?;
        let finding = match extent(&view, name).await? <= maximum + SLACK {
            true => pass("the frame kept to it"),
            false => fail(format!("the frame grew past the stated {maximum} px")),
        };
        found.push((
            *name,
            finding.citing(view.sent().iter().rfind(|sent| sent.data["method"] == SIZE_CHANGED)),
        ));
        report_size(&view, name, dimension.small()).await?;
    }
    Ok(if found.is_empty() { unsupported("the host states no maximum") } else { cases(found) })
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
                .notify(SIZE_CHANGED, json!({"width": 400, "height": 200}))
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
