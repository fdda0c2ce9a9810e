//! A step's one verb, with its templates filled in.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use http::Method;

use crate::profile::{DialogAnswer, Locator, Names, Step};

pub(super) enum Verb {
    Goto(String),
    Click(Locator),
    Fill(Locator, String),
    Press(String),
    Wait(Locator),
    WaitGone(Locator),
    Expect(Locator, String),
    Dialog(DialogAnswer),
    Script(String),
    Http(Method, String),
    Exec(Vec<String>),
    Sleep(Duration),
}

impl Verb {
    pub fn of(step: &Step, names: &Names) -> Result<Self> {
        let locator = |template: &str| names.render(template)?.parse::<Locator>();
        let text = || names.render(step.text.as_deref().context("it needs `text`")?);
        Ok(match step {
            Step { goto: Some(url), .. } => Self::Goto(names.render(url)?),
            Step { click: Some(target), .. } => Self::Click(locator(target)?),
            Step { fill: Some(target), .. } => Self::Fill(locator(target)?, text()?),
            Step { press: Some(keys), .. } => Self::Press(names.render(keys)?),
            Step { wait: Some(target), .. } => Self::Wait(locator(target)?),
            Step { wait_gone: Some(target), .. } => Self::WaitGone(locator(target)?),
            Step { expect: Some(target), .. } => Self::Expect(locator(target)?, text()?),
            Step { dialog: Some(answer), .. } => Self::Dialog(*answer),
            Step { script: Some(body), .. } => Self::Script(names.render(body)?),
            Step { http: Some(url), .. } => Self::Http(method(step, names)?, names.render(url)?),
            Step { exec: Some(words), .. } => {
                Self::Exec(words.iter().map(|word| names.render(word)).collect::<Result<_>>()?)
            }
            Step { sleep: Some(seconds), .. } => Self::Sleep(seconds.duration()),
            _ => bail!("it has no verb, such as `click` or `goto`"),
        })
    }
}

fn method(step: &Step, names: &Names) -> Result<Method> {
    let Some(method) = &step.method else {
        return Ok(if step.json.is_some() { Method::POST } else { Method::GET });
    };
    let method = names.render(method)?.to_uppercase();
    method.parse().with_context(|| format!("{method:?} is not an HTTP method"))
}

/// One line. Nothing is cut short, so that the reader can repeat the step.
impl fmt::Display for Verb {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Goto(url) => write!(out, "goto {url}"),
            Self::Click(locator) => write!(out, "click {locator}"),
            Self::Fill(locator, _) => write!(out, "fill {locator}"),
            Self::Press(keys) => write!(out, "press {keys}"),
            Self::Wait(locator) => write!(out, "wait {locator}"),
            Self::WaitGone(locator) => write!(out, "wait_gone {locator}"),
            Self::Expect(locator, text) => write!(out, "expect {text:?} in {locator}"),
            Self::Dialog(DialogAnswer::Accept) => write!(out, "dialog accept"),
            Self::Dialog(DialogAnswer::Dismiss) => write!(out, "dialog dismiss"),
            Self::Script(_) => write!(out, "script"),
            Self::Http(method, url) => write!(out, "http {method} {url}"),
            Self::Exec(words) => {
                let quoted = |word: &String| match word.contains(char::is_whitespace) || word.is_empty() {
                    true => format!("{word:?}"),
                    false => word.clone(),
                };
                write!(out, "exec {}", words.iter().map(quoted).collect::<Vec<_>>().join(" "))
            }
            Self::Sleep(duration) => write!(out, "sleep {} s", duration.as_secs_f64()),
        }
    }
}
