//! Works the reference host through the methods of `workbench.js`.

use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use hostproof_evidence::finding::{Outcome, error, inconclusive};
use serde_json::{Value, json};

use super::contract::{Act, Driver, Opening};
use crate::app::plan::HostAction;
use crate::browser::{Browser, BrowserError, Frame};
use crate::wait::Wait;

/// A view is inside the sandbox proxy, which is inside the page.
const VIEW_DEPTH: usize = 2;

pub(in crate::app) struct ByWorkbench {
    browser: Rc<Browser>,
    /// How long a prompt may take to come.
    patience: Duration,
}

impl ByWorkbench {
    pub async fn load(browser: Rc<Browser>, address: &str, patience: Duration) -> Outcome<Self> {
        browser.goto(address).await.map_err(|cause| match cause {
            // There is no view yet that could have frozen the page.
            BrowserError::Stuck => {
                error("the reference host's page did not load in time; raise --time-scale")
            }
            other => other.into(),
        })?;
        Ok(Self { browser, patience })
    }

    /// A real click, since the browser opens a link or saves a file only after one.
    async fn answer(&self, button: &str) -> Outcome<()> {
        let (css, wait) = (format!(".prompt.confirm {button}"), Wait::up_to(self.patience));
        while self.browser.run(&Frame::top(), "return !document.querySelector(args)", json!(css)).await?
            == true
        {
            if !wait.again().await {
                return Err(inconclusive("the host shows no prompt, since the view has asked for nothing"));
            }
        }
        Ok(self.browser.click(&Frame::top(), &css).await?)
    }

    async fn command(&self, method: &str, argument: Value) -> Result<Value, BrowserError> {
        let body = "return (await window.workbench)[args.method](args.argument);";
        self.browser.run(&Frame::top(), body, json!({ "method": method, "argument": argument })).await
    }
}

#[async_trait(?Send)]
impl Driver for ByWorkbench {
    async fn start(&self, tool: &str, arguments: &Value, opening: Opening) -> Outcome<String> {
        let method = if opening == Opening::Call { "call" } else { "show" };
        let arguments = Some(arguments).filter(|_| opening != Opening::Untold);
        let id = self.command(method, json!({ "tool": tool, "args": arguments })).await?;
        id.as_str().map(String::from).ok_or_else(|| error("the host did not say which view it opened"))
    }

    async fn act(&self, act: Act<'_>) -> Outcome<()> {
        let (method, argument) = match act {
            Act::Deliver { result, arguments } => ("deliver", json!({ "result": result, "args": arguments })),
            Act::IgnoreSizes => ("ignoreSizes", Value::Null),
            Act::Host(HostAction::ExpireHandle) => ("expireHandle", Value::Null),
            Act::Host(HostAction::ToggleTheme) => ("toggleTheme", Value::Null),
            Act::Host(HostAction::Cancel) => ("cancel", Value::Null),
            Act::Host(HostAction::Close) => ("close", Value::Null),
            Act::Host(HostAction::Confirm) => return self.answer(".yes").await,
            Act::Host(HostAction::Decline) => return self.answer(".no").await,
            Act::Host(mode @ (HostAction::Inline | HostAction::Fullscreen | HostAction::Pip)) => {
                ("display", mode.to_string().into())
            }
        };
        self.command(method, argument).await.map(drop).map_err(|cause| match cause {
            BrowserError::Script(why) => inconclusive(why.lines().next().unwrap_or_default()),
            other => other.into(),
        })
    }

    async fn catch_up(&self, limit: Duration) -> Outcome<()> {
        Ok(self.command("catchUp", limit.as_secs_f64().into()).await.map(drop)?)
    }

    async fn view(&self) -> Outcome<Option<Frame>> {
        Ok(self.browser.frames().await?.into_iter().rfind(|frame| frame.depth() == VIEW_DEPTH))
    }

    fn view_depth(&self) -> Option<usize> {
        Some(VIEW_DEPTH)
    }

    fn is_polled(&self) -> bool {
        false
    }

    fn is_mid_turn(&self) -> bool {
        false
    }
}
