//! Reads a baseline file, and refuses one that is damaged, misspelt or made for another host.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use toml::Spanned;

use super::{Baseline, Expectation};
use crate::check::CATALOGUE;
use crate::text;
use crate::verdict::{Ending, Status};

pub(super) const FORMAT: u32 = 1;
const SIZE_LIMIT: u64 = 1 << 20;

/// What a baseline must fit.
pub struct Target<'a> {
    pub host: &'a str,
    /// The browser's name without its version; empty for a host that needs none.
    pub browser: &'a str,
    /// The id of every check that this host could be given, selected or not.
    pub checks: &'a [&'a str],
}

/// A baseline with the text that it came from, which an update edits in place.
#[derive(Debug)]
pub struct BaselineFile {
    pub baseline: Baseline,
    pub(super) path: PathBuf,
    pub(super) text: String,
}

#[derive(Deserialize)]
struct Versioned {
    format: Option<Spanned<u32>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(rename = "format")]
    _format: u32,
    catalogue: Option<u32>,
    host: Option<Spanned<String>>,
    browser: Option<Spanned<String>>,
    #[serde(default)]
    expect: BTreeMap<Spanned<String>, Listed>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { status = \"fail\" }")]
struct Listed {
    status: Status,
    #[serde(default)]
    cases: BTreeSet<String>,
    #[serde(default)]
    reason: String,
}

/// What is wrong, where, and what to do about it.
struct Flaw {
    place: Option<Range<usize>>,
    problem: String,
    help: String,
}

fn flaw<T>(place: Range<usize>, problem: impl Into<String>, help: impl Into<String>) -> Result<T, Flaw> {
    Err(Flaw { place: Some(place), problem: problem.into(), help: help.into() })
}

impl From<toml::de::Error> for Flaw {
    fn from(error: toml::de::Error) -> Self {
        let help = r#"an entry goes under [expect], and reads "csp/connect-blocked" = { status = "fail" }"#;
        Self { place: error.span(), problem: error.message().into(), help: help.into() }
    }
}

impl BaselineFile {
    /// With `will_update`, a missing or empty file is a new baseline. Every error is the user's input.
    pub fn open(path: &Path, target: &Target, will_update: bool) -> Result<Self> {
        let shown = path.display();
        let text = match text::read_file(path, SIZE_LIMIT) {
            Err(error) if error.kind() == ErrorKind::NotFound && will_update => String::new(),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("there is no baseline at {shown}; add --update-baseline to record one")
            }
            read => read.with_context(|| format!("cannot read the baseline {shown}"))?,
        };
        if will_update && text.trim().is_empty() {
            let baseline = Baseline { file: file_name(path), ..Baseline::default() };
            return Ok(Self { baseline, path: path.into(), text: String::new() });
        }
        Self::parse(path, text, target)
    }

    pub(super) fn parse(path: &Path, text: String, target: &Target) -> Result<Self> {
        let baseline = interpret(path, &text, target).map_err(|flaw| anyhow!(flaw.show(path, &text)))?;
        Ok(Self { baseline, path: path.into(), text })
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn interpret(path: &Path, text: &str, target: &Target) -> Result<Baseline, Flaw> {
    // The format comes first: a newer file may hold anything.
    match toml::from_str::<Versioned>(text)?.format {
        None => {
            return flaw(0..0, "the baseline does not say its format", "start the file with `format = 1`");
        }
        Some(format) if *format.get_ref() != FORMAT => {
            let problem =
                format!("this hostproof reads baselines of format {FORMAT}, not {}", format.get_ref());
            return flaw(format.span(), problem, "upgrade hostproof if a newer one wrote this file");
        }
        Some(_) => {}
    }
    let document: Document = toml::from_str(text)?;
    for (what, written, actual) in
        [("host", &document.host, target.host), ("browser", &document.browser, target.browser)]
    {
        if let Some(written) = written.as_ref().filter(|name| name.get_ref() != actual && !actual.is_empty())
        {
            let problem =
                format!("the baseline is for the {what} {}, and this run is on {actual}", written.get_ref());
            return flaw(written.span(), problem, format!("keep one baseline for each {what}"));
        }
    }
    let mut expect = BTreeMap::new();
    for (key, Listed { status, cases, reason }) in document.expect {
        let id = id_of(key.get_ref());
        if !target.checks.contains(&id) {
            let help = match text::nearest(id, target.checks.iter().copied()) {
                _ if document.catalogue > Some(CATALOGUE) => {
                    "a newer hostproof wrote this file; upgrade".into()
                }
                Some(nearest) => format!("did you mean {nearest}?"),
                None => "remove the entry".into(),
            };
            return flaw(key.span(), format!("there is no check {id}"), help);
        }
        if status == Status::Error {
            let help = "an error is a fault of the profile, the browser or hostproof: mend it, or --exclude the check";
            return flaw(key.span(), "a baseline cannot excuse an error", help);
        }
        if status != Status::Fail && !cases.is_empty() {
            return flaw(
                key.span(),
                format!("a check that is {status} has no failing cases"),
                "remove `cases`",
            );
        }
        expect.insert(key.into_inner(), Expectation { ending: Ending { status, cases }, reason });
    }
    Ok(Baseline { file: file_name(path), catalogue: document.catalogue, expect })
}

/// The check that a key names, without its subject.
pub(super) fn id_of(key: &str) -> &str {
    key.strip_suffix(']').and_then(|key| key.split_once('[')).map_or(key, |(id, _)| id)
}

impl Flaw {
    fn show(&self, path: &Path, source: &str) -> String {
        let place = self.place.clone().filter(|place| source.get(place.clone()).is_some()).unwrap_or(0..0);
        let excerpt = Snippet::source(source)
            .path(path.display().to_string())
            .annotation(AnnotationKind::Primary.span(place));
        let title = Level::ERROR.primary_title(text::line(&self.problem));
        let group = title.element(excerpt).element(Level::HELP.message(text::line(&self.help)));
        text::block(&Renderer::plain().render(&[group]), "")
    }
}
