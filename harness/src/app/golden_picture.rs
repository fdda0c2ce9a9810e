//! Golden pictures: a view as it is known to look.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use hostproof_evidence::finding::{Finding, fail, pass};
use hostproof_evidence::report::write_whole;

use super::sight::{Look, Picture};

/// `None` if there is no such file.
pub(super) fn read(path: &Path) -> Result<Option<Picture>> {
    match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        png => Ok(Some(Picture::read(&png?).context("it is not a PNG picture")?)),
    }
}

/// Also returns the pictures that show what is wrong, each with its caption. The last is the one to see first.
pub(super) fn judge(
    path: &Path,
    look: &Look,
    tolerance: f64,
    update: bool,
) -> Result<(Finding, Vec<(&'static str, Picture)>)> {
    let known = read(path).with_context(|| format!("cannot use {}", path.display()))?;
    let seen = &look.picture;
    let share = known.as_ref().map(|known| {
        let (differing, all) = seen.count_differing(known);
        differing as f64 / all.max(1) as f64
    });
    let said = format!(
        "{:.2}% of the pixels differ, and {:.2}% may",
        share.unwrap_or(1.0) * 100.0,
        tolerance * 100.0
    );
    if share.is_some_and(|share| share <= tolerance) {
        return Ok((pass(said, look), Vec::new()));
    }
    if update {
        path.parent().map(std::fs::create_dir_all).transpose()?;
        write_whole(path, &seen.png()?).with_context(|| format!("cannot write {}", path.display()))?;
        return Ok((pass("the picture was recorded", look), Vec::new()));
    }
    let Some(known) = known else {
        let name = path.file_name().unwrap_or_default().display();
        let observed = format!("there is no {name} yet; add --update-golden to record it");
        return Ok((fail(observed, look), vec![("as seen", seen.clone())]));
    };
    let ((width, height), (known_width, known_height)) = (seen.size(), known.size());
    let sizes = format!("; the view is {width}×{height}, and was {known_width}×{known_height}");
    let finding = fail(said + if seen.size() == known.size() { "" } else { &sizes }, look);
    let difference = seen.difference(&known);
    Ok((
        finding,
        vec![("as recorded", known), ("as seen", seen.clone()), ("the difference, in red", difference)],
    ))
}
