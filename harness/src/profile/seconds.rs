//! A length of time, as profiles and steps write it.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Seconds(pub f64);

impl Seconds {
    pub(super) const LONGEST: f64 = 86_400.0;

    pub fn duration(self) -> Duration {
        Duration::try_from_secs_f64(self.0.min(Self::LONGEST)).unwrap_or_default()
    }
}
