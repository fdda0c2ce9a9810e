//! The host's own log, wherever the profile says that it is.

use hostproof_evidence::check::Need;
use hostproof_evidence::finding::{Outcome, inconclusive, skipped};

use super::Stage;
use super::waiting::Within;
use crate::events::Recorded;

impl Stage {
    /// Waits for `text` in the host's log, and says whether it came.
    pub async fn is_logged(&self, text: &str) -> Outcome<Recorded<bool>> {
        let logged = async || Ok(self.host_log().await?.filter(|log| log.contains(text)));
        let is_there = self.until(Within::Reply, logged).await?.is_some();
        if !is_there && self.host_log().await?.is_none() {
            return Err(inconclusive(
                "the profile's `observe.log` names a file or an element that is not there",
            ));
        }
        Ok(self.note(format!("looks for {text} in the host's log"), is_there))
    }

    /// The log as it stands. `None` if there is no such file or element.
    pub async fn host_log(&self) -> Outcome<Option<String>> {
        self.need(Need::Log)?;
        let (session, place) = (self.session(), self.profile().observe.log.as_deref().unwrap_or_default());
        Ok(match place.split_once(':') {
            Some(("page", locator)) => self.page()?.text_at(locator).await?,
            Some(("process", name)) => session.process(name).map(|process| process.output()),
            Some(("file", path)) => std::fs::read(session.names.render(path)?)
                .ok()
                .map(|log| String::from_utf8_lossy(&log).into()),
            _ if self.page().map(|_| !self.hears_console())? => {
                return Err(skipped("this browser does not pass its console on"));
            }
            _ => {
                let lines = self.console(self.host_started()).into_iter().map(|line| line.value);
                Some(Vec::from_iter(lines).join("\n"))
            }
        })
    }
}
