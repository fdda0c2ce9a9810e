//! matrix.json: the matrix for other programs.

use serde_json::{Map, Value, json};

use super::column::Column;
use super::host_page::HOSTS;
use super::standard::Standard;
use crate::verdict::{Status, Verdict};

const FORMAT: u32 = 1;

pub(super) fn of(columns: &[Column], rows: &[&Verdict], standards: &[Standard]) -> Value {
    let host = |column: &Column| {
        let (host, run) = (&column.report.host, &column.report.run);
        let counts = |standard| {
            Map::from_iter(Status::SHOWN.map(|it| (it.to_string(), column.count(standard, it).into())))
        };
        json!({
            "id": column.slug,
            "name": host.name,
            "version": host.version,
            "set": host.set,
            "guided": run.guided,
            "complete": column.report.is_whole(),
            "browser": run.browser,
            "started": run.started,
            "catalogue": column.report.catalogue(),
            "command": run.reproduce,
            "folder": format!("{HOSTS}/{}", column.slug),
            "counts": Map::from_iter(standards.iter().map(|&standard| (standard.to_string(), counts(standard).into()))),
        })
    };
    let check = |row: &&Verdict| {
        let cells = columns.iter().filter_map(|column| {
            let verdict = *column.verdicts.get(&row.key())?;
            let cell = json!({
                "status": verdict.status,
                "proof": verdict.proof,
                "cases": verdict.ending().cases,
                "because": column.report.cause_of(verdict).map(Verdict::key),
                "reason": column.reason(verdict),
            });
            Some((column.slug.clone(), cell))
        });
        json!({
            "id": row.key(),
            "level": row.level,
            "standard": Standard::of(row).to_string(),
            "security": row.is_security(),
            "requirement": row.requirement,
            "spec": row.spec,
            "verdicts": Map::from_iter(cells),
        })
    };
    json!({ "format": FORMAT, "hosts": Vec::from_iter(columns.iter().map(host)), "checks": Vec::from_iter(rows.iter().map(check)) })
}
