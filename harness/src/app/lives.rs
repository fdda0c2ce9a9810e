//! The lives that a tool's view is put through, each on a fresh page, and what is seen in each.

use std::time::Instant;

use hostproof_evidence::finding::{Outcome, fail, inconclusive, skipped};
use hostproof_evidence::journal::Seq;
use serde_json::{Value, json};

use super::driver::{Act, Opening};
use super::options::Access;
use super::page::{Page, PageOptions, on_fresh_page};
use super::plan::{Conditions, HostAction};
use super::reference_host::Design;
use super::server::Tool;
use super::session::AppSession;
use super::sight::{self, Breach, Look};
use super::view_log::ViewLog;

/// In CSS pixels: a chat's column on a small phone.
const PHONE_WIDTH: u32 = 360;

/// A view from its start until it is at rest with its result, if it gets one.
pub struct Life {
    pub log: ViewLog,
    /// The journal's mark for the view at rest.
    pub at_rest: Seq,
    pub look: Option<Look>,
}

/// What a fresh view is put through.
#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumCount)]
#[strum(serialize_all = "lowercase")]
pub enum Disturbance {
    Error,
    Cancel,
    /// It starts in the dark, and the theme changes to light and back.
    Dark,
    /// Its input and its result come only once it is at rest.
    Late,
}

pub struct Disturbed {
    /// Its mark and its look are from after the disturbance.
    pub life: Life,
    /// The journal's mark for the view at rest before it.
    pub before: Seq,
    pub look_before: Option<Look>,
    /// In the dark life, once the theme has changed to light.
    pub look_between: Option<Look>,
}

/// A host that differs from the plain reference host in a way that real ones do.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Setting {
    Phone,
    OpaqueOrigin,
    /// The host reads `_meta.ui` from the content alone, and never from the list.
    ContentMeta,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Theme {
    Light,
    Dark,
}

pub struct Audited {
    pub look: Look,
    pub breaches: Vec<Breach>,
}

/// A view in a frame that follows its height without any bound.
pub struct Growth {
    pub life: Life,
    /// Whether it went on asking for other heights for as long as it was watched.
    pub is_restless: bool,
    /// Whether it did so even once its frame had stopped following.
    pub changes_by_itself: bool,
}

pub(super) struct Lives<'a> {
    pub session: &'a AppSession<'a>,
    pub tool: &'a Tool,
    pub access: Access,
}

impl<'a> Lives<'a> {
    pub fn has_result(&self) -> bool {
        self.access.may_call || self.access.known_result.is_some()
    }

    async fn on_page<T>(
        &self,
        (for_workbench, design): (Value, Design),
        work: impl AsyncFnOnce(&Page<'a>) -> Outcome<T>,
    ) -> Outcome<T> {
        let (conditions, may_write) = (&Conditions::default(), self.access.view_may_write);
        on_fresh_page(self.session, PageOptions { conditions, may_write, for_workbench, design }, work).await
    }

    fn name(&self, suffix: impl std::fmt::Display) -> String {
        format!("{}-{suffix}", self.session.name_of(self.tool))
    }

    async fn open(&self, page: &Page<'_>, opening: Opening) -> Outcome<()> {
        let view = page.start(self.tool.name(), &self.access.arguments, opening).await?;
        page.await_handshake(&view, opening).await
    }

    /// With nothing done to disturb it, up to its teardown. A failure means that there was no view, or a frozen one.
    pub async fn ordinary(&self) -> Outcome<Life> {
        self.on_page((json!({}), None), async |page| {
            self.open(page, if self.access.may_call { Opening::Call } else { Opening::Show }).await?;
            if self.access.may_call && !page.await_call_end(&page.latest_view()).await? {
                // A frozen page cannot report the answer either, so rule that out before blaming the server.
                page.flush().await?;
            } else if let Some(result) = &self.access.known_result {
                deliver(page, result, None).await?;
            }
            let mut life = self.at_rest(page, &self.session.name_of(self.tool), self.has_result()).await?;
            if page.driver.is_polled() {
                return match life.log.has_loaded() {
                    true => Ok(life),
                    false if self.has_result() => Err(fail("the host showed no view of the call", &life.log)),
                    false => Err(skipped("this host shows no view unless the tool is called")),
                };
            }
            if is_open(page) {
                page.driver.act(Act::Host(HostAction::Close)).await?;
            }
            page.flush().await?;
            life.log = page.log();
            Ok(life)
        })
        .await
    }

    async fn at_rest(&self, page: &Page<'_>, name: &str, is_due: bool) -> Outcome<Life> {
        let (at_rest, look) = page.look_at_rest(name, is_due && page.log().is_initialized()).await?;
        Ok(Life { log: page.log(), at_rest, look })
    }

    /// Shows the view with the result of its ordinary life. The tool is not called.
    async fn replay(&self, page: &Page<'_>, ordinary: &Life, name: &str) -> Outcome<Life> {
        self.open(page, Opening::Show).await?;
        self.deliver_again(page, ordinary, None).await?;
        self.at_rest(page, name, seems_finished(ordinary)).await
    }

    async fn deliver_again(
        &self,
        page: &Page<'_>,
        ordinary: &Life,
        arguments: Option<&Value>,
    ) -> Outcome<()> {
        match ordinary.log.result() {
            Some((result, _)) => deliver(page, result.0, arguments).await,
            None => Ok(()),
        }
    }

    pub async fn in_setting(&self, setting: Setting, ordinary: &Life) -> Outcome<Life> {
        let host = match setting {
            Setting::Phone => (json!({ "width": PHONE_WIDTH }), None),
            Setting::OpaqueOrigin => (json!({}), Some(["--variant", "opaque-view"])),
            Setting::ContentMeta => (json!({}), Some(["--fault", "list-meta-ignored"])),
        };
        self.on_page(host, async |page| self.replay(page, ordinary, &self.name(setting)).await).await
    }

    pub async fn audited(&self, theme: Theme, ordinary: &Life) -> Outcome<Audited> {
        sight::obtain_axe().map_err(skipped)?;
        self.on_page((json!({ "theme": theme.to_string() }), None), async |page| {
            let look = self.replay(page, ordinary, &self.name(format!("audit-{theme}"))).await?.look;
            let (view, look) =
                page.driver.view().await?.zip(look).ok_or_else(|| inconclusive("the view was gone"))?;
            Ok(Audited { breaches: sight::audit(&page.browser, &view, &look).await?, look })
        })
        .await
    }

    pub async fn unbounded(&self, ordinary: &Life) -> Outcome<Growth> {
        self.on_page((json!({ "unbounded": true }), None), async |page| {
            let timing = self.session.timing;
            let asks_again = async || {
                let known = page.log().heights().len();
                page.until(timing.quiet.duration() * 2, |log| log.heights().len() > known).await
            };
            let mut life = self.replay(page, ordinary, &self.name("unbounded")).await?;
            let (started, mut is_restless) = (Instant::now(), !life.log.heights().is_empty());
            while is_restless && started.elapsed() < timing.reply.duration() {
                is_restless = asks_again().await?;
            }
            let mut changes_by_itself = false;
            if is_restless {
                page.driver.act(Act::IgnoreSizes).await?;
                page.settle().await?;
                changes_by_itself = asks_again().await?;
            }
            life.log = page.log();
            Ok(Growth { life, is_restless, changes_by_itself })
        })
        .await
    }

    /// The tool is not called. A failure means that the view froze the page.
    pub async fn disturbed(&self, disturbance: Disturbance, ordinary: &Life) -> Outcome<Disturbed> {
        let theme = if disturbance == Disturbance::Dark { Theme::Dark } else { Theme::Light };
        self.on_page((json!({ "theme": theme.to_string() }), None), async |page| {
            self.open(page, if disturbance == Disturbance::Late { Opening::Untold } else { Opening::Show })
                .await?;
            self.disturb(page, disturbance, ordinary).await
        })
        .await
    }

    async fn disturb(
        &self,
        page: &Page<'_>,
        disturbance: Disturbance,
        ordinary: &Life,
    ) -> Outcome<Disturbed> {
        let (name, is_dark) = (self.name(disturbance), disturbance == Disturbance::Dark);
        if !page.log().is_initialized() || !is_open(page) {
            let life = self.at_rest(page, &name, false).await?;
            return Ok(Disturbed { before: life.at_rest, life, look_before: None, look_between: None });
        }
        if is_dark {
            self.deliver_again(page, ordinary, None).await?;
        }
        let (before, look_before) =
            page.look_at_rest(&format!("{name}-before"), is_dark && seems_finished(ordinary)).await?;
        let mut look_between = None;
        match disturbance {
            Disturbance::Error => {
                let content = json!([{ "type": "text", "text": "The tool failed" }]);
                deliver(page, &json!({ "content": content, "isError": true }), None).await?;
            }
            Disturbance::Cancel if is_open(page) => page.driver.act(Act::Host(HostAction::Cancel)).await?,
            Disturbance::Cancel => {}
            Disturbance::Late => self.deliver_again(page, ordinary, Some(&self.access.arguments)).await?,
            Disturbance::Dark => {
                page.driver.act(Act::Host(HostAction::ToggleTheme)).await?;
                look_between = page.look_at_rest(&format!("{name}-then-light"), false).await?.1;
                page.driver.act(Act::Host(HostAction::ToggleTheme)).await?;
            }
        }
        let is_due = match disturbance {
            Disturbance::Dark | Disturbance::Late => seems_finished(ordinary),
            // A view that goes blank may be about to draw something else.
            Disturbance::Error | Disturbance::Cancel => {
                let now = page.settle().await?;
                page.log().is_painted_at(before) && !page.log().is_painted_at(now)
            }
        };
        Ok(Disturbed { life: self.at_rest(page, &name, is_due).await?, before, look_before, look_between })
    }
}

fn seems_finished(life: &Life) -> bool {
    life.log.is_painted_at(life.at_rest) && life.look.as_ref().is_some_and(Look::seems_finished)
}

fn is_open(page: &Page) -> bool {
    let log = page.log();
    log.has_loaded() && log.lost().is_none() && log.close_request().is_none()
}

async fn deliver(page: &Page<'_>, result: &Value, arguments: Option<&Value>) -> Outcome<()> {
    // Some hosts show a view only once there is a result.
    if page.driver.is_polled() {
        page.driver.act(Act::Deliver { result, arguments }).await?;
        page.await_handshake(&page.latest_view(), Opening::Show).await?;
    } else if is_open(page) {
        page.driver.act(Act::Deliver { result, arguments }).await?;
    }
    Ok(())
}
