//! The ways in which a check, or one of its cases, can end.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Ordered from best to worst: a check with several cases takes the greatest.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    /// The required behaviour was seen, and the check's control held.
    Pass,
    /// An optional feature that the host neither advertises nor serves, and that its profile does not expect.
    Unsupported,
    /// The profile or browser gives no way to try it.
    Skipped,
    /// A precondition or control failed, so nothing is known.
    Inconclusive,
    /// The host was seen to break the requirement.
    Fail,
    /// The harness, browser or profile steps broke. Never the host's fault.
    Error,
}

impl Status {
    /// The order in which counts are shown.
    pub const SHOWN: [Self; 6] =
        [Self::Pass, Self::Fail, Self::Inconclusive, Self::Error, Self::Unsupported, Self::Skipped];
}
