//! One run, as a column of the matrix.

use std::collections::HashMap;

use super::standard::Standard;
use crate::report::{Report, StoredRun, lesser_proofs};
use crate::verdict::{Status, Verdict};

const LONGEST_SLUG: usize = 60;

pub(super) struct Column<'a> {
    pub title: String,
    /// The name of its folder in the site.
    pub slug: String,
    pub run: &'a StoredRun,
    pub report: &'a Report,
    pub verdicts: HashMap<String, &'a Verdict>,
}

impl<'a> Column<'a> {
    pub fn all(runs: &'a [StoredRun]) -> Vec<Self> {
        let mut columns: Vec<Self> = Vec::new();
        for run in runs {
            let (report, plain) = (&run.report, slug(&run.report));
            let mut candidates =
                std::iter::once(plain.clone()).chain((2..).map(|copy| format!("{plain}-{copy}")));
            let slug =
                candidates.find(|slug| columns.iter().all(|taken| taken.slug != *slug)).unwrap_or_default();
            let verdicts = report.checks.iter().map(|verdict| (verdict.key(), verdict)).collect();
            columns.push(Self { title: title(run, runs), slug, run, report, verdicts });
        }
        columns
    }

    pub fn of(&self, standard: Standard) -> impl Iterator<Item = &'a Verdict> + Clone {
        self.report.checks.iter().filter(move |verdict| Standard::of(verdict) == standard)
    }

    pub fn count(&self, standard: Standard, status: Status) -> usize {
        self.of(standard).filter(|verdict| verdict.status == status).count()
    }

    pub fn score(&self, standard: Standard) -> String {
        let (passed, failed) = (self.count(standard, Status::Pass), self.count(standard, Status::Fail));
        let lesser = lesser_proofs(self.of(standard).filter(|verdict| verdict.status == Status::Pass));
        format!("{passed}{lesser} of {}", passed + failed)
    }

    /// What its baseline gives as the cause, if the check ended as the baseline says.
    pub fn reason(&self, verdict: &Verdict) -> Option<&'a str> {
        let expected = self.report.run.gate.baseline.as_ref()?.expect.get(&verdict.key())?;
        Some(expected.reason.as_str())
            .filter(|reason| !reason.is_empty() && expected.ending.status == verdict.status)
    }

    /// Says how many of the failures are not findings of their own.
    pub fn tally(&self) -> String {
        let failures = self.report.checks.iter().filter(|verdict| verdict.status == Status::Fail);
        match failures.filter(|verdict| self.report.cause_of(verdict).is_some()).count() {
            0 => self.report.tally(),
            followers => format!(
                "{}; {followers} of the failures only follow from another failure",
                self.report.tally()
            ),
        }
    }
}

/// It has no version in it, so that the address of a host's page and badge stays from one run to the next.
fn slug(report: &Report) -> String {
    let place = report.run.shown_in.iter().flat_map(|host| ["in", &host.name]);
    let parts =
        [report.host.name.as_str()].into_iter().chain(place).chain(report.run.guided.then_some("guided"));
    let words = parts.flat_map(|part| part.split(|letter: char| !letter.is_ascii_alphanumeric()));
    let mut slug = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-").to_lowercase();
    slug.truncate(LONGEST_SLUG);
    if slug.is_empty() { "host".into() } else { slug }
}

/// The host, and as much more as tells this run from the others.
fn title(run: &StoredRun, all: &[StoredRun]) -> String {
    let naming = |run: &StoredRun| {
        let host = format!("{} {}", run.report.title(), run.report.settings()).trim_end().to_owned();
        [host.clone(), format!("{host} on {}", run.report.browser_name()), format!("{host} ({})", run.name)]
    };
    let others: Vec<_> = all.iter().filter(|other| !std::ptr::eq(*other, run)).flat_map(naming).collect();
    let [short, with_browser, with_folder] = naming(run);
    let title = [short, with_browser].into_iter().find(|name| !others.contains(name)).unwrap_or(with_folder);
    match (&run.report.run.negative, run.report.is_whole()) {
        (_, false) => format!("{title} (incomplete)"),
        (Some(_), _) => format!("{title} (negative control)"),
        _ => title,
    }
}
