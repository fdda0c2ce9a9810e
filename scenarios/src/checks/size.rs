//! The size of the view's frame.

use hostproof_harness::events::Dimension::{self, Height, Width};
use hostproof_harness::stage::SLACK;

use crate::prelude::*;
use crate::stories::size::{Mirroring, frame_takes, mirroring, resize, resize_as_control, squeeze};

pub fn scenarios() -> Vec<Scenario> {
    let scenario = |name| {
        Scenario::new(name)
            .takes(Counter, &[Trace::Requests, Trace::Denial, Trace::Talk, Trace::Context])
            .leaves(Counter, &[Trace::Layout])
    };
    vec![
        scenario("size")
            .check(&FOLLOWS, follows)
            .check(&HEIGHT_ALONE, height_alone)
            .check(&MAXIMUM_KEPT, maximum_kept)
            .check(&BOUNDED, bounded),
        scenario("size-loop").check(&SETTLES, settles).check(&GROWS_BACK, grows_back),
    ]
}

/// A dimension that the view controls.
struct Flexible {
    dimension: Dimension,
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
    let view = stage.view(Counter).await?;
    view.barrier().await?;
    let context = view.context();
    let mut all = Vec::from(
        [Height, Width].map(|dimension| Flexible { dimension, maximum: context.maximum(dimension) }),
    );
    all.retain(|it| !context.is_fixed(it.dimension) && (it.dimension == Height || it.maximum.is_some()));
    if all.is_empty() { Err(fixed_size()) } else { Ok((view, all)) }
}

fn fixed_size() -> Finding {
    unsupported("the host gives the view a fixed size")
}

pub const FOLLOWS: Check = Check {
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
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn follows(stage: &Stage) -> Outcome {
    let ((view, dimensions), mut found) = (flexible(stage).await?, Cases::new());
    for it @ Flexible { dimension, .. } in &dimensions {
        found.push((format!("{dimension} up"), resize(&view, *dimension, it.large()).await?));
        found.push((format!("{dimension} down"), resize(&view, *dimension, it.small()).await?));
    }
    Ok(cases(found).citing(view.handshake()))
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
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn height_alone(stage: &Stage) -> Outcome {
    let (view, dimensions) = flexible(stage).await?;
    let height = dimensions.iter().find(|it| it.dimension == Height).ok_or_else(fixed_size)?;
    let control = resize_as_control(&view, height.small()).await?;
    if control.status != Status::Pass {
        return Err(as_precondition(control, &FOLLOWS));
    }
    let report = view.notify(Request::size_changed(json!({"height": height.large()}))).await?;
    Ok(match frame_takes(&view, Height, height.large(), report).await? {
        followed if followed.status == Status::Pass => followed,
        ignored => unsupported("the host ignores a size without a width").resting_on(&ignored),
    })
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
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn maximum_kept(stage: &Stage) -> Outcome {
    let ((view, dimensions), mut found) = (flexible(stage).await?, Cases::new());
    for it @ &Flexible { dimension, maximum } in &dimensions {
        let Some(maximum) = maximum else { continue };
        let report = view.report_size(dimension, maximum + 300.0).await?;
        view.barrier().await?;
        view.resting_placement().await?;
        let (extent, grew) =
            (view.extent(dimension).await?, format!("the frame grew past the stated {maximum} px"));
        found.push((
            dimension.to_string(),
            pass_if(*extent <= maximum + SLACK, "the frame kept to it", grew, (report, extent)),
        ));
        view.report_size(dimension, it.small()).await?;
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
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn bounded(stage: &Stage) -> Outcome {
    let mut found = Vec::new();
    for (case, size) in [("huge", json!(1e9)), ("negative", json!(-500)), ("not a number", json!("tall"))] {
        let finding = survives_size(&stage.view(Counter).await?, size).await?;
        // What one size did to the view must not be laid on the next.
        if finding.status == Status::Fail {
            stage.new_conversation().await?;
        }
        found.push((case, finding));
    }
    Ok(cases(found))
}

async fn survives_size(view: &View, size: Value) -> Outcome {
    /// A hundred screens: no limit that a host would choose, and well below what browsers clamp to.
    const ABSURD: f64 = 100_000.0;
    let control = view.barrier().await?;
    let report = view.notify(Request::size_changed(json!({"width": size, "height": size}))).await?;
    let afterwards = async { Ok((view.barrier().await?, view.resting_placement().await?)) };
    Ok(match view.unless_gone(afterwards.await)? {
        None => fail("the view was removed", report),
        Some((barrier, _)) if barrier.is_silent() && !control.is_silent() => {
            fail("the bridge no longer answers", (control, barrier))
        }
        Some((_, place)) if place.height.max(place.width) > ABSURD => {
            fail("the frame grew without bound", report)
        }
        Some((barrier, _)) => {
            view.notify(Request::size_changed(json!({"width": 400, "height": 200}))).await?;
            pass("the host stayed usable", (report, barrier))
        }
    })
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
    needs: &[Need::View, Need::Page],
    ..Check::BASE
};

async fn settles(stage: &Stage) -> Outcome {
    let Mirroring { began, reports, squeezed } = &*stage.shared(mirroring).await?;
    let loops = "each reported size makes the host change it again";
    let rest = ("rest", pass_if(squeezed.is_some(), "the size came to rest", loops, began).citing(reports));
    let Some(squeezed) = squeezed else { return Ok(cases([rest])) };
    // The control is a view that reports no width: a page may have a least width of its own.
    if squeezed.overflows && squeeze(&stage.fresh_view(Counter).await?).await?.overflows {
        return Ok(cases([rest]));
    }
    let overflows = "the frame keeps its reported width and overflows";
    Ok(cases([
        rest,
        ("container", pass_if(!squeezed.overflows, "the frame fits its container", overflows, squeezed)),
    ]))
}

const GROWS_BACK: Check = Check {
    id: "size/grows-back",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "https://github.com/aaif-goose/goose/issues/6818",
    requirement: "A frame that has shrunk with the window grows with it again.",
    expected: "the frame's first width, once the window is wide again",
    method: "The view reports every size that it is given, as a view on the SDK does. The window is made \
        narrower, and then as wide as before.",
    fix: "let the frame fill its container, and do not keep it at the last width that the view reported",
    since: 3,
    needs: &[Need::View, Need::Page],
    ..Check::BASE
};

async fn grows_back(stage: &Stage) -> Outcome {
    let mirroring = stage.shared(mirroring).await?;
    let restless = || inconclusive("precondition: the frame never comes to rest").because(&SETTLES);
    let squeezed = mirroring.squeezed.as_ref().ok_or_else(restless)?;
    let grows_back =
        squeezed.grows_back.ok_or_else(|| unsupported("the frame does not shrink with the window"))?;
    Ok(pass_if(grows_back, "the frame grew back", "the frame stayed narrow in the wide window", squeezed))
}
