//! Wrong ways to find the parts of a package.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::plugins::rules::{Rules, read_manifest};
use crate::plugins::{Package, servers, skills};

pub fn contain_by_prefix(rules: &mut Rules) {
    rules.resolve = resolve_by_prefix;
    rules.working_folder = |package, cwd| {
        servers::working_folder(package, cwd).or_else(|error| {
            let cwd = cwd.filter(|cwd| cwd.starts_with(['.', '$'])).ok_or(error)?;
            resolve_by_prefix(&package.root, Path::new(&servers::expand(package, cwd)))
        })
    };
}

fn resolve_by_prefix(root: &Path, path: &Path) -> Result<PathBuf> {
    let resolved = root.join(path).canonicalize()?;
    ensure!(resolved.to_string_lossy().starts_with(&*root.to_string_lossy()), "it leads outside");
    Ok(resolved)
}

pub fn read_other_formats(rules: &mut Rules) {
    rules.find_skills = |package| {
        skills::discover(
            package,
            package.manifest.fields.get("skills").and_then(Value::as_str).unwrap_or("skills"),
        )
    };
    rules.find_servers = |package| match package.manifest.fields.get("mcpServers") {
        Some(Value::Object(entries)) => servers::of_entries(package, entries),
        Some(Value::String(file)) => servers::read(package, file),
        _ if package.root.join("mcp.json").exists() => servers::read(package, "mcp.json"),
        _ => servers::read(package, ".mcp.json"),
    };
}

pub fn search_every_folder(rules: &mut Rules) {
    rules.find_skills = |package| in_every_folder(package, "skills", skills::discover);
    rules.find_servers = |package| in_every_folder(package, "mcp.json", servers::read);
}

fn in_every_folder<T>(
    package: &Package,
    name: &str,
    find: fn(&Package, &str) -> Result<Vec<T>>,
) -> Result<Vec<T>> {
    let mut found = find(package, name)?;
    for folder in skills::child_folders(&package.root)? {
        found.extend(find(package, &folder.join(name).to_string_lossy())?);
    }
    Ok(found)
}

pub fn refuse_unknown_files(rules: &mut Rules) {
    rules.read_manifest = |rules, root| {
        for child in fs::read_dir(root)? {
            let name = child?.file_name();
            ensure!(!name.to_string_lossy().starts_with("gadgets"), "it has a component of an unknown type");
        }
        read_manifest(rules, root)
    }
}

pub fn refuse_wrong_kinds(rules: &mut Rules) {
    rules.or_no_skills = |skills| skills;
    rules.or_no_servers = |servers| servers;
    rules.skill_folders = |parent| {
        let read = |child: std::io::Result<fs::DirEntry>| {
            let folder = child?.path();
            fs::read(folder.join("SKILL.md")).map(|_| folder)
        };
        fs::read_dir(parent)?.map(read).collect()
    };
}
