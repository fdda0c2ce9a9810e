//! The stops of the tour, in order, and what is done at each.

use hostproof_harness::browser::Frame;

use super::guide::Guide;
use super::moves::{Move, Tour, Walk};
use crate::prelude::*;
use crate::stories::as_obstacle;
use crate::stories::display::request_mode;
use crate::stories::parting::{Telling, at_the_sender, need_audible, saving_at, teardown_at};
use crate::stories::theme::toggle_theme;

pub const FIRST_VIEW: &str = "first view";
pub const SDK_VIEW: &str = "view on the SDK";
pub const RETURN: &str = "return to a conversation";
pub const RELOAD: &str = "reload";
pub const NEW_LIST: &str = "changed tool list";

/// The number of the conversation that follows the tour's own two, if moves had to be made again.
const AFTER_LISTENING: usize = 2;

const IN_THE_PAGE: [(&str, Move); 12] = [
    (FIRST_VIEW, Move::First),
    ("second view", Move::Show(Fixture::Tour)),
    ("another server", Move::Show(Fixture::TourOther)),
    ("another tool", Move::Show(Fixture::TourOrigins)),
    ("change of theme", Move::Theme),
    ("fullscreen", Move::Mode("fullscreen")),
    ("pip", Move::Mode("pip")),
    ("new chat", Move::NewChat),
    ("two calls in one answer", Move::TwoCalls),
    (SDK_VIEW, Move::Sdk),
    (RETURN, Move::Return),
    (RELOAD, Move::Reload),
];
/// These come last, since a host need not recover from them.
const AT_THE_SERVER: [(&str, Move); 2] =
    [(NEW_LIST, Move::ChangeList), ("restarted server", Move::RestartServer)];

pub async fn tour(stage: &Stage) -> Outcome<Tour> {
    stage.need_working_view().await?;
    stage.new_conversation().await?;
    // A host may remember the denials, and the changed list.
    stage.restart_host_later();
    let guide = Guide::new(stage);
    let (stops, teardowns, waits, list_change, sdk) = Default::default();
    let tour =
        Tour { manners: guide.manners.clone(), stops, teardowns, waits, list_change, sdk, is_host_fit: true };
    let mut walk = Walk {
        guide,
        tour,
        chat: Frame::top(),
        left_behind: 0,
        unheard: Vec::new(),
        broke_at: None,
        slow: None,
    };
    for (name, way) in IN_THE_PAGE {
        walk.stop_at(name, way).await?;
    }
    for (name, way) in AT_THE_SERVER {
        walk.listen_for_teardowns().await;
        walk.stop_at(name, way).await?;
    }
    let is_host_fit = walk.tour.is_host_fit && walk.broke_at.is_none();
    Ok(Tour { manners: walk.guide.manners, is_host_fit, ..walk.tour })
}

impl Walk<'_> {
    async fn stop_at(&mut self, name: &'static str, way: Move) -> Outcome<()> {
        self.guide.begin_stop();
        let mut seen = match self.broke_at {
            Some(earlier) => {
                Err(inconclusive(format!("the tour could not go on after the stop \"{earlier}\"")))
            }
            None => self.go(way).await,
        };
        match &mut seen {
            Err(obstacle) if way == Move::First => return Err(obstacle.clone()),
            Err(obstacle) if obstacle.status == Status::Error => self.broke_at = Some(name),
            Err(_) => {}
            Ok(seen) => {
                for probed in &mut seen.probed {
                    let guarded = probed
                        .as_mut()
                        .map(|probed| probed.guarded.as_mut().and_then(|it| it.as_mut().err()));
                    if let Err(obstacle) | Ok(Some(obstacle)) = guarded {
                        *obstacle = as_obstacle(obstacle.clone());
                    }
                }
                self.note_teardown(name, way);
            }
        }
        self.tour.stops.push((name, seen.map_err(as_obstacle)));
        Ok(())
    }

    fn note_teardown(&mut self, name: &'static str, way: Move) {
        let slow =
            self.slow.take().filter(|slow| self.guide.removed.iter().any(|gone| gone.boot() == slow.boot()));
        let heard =
            slow.filter(|slow| need_audible(slow).is_ok()).and_then(|slow| Some((teardown_at(&slow)?, slow)));
        self.tour.waits.extend(heard.map(|(told, slow)| (name, told, saving_at(&slow))));
        let owed = || self.guide.removed.iter().filter(|view| view.has_initialized());
        match (owed().find(|view| teardown_at(view).is_none()), owed().find_map(teardown_at)) {
            (Some(untold), _) => match need_audible(untold) {
                Ok(_) => self.unheard.push((name, way)),
                Err(inaudible) => self.tour.teardowns.push((name, Telling::Unknown(inaudible))),
            },
            (None, told) => self.tour.teardowns.extend(told.map(|told| (name, Telling::Arrived(told)))),
        }
    }

    /// A message is lost when its frame is removed at once, so each such move is made again under a wiretap.
    async fn listen_for_teardowns(&mut self) {
        if self.unheard.is_empty() {
            return;
        }
        let stage = self.guide.stage;
        let first = self.guide.turns.first().map(|(_, turn)| turn.clone());
        for (name, way) in std::mem::take(&mut self.unheard).into_iter().filter(|_| self.broke_at.is_none()) {
            let again = async |view: &View| match (way, &first) {
                (Move::NewChat, _) => stage.new_conversation().await,
                (Move::Return, Some(first)) => stage.user().reopen(first).await,
                (Move::Mode(mode), _) => request_mode(view, mode, true).await.map(drop),
                (Move::Theme, _) => {
                    toggle_theme(view).await.and(stage.user().act(Action::ToggleTheme).await).map(drop)
                }
                _ => stage.show(Counter, Ask::view(Counter)).await.map(drop),
            };
            let telling = at_the_sender(stage, &self.chat, again).await;
            self.tour
                .teardowns
                .push((name, telling.unwrap_or_else(|why| Telling::Unknown(as_obstacle(why)))));
            self.guide.conversation = AFTER_LISTENING;
        }
        if self.guide.conversation == AFTER_LISTENING && stage.new_conversation().await.is_err() {
            self.broke_at = Some(RELOAD);
        }
    }
}
