//! What is known of one view that calls in, and what it is still to be told.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use hostproof_fixtures::protocol::channel::{Dispatch, Update};
use hostproof_fixtures::protocol::events::{Marker, Order};
use serde_json::Value;
use tokio::sync::OnceCell;

/// More than a view records before it cuts its own record.
const LARGEST_RECORD: usize = 16 << 20;

/// Milliseconds on this machine's clock.
pub(super) fn clock() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as f64
}

pub(super) struct Remote {
    /// With its start on this machine's clock.
    pub marker: Marker,
    pub lines: Vec<Value>,
    /// The start of a line whose end has not come yet.
    unfinished: String,
    pub received: usize,
    pub orders: Vec<Order>,
    /// The latest, without its text.
    pub update: Update,
    /// The answer to that. A host that repeats the call gets it again.
    pub dispatch: Arc<OnceCell<Dispatch>>,
    /// The serial of the last update that was answered.
    pub answered: u32,
    /// The harness waits for the update with this serial.
    pub awaited: u32,
    /// When it should call next. `None` while its call is held, and while it waits for the person.
    pub due: Option<Instant>,
    pub heard: Instant,
    pub visited: Instant,
    pub is_gone: bool,
}

impl Remote {
    pub fn new(update: &Update) -> Self {
        let now = Instant::now();
        Self {
            marker: Marker { started_at: clock() - update.age, ..update.marker.clone() },
            lines: Vec::new(),
            unfinished: String::new(),
            received: 0,
            orders: Vec::new(),
            update: Update { serial: 0, ..update.clone() },
            dispatch: Arc::default(),
            answered: 0,
            awaited: 0,
            due: None,
            heard: now,
            visited: now,
            is_gone: false,
        }
    }

    pub fn tool(&self) -> &str {
        self.marker.tool.as_deref().unwrap_or_default()
    }

    pub fn absorb(&mut self, mut update: Update) {
        let text = std::mem::take(&mut update.text);
        let news =
            self.received.checked_sub(update.from).and_then(|known| text.get(known..)).unwrap_or_default();
        self.received += news.len();
        self.unfinished += news;
        let whole = self.unfinished.rfind('\n').map_or(0, |end| end + 1);
        self.lines
            .extend(self.unfinished[..whole].lines().filter_map(|line| serde_json::from_str(line).ok()));
        self.unfinished.drain(..whole);
        self.is_gone |= update.is_leaving || self.received > LARGEST_RECORD;
        (self.update, self.dispatch, self.due, self.heard) = (update, Arc::default(), None, Instant::now());
    }

    /// Whether its call is waiting at the server, so that an order would reach it at once.
    pub fn is_held(&self) -> bool {
        self.update.serial > self.answered
    }

    pub fn is_asleep(&self) -> bool {
        !self.is_held() && self.due.is_none()
    }

    /// A browser lays out no hidden page, and slows its timers.
    pub fn is_hidden(&self) -> bool {
        !self.update.window.placement.painted
    }

    pub fn overdue(&self) -> Duration {
        self.due.map(|due| due.elapsed()).unwrap_or_default()
    }

    pub fn untaken_orders(&self) -> &[Order] {
        self.orders.get(self.update.taken..).filter(|_| !self.is_hidden()).unwrap_or_default()
    }

    /// Whether it has sent all that it had, in the update that the harness waits for or a later one.
    pub fn is_up_to_date(&self) -> bool {
        self.update.serial >= self.awaited && !self.update.has_more && !self.is_hidden()
    }
}
