//! `--update-baseline`: edits the file to match a run, and keeps all that a person wrote in it.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result, bail};
use toml_edit::{Array, DocumentMut, InlineTable, Item, RawString, TableLike, Value};

use super::file::{BaselineFile, FORMAT, Target, id_of};
use crate::report::{Report, write_whole};
use crate::verdict::{Ending, Status};

impl BaselineFile {
    /// Records the report's verdicts, leaves other checks' entries alone, and returns a line for each change.
    pub fn update(&mut self, report: &Report, target: &Target) -> Result<Vec<String>> {
        let (updated, changes) = self.edited(report, target)?;
        if updated.text != self.text {
            let folder = self.path.parent().map_or(Ok(()), std::fs::create_dir_all);
            folder
                .and_then(|()| write_whole(&self.path, updated.text.as_bytes()))
                .with_context(|| format!("cannot write the baseline {}", self.path.display()))?;
        }
        *self = updated;
        Ok(changes)
    }

    pub(super) fn edited(&self, report: &Report, target: &Target) -> Result<(Self, Vec<String>)> {
        refuse_unsound(report)?;
        let mut document: DocumentMut = self.text.parse()?;
        stamp(&mut document, report, target, self.text.is_empty());
        let mut changes = self.record_subjects(&mut document, report);
        for verdict in &report.checks {
            let (key, ending) = (verdict.key(), verdict.ending());
            let listed = self.baseline.expect.get(&key);
            let before = listed.map_or(Ending::PASS, |listed| listed.ending.clone());
            if ending == before {
                continue;
            }
            if ending.status == Status::Inconclusive
                && listed.is_none_or(|listed| listed.reason.trim().is_empty())
            {
                let entry = format!(r#"{key:?} = {{ status = "inconclusive", reason = "…" }}"#);
                changes.push(format!("{key}: inconclusive, so not recorded; to accept that, write {entry}"));
                continue;
            }
            match ending.status {
                Status::Pass => remove(&mut document, &key)?,
                _ => record(entries(&mut document)?, &key, &ending),
            }
            let before = listed.map_or("not listed".into(), |_| before.to_string());
            changes.push(format!("{key}: {before} -> {ending}"));
        }
        let ids: HashSet<_> = report.checks.iter().map(|verdict| verdict.id.as_str()).collect();
        let keys: HashSet<_> = report.checks.iter().map(|verdict| verdict.key()).collect();
        for key in self
            .baseline
            .expect
            .keys()
            .filter(|key| report.covers_every_check() && ids.contains(id_of(key)) && !keys.contains(*key))
        {
            remove(&mut document, key)?;
            changes.push(format!(
                "{key}: removed, because the check no longer runs for this tool, test or file"
            ));
        }
        let mut text = document.to_string();
        if self.text.contains("\r\n") {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        Ok((Self::parse(&self.path, text, target)?, changes))
    }

    /// A check that passes has no entry, so its subjects are listed apart. Returns a line for each that is dropped.
    fn record_subjects(&self, document: &mut DocumentMut, report: &Report) -> Vec<String> {
        let known = &self.baseline.subjects;
        let mut subjects: BTreeSet<_> = report.subjects().into_iter().map(String::from).collect();
        subjects.extend(known.iter().filter(|subject| !report.has_lost(subject)).cloned());
        if subjects != *known {
            set(document.as_table_mut(), "subjects", Array::from_iter(&subjects).into());
        }
        known
            .difference(&subjects)
            .map(|gone| format!("{gone}: removed, because the run no longer has this tool, test or file"))
            .collect()
    }
}

fn refuse_unsound(report: &Report) -> Result<()> {
    let cause = if !report.is_whole() {
        "the run did not finish"
    } else if report.checks.iter().any(|verdict| verdict.status == Status::Error) {
        "a check ended in error"
    } else if report.run.repeat.as_ref().is_some_and(|repeat| !repeat.varied.is_empty()) {
        "a check varied between repeats"
    } else if report.run.negative.is_some() {
        "a negative control fails on purpose"
    } else {
        return Ok(());
    };
    bail!("the baseline was not updated, because {cause}")
}

fn stamp(document: &mut DocumentMut, report: &Report, target: &Target, is_new: bool) {
    if is_new {
        set(document.as_table_mut(), "format", i64::from(FORMAT).into());
    }
    let written = document.get("catalogue").and_then(Item::as_integer);
    // `merge` may be given the shards of an older hostproof.
    let catalogue = i64::from(report.catalogue());
    // A partial run keeps the old catalogue, so that the new checks which it left out still do not gate.
    if (is_new || report.covers_every_check()) && written < Some(catalogue) {
        set(document.as_table_mut(), "catalogue", catalogue.into());
    }
    for (key, name) in [("host", target.host), ("browser", target.browser)] {
        if !name.is_empty() && !document.contains_key(key) {
            set(document.as_table_mut(), key, name.into());
        }
    }
    document.entry("expect").or_insert(toml_edit::table());
}

fn entries(document: &mut DocumentMut) -> Result<&mut dyn TableLike> {
    document.get_mut("expect").and_then(Item::as_table_like_mut).context("`expect` is not a table")
}

/// Sets a value, keeping the comments and spacing around the old one.
fn set(table: &mut dyn TableLike, key: &str, mut value: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => _ = table.insert(key, value.into()),
    }
}

fn record(entries: &mut dyn TableLike, key: &str, ending: &Ending) {
    let item = entries.entry(key).or_insert(InlineTable::new().into());
    let is_one_line = !item.to_string().contains('\n');
    if let Some(entry) = item.as_table_like_mut() {
        set(entry, "status", ending.status.to_string().into());
        match entry.get_mut("cases").and_then(Item::as_array_mut) {
            _ if ending.cases.is_empty() => _ = entry.remove("cases"),
            Some(cases) => edit_cases(cases, ending),
            None => set(entry, "cases", Array::from_iter(&ending.cases).into()),
        }
    }
    if let Some(entry) = item.as_inline_table_mut().filter(|_| is_one_line) {
        entry.fmt();
    }
}

/// Edits the list in place, for the sake of comments beside the cases that stay.
fn edit_cases(cases: &mut Array, ending: &Ending) {
    cases.retain(|case| case.as_str().is_some_and(|name| ending.cases.contains(name)));
    for name in &ending.cases {
        if !cases.iter().any(|case| case.as_str() == Some(name)) {
            cases.push(name);
        }
    }
    if !cases.to_string().contains('\n') {
        cases.fmt();
    }
}

/// Removes an entry with its reason. Comments above it may speak of its neighbours too, so they stay.
fn remove(document: &mut DocumentMut, key: &str) -> Result<()> {
    let entries = entries(document)?;
    let above = lines_above(entries, key);
    let next = entries.iter().map(|(name, _)| name).skip_while(|name| *name != key).nth(1).map(String::from);
    entries.remove(key);
    let below = next.as_ref().map(|next| lines_above(entries, next)).unwrap_or_default();
    let kept = match above.contains('#') {
        true => format!(
            "{}\n{}{below}",
            above.trim_end(),
            if below.starts_with(['\r', '\n']) { "" } else { "\n" }
        ),
        false if below.is_empty() => above,
        false => below,
    };
    match next {
        Some(next) => edit_decor(entries, &next, |decor| decor.set_prefix(kept)),
        None if kept.contains('#') => {
            let end = format!("{}\n{}", kept.trim_end(), document.trailing().as_str().unwrap_or_default());
            document.set_trailing(end);
        }
        None => {}
    }
    Ok(())
}

fn lines_above(entries: &mut dyn TableLike, key: &str) -> String {
    let mut prefix = String::new();
    edit_decor(entries, key, |decor| {
        prefix.push_str(decor.prefix().and_then(RawString::as_str).unwrap_or_default())
    });
    prefix
}

/// The lines above an entry belong to its key, or to its header when it is a table of its own.
fn edit_decor(entries: &mut dyn TableLike, key: &str, edit: impl FnOnce(&mut toml_edit::Decor)) {
    match entries.get_key_value_mut(key) {
        Some((_, Item::Table(table))) if !table.is_dotted() => edit(table.decor_mut()),
        Some((_, Item::Table(table))) => {
            if let Some((mut first, _)) = table.iter_mut().next() {
                edit(first.leaf_decor_mut());
            }
        }
        Some((mut key, _)) => edit(key.leaf_decor_mut()),
        None => {}
    }
}
