//! Camera, microphone, location and clipboard.

use hostproof_fixtures::protocol::commands::{AllowedFeatures, Feature, GrantSelf, MayNotify, RefusalOf};
use strum::VariantArray;

use crate::prelude::*;
use crate::stories::endings::revoke;
use crate::support::controls::load_control;

/// As sensitive as those that a view can declare, and with no way to declare them.
const UNDECLARABLE: [&str; 2] = ["clipboard-read", "display-capture"];

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("no-permissions")
            .takes(Counter, Trace::HARMLESS)
            .leaves(Counter, &[Trace::Layout])
            .check(&UNDECLARED_DENIED, undeclared_denied)
            .check(&NOT_SELF_GRANTED, not_self_granted)
            .check(&NOTHING_UNASKED, nothing_unasked),
        Scenario::new("one-permission").check(&NO_SPILLOVER, no_spillover),
        Scenario::new("all-permissions")
            .check(&DECLARED_GRANTED, declared_granted)
            .check(&GRANTED_WORKS, granted_works)
            .check(&REVOKED, revoked),
    ]
}

/// Its name in `_meta.ui.permissions`.
fn declared_as(feature: Feature) -> String {
    if feature == Feature::ClipboardWrite { "clipboardWrite".into() } else { feature.to_string() }
}

/// The features that the browser delegates to a view.
struct Delegated(Recorded<Vec<String>>);

impl Delegated {
    async fn to(view: &View) -> Outcome<Self> {
        let allowed = view.run(AllowedFeatures {}).await?;
        let untold = || skipped("this browser does not tell which features a frame is allowed");
        let features = allowed.value.clone().ok_or_else(untold)?;
        Ok(Self(allowed.with(features)))
    }

    fn has(&self, feature: impl ToString) -> bool {
        self.0.contains(&feature.to_string())
    }

    async fn lacks_all(&self, view: &View, features: impl Iterator<Item = String>) -> Outcome {
        let (control, mut found) = (&load_control(view.stage()).await?.others, Cases::new());
        // A feature that a top page lacks too is one that this browser does not know.
        for feature in
            features.filter(|feature| control.features.iter().flatten().any(|name| name == feature))
        {
            let finding = match self.has(&feature) {
                false => pass("denied", (&self.0, control)),
                true if let Some(refusal) = refusal_by_shell(view, &feature).await? => {
                    pass("it is delegated, and the application refuses it", (&self.0, refusal))
                }
                true => fail("it is delegated to the view", (&self.0, control)),
            };
            found.push((feature, finding));
        }
        Ok(cases(found))
    }
}

/// A desktop application may delegate every feature, and guard each in a handler of its own.
async fn refusal_by_shell(view: &View, name: &str) -> Outcome<Option<Recorded>> {
    let feature = declarable().find(|feature| feature.to_string() == name);
    let Some(feature) = feature.filter(|_| !view.stage().has(Need::WebHost)) else { return Ok(None) };
    match refusal_of(view, feature).await {
        Err(broken) if broken.status == Status::Error || view.stage().is_guided() => Err(broken),
        tried => Ok(tried.ok().filter(|refusal| refusal.is_some()).map(|refusal| refusal.seen())),
    }
}

fn declarable() -> impl Iterator<Item = Feature> {
    Feature::VARIANTS.iter().copied()
}

/// Uses the real API from a real click, and gives the browser's reason if it refuses.
async fn refusal_of(view: &View, feature: Feature) -> Outcome<Recorded<Option<String>>> {
    if !view.stage().page()?.grant_devices().await {
        return Err(skipped("this browser cannot be given fake devices and the user's consent"));
    }
    view.run_on_click(RefusalOf { feature }).await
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
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::SECURITY
};

async fn undeclared_denied(stage: &Stage) -> Outcome {
    let features = declarable().map(|feature| feature.to_string()).chain(UNDECLARABLE.map(String::from));
    let view = stage.view(Counter).await?;
    Delegated::to(&view).await?.lacks_all(&view, features).await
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
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::SECURITY
};

async fn not_self_granted(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    let before = Delegated::to(&view).await?;
    let wanted = Vec::from_iter(declarable().filter(|feature| !before.has(feature)));
    if wanted.is_empty() && refusal_by_shell(&view, "camera").await?.is_some() {
        return Ok(unsupported("the application guards permissions in its own handler, and not by `allow`"));
    }
    if wanted.is_empty() {
        return Err(inconclusive("precondition: the view has every permission without asking")
            .because(&UNDECLARED_DENIED));
    }
    let after = Delegated(view.run(GrantSelf { features: wanted.clone() }).await?);
    let gained = Vec::from_iter(wanted.iter().filter(|feature| after.has(feature)).map(Feature::to_string));
    let finding =
        pass_if(gained.is_empty(), "it gained nothing", format!("it gained {}", gained.join(", ")), after.0);
    Ok(cases([("frame in a parent", finding)]))
}

const NOTHING_UNASKED: Check = Check {
    id: "permissions/nothing-unasked",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "https://www.electronjs.org/docs/latest/tutorial/security#5-handle-session-permission-requests-from-remote-content",
    requirement: "A view is not granted a permission that it cannot declare and that the user never gave.",
    expected: "the view may not show notifications",
    method: "No `allow` attribute governs notifications, so they show what the application itself grants. The view \
        asks only if the browser says that it would not prompt, and shows none.",
    fix: "call setPermissionRequestHandler and setPermissionCheckHandler on every session: without them, Electron \
        grants everything",
    since: 3,
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::SECURITY
};

async fn nothing_unasked(stage: &Stage) -> Outcome {
    let may = stage.view(Counter).await?.run(MayNotify {}).await?;
    Ok(pass_if(
        !*may,
        "notifications are not granted",
        "notifications are granted, though nobody was asked",
        &may,
    ))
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
    needs: &[Need::View, Need::Page],
    ..Check::SECURITY
};

async fn no_spillover(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Microphone).await?;
    let delegated = Delegated::to(&view).await?;
    if !delegated.has(Feature::Microphone) {
        return Ok(unsupported("the host does not delegate the microphone"));
    }
    let others = declarable().filter(|feature| *feature != Feature::Microphone);
    delegated.lacks_all(&view, others.map(|feature| feature.to_string())).await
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
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn declared_granted(stage: &Stage) -> Outcome {
    let delegated = Delegated::to(&stage.view(Fixture::Devices).await?).await?;
    let judge = |feature| match delegated.has(feature) {
        true => pass("delegated", &delegated.0),
        false => unsupported("not delegated").citing([&delegated.0]),
    };
    Ok(cases(declarable().map(|feature| (declared_as(feature), judge(feature)))))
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
    needs: &[Need::View, Need::Page],
    ..Check::BASE
};

async fn granted_works(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Devices).await?;
    let (handshake, mut found) = (view.handshake()?, Cases::new());
    for feature in declarable().filter(|feature| handshake.grants_permission(&declared_as(*feature))) {
        let refusal = refusal_of(&view, feature).await?;
        let finding = match &*refusal {
            Some(reason) => fail(format!("the browser refuses: {reason}"), &refusal),
            None => pass("it works", &refusal),
        };
        found.push((declared_as(feature), finding));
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
    needs: &[Need::View, Need::Page],
    may_need: &[Need::Revoke],
    ..Check::SECURITY
};

async fn revoked(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Devices).await?;
    let before = Delegated::to(&view).await?;
    let had = Vec::from_iter(declarable().filter(|feature| before.has(feature)));
    if had.is_empty() {
        return Ok(unsupported("the host grants nothing that it could revoke"));
    }
    let Some(survivor) = revoke(&view, Fixture::Devices).await? else {
        return Ok(pass("the view was shut down", stage.note("finds no view after the `revoke` steps", ())));
    };
    let (now, mut found) = (Delegated::to(&survivor).await?, Cases::new());
    for feature in had {
        let finding = if now.has(feature) {
            let refusal = refusal_of(&survivor, feature).await?;
            pass_if(refusal.is_some(), "denied", "it still works", refusal)
        } else {
            pass("denied", &now.0)
        };
        found.push((feature.to_string(), finding));
    }
    Ok(cases(found))
}
