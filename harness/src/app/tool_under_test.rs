//! One tool with a view, as the app checks see it. What they ask for is done once, and only if it is asked for.

use std::cell::RefCell;

use hostproof_evidence::finding::{Outcome, skipped};
use serde_json::{Value, json};
use strum::EnumCount;
use tokio::sync::OnceCell;

use super::lives::{Audited, Disturbance, Disturbed, Growth, Life, Lives, Setting, Theme};
use super::message::Message;
use super::options::Access;
use super::server::{Resource, Tool};
use super::session::{AppSession, Client};
use super::sight::Look;
use super::view_log::ViewLog;

pub struct ToolUnderTest<'a> {
    pub tool: &'a Tool,
    lives: Lives<'a>,
    resource: OnceCell<Outcome<Resource>>,
    ordinary: OnceCell<Outcome<Life>>,
    disturbed: [OnceCell<Outcome<Disturbed>>; Disturbance::COUNT],
    audited: [OnceCell<Outcome<Audited>>; 2],
    /// The reply to the client with Apps. The call of the view's ordinary life gives it, if that comes first.
    reply: OnceCell<Message>,
    without_apps: OnceCell<Outcome<Message>>,
    screenshot: RefCell<Option<String>>,
    notes: RefCell<Vec<String>>,
}

async fn once<T>(cell: &OnceCell<Outcome<T>>, work: impl Future<Output = Outcome<T>>) -> Outcome<&T> {
    cell.get_or_init(|| Box::pin(work)).await.as_ref().map_err(Clone::clone)
}

impl<'a> ToolUnderTest<'a> {
    pub(super) fn new(session: &'a AppSession<'a>, tool: &'a Tool, access: Access) -> Self {
        let (resource, ordinary, disturbed, audited, reply, without_apps, screenshot, notes) =
            Default::default();
        let lives = Lives { session, tool, access };
        Self { tool, lives, resource, ordinary, disturbed, audited, reply, without_apps, screenshot, notes }
    }

    /// The server's answer to `initialize`, or to `server/discover`.
    pub fn initialize_reply(&self) -> &Message {
        &self.lives.session.initialize_reply
    }

    /// Whether the view is shown in a host that the user chose, which may be at fault too.
    pub fn is_in_chosen_host(&self) -> bool {
        self.lives.session.options.host.is_some()
    }

    /// Something for the report to say of this tool, besides its verdicts.
    pub fn note(&self, text: &str) {
        self.notes.borrow_mut().push(format!("{}: {text}", self.tool.name()));
    }

    pub(super) fn take_notes(&self) -> Vec<String> {
        self.notes.take()
    }

    /// Makes this the picture of the verdict that is being reached. Asking for a life does that too.
    pub fn point_at(&self, look: Option<&Look>) {
        let folder = self.lives.session.job.setup.folder.as_ref();
        self.screenshot.replace(look.and_then(|look| look.screenshot(folder)));
    }

    pub(super) fn take_screenshot(&self) -> Option<String> {
        self.screenshot.take()
    }

    /// Whether the view is given a result of its tool.
    pub fn has_result(&self) -> bool {
        self.lives.has_result()
    }

    /// Tells the user how to let its view's calls run.
    pub fn how_to_allow(&self) -> String {
        format!("add --tool {} or --all-tools", self.tool.name())
    }

    /// Why the tool is not called, and what to do about that.
    pub fn why_not_called(&self) -> String {
        match self.tool.missing(&self.lives.access.arguments).join(", ") {
            none if none.is_empty() => {
                format!("it is not marked read-only; to call it, {}", self.how_to_allow())
            }
            missing => format!(
                "it needs the arguments {missing}; give them with --tool {} --args JSON",
                self.tool.name()
            ),
        }
    }

    /// A failure says what the server did wrong.
    pub async fn resource(&self) -> Outcome<&Resource> {
        once(&self.resource, Resource::read(&self.lives.session.connection, self.tool)).await
    }

    /// A failure means that the host showed no view, or that the view froze the page.
    pub async fn ordinary_life(&self) -> Outcome<&Life> {
        let life = once(&self.ordinary, self.live_ordinarily()).await?;
        self.point_at(life.look.as_ref());
        Ok(life)
    }

    async fn live_ordinarily(&self) -> Outcome<Life> {
        if !self.has_result() {
            self.note(&format!("not called, since {}", self.why_not_called()));
        }
        let life = self.lives.ordinary().await?;
        self.note_withheld(&life.log);
        let state = self.lives.session.relay.page_state();
        let own = state.replies.iter().find(|(tool, _)| tool == self.tool.name());
        match own.filter(|_| self.lives.access.may_call) {
            Some((_, reply)) => drop(self.reply.set(reply.clone())),
            None if self.lives.access.may_call => {
                self.note(
                    "the server hangs: it did not answer the call. If it is only slow, raise --time-scale",
                );
            }
            None => {}
        }
        Ok(life)
    }

    /// A failure means that the view froze the page.
    pub async fn disturbed(&self, disturbance: Disturbance) -> Outcome<&Disturbed> {
        let ordinary = self.ordinary_life().await?;
        let live = async {
            self.lives.disturbed(disturbance, ordinary).await.inspect(|it| self.note_withheld(&it.life.log))
        };
        self.point_at(None);
        let disturbed = once(&self.disturbed[disturbance as usize], live).await?;
        self.point_at(disturbed.life.look.as_ref());
        Ok(disturbed)
    }

    /// The view with its result again, in another kind of host.
    pub async fn in_setting(&self, setting: Setting) -> Outcome<Life> {
        let life = Box::pin(self.lives.in_setting(setting, self.ordinary_life().await?)).await?;
        self.point_at(life.look.as_ref());
        Ok(life)
    }

    pub async fn unbounded(&self) -> Outcome<Growth> {
        Box::pin(self.lives.unbounded(self.ordinary_life().await?)).await
    }

    /// What axe-core finds in the view with its result.
    pub async fn audited(&self, theme: Theme) -> Outcome<&Audited> {
        once(&self.audited[theme as usize], self.lives.audited(theme, self.ordinary_life().await?)).await
    }

    fn note_withheld(&self, log: &ViewLog) {
        for tool in &log.withheld {
            let how = self.how_to_allow();
            self.note(&format!(
                "its view's call of {tool}, which is not marked read-only, was not run; {how}"
            ));
        }
    }

    fn need_permission(&self) -> Outcome<()> {
        let forbidden = || skipped(format!("the tool was not called, since {}", self.why_not_called()));
        self.lives.access.may_call.then_some(()).ok_or_else(forbidden)
    }

    /// The tool's reply to the client that declared Apps.
    pub async fn reply(&self) -> Outcome<Message> {
        self.need_permission()?;
        let call = || self.lives.session.connection.ask("tools/call", self.call_params());
        Ok(self.reply.get_or_try_init(call).await?.clone())
    }

    pub async fn reply_without_apps(&self) -> Outcome<Message> {
        self.without_apps.get_or_init(|| self.reply_to(Client::WithoutApps)).await.clone()
    }

    /// Calls the tool once more.
    pub async fn reply_to(&self, client: Client) -> Outcome<Message> {
        self.need_permission()?;
        Ok(self.lives.session.client(client).await?.ask("tools/call", self.call_params()).await?)
    }

    /// The tools that a client with Apps is offered.
    pub fn offered_with_apps(&self) -> &[Tool] {
        &self.lives.session.tools
    }

    /// The tools that a client without Apps is offered, and the server's replies that list them.
    pub async fn offered_without_apps(&self) -> Outcome<(Vec<Tool>, Vec<Message>)> {
        self.need_permission()?;
        let pages = self.lives.session.client(Client::WithoutApps).await?.pages("tools/list").await?;
        Ok((Tool::all_in(&pages), pages))
    }

    fn call_params(&self) -> Value {
        json!({ "name": self.tool.name(), "arguments": self.lives.access.arguments })
    }
}
