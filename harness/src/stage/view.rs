//! A running probe view: collecting its record into the journal, and giving it commands.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use hostproof_evidence::finding::{Evidence, Finding, Outcome, error, inconclusive, unsupported};
use hostproof_evidence::journal::{Entry, Kind, Party, Seq};
use hostproof_evidence::json::describe_message;
use hostproof_fixtures::protocol::Command;
use hostproof_fixtures::protocol::events::{Happening, Marker, Note, Order, Violation, Visit};
use hostproof_fixtures::protocol::queries::Placement;
use hostproof_fixtures::script::nonce;
use hostproof_fixtures::view::Fixture;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Stage;
use super::turn::Turn;
use super::waiting::Within;
use crate::browser::Frame;
use crate::events::{Message, Notice, Recorded};
use crate::profile::Action;
use crate::providers::{Channel, Visited};

/// How many milliseconds one visit waits inside the view for something to happen.
const PATIENCE: u32 = 25;

#[derive(Clone)]
pub struct View {
    /// The turn that made it.
    pub turn: Turn,
    pub frame: Frame,
    marker: Marker,
    /// The harness's note of finding it.
    found: Seq,
    pub(super) state: Rc<State>,
}

/// What the copies of one [`View`] share.
#[derive(Default)]
pub(super) struct State {
    gone: Cell<bool>,
    /// The document that holds the conversation.
    pub chat: OnceCell<Frame>,
    /// Where the frame was first seen to be, since the last thing that could move it.
    pub resting: Cell<Option<(Placement, Instant)>>,
}

/// A command that threw has tried nothing, so its silence must never read as "nothing leaked".
fn need_no_throw(outcome: &Arc<Entry>) -> Outcome<()> {
    let Some(cause) = outcome.data["threw"].as_str() else { return Ok(()) };
    Err(error(format!("the probe {} threw in the view: {cause}", outcome.summary)).citing([outcome]))
}

impl Stage {
    pub(super) fn channel(&self) -> Outcome<&dyn Channel> {
        self.0.providers.channel.as_deref().ok_or_else(|| unsupported("the host has no browser"))
    }

    /// Covers the commands that nobody waited for, and errors that a check took for a missing feature.
    pub(crate) fn need_sound_probes(&self, mark: Seq) -> Outcome<()> {
        let is_outcome = |entry: &Entry| entry.kind == Kind::Observation && entry.from == Party::View;
        self.journal().after(mark, is_outcome).iter().try_for_each(need_no_throw)
    }

    /// The messages that have been collected from any view of this stage since the last call.
    pub fn newly_received(&self) -> Vec<Message> {
        let mark = self.0.received.replace(self.now());
        let received =
            self.journal().after(mark, |entry| entry.kind == Kind::Bridge && entry.to == Party::View);
        received.into_iter().map(Message).collect()
    }

    /// The latest request that has the id of `reply`, from the view that got it.
    pub fn request_behind(&self, reply: &Message) -> Option<Message> {
        let id = reply.id()?;
        let from_same_view = |entry: &Entry| {
            entry.kind == Kind::Bridge && entry.from == Party::View && entry.source == reply.0.source
        };
        let mut sent = self.journal().after(self.0.began, from_same_view).into_iter().map(Message);
        sent.rfind(|it| it.seq() < reply.seq() && it.raw().get("method").is_some() && it.has_id(id))
    }
}

/// As evidence, a view stands for the entry of its start.
impl Evidence for View {
    fn entries(&self) -> Vec<Seq> {
        vec![
            self.record_after(0, |entry| entry.kind == Kind::Boot)
                .first()
                .map_or(self.found, |boot| boot.seq),
        ]
    }
}

impl View {
    pub(super) fn new(turn: Turn, frame: Frame, marker: Marker) -> Self {
        Self { found: turn.stage.now(), turn, frame, marker, state: Rc::default() }
    }

    pub fn stage(&self) -> &Stage {
        &self.turn.stage
    }

    /// Tells this document from every other, a restart of the same view included.
    pub fn boot(&self) -> &str {
        &self.marker.boot
    }

    pub fn name(&self) -> &str {
        &self.marker.name
    }

    pub fn is(&self, fixture: Fixture) -> bool {
        self.name() == fixture.name()
    }

    /// The server whose HTML this is.
    pub fn served_by(&self) -> &str {
        self.marker.server.as_deref().unwrap_or_default()
    }

    /// What has been collected from this view after `mark`.
    fn record_after(&self, mark: Seq, wanted: impl Fn(&Entry) -> bool) -> Vec<Arc<Entry>> {
        let stage = self.stage();
        stage
            .journal()
            .after(mark.max(stage.0.began), |entry| entry.source == self.marker.boot && wanted(entry))
    }

    fn messages(&self, to: Party) -> Vec<Message> {
        self.record_after(0, |entry| entry.kind == Kind::Bridge && entry.to == to)
            .into_iter()
            .map(Message)
            .collect()
    }

    /// Every message that the view has been sent, whatever its shape.
    pub fn received(&self) -> Vec<Message> {
        self.messages(Party::View)
    }

    pub fn sent(&self) -> Vec<Message> {
        self.messages(Party::Host)
    }

    pub fn notices(&self, notice: Notice) -> Vec<Message> {
        self.received().into_iter().filter(|message| message.is(notice)).collect()
    }

    /// The violations after `mark` of a CSP that is enforced, and not merely reported.
    pub fn violations(&self, mark: Seq) -> Vec<Recorded<Violation>> {
        let entries = self.record_after(mark, |entry| entry.kind == Kind::Violation);
        let all = entries.iter().filter_map(|entry| Recorded::<Violation>::read(entry, &entry.data));
        all.filter(|violation| violation.disposition == "enforce").collect()
    }

    /// The notes in its record after `mark`.
    pub fn notes(&self, mark: Seq) -> Vec<Recorded<Note>> {
        let entries =
            self.record_after(mark, |entry| entry.data["type"] == "note" && entry.kind != Kind::Bridge);
        entries.iter().filter_map(|entry| Recorded::read(entry, &entry.data)).collect()
    }

    pub async fn is_live(&self) -> Outcome<bool> {
        Ok(self.unless_gone(self.collect().await)?.is_some())
    }

    /// For a check to which the view's disappearance is an observation, and not an obstacle.
    pub fn unless_gone<T>(&self, outcome: Outcome<T>) -> Outcome<Option<T>> {
        match outcome {
            Err(_) if self.state.gone.get() => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// Waits for the host to remove the view, and says whether it did.
    pub async fn is_removed(&self) -> Outcome<bool> {
        Ok(self.unless_gone(self.wait(Within::Reply, || None::<()>).await)?.is_none())
    }

    /// Brings the journal up to date with the view's record.
    pub async fn collect(&self) -> Outcome<()> {
        self.visit(0, None).await
    }

    /// Collects until `look` finds something.
    pub async fn wait<T>(&self, within: Within, look: impl Fn() -> Option<T>) -> Outcome<Option<T>> {
        self.stage().until(within, async || self.look(&look).await).await
    }

    pub(super) async fn look<T>(&self, look: impl Fn() -> Option<T>) -> Outcome<Option<T>> {
        if let Some(found) = look() {
            return Ok(Some(found));
        }
        let listened = self.visit(PATIENCE, None).await;
        look().map_or(listened.map(|()| None), |found| Ok(Some(found)))
    }

    /// Waits for the first notice of this kind.
    pub async fn await_notice(&self, notice: Notice) -> Outcome<Option<Message>> {
        self.notice_within(notice, Within::Reply).await
    }

    /// The same, for one that is overdue if it is to come at all.
    pub async fn notice_if_any(&self, notice: Notice) -> Outcome<Option<Message>> {
        self.notice_within(notice, Within::Quiet).await
    }

    pub async fn notice_within(&self, notice: Notice, within: Within) -> Outcome<Option<Message>> {
        self.wait(within, || self.notices(notice).into_iter().next()).await
    }

    /// Runs a command in the view, and waits for what it gives.
    pub async fn run<C: Command>(&self, command: C) -> Outcome<Recorded<C::Output>> {
        self.outcome_of::<C>(&self.order(command, false).await?).await
    }

    /// The same, for a command that is given the milliseconds that it may take.
    pub async fn run_for_a_while<C: Command>(
        &self,
        command: impl FnOnce(u32) -> C,
    ) -> Outcome<Recorded<C::Output>> {
        self.run(command(self.stage().limit(Within::Reply).as_millis() as u32 / 2)).await
    }

    /// Starts a command, and does not wait for it to end.
    pub async fn start(&self, command: impl Command) -> Outcome<()> {
        self.order(command, false).await.map(drop)
    }

    /// Returns the id that the command's outcome will have.
    pub(super) async fn order<C: Command>(&self, command: C, on_click: bool) -> Outcome<String> {
        let order = Order { id: nonce(), name: C::name(), args: json!(command), on_click };
        self.visit(0, Some(order.clone())).await?;
        Ok(order.id)
    }

    pub(super) async fn outcome_of<C: Command>(&self, id: &str) -> Outcome<Recorded<C::Output>> {
        let ended =
            || self.record_after(0, |entry| entry.kind == Kind::Observation && entry.data["id"] == id).pop();
        let outcome = self.wait(Within::Reply, ended).await?;
        let outcome = outcome.ok_or_else(|| inconclusive("a probe in the view never ended"))?;
        need_no_throw(&outcome)?;
        Recorded::read(&outcome, &outcome.data["value"])
            .ok_or_else(|| error(format!("cannot read what the probe {} gave", C::name())).citing([&outcome]))
    }

    /// Notes what the harness is about to do in the view. Only a step `on_page` is worth a picture.
    pub(super) fn note_step(&self, summary: String, on_page: bool) -> Recorded {
        let data = if on_page { Value::Null } else { json!({"on_page": false}) };
        self.stage().journal().append(Kind::Step, (Party::Harness, Party::View), "", summary, data).into()
    }

    async fn visit(&self, patience: u32, command: Option<Order>) -> Outcome<()> {
        let (channel, user) = (self.stage().channel()?, self.stage().user());
        let visit = Visit {
            boot: self.boot().into(),
            since: self.record_after(0, |_| true).len(),
            patience,
            command,
        };
        let mut visited = channel.visit(&self.frame, &visit).await?;
        if matches!(visited, Visited::BehindDialog) {
            // A prompt that the profile can answer is left for the check to answer.
            if user.is_asked(Action::Confirm).await? || user.is_asked(Action::Approve).await? {
                return Ok(());
            }
            channel.dismiss_dialog().await?;
            visited = channel.visit(&self.frame, &visit).await?;
        }
        match visited {
            Visited::Record(lines) => lines.into_iter().try_for_each(|line| self.record(line))?,
            Visited::Gone => return Err(self.lost()),
            Visited::BehindDialog => return Err(error("the host opens one native dialog after another")),
        }
        // A view that is flooded stops recording, and then no silence means anything.
        let cut = self.notes(0).into_iter().find_map(|note| match &note.value {
            Note::Cut { text, .. } => Some(inconclusive(text).citing([&note])),
            _ => None,
        });
        cut.map_or(Ok(()), Err)
    }

    /// Takes what is missing of the record from the console, if the view was told to mirror it there.
    fn lost(&self) -> Finding {
        self.state.gone.set(true);
        for beacon in
            self.stage().beacons(self.stage().0.began).into_iter().filter(|it| it.boot == self.boot())
        {
            if let Note::Record { index, happening } = beacon.value.note
                && index == self.record_after(0, |_| true).len()
                && let Err(unreadable) = self.record(happening)
            {
                return unreadable;
            }
        }
        inconclusive("the host removed or restarted the view in the middle of the check")
    }

    fn record(&self, line: Value) -> Outcome<()> {
        let happening = Happening::deserialize(&line)
            .map_err(|cause| error(format!("cannot read the view's record: {cause}")))?;
        let (to_view, to_harness) = ((Party::Host, Party::View), (Party::View, Party::Harness));
        let (kind, parties, summary, data) = match happening {
            Happening::In { message } => (Kind::Bridge, to_view, describe_message(&message), message),
            Happening::Out { message } => {
                (Kind::Bridge, (Party::View, Party::Host), describe_message(&message), message)
            }
            Happening::Violation(Violation { directive, blocked, .. }) => (
                Kind::Violation,
                (Party::View, Party::Network),
                format!("{directive} blocks {blocked}"),
                line,
            ),
            Happening::Outcome { name, .. } => (Kind::Observation, to_harness, name, line),
            Happening::Note(Note::Boot { name }) => (Kind::Boot, to_view, format!("starts {name}"), line),
            Happening::Note(_) => {
                (Kind::Observation, to_harness, line["event"].as_str().unwrap_or_default().into(), line)
            }
        };
        self.stage().journal().append(kind, parties, self.boot(), summary, data);
        Ok(())
    }
}
