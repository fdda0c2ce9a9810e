//! Finds the files and folders that a profile names, and those that its scripts name in turn.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::commands::programs;
use crate::profile::Loaded;
use crate::source::{patches_in, path_at_start};

/// `{{ profile_dir }}` or `profile_dir ~ "`, after which a path goes on, or any other use of the name.
static PROFILE_DIR: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"\{[{%][^}]*?\bprofile_dir\b(\s*-?\}\}|\s*~\s*["'])?"#).ok());
static VARIABLE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\{\{\s*vars\.(\w+)\s*\}\}").ok());
static RELATIVE_PATH: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"["'`](\.\.?/[^"'`\s]+)["'`]"#).ok());

/// Code and pages. Other files that a script names, such as its settings, are too likely to hold secrets.
const SCRIPTS: [&str; 11] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "tsx", "html", "css", "sh", "py"];

/// Each path is absolute, and has no `.` or `..` in it.
#[derive(Default)]
pub struct Named {
    /// Folders that must exist, though only their patches are read.
    pub patch_folders: BTreeSet<PathBuf>,
    pub patches: BTreeSet<PathBuf>,
    /// What is named from the profile's folder.
    pub paths: BTreeSet<PathBuf>,
    /// Those of them that a program runs in.
    pub working_folders: BTreeSet<PathBuf>,
    /// What is named by an absolute path, and so would not be found in a copy.
    pub elsewhere: BTreeSet<PathBuf>,
}

pub fn by_profile(loaded: &Loaded) -> Named {
    let mut named = Named::default();
    for folder in loaded.profile.source.values().filter_map(|source| source.patches.as_ref()) {
        let path = tidy(&loaded.dir.join(folder));
        if Path::new(folder).is_absolute() {
            named.elsewhere.insert(path);
        } else {
            named.patches.extend(patches_in(&path).unwrap_or_default());
            named.patch_folders.insert(path);
        }
    }
    each_text(&serde_json::to_value(&loaded.profile).unwrap_or_default(), &mut |text| {
        named.paths.extend(after_profile_dir(loaded, &with_variables(loaded, text)));
    });
    let stub_folders = loaded.profile.stubs.iter().filter_map(|stub| stub.folder.as_ref());
    named
        .paths
        .extend(stub_folders.filter_map(|folder| existing(&loaded.dir, &with_variables(loaded, folder))));
    for program in programs(&loaded.profile) {
        let words = Vec::from_iter(program.words.iter().map(|word| with_variables(loaded, word)));
        let cwd = program.cwd.map(|cwd| with_variables(loaded, cwd));
        let absolute = words.iter().chain(&cwd).map(Path::new).filter(|path| path.is_absolute());
        named.elsewhere.extend(absolute.map(tidy).filter(|path| path.exists()));
        let file = words.first().filter(|program| program.contains('/'));
        named.paths.extend(file.and_then(|file| existing(&loaded.dir, file)));
        let folder =
            cwd.and_then(|cwd| existing(&loaded.dir, &cwd).or(after_profile_dir(loaded, &cwd).pop()));
        if let Some(folder) = folder {
            named
                .paths
                .extend(words.iter().filter_map(|word| existing(&folder, word)).filter(|it| it.is_file()));
            named.paths.insert(folder.clone());
            named.working_folders.insert(folder);
        }
    }
    named
}

/// The scripts and pages that the script `file` names by a quoted path starting with `./` or `../`.
pub fn by_script(file: &Path, contents: &[u8]) -> Vec<PathBuf> {
    let is_script =
        |path: &Path| path.extension().is_some_and(|end| SCRIPTS.iter().any(|known| end == *known));
    let Some(folder) = file.parent().filter(|_| is_script(file)) else { return Vec::new() };
    let text = String::from_utf8_lossy(contents);
    let quoted = RELATIVE_PATH.iter().flat_map(|pattern| pattern.captures_iter(&text));
    quoted
        .filter_map(|found| existing(folder, &found[1]))
        .filter(|it| is_script(it) && it.is_file())
        .collect()
}

fn each_text(value: &Value, visit: &mut impl FnMut(&str)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter().for_each(|item| each_text(item, visit)),
        Value::Object(fields) => fields.values().for_each(|field| each_text(field, visit)),
        _ => {}
    }
}

fn with_variables(loaded: &Loaded, template: &str) -> String {
    let value = |found: &Captures| loaded.profile.vars.get(&found[1]).cloned().unwrap_or_default();
    VARIABLE.as_ref().map_or(template.into(), |pattern| pattern.replace_all(template, value).into_owned())
}

fn after_profile_dir(loaded: &Loaded, template: &str) -> Vec<PathBuf> {
    let uses = PROFILE_DIR.iter().flat_map(|pattern| pattern.captures_iter(template));
    let paths = uses.filter_map(|found| {
        let rest = found.get(1).and_then(|end| template.get(end.end()..)).unwrap_or_default();
        // If the path goes on with a value that only the run knows, the folder before that value is named.
        let folder = || rest.split_once("{{")?.0.rsplit_once('/').map(|(folder, _)| folder);
        path_at_start(&loaded.dir, rest).or_else(|| path_at_start(&loaded.dir, folder()?))
    });
    paths.map(|path| tidy(&path)).collect()
}

fn existing(folder: &Path, relative: &str) -> Option<PathBuf> {
    Some(tidy(&folder.join(relative))).filter(|path| Path::new(relative).is_relative() && path.exists())
}

fn tidy(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut tidy, component| {
        match component {
            Component::ParentDir => _ = tidy.pop(),
            other => tidy.push(other),
        }
        tidy
    })
}
