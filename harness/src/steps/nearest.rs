//! Chooses what to suggest when a locator finds nothing.

use serde::Deserialize;

use crate::profile::Locator;

const SUGGESTIONS: usize = 6;

/// A visible element of the page.
#[derive(Deserialize)]
pub(super) struct Candidate {
    /// The ways to write it, best first.
    locators: Vec<String>,
    control: bool,
}

/// Locators for the candidates that read most like `locator`. Among equals, controls come first.
pub(super) fn nearest(locator: &Locator, candidates: &[Candidate]) -> Vec<String> {
    let wanted = gist(&locator.to_string());
    let mut ranked: Vec<(f64, &String)> = candidates
        .iter()
        .filter_map(|Candidate { locators, control }| {
            let likeness = locators.iter().map(|way| strsim::sorensen_dice(&wanted, &gist(way)));
            let score = likeness.fold(0.0, f64::max) + if *control { 0.3 } else { 0.0 };
            Some((score, locators.first()?)).filter(|_| score >= 0.3)
        })
        .collect();
    ranked.sort_by(|left, right| right.0.total_cmp(&left.0));
    let mut seen = std::collections::HashSet::new();
    ranked
        .into_iter()
        .map(|(_, way)| way.clone())
        .filter(|way| seen.insert(way.clone()))
        .take(SUGGESTIONS)
        .collect()
}

/// The words of a locator that tell one element from another.
fn gist(locator: &str) -> String {
    const SYNTAX: [&str; 8] = ["text", "role", "name", "xpath", "data", "testid", "aria", "label"];
    let lowercase = locator.to_lowercase();
    lowercase.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !SYNTAX.contains(word)).collect()
}
