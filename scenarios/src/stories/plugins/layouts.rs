//! Packages with components in the wrong place, of the wrong kind or of an unknown type, installed together.

use hostproof_fixtures::plugin::{Package, Part};

use super::installation::{need, try_out};
use super::observation::Observation;
use super::support::EVERYTHING;
use crate::prelude::*;

pub struct Layouts {
    pub seen: Observation,
    pub misplaced: Vec<Package>,
    pub of_wrong_kind: Vec<Package>,
    pub with_unknown: Vec<Package>,
}

pub async fn layouts(stage: &Stage) -> Outcome<Layouts> {
    need(stage, EVERYTHING).await?;
    let (misplaced, of_wrong_kind, with_unknown) = (misplaced(), of_wrong_kind(), with_unknown());
    let packages = Vec::from_iter([&misplaced, &of_wrong_kind, &with_unknown].into_iter().flatten());
    Ok(Layouts { seen: try_out(stage, &packages).await?, misplaced, of_wrong_kind, with_unknown })
}

fn servers_in(file: &'static str) -> [Part; 2] {
    [Part::stdio("stdio server"), Part::http("http server")].map(|server| server.declared_in(file).left_out())
}

fn skill_in(folder: &str) -> Part {
    Part::skill("skill").at(&format!("{folder}/<name>/SKILL.md")).left_out()
}

/// A host may look elsewhere only if it finds no `mcp.json`, so the first two packages have none.
fn misplaced() -> Vec<Package> {
    vec![
        Package::empty("servers in plugin.json").with([Part::skill("skill")]).with(servers_in("plugin.json")),
        Package::empty("servers in .mcp.json").with([Part::skill("skill")]).with(servers_in(".mcp.json")),
        Package::complete("paths in plugin.json")
            .manifest("skills", "./other-skills")
            .manifest("mcpServers", "./other.json")
            .with([skill_in("other-skills")])
            .with(servers_in("other.json")),
    ]
}

fn of_wrong_kind() -> Vec<Package> {
    vec![
        Package::empty("skills is a file")
            .file("skills", "No folder.\n")
            .with([Part::stdio("stdio server"), Part::http("http server")]),
        Package::empty("mcp.json is a folder").subfolder("mcp.json").with([Part::skill("skill")]),
        Package::complete("other things in skills")
            .file("skills/README.md", "No skill.\n")
            .subfolder("skills/odd/SKILL.md"),
    ]
}

/// The types are made up, since a host may support hooks, commands or agents as an extension of its own.
fn with_unknown() -> Vec<Package> {
    vec![
        Package::complete("unknown component types")
            .file("gadgets.json", "Not JSON.\n")
            .file("gadgets/one/GADGET.md", "---\nunclosed: [\n"),
        Package::complete("another client's folder")
            .with([skill_in("test.hostproof.client/skills")])
            .with(servers_in("test.hostproof.client/mcp.json")),
    ]
}
