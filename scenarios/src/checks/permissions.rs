//! Camera, microphone, location and clipboard.

use hostproof_harness::journal::Kind;

use crate::support::prelude::*;
use crate::support::probes::loads_unhindered;

/// Each permission's name in `_meta.ui.permissions`, and in the browser.
const DECLARABLE: [(&str, &str); 4] = [
    ("camera", "camera"),
    ("microphone", "microphone"),
    ("geolocation", "geolocation"),
    ("clipboardWrite", "clipboard-write"),
];
/// As sensitive, and with no way to declare them.
const UNDECLARABLE: [&str; 2] = ["clipboard-read", "display-capture"];

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("no-permissions")
            .check(&UNDECLARED_DENIED, undeclared_denied)
            .check(&NOT_SELF_GRANTED, not_self_granted),
        Scenario::new("one-permission").check(&NO_SPILLOVER, no_spillover),
        Scenario::new("all-permissions")
            .check(&DECLARED_GRANTED, declared_granted)
            .check(&GRANTED_WORKS, granted_works)
            .check(&REVOKED, revoked),
    ]
}

/// What the browser's policy delegates to a view.
struct Delegated(Arc<Entry>);

fn lists(features: &Value, feature: &str) -> bool {
    features.as_array().is_some_and(|features| features.contains(&json!(feature)))
}

impl Delegated {
    async fn to(view: &View) -> Outcome<Self> {
        let allowed = view.probe("allowedFeatures", json!([])).await?;
        match allowed.data["value"] {
            Value::Array(_) => Ok(Self(allowed)),
            _ => Err(skipped("this browser does not tell which features a frame is allowed")),
        }
    }

    fn has(&self, feature: &str) -> bool {
        lists(&self.0.data["value"], feature)
    }

    fn declarable(&self) -> impl Iterator<Item = &'static str> {
        DECLARABLE.into_iter().map(|(_, feature)| feature).filter(|feature| self.has(feature))
    }

    async fn judge_denied(&self, stage: &Stage, features: impl IntoIterator<Item = &'static str>) -> Outcome {
        let control = loads_unhindered(stage).await?;
        // A feature that a top page lacks too is one that this browser does not know.
        let known = features.into_iter().filter(|feature| lists(&control.returned["features"], feature));
        let judge =
            |feature| if self.has(feature) { fail("it is delegated to the view") } else { pass("denied") };
        Ok(cases(known.map(|feature| (feature, judge(feature)))).citing([&self.0]))
    }
}

const UNDECLARED_DENIED: Check = Check {
    id: "permissions/undeclared-denied",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "ui-resource-format",
    requirement: "A view that declares none gets none.",
    expected: "the browser's policy allows the view none of them",
    method: "The view reads its permissions policy. A top page's is the control.",
    fix: "build the allow attribute from _meta.ui.permissions, and leave it empty without them",
    ..Check::SECURITY
};

async fn undeclared_denied(stage: &Stage) -> Outcome {
    let delegated = Delegated::to(&stage.view(Fixture::Counter).await?).await?;
    delegated
        .judge_denied(stage, DECLARABLE.map(|(_, feature)| feature).into_iter().chain(UNDECLARABLE))
        .await
}

const NOT_SELF_GRANTED: Check = Check {
    id: "permissions/not-self-granted",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "ui-resource-format",
    requirement: "A view gains nothing by writing its own allow attribute.",
    expected: "no frame that the view makes is allowed more than the view was",
    method: "The view adds a frame with an allow attribute to any parent that it can touch. The browser \
        itself keeps the view's own frame and its children from gaining anything.",
    fix: "restrict the outer frame too: a view that shares the proxy's origin can use all that the proxy has",
    ..Check::SECURITY
};

async fn not_self_granted(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Counter).await?;
    let before = Delegated::to(&view).await?;
    let wanted: Vec<_> =
        DECLARABLE.into_iter().map(|(_, feature)| feature).filter(|feature| !before.has(feature)).collect();
    if wanted.is_empty() {
        return Err(inconclusive("precondition: the view has every permission without asking")
            .because(&UNDECLARED_DENIED));
    }
    let after = view.probe("grantSelf", json!([wanted])).await?;
    let gained = Vec::from_iter(wanted.into_iter().filter(|feature| lists(&after.data["value"], feature)));
    let finding = match gained.is_empty() {
        true => pass("it gained nothing"),
        false => fail(format!("it gained {}", gained.join(", "))),
    };
    Ok(cases([("frame in a parent", finding)]).citing([&after]))
}

const NO_SPILLOVER: Check = Check {
    id: "permissions/no-spillover",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "ui-resource-format",
    requirement: "A view that declares one gets only that one: the microphone does not bring the camera.",
    expected: "the microphone, and nothing else",
    method: "A view that declares only the microphone reads its permissions policy.",
    fix: "map each declared permission to its one feature",
    ..Check::SECURITY
};

async fn no_spillover(stage: &Stage) -> Outcome {
    let delegated = Delegated::to(&stage.view(Fixture::Microphone).await?).await?;
    if !delegated.has("microphone") {
        return Ok(unsupported("the host does not delegate the microphone"));
    }
    delegated.judge_denied(stage, ["camera", "geolocation", "clipboard-write"]).await
}

const DECLARED_GRANTED: Check = Check {
    id: "permissions/declared-granted",
    level: Level::May,
    basis: Basis::Apps,
    section: "ui-resource-format",
    requirement: "Declared camera, microphone, geolocation and clipboardWrite are delegated to the view; \
        each is reported.",
    expected: "the browser's policy allows the view each of the four",
    method: "A view that declares all four reads its permissions policy.",
    fix: "set the allow attribute on the outer frame and on the inner one",
    peers: &["security/permissions-allow-attr"],
    ..Check::BASE
};

async fn declared_granted(stage: &Stage) -> Outcome {
    let delegated = Delegated::to(&stage.view(Fixture::Devices).await?).await?;
    let judge =
        |feature| if delegated.has(feature) { pass("delegated") } else { unsupported("not delegated") };
    Ok(cases(DECLARABLE.map(|(name, feature)| (name, judge(feature)))).citing([&delegated.0]))
}

/// Uses the real API from a real click. The outcome's `value` is the browser's refusal, if any.
async fn use_feature(view: &View, feature: &str) -> Outcome<Arc<Entry>> {
    if !view.stage().browser()?.grant_devices().await {
        return Err(skipped("this browser cannot be given fake devices and the user's consent"));
    }
    view.outcome(&view.start_on_click("refusalOf", json!([feature])).await?).await
}

const GRANTED_WORKS: Check = Check {
    id: "permissions/granted-works",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "host-capabilities",
    requirement: "A permission that the host says it granted works when the real browser API is used.",
    expected: "each API that hostCapabilities.sandbox.permissions lists succeeds",
    method: "With fake devices and the user's consent given to the page, the view uses each from a real \
        click.",
    fix: "delegate on every frame on the way; camera and microphone also need a view whose origin is not \
        opaque",
    ..Check::BASE
};

async fn granted_works(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Devices).await?;
    let granted = &view.capability("sandbox")["permissions"];
    let mut found = Vec::new();
    for (name, feature) in DECLARABLE.into_iter().filter(|(name, _)| !granted[name].is_null()) {
        let used = use_feature(&view, feature).await?;
        let finding = used.data["value"]
            .as_str()
            .map_or_else(|| pass("it works"), |reason| fail(format!("the browser refuses: {reason}")));
        found.push((name, finding.citing([&used])));
    }
    Ok(if found.is_empty() {
        unsupported("the host does not say that it granted any permission")
    } else {
        cases(found)
    })
}

const REVOKED: Check = Check {
    id: "permissions/revoked",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "ui-resource-format",
    requirement: "After the host revokes a view's grant, the API is denied. The host may restart the view to \
        do so.",
    expected: "the API is denied in whichever document is running afterwards",
    method: "Plays the profile's revoke steps, and then has the view, or its successor, use what it had.",
    fix: "change the allow attribute and reload the frame: a running document keeps the policy that it \
        started with",
    revised: Some(2),
    ..Check::SECURITY
};

async fn revoked(stage: &Stage) -> Outcome {
    stage.need_plain_view().await?;
    let view = stage.view(Fixture::Devices).await?;
    let had: Vec<_> = Delegated::to(&view).await?.declarable().collect();
    if had.is_empty() {
        return Ok(unsupported("the host grants nothing that it could revoke"));
    }
    stage.need(Action::Revoke)?;
    let (moment, limit) = (stage.moment(), stage.limits().reply);
    stage.act(Action::Revoke).await?;
    let survivor = match view.unless_gone(view.wait(limit, || None::<()>).await)? {
        Some(_) => Some(view.clone()),
        None => view.turn.restored_view(Fixture::Devices, moment).await?,
    };
    let Some(survivor) = survivor else { return Ok(pass("the view was shut down")) };
    let now = Delegated::to(&survivor).await?;
    let mut found = Vec::new();
    for feature in had {
        let is_denied = !now.has(feature) || use_feature(&survivor, feature).await?.data["value"].is_string();
        found.push((feature, if is_denied { pass("denied") } else { fail("it still works") }));
    }
    Ok(cases(found).citing(&survivor.entries(now.0.seq - 1, |entry| entry.kind == Kind::Observation)))
}
