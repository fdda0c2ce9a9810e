//! Hosts against checks: a static site, a table in Markdown, and an export in JSON.

mod column;
mod export;
mod gallery;
mod host_page;
mod standard;

use std::path::{Path, PathBuf};

use anyhow::Result;
use minijinja::{Value, context};
use strum::VariantArray;

use self::column::Column;
use self::host_page::HOSTS;
use self::standard::Standard;
use crate::report::{FolderError, OutFolder, StoredRun, families, grouped, template};
use crate::text::{self, markdown};
use crate::verdict::{Status, Verdict, list_cases};

const PAGE: &str = "matrix.html";
/// The same page, under the name that a static server looks for.
const INDEX: &str = "index.html";
const TABLE: &str = "matrix.md";
const EXPORT: &str = "matrix.json";
const LEGEND: &str = "Each column shows how many checks pass, of those that ended in pass or fail. Only a released must \
    is required by a released specification: MCP Apps 2026-01-26, core MCP or Agent Plugins 1.0.0.";

pub struct Matrix<'a> {
    runs: &'a [StoredRun],
    columns: Vec<Column<'a>>,
    /// The first verdict seen for each check, which supplies its declaration.
    rows: Vec<&'a Verdict>,
}

impl<'a> Matrix<'a> {
    pub fn of(runs: &'a [StoredRun]) -> Self {
        let checks = grouped(runs.iter().flat_map(|run| &run.report.checks), |verdict| verdict.key());
        let rows = checks.into_iter().filter_map(|(_, verdicts)| verdicts.first().copied()).collect();
        Self { runs, columns: Column::all(runs), rows }
    }

    pub fn claim(path: &Path) -> Result<OutFolder, FolderError> {
        OutFolder::claim(path, &[PAGE, INDEX, TABLE, EXPORT, HOSTS])
    }

    /// Writes the site, and returns the paths of its page and its table within the folder.
    pub fn write(&self, out: &OutFolder) -> Result<[PathBuf; 2]> {
        let (standards, page) = (Vec::from_iter(self.standards()), self.html()?);
        self.columns.iter().try_for_each(|column| host_page::write(column, &standards, out))?;
        out.write(EXPORT, format!("{:#}\n", export::of(&self.columns, &self.rows, &standards)))?;
        [PAGE, INDEX].iter().try_for_each(|name| out.write(name, &page))?;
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

    pub fn html(&self) -> Result<String> {
        let hosts = self.columns.iter().map(|column| {
            context! {
                title => &column.title,
                folder => format!("{HOSTS}/{}", column.slug),
                guided => column.report.run.guided,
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

fn mark(status: Status) -> &'static str {
    match status {
        Status::Pass => "✅ ",
        Status::Fail => "❌ ",
        Status::Inconclusive | Status::Error => "⚠️ ",
        Status::Unsupported | Status::Skipped => "",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::sample::{self, assert_inert};

    #[test]
    fn a_hosts_page_keeps_hostile_text_as_text_and_its_folder_is_plain() {
        let runs = [(); 2].map(|()| StoredRun {
            report: sample::hostile(),
            folder: "run".into(),
            name: "run".into(),
        });
        let columns = Column::all(&runs);
        let page = host_page::html(&columns[0], Standard::VARIANTS).unwrap();
        assert_inert(&page);
        assert!(!page.contains("<img src"), "{page}");
        assert!(columns[0].slug.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-'));
        assert_eq!(columns[1].slug, format!("{}-2", columns[0].slug));
    }
}
