//! Which of the frames around a view are there for the view, and which are the host's own page.
//!
//! A chat can itself be in a frame. That frame is no sandbox proxy, and its origin is the host's.

use serde::Deserialize;
use serde_json::Value;

use super::View;
use crate::browser::{BrowserError, Frame};
use crate::finding::{Outcome, error, inconclusive};

const LOOK: &str = "const text = document.body?.innerText ?? '';
    return { loadedAt: performance.timeOrigin, showsPrompt: text.includes(args),
             hasContent: text.trim() !== '' || document.querySelector('input, textarea, button') !== null }";

#[derive(Clone)]
pub struct Framing {
    /// The document that holds the conversation. Usually it is the top page.
    pub chat: Frame,
    /// The frames between the chat and the view: the view's own first, and then any proxy.
    pub frames: Vec<Frame>,
}

impl Framing {
    pub fn proxy(&self) -> Option<&Frame> {
        self.frames.get(1)
    }

    pub fn is_chat_framed(&self) -> bool {
        self.chat.depth() > 0
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Look {
    loaded_at: f64,
    shows_prompt: bool,
    has_content: bool,
}

impl View {
    pub async fn framing(&self) -> Outcome<&Framing> {
        if let Some(known) = self.framing.get() {
            return Ok(known);
        }
        let mut frames = vec![self.frame.clone()];
        let mut chat = self.frame.parent().unwrap_or_default();
        while let Some(above) = chat.parent()
            && !self.is_chat(&chat).await?
        {
            frames.push(std::mem::replace(&mut chat, above));
        }
        Ok(self.framing.get_or_init(|| Framing { chat, frames }))
    }

    /// A proxy has nothing to show, is sandboxed, is made for its view, and passes the view's messages on.
    /// A frame is taken for the chat only if several of these fail, since a proxy may be started in advance.
    async fn is_chat(&self, frame: &Frame) -> Outcome<bool> {
        let stage = self.stage();
        let look =
            self.unless_frame_gone(stage.run(frame, LOOK, self.turn.token.as_str().into()).await).await?;
        let look = Look::deserialize(look).map_err(|cause| error(format!("cannot read a frame: {cause}")))?;
        let is_sandboxed = async || {
            let has =
                stage.run_on_element(frame, "return element.hasAttribute('sandbox')", Value::Null).await;
            self.unless_frame_gone(has).await.map(|has| has == true)
        };
        let is_older = look.loaded_at < self.turn.clock as f64;
        if !(look.shows_prompt || is_older && (look.has_content || !is_sandboxed().await?)) {
            return Ok(false);
        }
        stage.listen_in(&frame.parent().unwrap_or_default()).await?;
        let pings = async || {
            stage.heard_from(frame).await.map(|heard| heard.iter().filter(|it| it.method == "ping").count())
        };
        let before = pings().await?;
        self.barrier().await?;
        Ok(pings().await? == before)
    }

    /// For a script that ran in or on one of the frames around the view, which the host may remove at any time.
    pub async fn unless_frame_gone<T>(&self, returned: Result<T, BrowserError>) -> Outcome<T> {
        match returned {
            Err(BrowserError::FrameGone) => {
                self.collect().await.and(Err(inconclusive("the view's frame went away")))
            }
            returned => Ok(returned?),
        }
    }
}
