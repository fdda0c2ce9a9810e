//! One turn that shows the counter, read link by link from what the witnesses saw.

use hostproof_evidence::check::Need;
use hostproof_evidence::finding::Finding;
use hostproof_evidence::journal::{Kind, Party};
use hostproof_evidence::json::brief;
use hostproof_evidence::text::count;
use hostproof_fixtures::protocol::queries::Address;
use hostproof_fixtures::view::{Fixture, MIME_TYPE};
use serde_json::Value;

use super::link::{Break, Link, Listener};
use crate::profile::{Feature, HostKind, Transport};
use crate::stage::{Ask, MissingCall, Stage, Turn, View, Within};

const FIXTURE: Fixture = Fixture::Counter;
/// How the paths of the model APIs end.
const MODEL_PATHS: [&str; 3] = ["/chat/completions", "/responses", "/messages"];
const CONSOLE_LINES: usize = 3;

/// What a link that holds showed, or else its break.
type Seen = Result<String, Break>;

pub(super) async fn follow(stage: &Stage, to: &dyn Listener) -> Result<(), Break> {
    let (link, seen) = set_up(stage).await?;
    to.holds(link, &seen);

    let turn = start_turn(stage).await?;
    turn.await_call().await.map_err(Link::Tool.stopped())?;
    if stage.has(Need::Model) {
        to.holds(Link::Prompt, &prompt(stage, &turn)?);
    }
    to.holds(Link::Mcp, &connection(stage)?);
    to.holds(Link::Tool, &tool(stage, &turn)?);
    if stage.profile().kind == HostKind::Cli || !stage.profile().expects(Feature::Views) {
        return Ok(());
    }

    let view = turn.settled_view(FIXTURE).await.map_err(Link::View.stopped())?;
    to.holds(Link::Resource, &resource(stage, view.is_some())?);
    let view = view.ok_or_else(|| no_view(stage))?;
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
    stage.session().set_up().await.map_err(|cause| {
        link.broken(cause).fix(match stage.profile().is_already_running() {
            true => "start the host first, or give --wait; if it is running, correct that step of `setup`",
            false => "correct that step of `setup`, or raise its `timeout`",
        })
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
        return Err(Link::Prompt.broken(failed).fix("correct that step of `send`"));
    }
    // A page cannot offer the tool of a server that it has not reached.
    match connection(stage) {
        Ok(_) => Err(Link::Tool.broken(failed).fix("correct that step of `call`")),
        Err(broken) => Err(Break { seen: format!("{}\n{failed}", broken.seen), ..broken }),
    }
}

fn prompt(stage: &Stage, turn: &Turn) -> Seen {
    if let Some(request) =
        turn.requests().into_iter().next().or(stage.model().saw(turn.began.mark, &turn.token))
    {
        return Ok(format!("with {}", count(request.tools().len(), "tool")));
    }
    let latest = |wanted: &dyn Fn(Kind, &Value) -> bool| {
        stage.journal().after(turn.began.mark, |entry| wanted(entry.kind, &entry.data)).pop()
    };
    let is_model_url = |url: &str| MODEL_PATHS.iter().any(|path| url.contains(path));
    let settings = "give the host {{ model.url }}, which ends in /v1, and {{ model.name }}";
    let (seen, fix) =
        if let Some(refusal) = latest(&|kind, data| kind == Kind::Model && data["event"] == "refused") {
            (format!("the mock model {}", refusal.summary), settings.into())
        } else if let Some(astray) =
            latest(&|kind, data| kind == Kind::Refused && data["url"].as_str().is_some_and(is_model_url))
        {
            (format!("the host went to another model: the guard {}", astray.summary), settings.into())
        } else if !stage.model().requests(turn.began.mark).is_empty() {
            ("the model was asked, but without the prompt".into(), "have `send` enter {{ prompt }}".into())
        } else {
            (
                format!("the `send` steps ran, and no request came within {:?}", stage.limit(Within::View)),
                format!("if the prompt is still in its field, make `send` submit it; otherwise {settings}"),
            )
        };
    Err(Link::Prompt.broken(seen).fix(fix))
}

fn connection(stage: &Stage) -> Seen {
    let frames = stage.journal().after(stage.host_started(), |entry| entry.to == Party::Server);
    if let Some(first) = frames.first() {
        return Ok(format!("over {}", if first.source.contains("stdio") { "stdio" } else { "HTTP" }));
    }
    let fix = match stage.profile().transport {
        _ if stage.profile().is_already_running() => {
            "give the host the address above, and have it connect again once hostproof listens; --wait leaves time"
        }
        Transport::Stdio => "give the host {{ server.command }} and {{ server.args }}, and see its log",
        Transport::Http => "give the host {{ server.url }} as a Streamable HTTP server, and see its log",
    };
    Err(Link::Mcp.broken("no message has reached an MCP server").fix(fix))
}

fn tool(stage: &Stage, turn: &Turn) -> Seen {
    let name = FIXTURE.tool();
    if turn.arrived().is_some() {
        return Ok(name);
    }
    let missing = turn.missing_call();
    let (seen, fix) = if missing == MissingCall::StepsHadNoEffect {
        (
            format!("the `call` steps ran, but {name} did not reach the server"),
            "have `call` pick {{ tool }} and run it".into(),
        )
    } else if missing == MissingCall::NotPassedOn {
        (
            format!("the model called {name}, but the call did not reach the server"),
            "if the host asks first, add or correct the `approve_model_call` steps".into(),
        )
    } else if stage.server().tool_lists().is_empty() {
        (
            "the host never asked for the server's tools".into(),
            "enable the server, and see the host's log".into(),
        )
    } else {
        (
            format!("the host listed the server's tools, but did not offer {name} to the model"),
            String::from(
                "enable them for the conversation, or have `setup` wait for them; if the host offers tools only \
                 as code, add [code_mode]",
            ),
        )
    };
    Err(Link::Tool.broken(seen).fix(fix))
}

fn resource(stage: &Stage, is_shown: bool) -> Seen {
    let uri = FIXTURE.uri();
    if !stage.server().reads_of(&uri).is_empty() {
        return Ok(uri);
    }
    if is_shown {
        return Ok("from the host's cache".into());
    }
    let fix = if stage.server().declarations().iter().any(|declaration| declaration.ui.is_some()) {
        "the host must read the tool's _meta.ui.resourceUri; if it does so only for an open card, add `reveal` steps"
    } else {
        "the host does not declare the io.modelcontextprotocol/ui extension either: turn on its support for MCP Apps"
    };
    Err(Link::Resource.broken(format!("the host never read {uri}")).fix(fix))
}

fn no_view(stage: &Stage) -> Break {
    let errors = stage
        .journal()
        .after(stage.host_started(), |entry| entry.kind == Kind::Console && entry.data["level"] == "error");
    let latest = errors.iter().skip(errors.len().saturating_sub(CONSOLE_LINES));
    let console = String::from_iter(latest.map(|error| format!("\nconsole: {}", error.summary)));
    Link::View.broken(format!("no frame ran the view's script within {:?}{console}", stage.limit(Within::View))).fix(format!(
        "if the view starts collapsed, add `reveal` steps; otherwise the host must show {MIME_TYPE} in an iframe \
         that may run inline scripts, outside any closed shadow root"
    ))
}

fn handshake(view: &View) -> Seen {
    if let Ok(handshake) = view.handshake() {
        return Ok(handshake.host_name().map(|name| format!("with {name}")).unwrap_or_default());
    }
    let refusal = view.received().into_iter().find_map(|message| message.error().map(brief));
    let answer = refusal.map_or("no answer".into(), |error| format!("the error {error}"));
    Err(Link::Handshake
        .broken(format!("the view's ui/initialize got {answer}"))
        .fix("listen for the view's messages before its HTML loads, and answer with a result"))
}
