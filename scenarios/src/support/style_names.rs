//! The names of the standard style variables.

const SURFACES: &str = "primary secondary tertiary inverse ghost info danger success warning disabled";
const TEXT_SIZES: &str =
    "xs-size sm-size md-size lg-size xs-line-height sm-line-height md-line-height lg-line-height";

/// Each prefix, with the words that may follow it.
const GROUPS: [(&str, &str); 12] = [
    ("--color-background-", SURFACES),
    ("--color-text-", SURFACES),
    ("--color-border-", SURFACES),
    ("--color-ring-", "primary secondary inverse info danger success warning"),
    ("--font-", "sans mono"),
    ("--font-weight-", "normal medium semibold bold"),
    ("--font-text-", TEXT_SIZES),
    ("--font-heading-", TEXT_SIZES),
    ("--font-heading-", "xl-size 2xl-size 3xl-size xl-line-height 2xl-line-height 3xl-line-height"),
    ("--border-radius-", "xs sm md lg xl full"),
    ("--border-width-", "regular"),
    ("--shadow-", "hairline sm md lg"),
];

pub fn is_standard(name: &str) -> bool {
    GROUPS.iter().any(|(prefix, words)| {
        name.strip_prefix(prefix).is_some_and(|rest| words.split(' ').any(|word| word == rest))
    })
}
