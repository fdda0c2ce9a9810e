//! What a check that did not pass shows beside its words: a filmstrip, and the page's own errors.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hostproof_evidence::journal::{Entry, Seq};
use hostproof_evidence::text;
use hostproof_evidence::verdict::Still;

use super::Job;
use crate::browser::Shot;

const MOST_STILLS: usize = 8;
const MOST_PAGE_ERRORS: usize = 10;
const CAPTION_LIMIT: usize = 200;

impl Job {
    /// Stores the pictures of the last steps among these journal entries. `present` is a screenshot of the page now.
    pub fn filmstrip(&self, steps: RangeInclusive<Seq>, present: Option<&str>) -> Vec<Still> {
        let Some(camera) = &*self.camera.borrow() else { return Vec::new() };
        // Asked first, so that a picture which comes meanwhile is not missed by both.
        let mut awaited = camera.awaited(&self.setup.journal);
        awaited.retain(|step| steps.contains(&step.seq));
        let mut shots = camera.shots();
        let is_wanted = |step: &Arc<Entry>| steps.contains(&step.seq) && !awaited.contains(step);
        shots.retain(|shot| shot.steps.iter().any(is_wanted));
        let stills = shots.iter().skip(shots.len().saturating_sub(MOST_STILLS));
        let stills = stills.filter_map(|shot| Some(self.still(&shot.steps, self.store(shot)?)));
        // A check may end before the picture of its last steps is taken.
        let last = present.filter(|_| !awaited.is_empty()).map(|path| self.still(&awaited, path.into()));
        stills.chain(last).collect()
    }

    fn store(&self, shot: &Shot) -> Option<String> {
        let store = || {
            let (name, png) = (format!("step-{}", shot.steps.last()?.seq), BASE64_STANDARD.decode(&shot.png));
            self.setup.folder.as_ref()?.save_screenshot(&name, &png.ok()?).ok()
        };
        // Checks that share a stage share its pictures too.
        shot.stored.get_or_init(store).clone()
    }

    fn still(&self, steps: &[Arc<Entry>], screenshot: String) -> Still {
        let mut steps = Vec::from_iter(steps.iter().map(|step| step.summary.as_str()));
        steps.dedup();
        Still { caption: text::cut(&self.setup.redactor.apply(&steps.join("; ")), CAPTION_LIMIT), screenshot }
    }
}

/// The first few different ones among `errors`, since later errors tend to follow from earlier ones.
pub fn page_errors<'a>(errors: impl IntoIterator<Item = &'a Arc<Entry>>) -> Vec<Seq> {
    let mut seen = HashSet::new();
    let different = errors.into_iter().filter(|entry| seen.insert(&entry.summary));
    different.take(MOST_PAGE_ERRORS).map(|entry| entry.seq).collect()
}
