//! Joins the shards of a divided run into the report that one run would have given.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;

use anyhow::{Context, Result, bail};

use crate::journal::{Entry, Seq};
use crate::report::digests::{self, Change};
use crate::report::layout::{BUNDLE, JOURNAL, LOGS, REPORT, SCREENSHOTS};
use crate::report::{Report, RunFolder, Shard, StoredRun};
use crate::text;
use crate::verdict::count_sightings;

/// All the shards of one run, in order.
pub struct Shards {
    runs: Vec<(Shard, StoredRun)>,
}

impl Shards {
    /// Refuses runs that are not exactly the shards of one run. Every error is the user's input.
    pub fn gather(runs: Vec<StoredRun>) -> Result<Self> {
        let mut shards = Vec::new();
        for run in runs {
            refuse_edited(&run)?;
            match run.report.run.shard.clone() {
                Some(shard) => shards.push((shard, run)),
                None => bail!("{} is not a shard; merge takes runs made with --shard I/N", run.name),
            }
        }
        shards.sort_by_key(|(shard, _)| shard.index);
        refuse_strangers(&shards)?;
        refuse_gaps(&shards)?;
        Ok(Self { runs: shards })
    }

    pub fn reports(&self) -> impl Iterator<Item = &Report> {
        self.runs.iter().map(|(_, run)| &run.report)
    }

    pub fn first(&self) -> Option<&StoredRun> {
        self.runs.first().map(|(_, run)| run)
    }

    /// Copies the journals, screenshots and logs into `folder`, and returns the report for the caller to write.
    pub fn join(&self, folder: &RunFolder) -> Result<Report> {
        let (first_shard, first) = self.runs.first().context("there is no shard to merge")?;
        let mut merged = Report { checks: Vec::new(), ..first.report.clone() };
        merged.run.notes.clear();
        let mut last_entry = 0;
        for (shard, run) in &self.runs {
            let mut report = run.report.clone();
            last_entry = adopt_journal(run, &mut report, last_entry, folder)?;
            adopt_screenshots(run, &mut report, folder)?;
            adopt_logs(shard, run, folder)?;
            absorb(&mut merged, shard, report);
        }
        let places: HashMap<_, _> = first_shard.selection.iter().zip(0..).collect();
        merged.checks.sort_by_cached_key(|verdict| places.get(&verdict.key()).copied().unwrap_or(usize::MAX));
        count_sightings(&mut merged.checks);
        merged.run.shard = None;
        merged.run.reproduce = merged.run.reproduce.replace(&format!(" --shard 1/{}", first_shard.count), "");
        let joined = format!(
            "Merged from {}; the duration is the sum of theirs.",
            text::count(first_shard.count, "shard")
        );
        merged.run.notes.push(joined);
        Ok(merged)
    }
}

/// What the shards of one run have in common. `None` where a shard could not know, having started nothing.
fn identity(shard: &Shard, report: &Report) -> [(&'static str, Option<String>); 12] {
    let (host, run) = (&report.host, &report.run);
    let known = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
    [
        ("host", Some(host.name.clone())),
        ("host version", known(&host.version)),
        ("--host", Some(run.shown_in.as_ref().map(|host| host.name.clone()).unwrap_or_default())),
        ("hostproof version", Some(run.hostproof.clone())),
        ("profile", Some(host.profile_sha256.clone())),
        ("lock", Some(host.lock_sha256.clone())),
        ("--set", Some(format!("{:?}", report.settings()))),
        ("pinned sources", known(&report.pins().join(", "))),
        ("browser", known(report.browser_name())),
        ("number of shards", Some(shard.count.to_string())),
        ("selection of checks", Some(shard.selection.join(" "))),
        (
            "--repeat",
            (report.is_whole()).then(|| run.repeat.as_ref().map_or(1, |repeat| repeat.times).to_string()),
        ),
    ]
}

/// The merged run gets new digests, which must not vouch for a shard that was edited.
fn refuse_edited(run: &StoredRun) -> Result<()> {
    let changes = digests::compare(&run.folder)?.into_iter().flat_map(|found| found.changes);
    // A CI job may hand on only some of a shard's files, and may keep its own log among them.
    let is_merged = |file: &str| {
        [REPORT, JOURNAL, SCREENSHOTS, LOGS, BUNDLE].iter().any(|ours| file.split('/').next() == Some(ours))
    };
    match changes.into_iter().find(|(file, change)| *change == Change::Edited && is_merged(file)) {
        Some((file, change)) => bail!("in {}, {}; run that shard again", run.name, change.describe(&file)),
        None => Ok(()),
    }
}

fn refuse_strangers(shards: &[(Shard, StoredRun)]) -> Result<()> {
    let mut first_seen = HashMap::new();
    for (shard, run) in shards {
        for (what, value) in identity(shard, &run.report) {
            let Some(value) = value else { continue };
            let (expected, name) = first_seen.entry(what).or_insert_with(|| (value.clone(), &run.name));
            if *expected != value {
                let [expected, value] = [&*expected, &value].map(|value| text::line(&text::cut(value, 80)));
                bail!(
                    "the shards differ in {what}: {name} has {expected}, and {} has {value}; \
                     merge only the shards of one run",
                    run.name
                );
            }
        }
    }
    Ok(())
}

fn refuse_gaps(shards: &[(Shard, StoredRun)]) -> Result<()> {
    let Some((Shard { count, selection, .. }, _)) = shards.first() else {
        bail!("there is no shard to merge")
    };
    let (mut indices, mut keys) = (BTreeMap::new(), HashSet::new());
    for (Shard { index, .. }, run) in shards {
        if !(1..=*count).contains(index) {
            bail!("{} is damaged: its report says that it is shard {index}/{count}", run.name);
        }
        if let Some(other) = indices.insert(index, &run.name) {
            bail!("shard {index}/{count} is given twice, as {other} and {}; name each once", run.name);
        }
        if let Some(twice) = run.report.checks.iter().find(|verdict| !keys.insert(verdict.key())) {
            bail!("{} is in two shards; merge only the shards of one run", text::line(&twice.key()));
        }
    }
    let missing = (1..=*count).filter(|index| !indices.contains_key(index));
    let missing: Vec<_> = missing.take(20).map(|index| format!("{index}/{count}")).collect();
    if !missing.is_empty() {
        bail!("missing shard {}; give merge the folder of every shard", missing.join(", "));
    }
    let all_finished = shards.iter().all(|(_, run)| run.report.is_whole());
    if let Some(lost) = selection.iter().find(|key| all_finished && !keys.contains(*key)) {
        bail!("no shard has a verdict for {}; run the shards again", text::line(lost));
    }
    Ok(())
}

/// Numbers this shard's entries and evidence on from `offset`, and returns the last number taken.
fn adopt_journal(run: &StoredRun, report: &mut Report, offset: Seq, folder: &RunFolder) -> Result<Seq> {
    let mut last = offset;
    let unreadable = run.each_entry(|mut entry: Entry| {
        entry.seq = entry.seq.saturating_add(offset);
        last = last.max(entry.seq);
        folder.adopt(&entry);
    })?;
    let cited = report.checks.iter_mut().flat_map(|verdict| {
        let sighted = verdict.sightings.iter_mut().flat_map(|sighting| &mut sighting.evidence);
        verdict.evidence.iter_mut().chain(&mut verdict.page_errors).chain(sighted)
    });
    for seq in cited {
        *seq = seq.saturating_add(offset);
        last = last.max(*seq);
    }
    report.run.notes.extend(match unreadable {
        None => Some("Its folder had no journal to merge.".into()),
        Some(0) => None,
        Some(lines) => Some(format!("{} of its journal could not be read.", text::count(lines, "line"))),
    });
    Ok(last)
}

fn adopt_screenshots(run: &StoredRun, report: &mut Report, folder: &RunFolder) -> Result<()> {
    let mut copies = HashMap::new();
    for relative in run.files("screenshots") {
        let Some(png) = run.screenshot(&relative) else { continue };
        let name = relative.trim_start_matches("screenshots/").trim_end_matches(".png");
        copies.insert(relative.clone(), folder.save_screenshot(name, &png)?);
    }
    for verdict in &mut report.checks {
        verdict.screenshot = verdict.screenshot.as_ref().and_then(|relative| copies.get(relative).cloned());
        verdict.filmstrip.retain_mut(|still| {
            copies.get(&still.screenshot).map(|copy| still.screenshot.clone_from(copy)).is_some()
        });
    }
    Ok(())
}

fn adopt_logs(shard: &Shard, run: &StoredRun, folder: &RunFolder) -> Result<()> {
    for relative in run.files("logs") {
        let copy =
            folder.logs().join(format!("shard-{}-{}", shard.index, relative.trim_start_matches("logs/")));
        fs::copy(run.folder.join(&relative), &copy)
            .with_context(|| format!("cannot write {}", copy.display()))?;
    }
    Ok(())
}

fn absorb(merged: &mut Report, shard: &Shard, report: Report) {
    let label = format!("{}/{}", shard.index, shard.count);
    if !report.is_whole() {
        let cause = format!("shard {label}: {}", report.run.broken.as_deref().unwrap_or("it did not finish"));
        let earlier = merged.run.broken.take().filter(|_| shard.index > 1);
        merged.run.broken = Some(Vec::from_iter(earlier.into_iter().chain([cause])).join("\n"));
        merged.complete = false;
    }
    merged.run.notes.extend(report.run.notes.iter().map(|note| format!("Shard {label}: {note}")));
    merged.checks.extend(report.checks);
    if shard.index == 1 {
        return;
    }
    merged.run.unreached.extend(report.run.unreached);
    merged.run.duration_ms = merged.run.duration_ms.saturating_add(report.run.duration_ms);
    if let (Some(all), Some(repeat)) = (&mut merged.run.repeat, report.run.repeat) {
        all.varied.extend(repeat.varied);
    }
    // Machines of one CI matrix can differ in these, and the report must not claim more than held on each.
    let pairs = [
        (&mut merged.host.version, report.host.version),
        (&mut merged.run.browser, report.run.browser),
        (&mut merged.run.platform, report.run.platform),
        (&mut merged.run.node, report.run.node),
        (&mut merged.run.isolation, report.run.isolation),
    ];
    for (all, own) in pairs.into_iter().filter(|(all, own)| !own.is_empty() && !all.contains(own.as_str())) {
        *all = if all.is_empty() { own } else { format!("{all}; in shard {label}: {own}") };
    }
}
