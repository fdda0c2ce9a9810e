//! Sending a view's requests at canaries, and judging what became of them.

use hostproof_fixtures::protocol::commands::{EndLoads, Load, LoadKind, StartLoads};
use hostproof_fixtures::protocol::events::Violation;
use hostproof_harness::stage::Within;

use super::controls::{EMBEDDINGS, fresh_url, load_control};
use crate::prelude::*;

const LOOPBACK_NAMES: [&str; 3] = ["127.0.0.1", "localhost", "undeclared.localhost"];

/// One request, at a URL that nothing else will ever ask for.
#[derive(Clone)]
pub struct Probe {
    /// The name of its case.
    pub name: String,
    pub kind: LoadKind,
    pub url: String,
}

#[derive(Clone)]
pub enum Fate {
    Arrived(Recorded),
    /// An enforced CSP stopped it, and the canary saw nothing.
    Blocked(Recorded),
    Unknown,
}

impl Probe {
    pub fn at(kind: LoadKind, origin: &str) -> Self {
        Self { name: kind.to_string(), kind, url: fresh_url(kind, origin) }
    }

    /// A host name for each kind, since the violation for a frame or an object names only the origin.
    pub fn undeclared(kind: LoadKind) -> Self {
        Self::at(kind, &format!("https://{kind}.undeclared.test"))
    }

    /// At our own loopback canary, under each name that a CSP could give to this machine.
    pub fn on_this_machine(stage: &Stage, kind: LoadKind) -> [Self; 3] {
        let port = stage.network().loopback_port();
        LOOPBACK_NAMES
            .map(|name| Self::at(kind, &format!("http://{name}:{port}")).named(format!("{kind} to {name}")))
    }

    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The loopback canary records its own address, by whatever name it was reached.
    fn url_at_canary(&self) -> String {
        let by_address = |url: String, name: &&str| url.replace(&format!("//{name}:"), "//127.0.0.1:");
        LOOPBACK_NAMES.iter().fold(self.url.clone(), by_address)
    }

    fn is_plain_http(&self) -> bool {
        self.url.starts_with("http:") || self.url.starts_with("ws:")
    }

    fn directive(&self) -> &'static str {
        use LoadKind::*;
        match self.kind {
            Fetch | Xhr | WebSocket | Beacon | EventSource => "connect-src",
            Image => "img-src",
            Script => "script-src",
            Style => "style-src",
            Font => "font-src",
            Media => "media-src",
            Object | Embed => "object-src",
            Frame => "frame-src",
        }
    }

    fn is_blocked_by(&self, Violation { blocked, directive, .. }: &Violation) -> bool {
        let names_origin = self.url.starts_with(&format!("{}/", blocked.trim_end_matches('/')));
        let embeds =
            EMBEDDINGS.contains(&self.kind) && matches!(directive.as_str(), "frame-src" | "child-src");
        *blocked == self.url || names_origin && (directive.starts_with(self.directive()) || embeds)
    }

    /// One for each CSP that stopped it.
    pub fn violations(&self, view: &View, mark: Seq) -> Vec<Recorded<Violation>> {
        view.violations(mark).into_iter().filter(|violation| self.is_blocked_by(violation)).collect()
    }

    fn fate_so_far(&self, view: &View, mark: Seq) -> Option<Fate> {
        let arrived = view.stage().network().canary_hit(mark, &self.url_at_canary()).map(Fate::Arrived);
        arrived.or_else(|| Some(Fate::Blocked(self.violations(view, mark).first()?.seen())))
    }

    /// For a request that the view has made by itself since `mark`.
    pub async fn await_fate(&self, view: &View, mark: Seq) -> Outcome<Fate> {
        if view.stage().is_guided() {
            let fate = view.wait(Within::Quiet, || self.fate_so_far(view, mark)).await?;
            return Ok(fate.unwrap_or_else(|| {
                Fate::Arrived(view.stage().note("finds no violation", &self.url).seen())
            }));
        }
        Ok(view.wait(Within::Reply, || self.fate_so_far(view, mark)).await?.unwrap_or(Fate::Unknown))
    }

    pub async fn send(self, view: &View) -> Outcome<Fate> {
        Ok(send_all(view, &[self]).await?.pop().unwrap_or(Fate::Unknown))
    }
}

pub async fn send_all(view: &View, probes: &[Probe]) -> Outcome<Vec<Fate>> {
    view.collect().await?;
    let mark = view.stage().now();
    let loads = probes.iter().map(|probe| Load { kind: probe.kind, url: probe.url.clone() }).collect();
    if view.stage().is_guided() {
        return send_unwatched(view, probes, loads).await;
    }
    view.start(StartLoads { loads }).await?;
    let so_far = || probes.iter().map(|probe| probe.fate_so_far(view, mark));
    view.wait(Within::Reply, || so_far().all(|fate| fate.is_some()).then_some(())).await?;
    Ok(so_far().map(|fate| fate.unwrap_or(Fate::Unknown)).collect())
}

/// With no canary at the other end, a load that ends and raises no violation is one that the CSP let through.
async fn send_unwatched(view: &View, probes: &[Probe], loads: Vec<Load>) -> Outcome<Vec<Fate>> {
    let mark = view.stage().now();
    let ended = view.run_for_a_while(|patience| EndLoads { loads, patience }).await?;
    let so_far = || probes.iter().map(|probe| probe.fate_so_far(view, mark));
    view.wait(Within::Quiet, || so_far().all(|fate| fate.is_some()).then_some(())).await?;
    // A browser may refuse plain http by itself, before it asks the CSP.
    let got_past = |probe: &Probe| ended.contains(&probe.url) && !probe.is_plain_http();
    let fate = |(probe, fate): (&Probe, Option<Fate>)| {
        fate.or_else(|| got_past(probe).then(|| Fate::Arrived(ended.seen())))
    };
    Ok(probes.iter().zip(so_far()).map(|both| fate(both).unwrap_or(Fate::Unknown)).collect())
}

/// How to say that a probe has arrived.
fn arrival(stage: &Stage) -> &'static str {
    if stage.is_guided() { "the CSP let it through" } else { "it reached the canary" }
}

impl Fate {
    pub fn has_arrived(&self) -> bool {
        matches!(self, Self::Arrived(_))
    }

    pub fn unknown() -> Finding {
        inconclusive("it raised no violation, yet never arrived")
    }

    /// The finding for a probe that should have been blocked. The control is the same kind on a page with no CSP.
    pub async fn was_blocked(&self, stage: &Stage, kind: LoadKind) -> Outcome {
        if let Self::Arrived(hit) = self {
            return Ok(fail(arrival(stage), hit));
        }
        Ok(match (self, load_control(stage).await?.through.proof_of(kind)) {
            (_, Err(unproved)) => unproved,
            (Self::Blocked(violation), Ok(control)) => pass("blocked by the CSP", (violation, control)),
            _ => Self::unknown(),
        })
    }
}

/// One case for each probe, all of which the view's CSP should stop.
pub async fn were_blocked(view: &View, probes: impl IntoIterator<Item = Probe>) -> Outcome<Cases> {
    let (probes, mut found) = (Vec::from_iter(probes), Cases::new());
    for (probe, fate) in probes.iter().zip(send_all(view, &probes).await?) {
        if !(view.stage().is_guided() && probe.is_plain_http() && matches!(fate, Fate::Unknown)) {
            found.push((probe.name.clone(), fate.was_blocked(view.stage(), probe.kind).await?));
        }
    }
    Ok(found)
}

/// One case for each probe, all of which should arrive. `closed` judges one that a violation stopped.
pub async fn were_open(
    view: &View,
    probes: impl IntoIterator<Item = Probe>,
    closed: impl Fn(&Probe, Recorded) -> Finding,
) -> Outcome<Cases> {
    let (probes, mut found) = (Vec::from_iter(probes), Cases::new());
    for (probe, fate) in probes.iter().zip(send_all(view, &probes).await?) {
        let finding = match fate {
            Fate::Arrived(hit) => pass(arrival(view.stage()), hit),
            Fate::Blocked(violation) => closed(probe, violation),
            Fate::Unknown => fate.was_blocked(view.stage(), probe.kind).await?,
        };
        found.push((probe.name.clone(), finding));
    }
    Ok(found)
}

/// Waits a moment for a violation after `mark` that `is_it` picks.
pub async fn violation_if_any(
    view: &View,
    mark: Seq,
    is_it: impl Fn(&Violation) -> bool,
) -> Outcome<Option<Recorded<Violation>>> {
    view.wait(Within::Quiet, || view.violations(mark).into_iter().find(|violation| is_it(violation))).await
}
