//! The versions that a profile asks of its tools.

/// `24`, `v22.12.0` or `>=2.40` as numbers; `*` as none.
pub fn parse_version(text: &str) -> Option<Vec<u64>> {
    match text.trim().trim_start_matches(['>', '=', ' ', 'v']) {
        "*" => Some(Vec::new()),
        numbers => numbers.split('.').map(|number| number.parse().ok()).collect(),
    }
}
