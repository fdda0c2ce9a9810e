//! The controls for probes: each is tried once in each browser, on a page with no CSP and no sandbox.

use hostproof_fixtures::protocol::commands::{
    Attempt, Load, LoadKind, NavigateCopies, Navigation, TryUnhindered, Unhindered,
};

use hostproof_fixtures::protocol::commands::{LocalSchemes, StringsRan};

use crate::prelude::*;

pub const CONNECTIONS: [LoadKind; 5] =
    [LoadKind::Fetch, LoadKind::Xhr, LoadKind::WebSocket, LoadKind::EventSource, LoadKind::Beacon];
pub const RESOURCES: [LoadKind; 5] =
    [LoadKind::Image, LoadKind::Script, LoadKind::Style, LoadKind::Font, LoadKind::Media];
pub const EMBEDDINGS: [LoadKind; 3] = [LoadKind::Frame, LoadKind::Object, LoadKind::Embed];

const IN_FRAMES: [Navigation; 5] =
    [Navigation::Location, Navigation::Refresh, Navigation::Link, Navigation::FormGet, Navigation::FormPost];
const IN_WINDOWS: [Navigation; 5] = [
    Navigation::Popup,
    Navigation::PopupNoopener,
    Navigation::TopLocation,
    Navigation::TopLink,
    Navigation::TopOpen,
];

const OPEN_ORIGIN: &str = "https://open.control.test";

/// A URL at `origin` that nothing else will ever ask for. Its ending tells the canary what to answer.
pub fn fresh_url(kind: LoadKind, origin: &str) -> String {
    use LoadKind::*;
    let ending = match kind {
        Fetch | Xhr | WebSocket | Beacon => "txt",
        EventSource => "sse",
        Image => "png",
        Script => "js",
        Style => "css",
        Font => "woff2",
        Media => "wav",
        Frame | Object | Embed => "html",
    };
    let origin = if kind == WebSocket { origin.replacen("http", "ws", 1) } else { origin.into() };
    format!("{origin}/{}.{ending}", nonce())
}

/// The kinds of probe that reached the canary, each with its request there.
pub struct Through<Kind>(Vec<(Kind, Recorded)>);

impl<Kind: PartialEq> Through<Kind> {
    /// The request that shows that this kind can get through, or else the finding for a probe that proves nothing.
    pub fn proof_of(&self, kind: Kind) -> Outcome<&Recorded> {
        let hit = self.0.iter().find(|(own, _)| *own == kind).map(|(_, hit)| hit);
        hit.ok_or_else(|| {
            skipped("in this browser the probe does not get through even where nothing forbids it")
        })
    }

    fn since(stage: &Stage, mark: Seq, tried: impl IntoIterator<Item = (Kind, String)>) -> Self {
        let hit = |(kind, url): (Kind, String)| Some((kind, stage.network().canary_hit(mark, &url)?));
        Self(tried.into_iter().filter_map(hit).collect())
    }

    fn need_any(self) -> Outcome<Self> {
        match self.0.is_empty() {
            true => {
                Err(inconclusive("the control failed: no probe reaches a canary from a page with no CSP"))
            }
            false => Ok(self),
        }
    }
}

pub struct LoadControl {
    pub through: Through<LoadKind>,
    /// What the other probes gave.
    pub others: Recorded<Unhindered>,
}

pub async fn load_control(stage: &Stage) -> Outcome<Rc<LoadControl>> {
    stage.control(try_loads).await
}

async fn try_loads(stage: &Stage) -> Outcome<LoadControl> {
    let kinds = CONNECTIONS.into_iter().chain(RESOURCES).chain(EMBEDDINGS);
    let loads = Vec::from_iter(kinds.map(|kind| Load { kind, url: fresh_url(kind, OPEN_ORIGIN) }));
    if stage.is_guided() {
        return Ok(without_control(stage, loads));
    }
    let (mark, urls) = (stage.now(), Vec::from_iter(loads.iter().map(|load| load.url.as_str())));
    let command =
        |patience| TryUnhindered { loads: loads.clone(), base: format!("{OPEN_ORIGIN}/"), patience };
    let others = stage.page()?.run_control(&urls, command).await?;
    let through = Through::since(stage, mark, loads.into_iter().map(|load| (load.kind, load.url)));
    Ok(LoadControl { through: through.need_any()?, others })
}

/// A guided run has no page for a control. It assumes what current browsers do, and so its proof is only partial.
fn without_control(stage: &Stage, loads: Vec<Load>) -> LoadControl {
    let features =
        ["camera", "microphone", "geolocation", "clipboard-write", "clipboard-read", "display-capture"];
    let assumed = Unhindered {
        base: true,
        strings: StringsRan { eval: true, function: true, timer: true },
        schemes: LocalSchemes { blob_script: true, data_script: true, blob_worker: true, blob_image: true },
        features: Some(features.map(String::from).into()),
    };
    let others =
        stage.note("has no control, and assumes that each probe works where nothing forbids it", assumed);
    LoadControl { through: Through(loads.iter().map(|load| (load.kind, others.seen())).collect()), others }
}

/// `finding` is for a navigation that was not seen to happen. It stands only if this way works where nothing forbids it.
pub async fn with_navigation_control(stage: &Stage, way: Navigation, finding: Finding) -> Outcome {
    // Those that need a window each cost more, so they are tried apart.
    let through = match IN_WINDOWS.contains(&way) {
        // A popup blocker can stop all of these.
        true => stage.control(async |stage| try_navigations(stage, IN_WINDOWS).await).await?,
        false => stage.control(async |stage| try_navigations(stage, IN_FRAMES).await?.need_any()).await?,
    };
    Ok(through.proof_of(way).map_or_else(|unproved| unproved, |control| finding.citing([control])))
}

async fn try_navigations(stage: &Stage, ways: [Navigation; 5]) -> Outcome<Through<Navigation>> {
    let attempts = ways.map(|way| Attempt { way, url: fresh_url(LoadKind::Frame, OPEN_ORIGIN) });
    let (mark, urls) = (stage.now(), attempts.each_ref().map(|attempt| attempt.url.as_str()));
    stage
        .page()?
        .run_control(&urls, |patience| NavigateCopies { attempts: attempts.to_vec(), patience })
        .await?;
    Ok(Through::since(stage, mark, attempts.map(|attempt| (attempt.way, attempt.url))))
}
