//! A cut fails every request whose URL has a given prefix. The negative control uses one to break a view's callback.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::socket::Command;

/// Lasts until `Browser::end_cuts` or `Browser::clear`.
#[derive(Debug, Clone)]
pub struct Cut {
    prefix: String,
    hits: Arc<AtomicUsize>,
}

impl Cut {
    /// How many requests it has failed.
    pub fn hits(&self) -> usize {
        self.hits.load(Ordering::SeqCst)
    }
}

#[derive(Default)]
pub(super) struct Cuts {
    active: Vec<Cut>,
    /// The commands that take back what the cuts set up in the browser.
    pub undo: Vec<Command>,
}

impl Cuts {
    pub fn add(&mut self, prefix: &str) -> Cut {
        let cut = Cut { prefix: prefix.into(), hits: Arc::default() };
        self.active.push(cut.clone());
        cut
    }

    pub fn is_empty(&self) -> bool {
        self.active.is_empty()
    }

    /// Whether a request for `url` is to fail. Counts it if so.
    pub fn hit(&self, url: &str) -> bool {
        let cut = self.active.iter().find(|cut| url.starts_with(&cut.prefix));
        cut.map(|cut| cut.hits.fetch_add(1, Ordering::SeqCst)).is_some()
    }
}
