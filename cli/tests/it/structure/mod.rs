//! Keeps the code in layers: crates use only the crates below them, and no module imports one that imports it.

mod cycles;
mod modules;

use std::fs;
use std::path::{Path, PathBuf};

use rstest::rstest;

use self::modules::Modules;
use crate::support::repository;

/// Each crate's folder, and the folders of the crates that it may use.
const CRATES: [(&str, &[&str]); 8] = [
    ("inline-js", &[]),
    ("mock-llm", &[]),
    ("evidence", &["inline-js"]),
    ("fixtures", &["inline-js"]),
    ("reference-host", &["inline-js"]),
    ("harness", &["evidence", "fixtures", "mock-llm"]),
    ("scenarios", &["evidence", "fixtures", "harness"]),
    ("cli", &["evidence", "fixtures", "harness", "mock-llm", "reference-host", "scenarios"]),
];

fn manifest(folder: &str) -> toml::Table {
    let text = fs::read_to_string(repository(&format!("{folder}/Cargo.toml"))).expect("a manifest");
    text.parse().expect("valid TOML")
}

#[test]
fn every_crate_has_a_rule() {
    let mut folders = CRATES.map(|(folder, _)| folder);
    folders.sort_unstable();
    assert_eq!(manifest(".")["workspace"]["members"], toml::Value::from(folders.to_vec()));
}

#[test]
fn crates_use_only_the_crates_that_they_may() {
    for (folder, allowed) in CRATES {
        let manifest = manifest(folder);
        let tables = ["dependencies", "dev-dependencies", "build-dependencies"];
        let names =
            tables.iter().filter_map(|table| manifest.get(*table)?.as_table()).flat_map(|it| it.keys());
        for used in names.filter_map(|name| name.strip_prefix("hostproof-")) {
            assert!(allowed.contains(&used), "{folder}/ uses {used}/, and may use only {allowed:?}");
        }
    }
}

#[test]
fn no_module_imports_one_that_imports_it() {
    let of_crate = |(folder, _): (&str, _)| {
        let root = if folder == "cli" { "main.rs" } else { "lib.rs" };
        let modules = Modules::read(Path::new(&repository(&format!("{folder}/src/{root}"))));
        Vec::from_iter(cycles::find(&modules).iter().map(|cycle| format!("in {folder}/: {cycle}")))
    };
    let found = CRATES.map(of_crate).concat();
    assert!(found.is_empty(), "move what both sides need into a module below them:\n{}", found.join("\n"));
}

#[rstest]
#[case::imports(
    "mod a { use crate::b::B; pub struct A; } mod b { use super::a::A; pub struct B; }",
    "a -> b -> a"
)]
#[case::path_in_a_macro(
    "mod a { pub fn f() { dbg!(crate::b::f()); } } mod b { pub fn f() { crate::a::f() } }",
    "a -> b -> a"
)]
#[case::through_the_parent(
    "mod p { pub use a::A; pub use b::*; mod a { use super::B; pub struct A; } mod b { use super::A; pub struct B; } }",
    "p::a -> p::b -> p::a"
)]
#[case::from_a_child(
    "mod a { mod inner { use crate::b; } } mod b { use crate::c; } mod c { use crate::a; }",
    "a -> b -> c -> a"
)]
#[case::parents_own_item("mod p { use a::A; pub struct P; mod a { use super::P; pub struct A; } }", "")]
#[case::only_in_tests("mod a { use crate::b; } mod b { #[cfg(test)] mod tests { use crate::a; } }", "")]
fn a_cycle_is_named(#[case] source: &str, #[case] cycle: &str) {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("lib.rs");
    fs::write(&root, source).unwrap();
    let found = cycles::find(&Modules::read(&root));
    assert_eq!(String::from_iter(found.iter().filter_map(|cycle| cycle.lines().next())), cycle);
}

/// A check says what must hold. Waiting is for the stories and the stage, and raw JSON for the checks of the wire.
#[rstest]
fn a_check_neither_waits_by_itself_nor_reads_raw_json(
    #[files("../scenarios/src/checks/**/*.rs")] file: PathBuf,
) {
    let source = fs::read_to_string(&file).unwrap();
    let raw = (!file.ends_with("wire/shapes.rs")).then_some(".raw()");
    for word in ["Within", "Duration", "until(", "sleep", "journal()"].into_iter().chain(raw) {
        assert!(!source.contains(word), "move what uses `{word}` into scenarios/src/stories");
    }
}
