//! Hosts against checks, as a page and as Markdown.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use minijinja::{Value, context};
use strum::VariantArray;
use url::Url;

use super::gallery;
use super::standard::Standard;
use crate::report::{FolderError, OutFolder, Report, StoredRun, families, grouped, lesser_proofs, template};
use crate::text::{self, markdown};
use crate::verdict::{Status, Verdict, list_cases};

const PAGE: &str = "matrix.html";
const TABLE: &str = "matrix.md";
const LEGEND: &str = "Each column shows how many checks pass, of those that ended in pass or fail. Only a released must \
    is required by a released specification: MCP Apps 2026-01-26, core MCP or Agent Plugins 1.0.0.";

pub struct Matrix<'a> {
    runs: &'a [StoredRun],
    columns: Vec<Column<'a>>,
    /// The first verdict seen for each check, which supplies its declaration.
    rows: Vec<&'a Verdict>,
}

struct Column<'a> {
    title: String,
    report: &'a Report,
    folder: &'a Path,
    verdicts: HashMap<String, &'a Verdict>,
}

impl<'a> Matrix<'a> {
    pub fn of(runs: &'a [StoredRun]) -> Self {
        let column = |run: &'a StoredRun| Column {
            title: title(run, runs),
            report: &run.report,
            folder: &run.folder,
            verdicts: run.report.checks.iter().map(|verdict| (verdict.key(), verdict)).collect(),
        };
        let checks = grouped(runs.iter().flat_map(|run| &run.report.checks), |verdict| verdict.key());
        let rows = checks.into_iter().filter_map(|(_, verdicts)| verdicts.first().copied()).collect();
        Self { runs, columns: runs.iter().map(column).collect(), rows }
    }

    pub fn claim(path: &Path) -> Result<OutFolder, FolderError> {
        OutFolder::claim(path, &[PAGE, TABLE])
    }

    /// Writes both forms, and returns their paths within the folder.
    pub fn write(&self, out: &OutFolder) -> Result<[PathBuf; 2]> {
        out.write(PAGE, self.html(out.path())?)?;
        out.write(TABLE, self.markdown())?;
        Ok([PAGE.into(), TABLE.into()])
    }

    fn standards(&self) -> impl Iterator<Item = Standard> {
        let verdicts = || self.columns.iter().flat_map(|column| &column.report.checks);
        Standard::VARIANTS
            .iter()
            .copied()
            .filter(move |it| verdicts().any(|verdict| Standard::of(verdict) == *it))
    }

    pub fn markdown(&self) -> String {
        let row = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
        let head = |cells: Vec<String>| format!("{}\n|{}", row(cells.clone()), "---|".repeat(cells.len()));
        let mut lines = vec![format!("# Hosts against checks\n\n{LEGEND}\n")];
        let standards = self.standards().map(|standard| standard.to_string());
        lines.push(head(
            ["host".into(), "browser".into()]
                .into_iter()
                .chain(standards)
                .chain(["all checks".into()])
                .collect(),
        ));
        for column in &self.columns {
            let start = [markdown(&column.title), markdown(&column.report.run.browser)];
            let scores = self.standards().map(|standard| column.score(standard));
            lines.push(row(start.into_iter().chain(scores).chain([column.tally()]).collect()));
        }
        for (family, checks) in families(self.rows.iter().copied(), |verdict| &verdict.id) {
            lines.push(format!("\n## {}\n", markdown(family)));
            let titles = self.columns.iter().map(|column| markdown(&column.title));
            lines.push(head(["check".into(), "level".into()].into_iter().chain(titles).collect()));
            for check in checks {
                let cells = self.columns.iter().map(|column| match column.verdicts.get(&check.key()) {
                    Some(verdict) => {
                        let cause =
                            column.report.cause_of(verdict).map(|cause| format!(", because of {}", cause.id));
                        let text =
                            format!("{}{}", verdict.qualified(verdict.ending()), cause.unwrap_or_default());
                        format!("{}{}", mark(verdict.status), markdown(&text))
                    }
                    None => "not run".into(),
                });
                lines.push(row([markdown(&check.key()), Standard::level(check)]
                    .into_iter()
                    .chain(cells)
                    .collect()));
            }
        }
        lines.join("\n") + "\n"
    }

    /// `out` is the folder that the page will be in, from which its links to the runs' reports start.
    pub fn html(&self, out: &Path) -> Result<String> {
        let hosts = self.columns.iter().map(|column| {
            context! {
                title => &column.title,
                report => column.link_from(out),
                browser => &column.report.run.browser,
                started => column.report.run.started.split('T').next(),
                tally => column.tally(),
                scores => Value::from_iter(self.standards().map(|standard| column.score(standard))),
            }
        });
        let families = families(self.rows.iter().copied(), |verdict| &verdict.id).into_iter().map(|(name, checks)| {
            context! { name, checks => Value::from_iter(checks.into_iter().map(|check| self.html_row(check))) }
        });
        let contents = context! {
            legend => LEGEND,
            gallery => gallery::of(self.runs, &Vec::from_iter(self.columns.iter().map(|it| it.title.as_str()))),
            hosts => Value::from_iter(hosts),
            families => Value::from_iter(families),
            standards => Value::from_iter(self.standards().map(|standard| standard.to_string())),
        };
        template::render(&template::MATRIX, contents)
    }

    fn html_row(&self, check: &Verdict) -> Value {
        let cells = self.columns.iter().map(|column| {
            column.verdicts.get(&check.key()).map(|verdict| {
                context! {
                    status => verdict.status.to_string(),
                    proof => verdict.lesser_proof().map(|proof| proof.to_string()),
                    cases => list_cases(&verdict.ending().cases),
                    observed => text::cut(&verdict.observed, 400),
                    cause => column.report.cause_of(verdict).map(Verdict::key),
                }
            })
        });
        context! {
            key => check.key(),
            level => Standard::level(check),
            standard => Standard::of(check).to_string(),
            security => check.is_security(),
            requirement => &check.requirement,
            spec => template::link(check.spec.as_deref()),
            cells => Value::from_iter(cells),
        }
    }
}

impl Column<'_> {
    fn score(&self, standard: Standard) -> String {
        let of_standard = self.report.checks.iter().filter(|verdict| Standard::of(verdict) == standard);
        let having = |status| of_standard.clone().filter(|verdict| verdict.status == status).count();
        let lesser = lesser_proofs(of_standard.clone().filter(|verdict| verdict.status == Status::Pass));
        format!("{}{lesser} of {}", having(Status::Pass), having(Status::Pass) + having(Status::Fail))
    }

    /// Says how many of the failures are not findings of their own.
    fn tally(&self) -> String {
        let failures = self.report.checks.iter().filter(|verdict| verdict.status == Status::Fail);
        match failures.filter(|verdict| self.report.cause_of(verdict).is_some()).count() {
            0 => self.report.tally(),
            followers => format!(
                "{}; {followers} of the failures only follow from another failure",
                self.report.tally()
            ),
        }
    }

    /// The run's report.html, if it was kept. Relative, so that the folders can be moved together.
    fn link_from(&self, out: &Path) -> Option<String> {
        let out = Url::from_directory_path(out.canonicalize().ok()?).ok()?;
        let report = Url::from_file_path(self.folder.join("report.html").canonicalize().ok()?).ok()?;
        // The dot keeps a folder's name from being read as a scheme.
        Some(format!("./{}", out.make_relative(&report)?))
    }
}

fn mark(status: Status) -> &'static str {
    match status {
        Status::Pass => "✅ ",
        Status::Fail => "❌ ",
        Status::Inconclusive | Status::Error => "⚠️ ",
        Status::Unsupported | Status::Skipped => "",
    }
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
