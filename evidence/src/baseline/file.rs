//! Reads a baseline file, and refuses one that is damaged, misspelt or made for another host.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;

use super::{Baseline, Expectation};
use crate::check::{CATALOGUE, FIRST_CATALOGUE};
use crate::document::{Document, DocumentError, Place};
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
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(rename = "format")]
    _format: u32,
    catalogue: Option<u32>,
    host: Option<String>,
    browser: Option<String>,
    #[serde(default)]
    subjects: BTreeSet<String>,
    #[serde(default)]
    expect: BTreeMap<String, Listed>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, like { status = \"fail\" }")]
struct Listed {
    status: Status,
    #[serde(default)]
    cases: BTreeSet<String>,
    #[serde(default)]
    reason: String,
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
        let document = Document::new(&path.display().to_string(), &text);
        let baseline = interpret(&document, file_name(path), target)
            .map_err(|mistakes| anyhow!(text::block(&mistakes.to_string(), "")))?;
        Ok(Self { baseline, path: path.into(), text })
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn interpret(document: &Document, file: String, target: &Target) -> Result<Baseline, DocumentError> {
    let mut review = document.review()?;
    let Written { catalogue, host, browser, subjects, expect, .. } = review.deserialize()?;
    for (what, written, actual) in [("host", host, target.host), ("browser", browser, target.browser)] {
        if let Some(written) = written.filter(|name| name != actual && !actual.is_empty()) {
            let problem = format!("the baseline is for the {what} {written}, and this run is on {actual}");
            review.flag(&Place::of(what), problem, format!("keep one baseline for each {what}"));
        }
    }
    review.finish()?;
    for (key, listed) in &expect {
        let (place, id) = (Place::of("expect").key(key), id_of(key));
        if !target.checks.contains(&id) {
            let help = match text::nearest(id, target.checks.iter().copied()) {
                _ if catalogue > Some(CATALOGUE) => {
                    "a newer hostproof wrote this file; upgrade hostproof".into()
                }
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => "remove the entry".into(),
            };
            review.flag_key(&place, format!("there is no check `{}`", text::line(id)), help);
        }
        if listed.status == Status::Error {
            let help = "an error means that the profile, the browser or hostproof broke: fix the cause, or --exclude the check";
            review.flag(&place.key("status"), "a baseline cannot accept the status `error`", help);
        } else if listed.status != Status::Fail && !listed.cases.is_empty() {
            let problem = format!("a check that is {} has no failing cases", listed.status);
            review.flag(&place.key("cases"), problem, "remove `cases`");
        }
    }
    review.finish()?;
    let expectation =
        |Listed { status, cases, reason }| Expectation { ending: Ending { status, cases }, reason };
    let expect = expect.into_iter().map(|(key, listed)| (key, expectation(listed))).collect();
    // There is no earlier catalogue, and taking every check for a new one would switch the gate off.
    let catalogue = catalogue.map(|written| written.max(FIRST_CATALOGUE));
    Ok(Baseline { file, catalogue, subjects, expect })
}

/// The check that a key names, without its subject.
pub(super) fn id_of(key: &str) -> &str {
    key.strip_suffix(']').and_then(|key| key.split_once('[')).map_or(key, |(id, _)| id)
}
