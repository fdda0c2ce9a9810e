//! What a page shows of one run's verdicts: their words, steps, errors, diagrams and pictures.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use minijinja::{Value, context};
use serde_json::json;

use crate::journal::Seq;
use crate::report::excerpts::{self, Excerpts};
use crate::report::read;
use crate::text;
use crate::verdict::{Status, Verdict};

/// Bytes of a run's pictures that a page carries.
const PICTURE_LIMIT: usize = 4 << 20;
/// Checks that are not urgent get theirs only while the page is this light.
const LESSER_PICTURE_LIMIT: usize = 1 << 20;
const STEP_LIMIT: usize = 600;

pub struct Exhibits<'a> {
    excerpts: Excerpts,
    /// Each picture that the run's folder holds, as a `data:` URL if there is room for it in the page.
    pictures: BTreeMap<&'a str, Option<String>>,
}

impl<'a> Exhibits<'a> {
    /// Pictures get room in the order given.
    pub fn gather(folder: &Path, urgent: &[&'a Verdict], others: &[&'a Verdict]) -> Result<Self> {
        let last_looks =
            |verdicts: &[&'a Verdict]| Vec::from_iter(verdicts.iter().flat_map(|it| &it.screenshot));
        let stills = urgent.iter().flat_map(|verdict| &verdict.filmstrip).map(|still| &still.screenshot);
        let claims = (last_looks(urgent).into_iter().chain(stills).map(|path| (path, PICTURE_LIMIT)))
            .chain(last_looks(others).into_iter().map(|path| (path, LESSER_PICTURE_LIMIT)));
        let (mut pictures, mut size) = (BTreeMap::new(), 0);
        for (path, limit) in claims {
            if !pictures.contains_key(path.as_str())
                && let Some(png) = read::screenshot(folder, path)
            {
                size += png.len();
                pictures.insert(path.as_str(), (size <= limit).then(|| address_of(&png)));
            }
        }
        Ok(Self { excerpts: excerpts::pick(folder, &[urgent, others].concat())?, pictures })
    }

    /// What the page's script draws from.
    pub fn data(&self) -> serde_json::Value {
        json!({ "entries": self.excerpts.entries, "pictures": self.pictures })
    }

    /// What the macros of `pages/parts.html` take.
    pub fn of(&self, verdict: &Verdict) -> Value {
        let key = verdict.key();
        let cases = verdict.cases.iter().map(|case| {
            context! { name => &case.name, status => case.status.to_string(), observed => &case.observed }
        });
        let steps = self.excerpts.steps.get(&key).into_iter().flatten().map(|(_, step)| {
            let ending = match step.status {
                Status::Pass => "held".into(),
                Status::Skipped => "not reached".into(),
                status => status.to_string(),
            };
            let why = if step.status >= Status::Inconclusive { step.observed.as_str() } else { "" };
            let why = why.strip_prefix(&format!("{}: ", step.did)).unwrap_or(why);
            let [did, why] = [step.did.as_str(), why].map(|text| text::cut(text, STEP_LIMIT));
            context! { status => step.status.to_string(), ending, did, why }
        });
        let errors = verdict.page_errors.iter().map(|seq| {
            context! { seq => *seq, text => self.excerpts.errors.get(seq).map(String::as_str) }
        });
        let stills = verdict.filmstrip.iter();
        context! {
            status => verdict.status.to_string(),
            proof => verdict.lesser_proof().map(|proof| proof.to_string()),
            security => verdict.is_security(),
            requirement => &verdict.requirement,
            spec => super::link(verdict.spec.as_deref()),
            observed => &verdict.observed,
            cases => Value::from_iter(cases),
            steps => Value::from_iter(steps),
            errors => Value::from_iter(errors),
            screenshot => verdict.screenshot.as_deref(),
            stills => Value::from_iter(stills.map(|it| context! { caption => &it.caption, path => &it.screenshot })),
            evidence => numbers(&verdict.evidence),
            rows => numbers(self.excerpts.rows.get(&key).into_iter().flatten()),
            key,
        }
    }
}

fn address_of(png: &[u8]) -> String {
    format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png))
}

/// A picture of a run's folder, as a `data:` URL.
pub fn picture_address(folder: &Path, path: &str) -> Option<String> {
    read::screenshot(folder, path).as_deref().map(address_of)
}

fn numbers<'a>(numbers: impl IntoIterator<Item = &'a Seq>) -> String {
    Vec::from_iter(numbers.into_iter().map(Seq::to_string)).join(" ")
}
