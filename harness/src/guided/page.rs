//! The host's page, as far as a view can tell it from inside and the person from outside.

use std::path::PathBuf;

use async_trait::async_trait;
use hostproof_evidence::finding::{Finding, Outcome, skipped};
use hostproof_fixtures::protocol::Function;
use hostproof_fixtures::protocol::queries::{
    ButtonsShown, PlaceOfFrame, Port, SandboxOfFrame, ThemeAroundFrame,
};
use serde_json::{Value, json};

use super::client::Client;
use crate::browser::{BrowserError, Frame};
use crate::providers::{Page, Place};

fn unseen() -> Finding {
    skipped("a guided run cannot look at the client's page")
}

#[async_trait(?Send)]
impl Page for Client {
    async fn run(&self, _: Place<'_>, _: &str, _: Value) -> Result<Value, BrowserError> {
        Err(BrowserError::Unable("run scripts in a guided run".into()))
    }

    async fn query(&self, place: Place<'_>, name: &str, _: Value) -> Outcome<Option<Value>> {
        let (Place::In(frame) | Place::Around(frame)) = place;
        let boot = frame.guest_name().map_or_else(|| self.exchange.views().in_use.clone(), String::from);
        let window = || self.exchange.views().get(&boot).map(|view| view.update.window.clone());
        Ok(match name {
            _ if name == PlaceOfFrame::name() => {
                self.refresh(&boot, true).await.then(window).flatten().map(|window| json!(window.placement))
            }
            _ if name == Port::name() => {
                window().map(|window| json!(if frame.depth() == 0 { window.top_port } else { window.port }))
            }
            _ if name == ThemeAroundFrame::name() => Some(json!(self.theme().await)),
            // None is seen. The person is asked about prompts, and the view tries whether it is sandboxed.
            _ if name == ButtonsShown::name() => Some(json!(0)),
            _ if name == SandboxOfFrame::name() => Some(Value::Null),
            _ => return Err(unseen()),
        })
    }

    async fn run_aside(&self, _: &str, _: &str, _: Value) -> Outcome<Value> {
        Err(skipped("a guided run has no page for a control"))
    }

    async fn frames(&self) -> Outcome<Vec<Frame>> {
        Err(unseen())
    }

    async fn text_at(&self, _: &str) -> Outcome<Option<String>> {
        Err(unseen())
    }

    /// The person closes them.
    async fn close_other_windows(&self) -> Outcome<usize> {
        Ok(0)
    }

    async fn resize_window(&self, _: Option<(u32, u32)>) -> Outcome<(u32, u32)> {
        Err(unseen())
    }

    /// The devices here are the person's own.
    async fn grant_devices(&self) -> bool {
        false
    }

    fn download_folder(&self) -> Outcome<PathBuf> {
        Err(unseen())
    }
}
