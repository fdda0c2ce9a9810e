//! Hosts against checks, as a page and as Markdown.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use minijinja::{Value, context};
use strum::VariantArray;

use crate::check::Level;
use crate::report::{FolderError, OutFolder, Report, StoredRun, families, grouped, template};
use crate::text::{self, markdown};
use crate::verdict::{Status, Verdict};

const PAGE: &str = "matrix.html";
const TABLE: &str = "matrix.md";

pub struct Matrix<'a> {
    columns: Vec<Column<'a>>,
    /// The first verdict seen for each check, which supplies its declaration.
    rows: Vec<&'a Verdict>,
}

struct Column<'a> {
    title: String,
    report: &'a Report,
    verdicts: HashMap<String, &'a Verdict>,
}

impl<'a> Matrix<'a> {
    pub fn of(runs: &'a [StoredRun]) -> Self {
        let column = |run: &'a StoredRun| Column {
            title: title(run, runs),
            report: &run.report,
            verdicts: run.report.checks.iter().map(|verdict| (verdict.key(), verdict)).collect(),
        };
        let checks = grouped(runs.iter().flat_map(|run| &run.report.checks), |verdict| verdict.key());
        let rows = checks.into_iter().filter_map(|(_, verdicts)| verdicts.first().copied()).collect();
        Self { columns: runs.iter().map(column).collect(), rows }
    }

    pub fn claim(path: &Path) -> Result<OutFolder, FolderError> {
        OutFolder::claim(path, &[PAGE, TABLE])
    }

    /// Writes both forms, and returns their paths within the folder.
    pub fn write(&self, out: &OutFolder) -> Result<[PathBuf; 2]> {
        out.write(PAGE, self.html()?)?;
        out.write(TABLE, self.markdown())?;
        Ok([PAGE.into(), TABLE.into()])
    }

    fn levels(&self) -> impl Iterator<Item = Level> {
        Level::VARIANTS.iter().copied().filter(|level| self.rows.iter().any(|row| row.level == *level))
    }

    pub fn markdown(&self) -> String {
        let row = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
        let head = |cells: Vec<String>| format!("{}\n|{}", row(cells.clone()), "---|".repeat(cells.len()));
        let mut lines = vec![
            "# Hosts against checks\n".to_owned(),
            "Each level shows how many checks pass, of those that ended in `pass` or `fail`.\n".into(),
        ];
        let levels = self.levels().map(|level| level.to_string());
        lines.push(head(
            ["host".into(), "browser".into()]
                .into_iter()
                .chain(levels)
                .chain(["all checks".into()])
                .collect(),
        ));
        for column in &self.columns {
            let start = [markdown(&column.title), markdown(&column.report.run.browser)];
            let scores = self.levels().map(|level| column.score(level));
            lines.push(row(start.into_iter().chain(scores).chain([column.report.tally()]).collect()));
        }
        for (family, checks) in families(self.rows.iter().copied(), |verdict| &verdict.id) {
            lines.push(format!("\n## {}\n", markdown(family)));
            let titles = self.columns.iter().map(|column| markdown(&column.title));
            lines.push(head(["check".into(), "level".into()].into_iter().chain(titles).collect()));
            for check in checks {
                let cells = self.columns.iter().map(|column| match column.verdicts.get(&check.key()) {
                    Some(verdict) => {
                        format!("{}{}", mark(verdict.status), markdown(&verdict.ending().to_string()))
                    }
                    None => "not run".into(),
                });
                lines.push(row([markdown(&check.key()), check.level.to_string()]
                    .into_iter()
                    .chain(cells)
                    .collect()));
            }
        }
        lines.join("\n") + "\n"
    }

    pub fn html(&self) -> Result<String> {
        let hosts = self.columns.iter().map(|column| {
            context! {
                title => &column.title,
                browser => &column.report.run.browser,
                started => column.report.run.started.split('T').next(),
                tally => column.report.tally(),
                scores => Value::from_iter(self.levels().map(|level| column.score(level))),
            }
        });
        let families = families(self.rows.iter().copied(), |verdict| &verdict.id).into_iter().map(|(name, checks)| {
            context! { name, checks => Value::from_iter(checks.into_iter().map(|check| self.html_row(check))) }
        });
        let levels = Value::from_iter(self.levels().map(|level| level.to_string()));
        let contents =
            context! { hosts => Value::from_iter(hosts), families => Value::from_iter(families), levels };
        template::render(&template::MATRIX, contents)
    }

    fn html_row(&self, check: &Verdict) -> Value {
        let cells = self.columns.iter().map(|column| {
            column.verdicts.get(&check.key()).map(|verdict| {
                context! {
                    status => verdict.status.to_string(),
                    cases => Vec::from_iter(verdict.ending().cases).join(", "),
                    observed => text::cut(&verdict.observed, 400),
                }
            })
        });
        context! {
            key => check.key(),
            level => check.level.to_string(),
            requirement => &check.requirement,
            spec => template::link(check.spec.as_deref()),
            cells => Value::from_iter(cells),
        }
    }
}

impl Column<'_> {
    fn score(&self, level: Level) -> String {
        let having = |status| {
            self.report
                .checks
                .iter()
                .filter(|verdict| verdict.level == level && verdict.status == status)
                .count()
        };
        format!("{} of {}", having(Status::Pass), having(Status::Pass) + having(Status::Fail))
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
