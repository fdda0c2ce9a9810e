//! One host's folder in the site: its page, its badge, and the evidence that its cells lead to.

use anyhow::Result;
use minijinja::{Value, context};

use super::column::Column;
use super::standard::Standard;
use crate::report::layout::{JOURNAL, PAGE, REPORT, SCREENSHOTS};
use crate::report::{OutFolder, not_run, page, provenance, read, template};
use crate::text;
use crate::verdict::{Status, Verdict};

pub(super) const HOSTS: &str = "hosts";

pub(super) fn write(column: &Column, standards: &[Standard], out: &OutFolder) -> Result<()> {
    let (run, folder) = (column.run, format!("{HOSTS}/{}", column.slug));
    std::fs::create_dir_all(out.path().join(&folder).join(SCREENSHOTS))?;
    let write = |name: &str, contents: &[u8]| out.write(&format!("{folder}/{name}"), contents);
    write("index.html", html(column, standards)?.as_bytes())?;
    write("badge.svg", badge(column).as_bytes())?;
    // A run may come from anywhere, so its page is made anew and not copied.
    write(PAGE, page::render(&run.report, &run.report.judge(), &run.folder)?.as_bytes())?;
    write(REPORT, &serde_json::to_vec_pretty(&run.report)?)?;
    let pictures = run.files(SCREENSHOTS).into_iter().filter(|path| path.ends_with(".png"));
    for path in pictures.chain([JOURNAL.into()]) {
        if let Some(file) = read::file_inside(&run.folder, &path) {
            std::fs::copy(file, out.path().join(&folder).join(path))?;
        }
    }
    Ok(())
}

pub(super) fn html(column: &Column, standards: &[Standard]) -> Result<String> {
    let report = column.report;
    let is_finding =
        |verdict: &&Verdict| verdict.status >= Status::Inconclusive && report.cause_of(verdict).is_none();
    let groups = standards.iter().filter(|standard| column.of(**standard).next().is_some()).map(|&standard| {
        let findings = column.of(standard).filter(is_finding).map(|verdict| finding(column, verdict));
        context! { name => standard.to_string(), score => column.score(standard), findings => Value::from_iter(findings) }
    });
    let untried = not_run(report).into_iter().map(|group| {
        let keys = Value::from_iter(group.checks.iter().map(|verdict| verdict.key()));
        context! { status => group.status.to_string(), why => group.why, keys }
    });
    // The site does not carry what `hostproof reproduce` needs, so the command is the way to repeat the run.
    let facts =
        provenance(report).into_iter().filter(|(name, _)| !["About", "Reproduce"].contains(&name.as_str()));
    let contents = context! {
        title => &column.title,
        about => &report.host.about,
        guided => report.run.guided,
        tally => column.tally(),
        broken => report.run.broken.as_deref(),
        groups => Value::from_iter(groups),
        untried => Value::from_iter(untried),
        left_out => report.run.unselected + report.run.unreached.len(),
        provenance => Value::from_iter(facts.map(|(name, value)| context! { name, value })),
    };
    template::render(&template::HOST, contents)
}

fn finding(column: &Column, verdict: &Verdict) -> Value {
    let report = column.report;
    let follows = |other: &&Verdict| report.cause_of(other).is_some_and(|cause| std::ptr::eq(cause, verdict));
    context! {
        key => verdict.key(),
        status => verdict.status.to_string(),
        proof => verdict.lesser_proof().map(|proof| proof.to_string()),
        security => verdict.is_security(),
        requirement => &verdict.requirement,
        observed => text::cut(&verdict.observed, 400),
        reason => column.reason(verdict),
        followers => Value::from_iter(report.checks.iter().filter(follows).map(Verdict::key)),
    }
}

/// It counts the released musts, and says how many of them had no verdict, so that a host is not green for doing little.
fn badge(column: &Column) -> String {
    /// Near enough for Verdana at 11 px. `textLength` makes any other font fit.
    const LETTER: usize = 7;
    const PADDING: usize = 12;
    let [passed, failed] =
        [Status::Pass, Status::Fail].map(|status| column.count(Standard::ReleasedMust, status));
    let (run, unjudged) = (&column.report.run, column.of(Standard::ReleasedMust).count() - passed - failed);
    let remarks = [
        (unjudged > 0).then(|| format!(", {unjudged} not judged")),
        run.guided.then(|| ", guided".into()),
        (!column.report.covers_every_check()).then(|| ", part of a run".into()),
    ];
    let colour = match () {
        () if failed > 0 => "#c2202c",
        () if passed == 0 || remarks.iter().any(Option::is_some) => "#59626f",
        () => "#17753a",
    };
    let label = "hostproof musts";
    let said =
        format!("{passed} of {} pass{}", passed + failed, String::from_iter(remarks.into_iter().flatten()));
    let [left, right] = [label, &said].map(|text| text.len() * LETTER);
    let (split, width) = (left + PADDING, left + right + 2 * PADDING);
    let (first, second) = (PADDING / 2, split + PADDING / 2);
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="20" role="img" aria-label="{label}: {said}">
<rect width="{width}" height="20" rx="3" fill="{colour}"/><rect width="{split}" height="20" rx="3" fill="#333a45"/>
<g fill="#fff" font-family="Verdana, sans-serif" font-size="11">
<text x="{first}" y="14" textLength="{left}">{label}</text><text x="{second}" y="14" textLength="{right}">{said}</text>
</g></svg>
"##
    )
}
