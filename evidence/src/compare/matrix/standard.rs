//! Whose demand a check is. The matrix counts each kind apart, since only one of them is a breach of a released text.

use crate::check::{Basis, Level};
use crate::verdict::Verdict;

#[derive(Debug, Clone, Copy, PartialEq, strum::Display, strum::VariantArray)]
pub(super) enum Standard {
    #[strum(to_string = "released must")]
    ReleasedMust,
    #[strum(to_string = "released should or may")]
    ReleasedOther,
    #[strum(to_string = "draft or SDK")]
    Draft,
    #[strum(to_string = "our advice")]
    Advice,
    #[strum(to_string = "the host's own")]
    Own,
}

impl Standard {
    pub fn of(verdict: &Verdict) -> Self {
        match (verdict.basis, verdict.level) {
            _ if verdict.is_released_must() => Self::ReleasedMust,
            (Basis::Custom, _) => Self::Own,
            (Basis::Field, _) | (_, Level::Advisory) => Self::Advice,
            (Basis::AppsDraft | Basis::Sdk, _) => Self::Draft,
            (Basis::Apps | Basis::Mcp | Basis::Plugins, _) => Self::ReleasedOther,
        }
    }

    /// A check's level, and whose it is unless a released text gives it.
    pub fn level(verdict: &Verdict) -> String {
        let level = verdict.level;
        match Self::of(verdict) {
            Self::Draft if verdict.basis == Basis::Sdk => format!("{level} (SDK)"),
            Self::Draft => format!("{level} (draft)"),
            Self::Own => format!("{level} (host's own)"),
            Self::Advice if level != Level::Advisory => format!("{level} (our advice)"),
            Self::ReleasedMust | Self::ReleasedOther | Self::Advice => level.to_string(),
        }
    }
}
