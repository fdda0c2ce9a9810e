//! One turn that shows the counter, read link by link from what the witnesses saw.

use hostproof_evidence::check::Need;
use hostproof_evidence::finding::Finding;
use hostproof_evidence::journal::{Kind, Party};
use hostproof_evidence::json::brief;
use hostproof_evidence::text::{self, count};
use hostproof_fixtures::protocol::queries::{Address, ButtonTexts, DraftWith, FrameTags};
use hostproof_fixtures::view::{Fixture, MIME_TYPE};
use serde_json::Value;

use super::link::{Break, Link, Listener};
use crate::profile::{Feature, HostKind, Transport};
use crate::stage::{Ask, MissingCall, Stage, Turn, View, Within};

const FIXTURE: Fixture = Fixture::Counter;
/// How the paths of the model APIs end.
const MODEL_PATHS: [&str; 5] =
    ["/chat/completions", "/responses", "/messages", "enerateContent", "/api/chat"];
/// A tunnel that the guard refuses shows no path.
const MODEL_HOSTS: [&str; 6] =
    ["openai", "anthropic", "generativelanguage", "openrouter", "ai-gateway", "ollama"];
const MOST_ELEMENTS: usize = 8;

/// What a link that holds showed, or else its break.
type Seen = Result<String, Break>;

pub(super) async fn follow(stage: &Stage, to: &dyn Listener) -> Result<(), Break> {
    let (link, seen) = set_up(stage).await?;
    to.holds(link, &seen);

    let turn = start_turn(stage).await?;
    turn.await_call().await.map_err(Link::Tool.stopped())?;
    if stage.has(Need::Model) {
        to.holds(Link::Prompt, &prompt(stage, &turn).await?);
    }
    to.holds(Link::Mcp, &connection(stage)?);
    to.holds(Link::Tool, &tool(stage, &turn).await?);
    if stage.profile().kind == HostKind::Cli || !stage.profile().expects(Feature::Views) {
        return Ok(());
    }

    let view = turn.settled_view(FIXTURE).await.map_err(Link::View.stopped())?;
    to.holds(Link::Resource, &resource(stage, view.is_some())?);
    let Some(view) = view else { return Err(no_view(stage).await) };
    to.holds(Link::View, &format!("{} deep", count(view.frame.depth(), "frame")));
    to.holds(Link::Handshake, &handshake(&view)?);
    Ok(())
}

impl Link {
    fn stopped(self) -> impl Fn(Finding) -> Break {
        move |finding| self.broken(finding.observed)
    }
}

async fn set_up(stage: &Stage) -> Result<(Link, String), Break> {
    let link = if stage.profile().kind == HostKind::Cli { Link::Setup } else { Link::Page };
    stage.session().set_up().await.map_err(|cause| match stage.profile().is_already_running() {
        true => link
            .broken(cause)
            .fix("start the host first, or give --wait; if it is running, correct that step of `setup`"),
        false => link.broken(cause).depends_on("that step of `setup`, and its `timeout`"),
    })?;
    if link == Link::Setup {
        return Ok((link, String::new()));
    }
    let page = stage.page().map_err(link.stopped())?.query_top(Address {}).await;
    match page.map_err(link.stopped())?.as_str() {
        "about:blank" | "data:," => {
            Err(link.broken("the page is blank").fix("start `setup` with a `goto` step"))
        }
        url => Ok((link, url.into())),
    }
}

async fn start_turn(stage: &Stage) -> Result<Turn, Break> {
    let failed = match stage.ask(Ask::view(FIXTURE)).await {
        Ok(turn) => return Ok(turn),
        Err(failed) => failed.observed,
    };
    if stage.has(Need::Model) {
        return Err(Link::Prompt.broken(failed).depends_on("that step of `send`"));
    }
    // A page cannot offer the tool of a server that it has not reached.
    match connection(stage) {
        Ok(_) => Err(Link::Tool.broken(failed).depends_on("that step of `call`")),
        Err(broken) => Err(Break { seen: format!("{}\n{failed}", broken.seen), ..broken }),
    }
}

async fn prompt(stage: &Stage, turn: &Turn) -> Seen {
    if let Some(request) =
        turn.requests().into_iter().next().or(stage.model().saw(turn.began.mark, &turn.token))
    {
        return Ok(format!("with {}", count(request.tools().len(), "tool")));
    }
    let latest = |wanted: &dyn Fn(Kind, &Value) -> bool| {
        stage.journal().after(turn.began.mark, |entry| wanted(entry.kind, &entry.data)).pop()
    };
    let is_model_url = |url: &str| MODEL_PATHS.iter().chain(&MODEL_HOSTS).any(|part| url.contains(part));
    let settings = "give the host {{ model.url }}, which ends in /v1, or {{ model.origin }}";
    let broken = |seen: &str| Link::Prompt.broken(seen);
    let draft = async { stage.page().ok()?.query_top(DraftWith { word: turn.token.clone() }).await.ok()? };
    Err(if latest(&|kind, data| kind == Kind::Model && data["event"] == "refused").is_some() {
        broken("the mock model refused the host's request")
            .fix(format!("{settings}, and have it use one of the model's APIs"))
    } else if latest(&|kind, data| kind == Kind::Refused && data["url"].as_str().is_some_and(is_model_url))
        .is_some()
    {
        broken("the host went to another model").fix(settings)
    } else if !stage.model().requests(turn.began.mark).is_empty() {
        broken("the model was asked, but without the prompt").fix("have `send` enter {{ prompt }}")
    } else if draft.await.is_some() {
        broken("the `send` steps ran, and the prompt is still in its field").fix("make `send` submit it")
    } else {
        broken(&format!("the `send` steps ran, and no request came within {:?}", stage.limit(Within::View)))
            .depends_on("the `send` steps, and the host's setting for the model's URL")
    })
}

fn connection(stage: &Stage) -> Seen {
    let entries = stage.journal().after(stage.host_started(), |_| true);
    if let Some(first) = entries.iter().find(|entry| entry.to == Party::Server) {
        return Ok(format!("over {}", if first.source.contains("stdio") { "stdio" } else { "HTTP" }));
    }
    let broken = Link::Mcp.broken("no message has reached an MCP server");
    let refusal = entries.iter().rev().find_map(|entry| entry.data["server_refused"].as_str());
    Err(match (refusal, stage.profile().transport) {
        (Some(why), _) if why.starts_with("TLS") => broken.fix("have the host speak https, and trust the CA in {{ ca_file }}"),
        (Some(why), _) if why.contains(" 401 ") => broken.fix("the host has not signed in: do that in `setup`"),
        (Some(_), _) => broken.fix("give the host {{ server.url }} unchanged, as a Streamable HTTP server"),
        _ if stage.profile().is_already_running() => broken.depends_on(
            "the host having the address above, and connecting again once hostproof listens; --wait leaves time",
        ),
        (_, Transport::Stdio) => broken.depends_on("the host being given {{ server.command }} and {{ server.args }}"),
        (_, Transport::Http) => broken.depends_on("the host being given {{ server.url }} as a Streamable HTTP server"),
    })
}

fn some_of(elements: Option<Vec<String>>) -> String {
    Vec::from_iter(
        elements
            .into_iter()
            .flatten()
            .rev()
            .take(MOST_ELEMENTS)
            .map(|element| format!("\n  {}", text::cut(&element, 200))),
    )
    .concat()
}

async fn tool(stage: &Stage, turn: &Turn) -> Seen {
    let name = FIXTURE.tool();
    if turn.arrived().is_some() {
        return Ok(name);
    }
    let broken = |seen: String| Link::Tool.broken(seen);
    Err(match turn.missing_call() {
        MissingCall::StepsHadNoEffect => broken(format!("the `call` steps ran, but {name} did not reach the server"))
            .depends_on("`call` picking {{ tool }} and running it"),
        MissingCall::NotPassedOn => {
            let buttons = async { stage.page().ok()?.query_top(ButtonTexts {}).await.ok() };
            let buttons = Some(some_of(buttons.await)).filter(|list| !list.is_empty());
            let buttons = buttons.map(|list| format!(". The page's last buttons are:{list}")).unwrap_or_default();
            broken(format!("the model called {name}, but the call did not reach the server{buttons}"))
                .depends_on("the `approve_model_call` steps, if the host asks first")
        }
        _ if stage.server().tool_lists().is_empty() => {
            broken("the host never asked for the server's tools".into()).depends_on("the server being enabled in the host")
        }
        _ => broken(format!("the host listed the server's tools, but did not offer {name} to the model")).depends_on(
            "the tools being enabled for the conversation\n`setup` waiting for them\n[code_mode], if the host offers tools only as code",
        ),
    })
}

fn resource(stage: &Stage, is_shown: bool) -> Seen {
    let uri = FIXTURE.uri();
    if !stage.server().reads_of(&uri).is_empty() {
        return Ok(uri);
    }
    if is_shown {
        return Ok("from the host's cache".into());
    }
    let broken = Link::Resource.broken(format!("the host never read {uri}"));
    Err(match stage.server().declarations().iter().any(|declaration| declaration.ui.is_some()) {
        true => broken.depends_on("the host reading the tool's _meta.ui.resourceUri\n`reveal` steps, if it does so only for an open card"),
        false => broken.fix("the host does not declare the io.modelcontextprotocol/ui extension either: turn on its support for MCP Apps"),
    })
}

async fn no_view(stage: &Stage) -> Break {
    let tags = async { stage.page().ok()?.query_top(FrameTags {}).await.ok() }.await.unwrap_or_default();
    let bars_scripts = |tag: &String| tag.contains(" sandbox=") && !tag.contains("allow-scripts");
    let are_barred = !tags.is_empty() && tags.iter().all(bars_scripts);
    let frames = if tags.is_empty() {
        "has no iframe outside a shadow root".into()
    } else {
        format!("has:{}", some_of(Some(tags)))
    };
    let limit = stage.limit(Within::View);
    let broken =
        Link::View.broken(format!("no frame ran the view's script within {limit:?}. The page {frames}"));
    if are_barred {
        return broken.fix("add allow-scripts to the frame's sandbox");
    }
    broken.depends_on(format!(
        "`reveal` steps, if the view starts collapsed\nthe proxy being sent the HTML once it is ready\n\
         {MIME_TYPE} being shown in an iframe that may run inline scripts, outside any closed shadow root"
    ))
}

fn handshake(view: &View) -> Seen {
    if let Ok(handshake) = view.handshake() {
        return Ok(handshake.host_name().map(|name| format!("with {name}")).unwrap_or_default());
    }
    let refusal = view.received().into_iter().find_map(|message| message.error().map(brief));
    let answer = refusal.map_or("no answer".into(), |error| format!("the error {error}"));
    Err(Link::Handshake.broken(format!("the view's ui/initialize got {answer}")).depends_on(
        "the host listening for the view's messages before its HTML loads, and answering with a result",
    ))
}
