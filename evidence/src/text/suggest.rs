//! "Did you mean": finds the known name that a misspelt one stands for.

const MOST_LISTED: usize = 24;
/// How alike two names must be, from 0 to 1, for one to be suggested for the other.
const LIKELY: f64 = 0.6;

/// Names the candidate that `word` is probably a misspelling of, or else lists the candidates.
pub fn suggest(word: &str, candidates: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut names: Vec<String> = candidates.into_iter().map(|name| name.as_ref().to_owned()).collect();
    if let Some(nearest) = nearest(word, names.iter().map(String::as_str)) {
        return format!("did you mean `{nearest}`?");
    }
    match names.len().saturating_sub(MOST_LISTED) {
        _ if names.is_empty() => "there are none to choose from".to_owned(),
        0 => format!("choose from {}", quoted(&names)),
        more => {
            names.sort_by(|a, b| likeness(word, b).total_cmp(&likeness(word, a)));
            format!("choose from {} and {more} more", quoted(names.iter().take(MOST_LISTED)))
        }
    }
}

/// The known name that `word` most likely stands for, if any is close enough.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = known.into_iter().map(|name| (likeness(word, name), name));
    scored.filter(|(score, _)| *score >= LIKELY).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

fn likeness(word: &str, name: &str) -> f64 {
    // The distance takes quadratic time, and no name is this long.
    let word = word.chars().take(100).collect::<String>().to_lowercase();
    let name = name.to_lowercase();
    let to = |name: &str| {
        let shares_start =
            word.len().min(name.len()) >= 3 && (name.starts_with(&word) || word.starts_with(name));
        strsim::normalized_damerau_levenshtein(&word, name).max(if shares_start { LIKELY } else { 0.0 })
    };
    // People often leave out the family of a check's id.
    let without_family = name.rsplit('/').next().unwrap_or(&name);
    to(&name).max(to(without_family))
}

/// The names in backticks, separated by commas.
pub fn quoted(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ")
}

/// What to tell someone who named a check that does not exist.
pub fn advice_on_checks(guess: Option<&str>) -> String {
    let question = guess.map(|guess| format!("did you mean `{guess}`? ")).unwrap_or_default();
    format!("{question}`hostproof list checks` shows them all")
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("csp/conect-blocked")]
    #[case("connect-blocked")]
    #[case("CSP/CONNECT_BLOCKED")]
    fn the_nearest_name_is_found(#[case] wrong: &str) {
        let known = ["csp/default-deny", "csp/connect-blocked", "navigation/top-blocked"];
        assert_eq!(nearest(wrong, known), Some("csp/connect-blocked"));
    }
}
