//! The handle that the server and its owner share.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;

use crate::api::Conversation;
use crate::event::Event;
use crate::reply::Reply;
use crate::script::{CodeMode, Decision, Hold, Scripts};
use crate::store::Store;

/// A mock model. Clones share their scripts.
#[derive(Clone)]
pub struct Model(Arc<Shared>);

struct Shared {
    witness: Box<dyn Fn(Event) + Send + Sync>,
    requests: AtomicU64,
    scripts: Mutex<Scripts>,
    store: Mutex<Store>,
    /// How often each token has been released.
    releases: watch::Sender<HashMap<String, usize>>,
}

impl Model {
    /// `witness` is called with no lock held, so it may use the model.
    pub fn new(witness: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self(Arc::new(Shared {
            witness: Box::new(witness),
            requests: AtomicU64::new(0),
            scripts: Mutex::default(),
            store: Mutex::default(),
            releases: watch::Sender::default(),
        }))
    }

    /// Answers the conversation that holds `token` with `replies`, in order. Replaces an earlier script of that token.
    pub fn script(&self, token: &str, replies: Vec<Reply>) {
        if self.scripts().register(token, replies) {
            self.0.releases.send_modify(|releases| {
                releases.remove(token);
            });
        }
    }

    /// Lets one held call of the token's script go on. May come before the hold.
    pub fn release(&self, token: &str) {
        self.0.releases.send_modify(|releases| *releases.entry(token.to_owned()).or_default() += 1);
    }

    pub fn set_code_mode(&self, mode: CodeMode) {
        self.scripts().set_code_mode(mode);
    }

    pub(crate) fn witness(&self, event: Event) {
        (self.0.witness)(event);
    }

    pub(crate) fn next_number(&self) -> u64 {
        self.0.requests.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub(crate) fn decide(&self, number: u64, conversation: &Conversation) -> Decision {
        self.scripts().decide(number, conversation)
    }

    pub(crate) async fn released(&self, hold: &Hold) {
        let mut releases = self.0.releases.subscribe();
        // It cannot fail: `self` keeps the sender alive.
        let _ =
            releases.wait_for(|all| all.get(&hold.token).is_some_and(|count| *count > hold.earlier)).await;
    }

    pub(crate) fn store(&self) -> MutexGuard<'_, Store> {
        self.0.store.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn scripts(&self) -> MutexGuard<'_, Scripts> {
        self.0.scripts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
