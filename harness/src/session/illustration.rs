//! What a check that did not pass shows beside its words: a filmstrip, and the page's own errors.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::Equipment;
use crate::browser::{Camera, Shot};
use crate::journal::{Entry, Seq};
use crate::text;
use crate::verdict::Still;

const MOST_STILLS: usize = 8;
const MOST_PAGE_ERRORS: usize = 10;
const CAPTION_LIMIT: usize = 200;

impl Equipment {
    /// Stores the pictures of the last steps among these journal entries.
    pub fn filmstrip(&self, steps: RangeInclusive<Seq>) -> Vec<Still> {
        let mut shots = self.camera.borrow().as_ref().map(Camera::shots).unwrap_or_default();
        shots.retain(|shot| shot.steps.iter().any(|step| steps.contains(&step.seq)));
        // The first of equal pictures belongs to the step that made the change.
        shots.dedup_by(|later, earlier| later.png == earlier.png);
        let first = shots.len().saturating_sub(MOST_STILLS);
        shots.iter().skip(first).filter_map(|shot| self.still(shot)).collect()
    }

    fn still(&self, shot: &Shot) -> Option<Still> {
        let store = || {
            let png = BASE64_STANDARD.decode(&shot.png).ok()?;
            self.setup
                .folder
                .as_ref()?
                .save_screenshot(&format!("step-{}", shot.steps.last()?.seq), &png)
                .ok()
        };
        // Checks that share a stage share its pictures too.
        let screenshot = shot.stored.get_or_init(store).clone()?;
        let mut steps = Vec::from_iter(shot.steps.iter().map(|step| step.summary.as_str()));
        steps.dedup();
        let caption = text::cut(&self.setup.redactor.apply(&steps.join("; ")), CAPTION_LIMIT);
        Some(Still { caption, screenshot })
    }
}

/// The first few different ones among `errors`, since later errors tend to follow from earlier ones.
pub fn page_errors<'a>(errors: impl IntoIterator<Item = &'a Arc<Entry>>) -> Vec<Seq> {
    let mut seen = HashSet::new();
    let different = errors.into_iter().filter(|entry| seen.insert(&entry.summary));
    different.take(MOST_PAGE_ERRORS).map(|entry| entry.seq).collect()
}
