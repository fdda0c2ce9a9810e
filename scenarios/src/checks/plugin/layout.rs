//! Where a host looks for components, and what it does with everything else in a package.

use super::prelude::*;
use crate::stories::plugins::layouts::layouts;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("plugin-layout")
            .check(&FIXED_LOCATIONS, fixed_locations)
            .check(&WRONG_KIND, wrong_kind)
            .check(&UNKNOWN_COMPONENTS, unknown_components),
    ]
}

const FIXED_LOCATIONS: Check = Check {
    id: "plugin/fixed-locations",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "61-fixed-locations",
    requirement: "Skills come from skills/ and servers from mcp.json, and from nowhere else.",
    expected: "nothing loads from plugin.json, from .mcp.json or from a path that plugin.json names; the \
        rest of each package does",
    method: "Installs one package for each of these. Every misplaced skill and server would work.",
    fix: "for a package with an Agent Plugins manifest, turn off the locations and manifest fields of other \
        plugin formats",
    since: 3,
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn fixed_locations(stage: &Stage) -> Outcome {
    let tried = stage.shared(layouts).await?;
    Ok(cases(tried.seen.packages(&tried.misplaced)))
}

const WRONG_KIND: Check = Check {
    id: "plugin/wrong-kind",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "62-missing-locations",
    requirement: "A file where a folder belongs, or a folder where a file belongs, does not stop the other \
        components.",
    expected: "all valid skills and servers of each package load",
    method: "In one package skills is a file, and in one mcp.json is a folder. A third has a file in skills/, \
        and a folder that is named SKILL.md.",
    fix: "check the kind of each location, and go on without that component if it is wrong",
    since: 3,
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn wrong_kind(stage: &Stage) -> Outcome {
    let tried = stage.shared(layouts).await?;
    Ok(cases(tried.seen.packages(&tried.of_wrong_kind)))
}

const UNKNOWN_COMPONENTS: Check = Check {
    id: "plugin/unknown-components",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "113-unsupported-components-and-failures",
    requirement: "Component types that the host does not know, and the folders of other clients, are ignored.",
    expected: "the package loads like a plain one, and nothing loads from the other client's folder",
    method: "One package has malformed files of a made-up type. One has a working skill and servers in the \
        extension folder of a made-up client.",
    fix: "read only plugin.json, skills/, mcp.json and the folder of your own namespace",
    since: 3,
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn unknown_components(stage: &Stage) -> Outcome {
    let tried = stage.shared(layouts).await?;
    Ok(cases(tried.seen.packages(&tried.with_unknown)))
}
