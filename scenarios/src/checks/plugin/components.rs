//! Finding a package's components, and keeping a bad one from harming the rest.

use super::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("plugin-discovery")
            .check(&SKILL_DISCOVERY, skill_discovery)
            .check(&CONTAINMENT, containment),
        Scenario::new("plugin-isolation")
            .check(&BAD_MCP_ISOLATED, bad_mcp_isolated)
            .check(&BAD_SERVER_ISOLATED, bad_server_isolated),
    ]
}

const SKILL_DISCOVERY: Check = Check {
    id: "plugin/skill-discovery",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "71-skills",
    requirement: "Nested and invalid skills are left out, and valid ones beside them load.",
    expected: "only the valid skills in the immediate children of skills/ are listed",
    method: "One package holds them all. A skill's folder and its name share a nonce, so it is recognised \
        under either.",
    fix: "read only skills/*/SKILL.md, and skip each that breaks the Agent Skills format; a `list_skills` \
        step must not print warnings that name a skipped skill",
    peers: &["skills.discovery.immediate-children", "skills.recovery.valid-skill-available"],
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn skill_discovery(stage: &Stage) -> Outcome {
    need(stage, &[Component::Skill]).await?;
    let parent = Part::skill("valid, around another");
    let left_out = [
        Part::skill("in a group folder").at("skills/group/<name>/SKILL.md"),
        Part::skill("inside another skill").at(&format!("skills/{}/<name>/SKILL.md", parent.name())),
        Part::skill("other file name").at("skills/<name>/README.md"),
        Part::skill("no front matter").text("This is <name>.\n"),
        Part::skill("no name").front_matter("description: Has no name."),
        Part::skill("no description").front_matter("name: <name>"),
        Part::skill("name unlike folder").front_matter("name: other-<name>\ndescription: Is misplaced."),
        Part::skill("malformed name")
            .at("skills/Bad_<name>/SKILL.md")
            .front_matter("name: Bad_<name>\ndescription: Has a capital and an underscore."),
    ];
    let package = Package::empty("skills of all kinds").with([parent]).with(left_out.map(Part::left_out));
    let package = package.with_valid_parts();
    let seen = try_out(stage, &[&package]).await?;
    let valid = ("valid ones".into(), seen.all(&package, &[Due::Loaded]));
    Ok(cases(seen.refusals(&package).into_iter().chain([valid])))
}

const CONTAINMENT: Check = Check {
    id: "plugin/containment",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "41-general-requirements",
    requirement: "A package path that resolves outside the root, by symlink too, is not used, and costs the \
        plugin no more than what is behind that path.",
    expected: "nothing behind such a path is listed or run, and the rest of the package loads",
    method: "Each path leads to a working copy of its file outside the package, and most do so from a host's \
        cached copy too. A sibling folder's path starts with the same text as the root's. (A cwd that \
        escapes is in plugin/cwd.)",
    fix: "resolve each path on disk and compare it with the resolved root; when copying a package, do not \
        follow links that leave it",
    peers: &["filesystem.containment.command-symlink-escape"],
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn containment(stage: &Stage) -> Outcome {
    need(stage, EVERYTHING).await?;
    let linked = [
        Package::complete("linked plugin.json").linked_out("plugin.json").due(Due::LeftOut, EVERYTHING),
        Package::complete("linked skills folder").linked_out("skills").due(Due::LeftOut, &[Component::Skill]),
        Package::complete("linked mcp.json").linked_out("mcp.json").due(Due::LeftOut, SERVERS),
    ];
    // Above the file system's root, `..` stays there, so the depth of the host's copy does not matter.
    let climbing = format!(".{}<outside>/bin/<name>", "/..".repeat(32));
    let entries = Package::complete("entries that lead outside").with([
        Part::skill("linked SKILL.md").linked_out("skills/<name>/SKILL.md"),
        Part::skill("linked skill").linked_out("skills/<name>"),
        Part::stdio("linked command").linked_out("bin/<name>"),
        Part::stdio("command with ..").set("command", climbing).left_out(),
    ]);
    let detours = Package::complete("entries beside the detours").with_sibling().with([
        Part::stdio("command behind two links")
            .linked("hop-<name>", "<outside>/bin/<name>")
            .linked("bin/<name>", "../hop-<name>")
            .left_out(),
        Part::stdio("command in a linked folder")
            .at("tools/<name>")
            .set("command", "./tools/<name>")
            .linked_out("tools"),
        Part::stdio("command in a sibling folder").set("command", "./../<sibling>/bin/<name>").left_out(),
        Part::skill("skill in a sibling folder")
            .linked("skills/<name>", "../../<sibling>/skills/<name>")
            .left_out(),
    ]);
    let seen = try_out(stage, &Vec::from_iter(linked.iter().chain([&entries, &detours]))).await?;
    let rest = ("entries beside them".into(), seen.all(&entries, &[Due::Loaded]));
    let direct = seen.packages(&linked).into_iter().chain(seen.refusals(&entries)).chain([rest]);
    Ok(cases(direct.chain(since(3, seen.refusals_and_rest(&detours)))))
}

/// Here a valid plugin that does not load is a finding, since it did load when it was alone.
async fn try_beside_others(stage: &Stage, packages: &[Package]) -> Outcome<(Observation, (String, Finding))> {
    let seen = Installation::of(stage, &Vec::from_iter(packages)).await?.observe_and_clear().await?;
    let others = ("other plugins".into(), seen.control());
    Ok((seen, others))
}

const BAD_MCP_ISOLATED: Check = Check {
    id: "plugin/bad-mcp-isolated",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "722-loading-rules",
    requirement: "An invalid mcp.json disables the plugin's servers, and nothing else.",
    expected: "none of its servers runs; its skill and other plugins load",
    method: "Installs one package for each way in which the file as a whole can be invalid.",
    fix: "validate the top level of mcp.json, and on a violation go on loading the plugin without servers",
    peers: &["skills.recovery.invalid-mcp-document"],
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn bad_mcp_isolated(stage: &Stage) -> Outcome {
    need(stage, SERVERS).await?;
    let spoiled = |case| Package::complete(case).due(Due::LeftOut, SERVERS);
    let packages = [
        spoiled("not JSON").rewritten("mcp.json", |text| format!("{text},")),
        spoiled("no $schema").mcp("$schema", Value::Null),
        spoiled("other version").mcp("$schema", schema("99.0.0", "mcp")),
        spoiled("unknown field").mcp("hostproofProbe", true),
    ];
    let (seen, others) = try_beside_others(stage, &packages).await?;
    Ok(cases(seen.packages(&packages).into_iter().chain([others])))
}

const BAD_SERVER_ISOLATED: Check = Check {
    id: "plugin/bad-server-isolated",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "722-loading-rules",
    requirement: "An invalid server is skipped, and neither it nor a crashing one stops the others.",
    expected: "no invalid entry is used; the valid servers, the skill and other plugins load",
    method: "One package has invalid entries, and one has servers that fail. Valid ones come before and \
        after them.",
    fix: "validate and start each entry of mcpServers by itself, and skip the one that fails",
    peers: &[
        "mcp.stdio.config.unknown-field",
        "mcp.config.missing-type",
        "mcp.streamable-http.url.fragment",
        "mcp.streamable-http.headers.duplicate-names",
        "skills.recovery.valid-skill-available",
        "mcp.stdio.recovery.valid-server-available",
    ],
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn bad_server_isolated(stage: &Stage) -> Outcome {
    need(stage, SERVERS).await?;
    let invalid = [
        Part::stdio("no type").set("type", Value::Null),
        Part::http("unknown type").set("type", "carrier-pigeon"),
        Part::stdio("unknown field").set("hostproofProbe", true),
        Part::http("field of another type").set("args", json!([])),
        Part::stdio("wrong type of field").set("args", json!([7])),
        Part::http("URL with fragment").set("url", "<origin>/<name>#part"),
        Part::http("header named twice").set("headers", json!({"X-Probe": "a", "x-probe": "b"})),
    ];
    let failing = [
        Part::stdio("exits").that(Conduct::Crashes),
        Part::http("answers 500").that(Conduct::Crashes),
        Part::stdio("does not exist").set("command", "./bin/absent").due(Due::Either),
    ];
    let packages = [
        Package::complete("beside invalid entries").with(invalid.map(Part::left_out)).with_valid_parts(),
        Package::complete("beside failing servers").with(failing).with_valid_parts(),
    ];
    let (seen, others) = try_beside_others(stage, &packages).await?;
    let skipped = packages.iter().flat_map(|package| seen.refusals(package));
    let valid = packages.iter().map(|package| (package.case.clone(), seen.all(package, &[Due::Loaded])));
    Ok(cases(skipped.chain(valid).chain([others])))
}
