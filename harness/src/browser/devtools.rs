//! A DevTools connection of our own to the host's window in Chromium, which does not pass through chromedriver.

use std::time::Duration;

use super::socket::Socket;

pub(super) struct DevTools {
    pub socket: Socket,
}

impl DevTools {
    pub async fn connect(address: &str, window: &str, limit: Duration) -> anyhow::Result<Self> {
        let socket = Socket::connect(&url(address, window), limit, |_: &str, _| None).await?;
        Ok(Self { socket })
    }
}

pub(super) fn url(address: &str, window: &str) -> String {
    format!("ws://{address}/devtools/page/{window}")
}
