//! Results that are worked out once.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use hostproof_evidence::finding::{Finding, Outcome};
use tokio::sync::Mutex;

type Slot = Rc<Mutex<Option<Box<dyn Any>>>>;

/// Each result is found again by the type of the function that gave it.
#[derive(Default)]
pub struct Memos(RefCell<HashMap<TypeId, Slot>>);

impl Memos {
    /// A caller that comes while another is at work waits for that result. An obstacle is kept only if it `lasts`.
    pub(super) async fn once<Key: 'static, T: 'static>(
        &self,
        work: impl Future<Output = Outcome<T>>,
        lasts: fn(&Finding) -> bool,
    ) -> Outcome<Rc<T>> {
        let slot = self.0.borrow_mut().entry(TypeId::of::<Key>()).or_default().clone();
        let mut slot = slot.lock().await;
        if let Some(known) = slot.as_ref().and_then(|known| known.downcast_ref::<Outcome<Rc<T>>>()) {
            return known.clone();
        }
        let outcome = work.await.map(Rc::new);
        if outcome.as_ref().err().is_none_or(lasts) {
            *slot = Some(Box::new(outcome.clone()));
        }
        outcome
    }

    pub fn clear(&self) {
        self.0.take();
    }
}
