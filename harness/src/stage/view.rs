//! A running probe view: collecting its record into the journal, and giving it commands.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use hostproof_fixtures::script::nonce;
use hostproof_fixtures::view::Fixture;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Framing, Stage, Turn};
use crate::browser::{BrowserError, Frame};
use crate::finding::{Finding, Outcome, error, inconclusive};
use crate::journal::{Entry, Kind, Party, Seq};
use crate::json::{describe_message, same};
use crate::profile::Action;

/// How long one visit waits inside the view for something to happen.
const PATIENCE: Duration = Duration::from_millis(25);

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Marker {
    boot: String,
    name: String,
    server: Option<String>,
    started_at: u64,
}

#[derive(Debug, Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Button {
    Add,
    Guarded,
    /// Runs the command that is waiting for a user's gesture.
    Probe,
}

#[derive(Clone)]
pub struct View {
    /// The turn that made it.
    pub turn: Turn,
    pub frame: Frame,
    marker: Marker,
    gone: Rc<Cell<bool>>,
    pub(super) framing: Rc<OnceCell<Framing>>,
}

/// A probe that threw has tried nothing, so its silence must never read as "nothing leaked".
fn need_no_throw(outcome: &Arc<Entry>) -> Outcome<()> {
    let Some(cause) = outcome.data["threw"].as_str() else { return Ok(()) };
    Err(error(format!("the probe {} threw in the view: {cause}", outcome.summary)).citing([outcome]))
}

impl Stage {
    /// Covers the probes that nobody waited for, and errors that a check took for a missing feature.
    pub(crate) fn need_sound_probes(&self, mark: Seq) -> Outcome<()> {
        let is_outcome = |entry: &Entry| entry.kind == Kind::Observation && entry.from == Party::View;
        self.journal().after(mark, is_outcome).iter().try_for_each(need_no_throw)
    }

    /// The messages that have been collected from any view of this stage since the last call.
    pub fn newly_received(&self) -> Vec<Arc<Entry>> {
        let mark = self.0.received.replace(self.now());
        self.journal().after(mark, |entry| entry.kind == Kind::Bridge && entry.to == Party::View)
    }

    /// The latest request that has the id of `reply`, from the view that got it.
    pub fn request_behind(&self, reply: &Entry) -> Option<Arc<Entry>> {
        let id = reply.data.get("id")?;
        let asks = |entry: &Entry| {
            entry.kind == Kind::Bridge
                && entry.from == Party::View
                && entry.source == reply.source
                && entry.seq < reply.seq
                && entry.data.get("method").is_some()
                && entry.data.get("id").is_some_and(|own| same(own, id))
        };
        self.journal().after(self.0.began, asks).pop()
    }
}

impl View {
    pub(super) fn new(turn: Turn, frame: Frame, marker: Marker) -> Self {
        Self { turn, frame, marker, gone: Rc::default(), framing: Rc::default() }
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

    pub(super) fn started_at(&self) -> u64 {
        self.marker.started_at
    }

    /// What has been collected from this view after `mark`.
    pub fn entries(&self, mark: Seq, wanted: impl Fn(&Entry) -> bool) -> Vec<Arc<Entry>> {
        let stage = self.stage();
        stage
            .journal()
            .after(mark.max(stage.0.began), |entry| entry.source == self.marker.boot && wanted(entry))
    }

    /// Every message that the view has been sent, whatever its shape.
    pub fn received(&self) -> Vec<Arc<Entry>> {
        self.entries(0, |entry| entry.kind == Kind::Bridge && entry.to == Party::View)
    }

    pub fn sent(&self) -> Vec<Arc<Entry>> {
        self.entries(0, |entry| entry.kind == Kind::Bridge && entry.from == Party::View)
    }

    /// The host's requests and notifications of one method.
    pub fn notices(&self, method: &str) -> Vec<Arc<Entry>> {
        self.received().into_iter().filter(|entry| entry.data["method"] == method).collect()
    }

    /// The violations after `mark` of a policy that is enforced, not merely reported.
    pub fn violations(&self, mark: Seq) -> Vec<Arc<Entry>> {
        self.entries(mark, |entry| entry.kind == Kind::Violation && entry.data["disposition"] == "enforce")
    }

    /// Whether the last visit found it gone.
    pub fn is_gone(&self) -> bool {
        self.gone.get()
    }

    pub async fn is_live(&self) -> Outcome<bool> {
        Ok(self.unless_gone(self.collect().await)?.is_some())
    }

    /// For a check to which the view's disappearance is an observation, and not an obstacle.
    pub fn unless_gone<T>(&self, outcome: Outcome<T>) -> Outcome<Option<T>> {
        match outcome {
            Err(_) if self.is_gone() => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// Brings the journal up to date with the view's record.
    pub async fn collect(&self) -> Outcome<()> {
        self.visit(Duration::ZERO, None).await
    }

    /// One look while waiting for something.
    pub async fn listen(&self) -> Outcome<()> {
        self.visit(PATIENCE, None).await
    }

    /// Collects until `look` finds something.
    pub async fn wait<T>(&self, limit: Duration, look: impl Fn() -> Option<T>) -> Outcome<Option<T>> {
        self.stage().until(limit, async || self.look(&look).await).await
    }

    pub(super) async fn look<T>(&self, look: impl Fn() -> Option<T>) -> Outcome<Option<T>> {
        if let Some(found) = look() {
            return Ok(Some(found));
        }
        let listened = self.listen().await;
        look().map_or(listened.map(|()| None), |found| Ok(Some(found)))
    }

    pub async fn await_notice(
        &self,
        method: &str,
        mark: Seq,
        limit: Duration,
    ) -> Outcome<Option<Arc<Entry>>> {
        self.wait(limit, || self.notices(method).into_iter().find(|notice| notice.seq > mark)).await
    }

    /// Starts one of the view's commands, and returns its id.
    pub async fn start(&self, name: &str, args: Value) -> Outcome<String> {
        let id = nonce();
        self.visit(Duration::ZERO, Some(json!({"id": id, "name": name, "args": args}))).await?;
        Ok(id)
    }

    /// Starts a command from a real click, for what browsers allow only after a user's gesture.
    pub async fn start_on_click(&self, name: &str, args: Value) -> Outcome<String> {
        let id = nonce();
        self.visit(Duration::ZERO, Some(json!({"id": id, "name": name, "args": args, "onClick": true})))
            .await?;
        self.click(Button::Probe).await?;
        Ok(id)
    }

    /// Waits for a command to end. Its entry has the `value`.
    pub async fn outcome(&self, id: &str) -> Outcome<Arc<Entry>> {
        let ended =
            || self.entries(0, |entry| entry.kind == Kind::Observation && entry.data["id"] == id).pop();
        let outcome = self.wait(self.stage().limits().reply, ended).await?;
        let outcome = outcome.ok_or_else(|| inconclusive("a probe in the view never ended"))?;
        need_no_throw(&outcome).map(|()| outcome)
    }

    pub async fn probe(&self, name: &str, args: Value) -> Outcome<Arc<Entry>> {
        self.outcome(&self.start(name, args).await?).await
    }

    pub async fn read(&self, name: &str, args: Value) -> Outcome<Value> {
        Ok(self.probe(name, args).await?.data["value"].clone())
    }

    /// The number that the view shows.
    pub async fn count(&self) -> Outcome<String> {
        Ok(self.read("textOf", json!(["count"])).await?.as_str().unwrap_or_default().into())
    }

    /// A real click, which the view confirms: a driver can report success and miss.
    pub async fn click(&self, button: Button) -> Outcome<()> {
        let (stage, css) = (self.stage(), format!("#{button}"));
        let clicked = self.note_step(format!("click {css}"));
        let felt = || self.entries(clicked.seq, |entry| entry.data["event"] == "click").pop();
        for by_key in [false, true] {
            let attempt = if by_key {
                stage.browser()?.press_on(&self.frame, &css).await
            } else {
                stage.past_dialogs(async |browser| browser.click(&self.frame, &css).await).await
            };
            let limit = match attempt {
                Err(broken) if broken.is_fatal() => return Err(broken.into()),
                Err(_) => stage.limits().quiet,
                // Pressing the key too soon would make two clicks of one that was only slow.
                Ok(()) => stage.limits().reply,
            };
            // A dialog that the click led to keeps the view from being asked.
            let landed = async || {
                Ok((self.look(felt).await?.is_some() || stage.browser()?.dialog().await?.is_some())
                    .then_some(()))
            };
            if stage.until(limit, landed).await?.is_some() {
                return Ok(());
            }
        }
        Err(inconclusive("precondition: no click reaches the view; it is hidden or covered"))
    }

    pub(super) fn note_step(&self, summary: String) -> Arc<Entry> {
        self.stage().journal().append(Kind::Step, (Party::Harness, Party::View), "", summary, Value::Null)
    }

    async fn visit(&self, patience: Duration, command: Option<Value>) -> Outcome<()> {
        const ENTER: &str = "return (await window.hostproof?.enter(args)) ?? null";
        let stage = self.stage();
        let since = self.entries(0, |_| true).len();
        let visit = json!({"boot": self.boot(), "since": since, "patience": patience.as_millis() as u64, "command": command});
        let collected = match stage.browser()?.run(&self.frame, ENTER, visit.clone()).await {
            // A prompt that the profile can answer is left for the check to answer.
            Err(BrowserError::Dialog(_)) if self.is_prompting().await? => return Ok(()),
            Err(BrowserError::Dialog(_)) => stage.run(&self.frame, ENTER, visit).await,
            collected => collected,
        };
        match collected {
            Ok(Value::Array(happenings)) => {
                happenings.into_iter().for_each(|happening| self.record(happening));
                self.need_whole_record()
            }
            Ok(_) | Err(BrowserError::FrameGone) => Err(self.lost()),
            Err(broken) => Err(broken.into()),
        }
    }

    /// A view that is flooded stops recording, and then no silence means anything.
    fn need_whole_record(&self) -> Outcome<()> {
        match self.entries(0, |entry| entry.kind == Kind::Observation && entry.data["cut"] == true).pop() {
            Some(cut) => Err(inconclusive(cut.data["text"].as_str().unwrap_or_default()).citing([&cut])),
            None => Ok(()),
        }
    }

    async fn is_prompting(&self) -> Outcome<bool> {
        Ok(self.stage().is_asking(Action::Confirm).await? || self.stage().is_asking(Action::Approve).await?)
    }

    /// Takes what is missing of the record from the console, if the view was told to mirror it there.
    fn lost(&self) -> Finding {
        self.gone.set(true);
        for (_, mut beacon) in self.stage().beacons(self.stage().0.began, "record") {
            if beacon["boot"] == self.boot() && beacon["index"] == self.entries(0, |_| true).len() {
                self.record(beacon["happening"].take());
            }
        }
        inconclusive("the host removed or restarted the view in the middle of the check")
    }

    fn record(&self, mut happening: Value) {
        let text = |key: &str| happening[key].as_str().unwrap_or_default().to_owned();
        let (kind, parties, summary) = match happening["type"].as_str() {
            Some("in") => (Kind::Bridge, (Party::Host, Party::View), describe_message(&happening["message"])),
            Some("out") => {
                (Kind::Bridge, (Party::View, Party::Host), describe_message(&happening["message"]))
            }
            Some("violation") => (
                Kind::Violation,
                (Party::View, Party::Network),
                format!("{} blocks {}", text("directive"), text("blocked")),
            ),
            _ if happening["event"] == "boot" => {
                (Kind::Boot, (Party::Host, Party::View), format!("starts {}", text("name")))
            }
            _ => (Kind::Observation, (Party::View, Party::Harness), text("name") + &text("event")),
        };
        let data = match happening.get_mut("message") {
            Some(message) => message.take(),
            None => happening,
        };
        self.stage().journal().append(kind, parties, self.boot(), summary, data);
    }
}
