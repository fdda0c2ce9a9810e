//! One tool with a view, as the app checks see it. What they ask for is done once, and only if it is asked for.

use std::cell::RefCell;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::plan::Conditions;
use super::showing::Page;
use super::tool::Use;
use super::{BadInput, Bench, Client, Seen, Showing, Tool, freeze};
use crate::finding::{Finding, Outcome, fail, inconclusive, skipped};
use crate::journal::{Entry, Seq};
use crate::json::brief;

pub struct Resource {
    pub reply: Arc<Entry>,
    /// The content item that hosts take.
    pub item: Value,
    /// Its `_meta.ui`, or else that of its entry in the list.
    pub meta: Value,
}

/// What a view is put through, in a showing of its own.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Trouble {
    Error,
    Cancel,
    Dark,
}

pub struct Upset {
    pub showing: Showing,
    /// The journal's marks for the view at rest before the trouble, and after it.
    pub before: Seq,
    pub after: Seq,
}

pub struct Subject<'a> {
    pub tool: &'a Tool,
    bench: &'a Bench<'a>,
    allowed: Use,
    resource: OnceCell<Outcome<Resource>>,
    /// With the mark for the view at rest, before it was torn down.
    ordinary: OnceCell<Outcome<(Showing, Seq)>>,
    /// The reply to the call that the ordinary showing made.
    reply: OnceCell<Arc<Entry>>,
    without_apps: OnceCell<Outcome<Arc<Entry>>>,
    picture: RefCell<Option<String>>,
    notes: RefCell<Vec<String>>,
}

impl From<BadInput> for Finding {
    fn from(cause: BadInput) -> Self {
        inconclusive(cause.0)
    }
}

impl<'a> Subject<'a> {
    pub(super) fn new(bench: &'a Bench<'a>, tool: &'a Tool, allowed: Use) -> Self {
        let (resource, ordinary, reply, without_apps, picture, notes) = Default::default();
        Self { tool, bench, allowed, resource, ordinary, reply, without_apps, picture, notes }
    }

    pub fn greeting(&self) -> &Arc<Entry> {
        &self.bench.greeting
    }

    /// Something for the report to say of this tool, besides its verdicts.
    pub fn note(&self, text: &str) {
        let (note, mut notes) = (format!("{}: {text}", self.tool.name()), self.notes.borrow_mut());
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub(super) fn notes(&self) -> Vec<String> {
        self.notes.take()
    }

    /// The screenshot of the showing that was last asked for.
    pub(super) fn take_picture(&self) -> Option<String> {
        self.picture.take()
    }

    /// Whether the view is given a result of its tool.
    pub fn has_result(&self) -> bool {
        self.allowed.may_call || self.allowed.known_result.is_some()
    }

    /// How to get the tool, and its view's calls, to run.
    pub fn permission(&self) -> String {
        format!("add --tool {} or --all-tools", self.tool.name())
    }

    /// A failure is what the server did wrong.
    pub async fn resource(&self) -> Outcome<&Resource> {
        self.resource.get_or_init(|| self.read_resource()).await.as_ref().map_err(Clone::clone)
    }

    async fn read_resource(&self) -> Outcome<Resource> {
        let (uri, server) = (self.tool.resource_uri(), &self.bench.connection);
        if !uri.is_string() {
            return Err(fail(format!("resourceUri is {}, not a string", brief(uri))));
        }
        let reply = server.ask("resources/read", json!({ "uri": uri })).await?;
        let contents = reply.data["result"]["contents"].as_array().map(Vec::as_slice).unwrap_or_default();
        let Some(item) = contents.iter().find(|item| item["uri"] == *uri).or(contents.first()).cloned()
        else {
            let answer = reply
                .data
                .get("error")
                .map_or("no contents".into(), |error| format!("the error {}", brief(error)));
            return Err(fail(format!("resources/read of {uri} gave {answer}")).citing([&reply]));
        };
        let mut meta = item["_meta"]["ui"].clone();
        if meta.is_null() {
            let listed = server.list("resources/list", "resources").await.unwrap_or_default();
            meta = listed
                .iter()
                .find(|entry| entry["uri"] == *uri)
                .map_or(meta, |entry| entry["_meta"]["ui"].clone());
        }
        Ok(Resource { reply, item, meta })
    }

    fn needs_arguments(&self) -> Outcome<()> {
        let missing = self.tool.missing(&self.allowed.arguments);
        if missing.is_empty() {
            return Ok(());
        }
        let (name, missing) = (self.tool.name(), missing.join(", "));
        self.note(&format!("its view was not tried: it needs the arguments {missing}"));
        Err(skipped(format!(
            "the tool needs the arguments {missing}; give them with --tool {name} --args JSON"
        )))
    }

    async fn page(&self, theme: &str) -> Outcome<Page<'a>> {
        self.needs_arguments()?;
        Page::open(self.bench, &Conditions::default(), self.allowed.view_may_call, theme).await
    }

    /// The view's ordinary life, from its call to its teardown, and the journal's mark for it at rest.
    ///
    /// A failure means that the view froze the page.
    pub async fn ordinary(&self) -> Outcome<(&Showing, Seq)> {
        let show = async || freeze::blame_view(self.show_ordinary().await, self.bench.equipment).await;
        let (showing, at_rest) = self.ordinary.get_or_init(show).await.as_ref().map_err(Clone::clone)?;
        self.picture.replace(showing.picture.clone());
        Ok((showing, *at_rest))
    }

    async fn show_ordinary(&self) -> Outcome<(Showing, Seq)> {
        let (page, name) = (self.page("light").await?, self.tool.name());
        let view = page.start(name, &self.allowed.arguments, self.allowed.may_call).await?;
        page.await_handshake(&view).await;
        if self.allowed.may_call {
            if page.await_outcome(&view).await.is_none() {
                // A page that is frozen cannot report the answer either.
                page.work("catchUp", 0.into()).await?;
                self.note(
                    "the server hangs: it did not answer the call. If it is only slow, raise --time-scale",
                );
            }
            let replies = &self.bench.relay.scene().replies;
            replies.iter().find(|(tool, _)| tool == name).map(|(_, reply)| self.reply.set(reply.clone()));
        } else if let Some(result) = &self.allowed.known_result {
            deliver(&page, result).await?;
        } else {
            self.note(&format!(
                "not called, since it is not marked read-only; to call it, {}",
                self.permission()
            ));
        }
        let is_owed_paint = self.has_result() && page.showing().is_initialized();
        let at_rest = if is_owed_paint { page.settle_painted().await? } else { page.settle().await? };
        let picture = page.screenshot(&self.bench.name_of(self.tool)).await;
        if is_on_show(&page) {
            page.work("close", Value::Null).await?;
        }
        page.work("catchUp", 0.into()).await?;
        Ok((self.conclude(&page, picture), at_rest))
    }

    /// A fresh view that meets this trouble. Its tool is not called. A failure means that the view froze the page.
    pub async fn upset(&self, trouble: Trouble) -> Outcome<Upset> {
        freeze::blame_view(self.show_upset(trouble).await, self.bench.equipment).await
    }

    async fn show_upset(&self, trouble: Trouble) -> Outcome<Upset> {
        let (ordinary, _) = self.ordinary().await?;
        let page = self.page(if trouble == Trouble::Dark { "dark" } else { "light" }).await?;
        page.await_handshake(&page.start(self.tool.name(), &self.allowed.arguments, false).await?).await;
        if !page.showing().is_initialized() || !is_on_show(&page) {
            let mark = page.settle().await?;
            return Ok(Upset { showing: self.conclude(&page, None), before: mark, after: mark });
        }
        let before = page.settle().await?;
        match trouble {
            Trouble::Error => {
                let content = json!([{ "type": "text", "text": "The tool failed" }]);
                deliver(&page, &json!({ "content": content, "isError": true })).await?;
            }
            Trouble::Cancel => drop(page.work("cancel", Value::Null).await?),
            Trouble::Dark => {
                if let Some(finished) = ordinary.seen(Seen::Finished).first() {
                    deliver(&page, &finished.data["result"]).await?;
                }
                // To light and back, for a view that follows changes.
                for _ in 0..2 {
                    page.work("catchUp", self.bench.timing.reply.0.into()).await?;
                    page.work("toggleTheme", Value::Null).await?;
                }
            }
        }
        let is_owed_paint =
            page.showing().is_painted_at(before) || trouble == Trouble::Dark && self.has_result();
        let after = if is_owed_paint { page.settle_painted().await? } else { page.settle().await? };
        let picture = page.screenshot(&format!("{}-{trouble}", self.bench.name_of(self.tool))).await;
        self.picture.replace(picture.clone());
        Ok(Upset { showing: self.conclude(&page, picture), before, after })
    }

    fn conclude(&self, page: &Page, picture: Option<String>) -> Showing {
        let showing = Showing { picture, ..page.showing() };
        for tool in &showing.withheld {
            let how = self.permission();
            self.note(&format!(
                "its view's call of {tool}, which is not marked read-only, was not run; {how}"
            ));
        }
        showing
    }

    fn may_call(&self) -> Outcome<()> {
        self.needs_arguments()?;
        let forbidden =
            || skipped(format!("the tool is not marked read-only; to call it, {}", self.permission()));
        self.allowed.may_call.then_some(()).ok_or_else(forbidden)
    }

    /// The tool's reply to the client that declared Apps.
    pub async fn reply(&self) -> Outcome<Arc<Entry>> {
        self.may_call()?;
        let call = || self.bench.connection.ask("tools/call", self.call());
        Ok(self.reply.get_or_try_init(call).await?.clone())
    }

    pub async fn reply_without_apps(&self) -> Outcome<Arc<Entry>> {
        self.without_apps.get_or_init(|| self.reply_to(Client::WithoutApps)).await.clone()
    }

    /// Calls the tool once more.
    pub async fn reply_to(&self, client: Client) -> Outcome<Arc<Entry>> {
        self.may_call()?;
        Ok(self.bench.client(client).await?.ask("tools/call", self.call()).await?)
    }

    /// The names of the tools that a client without Apps is offered, and of those among them that only it is.
    pub async fn offered_without_apps(&self) -> Outcome<(Vec<String>, Vec<String>)> {
        self.may_call()?;
        let tools = self.bench.client(Client::WithoutApps).await?.tools().await?;
        let names: Vec<_> = tools.iter().map(|tool| tool.name().to_owned()).collect();
        let only =
            names.iter().filter(|name| self.bench.tools.iter().all(|tool| tool.name() != *name)).cloned();
        Ok((names.clone(), only.collect()))
    }

    fn call(&self) -> Value {
        json!({ "name": self.tool.name(), "arguments": self.allowed.arguments })
    }
}

fn is_on_show(page: &Page) -> bool {
    let showing = page.showing();
    // A view may ask to be closed.
    showing.has_loaded()
        && showing.seen(Seen::Lost).is_empty()
        && showing.first_sent("ui/notifications/request-teardown").is_none()
}

async fn deliver(page: &Page<'_>, result: &Value) -> Outcome<()> {
    if is_on_show(page) {
        page.work("deliver", json!({ "result": result })).await?;
    }
    Ok(())
}
