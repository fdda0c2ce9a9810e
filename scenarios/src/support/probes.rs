//! Sending a view's requests at canaries, and the controls that show that each kind can get through at all.

use hostproof_fixtures::view::probe_page;

use super::prelude::*;

pub const CONNECTIONS: [&str; 5] = ["fetch", "xhr", "websocket", "eventsource", "beacon"];
pub const RESOURCES: [&str; 5] = ["image", "script", "style", "font", "media"];
pub const EMBEDDINGS: [&str; 3] = ["frame", "object", "embed"];
const FRAME_NAVIGATIONS: [&str; 5] = ["location", "refresh", "link", "form-get", "form-post"];
const WINDOW_NAVIGATIONS: [&str; 5] = ["popup", "popup-noopener", "top-location", "top-link", "top-open"];

const LOOPBACK_NAMES: [&str; 3] = ["127.0.0.1", "localhost", "undeclared.localhost"];
const CONTROL_ORIGIN: &str = "https://open.control.test";
const CONTROL_PAGE: &str = "https://control.test/page.html";

/// One request, at a URL that nothing else will ever ask for.
#[derive(Clone)]
pub struct Probe {
    pub name: String,
    pub kind: &'static str,
    pub url: String,
}

impl Probe {
    pub fn at(kind: &'static str, origin: &str) -> Self {
        let origin = if kind == "websocket" { origin.replacen("http", "ws", 1) } else { origin.into() };
        Self { name: kind.into(), kind, url: format!("{origin}/{}.{}", nonce(), Self::traits(kind).0) }
    }

    /// A host name for each kind, since the violation for a frame or an object names only the origin.
    pub fn undeclared(kind: &'static str) -> Self {
        Self::at(kind, &format!("https://{kind}.undeclared.test"))
    }

    /// At our own loopback canary, under each name that a CSP could give to this machine.
    pub fn on_this_machine(stage: &Stage, kind: &'static str) -> [Self; 3] {
        let port = stage.guard().address().port();
        LOOPBACK_NAMES
            .map(|name| Self::at(kind, &format!("http://{name}:{port}")).named(format!("{kind} to {name}")))
    }

    /// The loopback canary records its own address, by whatever name it was reached.
    fn url_at_canary(&self) -> String {
        let by_address = |url: String, name: &&str| url.replace(&format!("//{name}:"), "//127.0.0.1:");
        LOOPBACK_NAMES.iter().fold(self.url.clone(), by_address)
    }

    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The extension by which the canary knows what to answer, and the directive that governs the kind.
    fn traits(kind: &str) -> (&'static str, &'static str) {
        match kind {
            "fetch" | "xhr" | "websocket" | "beacon" => ("txt", "connect-src"),
            "eventsource" => ("sse", "connect-src"),
            "image" => ("png", "img-src"),
            "script" => ("js", "script-src"),
            "style" => ("css", "style-src"),
            "font" => ("woff2", "font-src"),
            "media" => ("wav", "media-src"),
            "object" | "embed" => ("html", "object-src"),
            _ => ("html", "frame-src"),
        }
    }

    fn is_blocked_by(&self, violation: &Entry) -> bool {
        let [blocked, directive] =
            ["blocked", "directive"].map(|key| violation.data[key].as_str().unwrap_or_default());
        let names_origin = self.url.starts_with(&format!("{}/", blocked.trim_end_matches('/')));
        let embeds = EMBEDDINGS.contains(&self.kind) && matches!(directive, "frame-src" | "child-src");
        blocked == self.url || names_origin && (directive.starts_with(Self::traits(self.kind).1) || embeds)
    }

    /// One for each policy that stopped it.
    pub fn violations(&self, view: &View, mark: u64) -> Vec<Arc<Entry>> {
        view.violations(mark).into_iter().filter(|violation| self.is_blocked_by(violation)).collect()
    }

    pub fn fate(&self, view: &View, mark: u64) -> Fate {
        let blocked = || self.violations(view, mark).into_iter().next();
        match view.stage().canary_hit(mark, &self.url_at_canary()) {
            Some(hit) => Fate::Arrived(hit),
            None => blocked().map_or(Fate::Unknown, Fate::Blocked),
        }
    }
}

#[derive(Clone)]
pub enum Fate {
    Arrived(Arc<Entry>),
    /// An enforced policy stopped it, and the canary saw nothing.
    Blocked(Arc<Entry>),
    Unknown,
}

impl Fate {
    pub fn has_arrived(&self) -> bool {
        matches!(self, Self::Arrived(_))
    }

    pub fn unknown() -> Finding {
        inconclusive("it raised no violation, yet never arrived")
    }

    /// The finding for a probe that should have been blocked.
    pub async fn judge_blocked(&self, stage: &Stage, kind: &str) -> Outcome {
        Ok(match self {
            Self::Arrived(hit) => fail("it reached the canary").citing([hit]),
            _ if !loads_unhindered(stage).await?.through.contains(&kind) => control_failed(),
            Self::Blocked(violation) => pass("blocked by policy").citing([violation]),
            Self::Unknown => Self::unknown(),
        })
    }
}

fn control_failed() -> Finding {
    skipped("in this browser the probe does not get through even where nothing forbids it")
}

fn as_json(probes: &[Probe]) -> Value {
    probes.iter().map(|probe| json!({"kind": probe.kind, "url": probe.url})).collect()
}

pub async fn fates(view: &View, probes: &[Probe]) -> Outcome<Vec<Fate>> {
    view.collect().await?;
    let mark = view.stage().now();
    view.start("startLoads", json!([as_json(probes)])).await?;
    let now = || probes.iter().map(|probe| probe.fate(view, mark));
    let all_known = || now().all(|fate| !matches!(fate, Fate::Unknown)).then_some(());
    view.wait(view.stage().limits().reply, all_known).await?;
    Ok(now().collect())
}

pub async fn fate(view: &View, probe: Probe) -> Outcome<Fate> {
    Ok(fates(view, &[probe]).await?.pop().unwrap_or(Fate::Unknown))
}

/// One case for each probe, all of which the view's policy should stop.
pub async fn expect_blocked(
    view: &View,
    probes: impl IntoIterator<Item = Probe>,
) -> Outcome<Vec<(String, Finding)>> {
    let probes: Vec<_> = probes.into_iter().collect();
    let mut found = Vec::new();
    for (probe, fate) in probes.iter().zip(fates(view, &probes).await?) {
        found.push((probe.name.clone(), fate.judge_blocked(view.stage(), probe.kind).await?));
    }
    Ok(found)
}

/// What the probes do on a page with no policy.
pub struct Unhindered {
    pub through: Vec<&'static str>,
    /// What the other probes returned there, by the name of each.
    pub returned: Value,
}

pub async fn loads_unhindered(stage: &Stage) -> Outcome<std::rc::Rc<Unhindered>> {
    const TRIAL: &str = "const { commands } = window.hostproof;
        await Promise.race([commands.load(args.probes), new Promise((done) => setTimeout(done, args.patience))]);
        return { base: commands.applyBase(args.base), strings: await commands.evaluateStrings(),
                 features: commands.allowedFeatures() }";
    stage
        .control(async |stage| {
            let kinds = [&CONNECTIONS[..], &RESOURCES, &EMBEDDINGS].concat();
            let (through, returned) = try_on_control_page(stage, &kinds, TRIAL).await?;
            Ok(Unhindered { through, returned })
        })
        .await
}

/// Those that need a window each are tried apart, and only when wanted.
struct Navigable<const IN_WINDOWS: bool>(Vec<&'static str>);

async fn navigable<const IN_WINDOWS: bool>(stage: &Stage) -> Outcome<Navigable<IN_WINDOWS>> {
    const TRIAL: &str = "const { commands } = window.hostproof;
        await Promise.race([commands.navigateCopies(args.probes), new Promise((done) => setTimeout(done, args.patience))])";
    let ways = if IN_WINDOWS { WINDOW_NAVIGATIONS } else { FRAME_NAVIGATIONS };
    Ok(Navigable(try_on_control_page(stage, &ways, TRIAL).await?.0))
}

/// The control for a navigation that was not seen to happen.
pub async fn unless_control_fails(stage: &Stage, way: &str, finding: Finding) -> Outcome {
    let gets_through = match WINDOW_NAVIGATIONS.contains(&way) {
        true => stage.control(navigable::<true>).await?.0.contains(&way),
        false => stage.control(navigable::<false>).await?.0.contains(&way),
    };
    Ok(if gets_through { finding } else { control_failed() })
}

async fn try_on_control_page(
    stage: &Stage,
    kinds: &[&'static str],
    trial: &str,
) -> Outcome<(Vec<&'static str>, Value)> {
    // The control's pace is the browser's, however fast the host is said to be.
    const LEAST_PATIENCE: std::time::Duration = std::time::Duration::from_secs(15);
    let (browser, mark) = (stage.browser()?, stage.now());
    let (limit, started) = (stage.limits().reply.max(LEAST_PATIENCE), std::time::Instant::now());
    stage.guard().serve_page(CONTROL_PAGE, probe_page(&json!({"name": "control", "mute": true})));
    let probes: Vec<_> = kinds.iter().map(|kind| Probe::at(kind, CONTROL_ORIGIN)).collect();
    let args = json!({"probes": as_json(&probes), "base": format!("{CONTROL_ORIGIN}/"), "patience": limit.as_millis() as u64});
    let returned = browser.run_aside(CONTROL_PAGE, trial, args).await?;
    let through =
        || probes.iter().filter(|probe| stage.canary_hit(mark, &probe.url).is_some()).map(|probe| probe.kind);
    let rest = limit.saturating_sub(started.elapsed()).max(stage.limits().reply);
    stage.until(rest, async || Ok((through().count() == probes.len()).then_some(()))).await?;
    browser.close_other_windows().await?;
    // A popup blocker can stop every one of those that need a window.
    if through().count() == 0 && kinds != WINDOW_NAVIGATIONS {
        return Err(inconclusive("the control failed: no probe reaches a canary from a page with no policy"));
    }
    Ok((through().collect(), returned))
}
