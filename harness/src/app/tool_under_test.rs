//! One tool with a view, as the app checks see it. What they ask for is done once, and only if it is asked for.

use std::cell::RefCell;

use hostproof_evidence::finding::{Outcome, fail, skipped};
use hostproof_evidence::journal::Seq;
use hostproof_evidence::json::brief;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::message::Message;
use super::page::{Page, PageOptions, on_fresh_page};
use super::plan::Conditions;
use super::server::Tool;
use super::session::{AppSession, Client};
use super::view_log::ViewLog;

/// How far the user lets a tool be used.
pub(super) struct Access {
    pub arguments: Value,
    pub may_call: bool,
    /// Whether its view may call tools that are not marked read-only.
    pub view_may_write: bool,
    /// What it answered when a plan called it, to be shown again without another call.
    pub known_result: Option<Value>,
}

pub struct Resource {
    pub reply: Message,
    /// The content item that hosts take.
    pub item: Value,
    /// Its `_meta.ui`, or else that of its entry in the list.
    pub meta: Value,
}

/// A view from its call to its teardown, with nothing done to disturb it.
pub struct OrdinaryLife {
    pub log: ViewLog,
    /// The journal's mark for the view at rest, before its teardown.
    pub at_rest: Seq,
    screenshot: Option<String>,
}

/// What a fresh view is put through.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Disturbance {
    Error,
    Cancel,
    Dark,
}

pub struct Disturbed {
    pub log: ViewLog,
    /// The journal's marks for the view at rest, before the disturbance and after it.
    pub before: Seq,
    pub after: Seq,
}

pub struct ToolUnderTest<'a> {
    pub tool: &'a Tool,
    session: &'a AppSession<'a>,
    access: Access,
    resource: OnceCell<Outcome<Resource>>,
    ordinary: OnceCell<Outcome<OrdinaryLife>>,
    /// The reply to the client with Apps. The call of the view's ordinary life gives it, if that comes first.
    reply: OnceCell<Message>,
    without_apps: OnceCell<Outcome<Message>>,
    screenshot: RefCell<Option<String>>,
    notes: RefCell<Vec<String>>,
}

impl<'a> ToolUnderTest<'a> {
    pub(super) fn new(session: &'a AppSession<'a>, tool: &'a Tool, access: Access) -> Self {
        let (resource, ordinary, reply, without_apps, screenshot, notes) = Default::default();
        Self { tool, session, access, resource, ordinary, reply, without_apps, screenshot, notes }
    }

    /// The server's answer to `initialize`.
    pub fn initialize_reply(&self) -> &Message {
        &self.session.initialize_reply
    }

    /// Something for the report to say of this tool, besides its verdicts.
    pub fn note(&self, text: &str) {
        self.notes.borrow_mut().push(format!("{}: {text}", self.tool.name()));
    }

    pub(super) fn take_notes(&self) -> Vec<String> {
        self.notes.take()
    }

    /// The screenshot of the view that a check last asked for.
    pub(super) fn take_screenshot(&self) -> Option<String> {
        self.screenshot.take()
    }

    /// Whether the view is given a result of its tool.
    pub fn has_result(&self) -> bool {
        self.access.may_call || self.access.known_result.is_some()
    }

    /// Tells the user how to let the tool, and its view's calls, run.
    pub fn how_to_allow(&self) -> String {
        format!("add --tool {} or --all-tools", self.tool.name())
    }

    /// A failure says what the server did wrong.
    pub async fn resource(&self) -> Outcome<&Resource> {
        self.resource.get_or_init(|| self.read_resource()).await.as_ref().map_err(Clone::clone)
    }

    async fn read_resource(&self) -> Outcome<Resource> {
        let (uri, server) = (self.tool.resource_uri(), &self.session.connection);
        if !uri.is_string() {
            let observed = format!("resourceUri is {}, not a string", brief(uri));
            return Err(fail(observed, &self.tool.listed_in));
        }
        let reply = server.ask("resources/read", json!({ "uri": uri })).await?;
        let contents = reply.result_field("contents").as_array().map(Vec::as_slice).unwrap_or_default();
        let Some(item) = contents.iter().find(|item| item["uri"] == *uri).or(contents.first()).cloned()
        else {
            let answer = reply.error().map_or("no contents".into(), |it| format!("the error {}", brief(it)));
            return Err(fail(format!("resources/read of {uri} gave {answer}"), &reply.entry));
        };
        let mut meta = item["_meta"]["ui"].clone();
        if meta.is_null() {
            let pages = server.pages("resources/list").await.unwrap_or_default();
            let mut listed =
                pages.iter().filter_map(|page| page.result_field("resources").as_array()).flatten();
            meta = listed.find(|listing| listing["uri"] == *uri).map_or(meta, |it| it["_meta"]["ui"].clone());
        }
        Ok(Resource { reply, item, meta })
    }

    fn need_arguments(&self) -> Outcome<()> {
        let missing = self.tool.missing(&self.access.arguments);
        if missing.is_empty() {
            return Ok(());
        }
        let (name, missing) = (self.tool.name(), missing.join(", "));
        self.note(&format!("its view was not tried: it needs the arguments {missing}"));
        Err(skipped(format!(
            "the tool needs the arguments {missing}; give them with --tool {name} --args JSON"
        )))
    }

    async fn on_page<T>(&self, theme: &str, work: impl AsyncFnOnce(&Page<'a>) -> Outcome<T>) -> Outcome<T> {
        self.need_arguments()?;
        let conditions = &Conditions::default();
        let options = PageOptions { conditions, may_write: self.access.view_may_write, theme };
        on_fresh_page(self.session, options, work).await
    }

    /// A failure means that the view froze the page.
    pub async fn ordinary_life(&self) -> Outcome<&OrdinaryLife> {
        let show = || self.on_page("light", async |page| self.live_ordinarily(page).await);
        let life = self.ordinary.get_or_init(show).await.as_ref().map_err(Clone::clone)?;
        self.screenshot.replace(life.screenshot.clone());
        Ok(life)
    }

    async fn live_ordinarily(&self, page: &Page<'_>) -> Outcome<OrdinaryLife> {
        let view = page.start(self.tool.name(), &self.access.arguments, self.access.may_call).await?;
        page.await_handshake(&view).await;
        if self.access.may_call {
            self.await_own_call(page, &view).await?;
        } else if let Some(result) = &self.access.known_result {
            deliver(page, result).await?;
        } else {
            let how = self.how_to_allow();
            self.note(&format!("not called, since it is not marked read-only; to call it, {how}"));
        }
        let must_paint = self.has_result() && page.log().is_initialized();
        let at_rest = if must_paint { page.settle_painted().await? } else { page.settle().await? };
        let screenshot = page.screenshot(&self.session.name_of(self.tool)).await;
        if is_open(page) {
            page.command("close", Value::Null).await?;
        }
        page.flush().await?;
        Ok(OrdinaryLife { log: self.final_log(page), at_rest, screenshot })
    }

    async fn await_own_call(&self, page: &Page<'_>, view: &str) -> Outcome<()> {
        if !page.await_call_end(view).await {
            // A frozen page cannot report the answer either, so rule that out before blaming the server.
            page.flush().await?;
            self.note("the server hangs: it did not answer the call. If it is only slow, raise --time-scale");
        }
        let state = self.session.relay.page_state();
        if let Some((_, reply)) = state.replies.iter().find(|(tool, _)| tool == self.tool.name()) {
            drop(self.reply.set(reply.clone()));
        }
        Ok(())
    }

    /// Shows a fresh view and disturbs it. Its tool is not called. A failure means that the view froze the page.
    pub async fn disturb(&self, disturbance: Disturbance) -> Outcome<Disturbed> {
        let ordinary = &self.ordinary_life().await?.log;
        let theme = if disturbance == Disturbance::Dark { "dark" } else { "light" };
        self.on_page(theme, async |page| self.live_disturbed(page, disturbance, ordinary).await).await
    }

    async fn live_disturbed(
        &self,
        page: &Page<'_>,
        disturbance: Disturbance,
        ordinary: &ViewLog,
    ) -> Outcome<Disturbed> {
        page.await_handshake(&page.start(self.tool.name(), &self.access.arguments, false).await?).await;
        if !page.log().is_initialized() || !is_open(page) {
            let mark = page.settle().await?;
            return Ok(Disturbed { log: self.final_log(page), before: mark, after: mark });
        }
        let before = page.settle().await?;
        match disturbance {
            Disturbance::Error => {
                let content = json!([{ "type": "text", "text": "The tool failed" }]);
                deliver(page, &json!({ "content": content, "isError": true })).await?;
            }
            Disturbance::Cancel => drop(page.command("cancel", Value::Null).await?),
            Disturbance::Dark => {
                if let Some((result, _)) = ordinary.result() {
                    deliver(page, result.0).await?;
                }
                // To light and back, for a view that follows changes of the theme.
                for _ in 0..2 {
                    page.catch_up().await?;
                    page.command("toggleTheme", Value::Null).await?;
                }
            }
        }
        let must_paint =
            page.log().is_painted_at(before) || disturbance == Disturbance::Dark && self.has_result();
        let after = if must_paint { page.settle_painted().await? } else { page.settle().await? };
        let name = format!("{}-{disturbance}", self.session.name_of(self.tool));
        let screenshot = page.screenshot(&name).await;
        self.screenshot.replace(screenshot);
        Ok(Disturbed { log: self.final_log(page), before, after })
    }

    /// The page's log. Each call that the relay withheld becomes a note.
    fn final_log(&self, page: &Page) -> ViewLog {
        let log = page.log();
        for tool in &log.withheld {
            let how = self.how_to_allow();
            self.note(&format!(
                "its view's call of {tool}, which is not marked read-only, was not run; {how}"
            ));
        }
        log
    }

    fn need_permission(&self) -> Outcome<()> {
        self.need_arguments()?;
        let forbidden =
            || skipped(format!("the tool is not marked read-only; to call it, {}", self.how_to_allow()));
        self.access.may_call.then_some(()).ok_or_else(forbidden)
    }

    /// The tool's reply to the client that declared Apps.
    pub async fn reply(&self) -> Outcome<Message> {
        self.need_permission()?;
        let call = || self.session.connection.ask("tools/call", self.call_params());
        Ok(self.reply.get_or_try_init(call).await?.clone())
    }

    pub async fn reply_without_apps(&self) -> Outcome<Message> {
        self.without_apps.get_or_init(|| self.reply_to(Client::WithoutApps)).await.clone()
    }

    /// Calls the tool once more.
    pub async fn reply_to(&self, client: Client) -> Outcome<Message> {
        self.need_permission()?;
        Ok(self.session.client(client).await?.ask("tools/call", self.call_params()).await?)
    }

    /// The tools that a client with Apps is offered.
    pub fn offered_with_apps(&self) -> &[Tool] {
        &self.session.tools
    }

    /// The tools that a client without Apps is offered, and the server's replies that list them.
    pub async fn offered_without_apps(&self) -> Outcome<(Vec<Tool>, Vec<Message>)> {
        self.need_permission()?;
        let pages = self.session.client(Client::WithoutApps).await?.pages("tools/list").await?;
        Ok((Tool::all_in(&pages), pages))
    }

    fn call_params(&self) -> Value {
        json!({ "name": self.tool.name(), "arguments": self.access.arguments })
    }
}

fn is_open(page: &Page) -> bool {
    let log = page.log();
    log.has_loaded() && log.lost().is_none() && log.close_request().is_none()
}

async fn deliver(page: &Page<'_>, result: &Value) -> Outcome<()> {
    if is_open(page) {
        page.command("deliver", json!({ "result": result })).await?;
    }
    Ok(())
}
