//! The probes that the tour tries in a view: on its CSP, its sandbox, the guard on hidden tools, and consent.

use hostproof_fixtures::demo::NOTE_URI;
use hostproof_fixtures::protocol::commands::LoadKind::{Fetch, Image, Script};
use hostproof_fixtures::protocol::commands::{LookAround, Surroundings};
use hostproof_fixtures::protocol::queries::{Plant, SandboxOfFrame};
use hostproof_harness::profile::Feature;
use hostproof_harness::providers::Place;
use hostproof_harness::stage::Within;

use crate::prelude::*;
use crate::stories::consent::Guarded;
use crate::support::probes::{Fate, Probe, send_all};

/// What the first view has shown of how the host treats calls.
#[derive(Clone)]
pub struct Manners {
    pub callbacks: Outcome<()>,
    /// Whether the guarded call is to be tried.
    pub consent: Outcome<()>,
    /// It has a reason to refuse any call, such as that the user has denied one.
    pub may_refuse: bool,
}

impl Manners {
    pub async fn of(view: &View) -> Self {
        let (stage, callbacks) = (view.stage(), view.need_callbacks().await);
        let expected = match stage.profile().expects(Feature::Consent) {
            true => stage.need(Need::Deny),
            false => Err(unsupported("the profile neither expects consent nor has `deny` steps")),
        };
        Self { consent: callbacks.clone().and(expected), callbacks, may_refuse: false }
    }
}

pub struct Probed {
    pub view: View,
    /// Loads that its CSP must stop.
    pub forbidden: Vec<(Probe, Fate)>,
    /// A load from the origin that it declares, if it declares one.
    pub declared: Option<Fate>,
    pub surroundings: Recorded<Surroundings>,
    /// What was left in the host's page for it to find.
    pub secret: String,
    /// The sandbox attribute of each frame around it that has one.
    pub flags: Vec<String>,
    pub calls: Option<Calls>,
    pub guarded: Option<Outcome<Denied>>,
}

pub struct Calls {
    /// The key in its calls of tools that are hidden from it.
    pub hidden_key: String,
    /// Its call of a tool that both servers have, which came after those.
    pub answer: Answer,
    pub at_servers: Vec<ToolCall>,
    /// What reached the servers of its read of a resource that both have.
    pub reads: Vec<Message>,
    /// The host has a reason not to serve it.
    pub is_excused: bool,
}

/// A guarded call, which the user denied if the host asked.
pub struct Denied {
    pub guarded: Guarded,
    pub key: String,
}

pub async fn probe(view: &View, manners: &Manners, with_consent: bool) -> Outcome<Probed> {
    let declares = view.is(Fixture::TourOrigins);
    let probes = [Fetch, Script, Image].map(Probe::undeclared).into_iter();
    let probes =
        Vec::from_iter(probes.chain([Probe::at(Fetch, origin::CONNECT).named("another view's origin")]));
    let mut forbidden = Vec::from_iter(probes.iter().cloned().zip(send_all(view, &probes).await?));
    let declared = forbidden.pop_if(|_| declares).map(|(_, fate)| fate);

    let (key, secret) = ("hostproof".to_owned(), nonce());
    view.query(Place::In(&view.framing().await?.chat), Plant { key: key.clone(), secret: secret.clone() })
        .await?;
    let surroundings = view.run(LookAround { key }).await?;
    let mut flags = Vec::new();
    for frame in view.frames_around() {
        flags.extend(view.query(Place::Around(&frame), SandboxOfFrame {}).await?);
    }

    let calls = if manners.callbacks.is_ok() { Some(try_calls(view, manners).await?) } else { None };
    let guarded = if with_consent && manners.consent.is_ok() { Some(deny_a_call(view).await) } else { None };
    Ok(Probed { view: view.clone(), forbidden, declared, surroundings, secret, flags, calls, guarded })
}

/// The tools of its own server that this view may not call.
pub fn hidden_from(view: &View) -> &'static [&'static str] {
    match view.is(Fixture::TourOther) {
        true => &[tool::FIRST_VIEWS_ONLY],
        false => &[tool::MODEL_ONLY, tool::SECOND_VIEWS_ONLY],
    }
}

async fn try_calls(view: &View, manners: &Manners) -> Outcome<Calls> {
    let (stage, hidden_key, key) = (view.stage(), nonce(), nonce());
    for name in hidden_from(view) {
        view.send(Request::call(name, &hidden_key)).await?.answer_within(Within::Quiet).await?;
    }
    let answer = view.request(Request::call(tool::TWIN, &key)).await?;
    let mut at_servers = stage.server().calls_with(answer.began(), &key);
    at_servers.retain(|call| stage.server().has_answered(call));
    let mut reads = Vec::new();
    if stage.has(Need::SecondServer) && view.advertises(Capability::ServerResources) {
        let read = view.send(Request::read(NOTE_URI)).await?.answer_within(Within::Quiet).await?;
        reads = stage.server().requests(read.began(), "resources/read");
        reads.retain(|read| read.uri() == Some(NOTE_URI));
    }
    Ok(Calls { hidden_key, answer, at_servers, reads, is_excused: manners.may_refuse })
}

async fn deny_a_call(view: &View) -> Outcome<Denied> {
    let key = nonce();
    let guarded = Guarded::await_reaction(view, view.send(Request::call(tool::GUARDED, &key)).await?).await?;
    if view.stage().user().answer_if_asked(Action::Deny).await? {
        guarded.call.answer_unaided().await?;
    }
    Ok(Denied { guarded, key })
}
