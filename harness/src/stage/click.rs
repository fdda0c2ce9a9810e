//! Real clicks in a view.

use hostproof_evidence::finding::{Outcome, inconclusive};
use hostproof_evidence::verdict::Status;
use hostproof_fixtures::protocol::Command;
use hostproof_fixtures::protocol::commands::TextOf;
use hostproof_fixtures::protocol::events::Note;

use super::view::View;
use super::waiting::Within;
use crate::events::Recorded;

#[derive(Debug, Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Button {
    Add,
    Guarded,
    /// Runs the command that is waiting for a user's gesture.
    Probe,
}

impl View {
    /// The number that the view shows.
    pub async fn count(&self) -> Outcome<Recorded<String>> {
        let shown = self.run(TextOf { id: "count".into() }).await?;
        let count = shown.value.clone().unwrap_or_default();
        Ok(shown.with(count))
    }

    /// Starts a command from a real click, for what browsers allow only after a user's gesture.
    pub async fn start_on_click(&self, command: impl Command) -> Outcome<()> {
        self.order(command, true).await?;
        self.click(Button::Probe).await.map(drop)
    }

    pub async fn run_on_click<C: Command>(&self, command: C) -> Outcome<Recorded<C::Output>> {
        let id = self.order(command, true).await?;
        self.click(Button::Probe).await?;
        self.outcome_of::<C>(&id).await
    }

    /// Clicks in the view, since a host may listen only to one that the user is working in. Says whether that worked.
    pub async fn focus(&self) -> Outcome<bool> {
        match self.click(Button::Probe).await {
            Err(unreachable) if unreachable.status == Status::Inconclusive => Ok(false),
            clicked => clicked.map(|_| true),
        }
    }

    /// The view confirms the click, because a driver can report success and miss.
    pub(super) async fn click(&self, button: Button) -> Outcome<Recorded> {
        let (channel, css) = (self.stage().channel()?, format!("#{button}"));
        let step = self.note_step(format!("click {css}"), true);
        let felt =
            || self.notes(step.seq()).into_iter().find(|note| matches!(note.value, Note::Click { .. }));
        for by_key in [false, true] {
            // Pressing the key too soon would make two clicks of one that was only slow.
            let within =
                if channel.press(&self.frame, &css, by_key).await? { Within::Reply } else { Within::Quiet };
            // A dialog that the click led to keeps the view from being asked.
            let landed =
                async || Ok((self.look(felt).await?.is_some() || channel.has_dialog().await?).then_some(()));
            if self.stage().until(within, landed).await?.is_some() {
                return Ok(step);
            }
        }
        Err(inconclusive("precondition: no click reaches the view; it is hidden or covered"))
    }
}
