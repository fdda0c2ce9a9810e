//! The syntax of locators. `locate.js` does the finding.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use serde::Serialize;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "by", rename_all = "lowercase")]
pub enum Locator {
    Css {
        selector: String,
    },
    /// Quotes make it `exact`.
    Text {
        text: String,
        exact: bool,
    },
    Role {
        role: String,
        name: Option<String>,
    },
    Xpath {
        path: String,
    },
}

impl FromStr for Locator {
    type Err = Error;

    fn from_str(locator: &str) -> Result<Self> {
        let locator = locator.trim();
        ensure!(!locator.is_empty(), "the locator is empty. Write CSS, or start with text=, role= or xpath=");
        // No CSS selector starts with a word and `=`.
        let prefixed = locator.split_once('=').filter(|(prefix, _)| is_word(prefix));
        let Some((prefix, rest)) = prefixed.map(|(prefix, rest)| (prefix, rest.trim())) else {
            return Ok(Self::Css { selector: locator.into() });
        };
        ensure!(!rest.is_empty(), "the locator `{locator}` needs something after the `=`");
        match prefix {
            "text" => {
                let quoted = unquote(rest);
                let (exact, text) = (quoted.is_some(), quoted.unwrap_or_else(|| rest.into()));
                ensure!(!text.trim().is_empty(), "the locator `{locator}` needs some text");
                Ok(Self::Text { text, exact })
            }
            "role" => role(rest).with_context(|| {
                format!("cannot read `{locator}`. Write role=button or role=button[name=\"Send\"]")
            }),
            "xpath" => Ok(Self::Xpath { path: rest.into() }),
            _ => bail!(
                "`{prefix}=` is not a kind of locator. Use text=, role= or xpath=, or CSS such as [{locator}]"
            ),
        }
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '-')
}

fn role(text: &str) -> Option<Locator> {
    let (role, name) = match text.split_once('[') {
        None => (text, None),
        Some((role, filter)) => {
            let (key, value) = filter.strip_suffix(']')?.split_once('=')?;
            let value = Some(value.trim()).filter(|value| key.trim() == "name" && !value.is_empty())?;
            let is_bare = !value.starts_with(['"', '\'']) && !value.contains(']');
            (role.trim_end(), Some(if is_bare { value.into() } else { unquote(value)? }))
        }
    };
    is_word(role).then(|| Locator::Role { role: role.to_ascii_lowercase(), name })
}

/// The contents of `text`, if it is one quoted string. A backslash makes the next character plain.
fn unquote(text: &str) -> Option<String> {
    let mut letters = text.chars();
    let quote = letters.next().filter(|first| matches!(first, '"' | '\''))?;
    let mut contents = String::new();
    loop {
        match letters.next()? {
            '\\' => contents.push(letters.next()?),
            letter if letter == quote => return letters.next().is_none().then_some(contents),
            letter => contents.push(letter),
        }
    }
}

fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

impl fmt::Display for Locator {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Css { selector } => write!(out, "{selector}"),
            Self::Text { text, exact: true } => write!(out, "text={}", quote(text)),
            Self::Text { text, exact: false } => write!(out, "text={text}"),
            Self::Role { role, name: Some(name) } => write!(out, "role={role}[name={}]", quote(name)),
            Self::Role { role, name: None } => write!(out, "role={role}"),
            Self::Xpath { path } => write!(out, "xpath={path}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;

    #[rstest]
    #[case("a[href='x=y'] > b", json!({ "by": "css", "selector": "a[href='x=y'] > b" }))]
    #[case("text= New chat ", json!({ "by": "text", "text": "New chat", "exact": false }))]
    #[case(r#"text="a" or "b""#, json!({ "by": "text", "text": r#""a" or "b""#, "exact": false }))]
    #[case(r"text='It\'s'", json!({ "by": "text", "text": "It's", "exact": true }))]
    #[case("role=Tab", json!({ "by": "role", "role": "tab", "name": null }))]
    #[case("role=button[name=Send it]", json!({ "by": "role", "role": "button", "name": "Send it" }))]
    #[case(r#"role=button[ name = "a]b" ]"#, json!({ "by": "role", "role": "button", "name": "a]b" }))]
    #[case("xpath=//a[@b='c']", json!({ "by": "xpath", "path": "//a[@b='c']" }))]
    fn reads(#[case] locator: &str, #[case] expected: Value) {
        assert_eq!(json!(locator.parse::<Locator>().unwrap()), expected);
    }

    #[rstest]
    #[case(" ", "is empty")]
    #[case("text=", "needs something")]
    #[case("text=''", "needs some text")]
    #[case("data-testid=send", "[data-testid=send]")]
    #[case("role=button[label=Send]", "Write role=button")]
    #[case("role=button[name=\"Send]", "Write role=button")]
    #[case("role=button[name=a][checked]", "Write role=button")]
    fn refuses(#[case] locator: &str, #[case] advice: &str) {
        assert!(locator.parse::<Locator>().unwrap_err().to_string().contains(advice));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Default::default() })]

        #[test]
        fn what_is_read_prints_as_the_same(text in r#"(text=|role=|role=a\[name=|xpath=|)["'\\\[\]= aé\n]{0,8}\]?"#) {
            if let Ok(locator) = text.parse::<Locator>() {
                prop_assert_eq!(locator.to_string().parse::<Locator>().unwrap(), locator);
            }
        }

        #[test]
        fn any_name_can_be_written(name in r#"(\PC|["'\\\]])*"#) {
            let locator = Locator::Role { role: "button".into(), name: Some(name) };
            prop_assert_eq!(locator.to_string().parse::<Locator>().unwrap(), locator);
        }
    }
}
