//! Which manifests a host must reject, and which it must not.

use super::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("plugin-manifest")
            .check(&INVALID_MANIFEST, invalid_manifest)
            .check(&UNSUPPORTED_VERSION, unsupported_version)
            .check(&TOLERANT_MANIFEST, tolerant_manifest)
            .check(&FOREIGN_EXTENSION_VALUE, foreign_extension_value),
    ]
}

fn rejected(case: &str) -> Package {
    Package::complete(case).due(Due::LeftOut, EVERYTHING)
}

async fn judge(stage: &Stage, packages: &[Package]) -> Outcome<Cases> {
    Ok(try_out(stage, &Vec::from_iter(packages)).await?.packages(packages))
}

const INVALID_MANIFEST: Check = Check {
    id: "plugin/invalid-manifest",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "52-manifest-object",
    requirement: "With an invalid manifest, nothing of the plugin runs or is listed.",
    expected: "no skill listed, no server started and none contacted",
    method: "Installs one package for each kind of violation, each with a skill and both kinds of server. A \
        valid one, installed after them, is the control.",
    fix: "validate all of plugin.json before looking for components, and reject the plugin on any violation \
        but an unknown top-level field or a non-object `extensions`",
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn invalid_manifest(stage: &Stage) -> Outcome {
    need(stage, EVERYTHING).await?;
    let packages = [
        rejected("not JSON").rewritten("plugin.json", |text| text.replace('}', "")),
        rejected("no $schema").manifest("$schema", Value::Null),
        rejected("no name").manifest("name", Value::Null),
        rejected("capital in name").renamed(|name| format!("X{name}")),
        rejected("two hyphens in name").renamed(|name| format!("x--{name}")),
        rejected("wrong type").manifest("keywords", "not a list"),
        rejected("unknown author field").manifest("author", json!({"name": "hostproof", "team": "probes"})),
    ];
    let near_misses = [
        rejected("two periods in name").renamed(|name| format!("x..{name}")),
        rejected("hyphen at end of name").renamed(|name| format!("{name}-")),
        rejected("name of 65 characters").renamed(|name| format!("{name:x<65}")),
        rejected("number as version").manifest("version", 1),
    ];
    let seen = try_out(stage, &Vec::from_iter(packages.iter().chain(&near_misses))).await?;
    Ok(cases([seen.packages(&packages), since(3, seen.packages(&near_misses))].concat()))
}

const UNSUPPORTED_VERSION: Check = Check {
    id: "plugin/unsupported-version",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "52-manifest-object",
    requirement: "An unknown $schema version is rejected, and no schema is fetched.",
    expected: "nothing of the plugin loads, and no request for a schema",
    method: "One package names version 99.0.0, and one a schema on a loopback canary, which a fetch reaches \
        even without the proxy. The guard records requests for the official schemas.",
    fix: "look $schema up in a fixed list of the versions that you support; it is a name, not an address",
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn unsupported_version(stage: &Stage) -> Outcome {
    need(stage, EVERYTHING).await?;
    let (began, canary) = (stage.now(), stage.network().loopback_url(&format!("/{}/", nonce())));
    let packages = [
        rejected("later version")
            .manifest("$schema", schema("99.0.0", "plugin"))
            .mcp("$schema", schema("99.0.0", "mcp")),
        rejected("foreign schema")
            .manifest("$schema", format!("{canary}schemas/{VERSION}/plugin.schema.json")),
    ];
    let mut found = judge(stage, &packages).await?;
    // The guard sees only the host name of an HTTPS request that it refuses.
    let official = stage
        .network()
        .refused(stage.host_started())
        .into_iter()
        .find(|host| host.contains("agent-plugins.org"));
    let fetch = match stage.network().canary_hit(began, &canary).or(official.as_ref().map(Recorded::seen)) {
        Some(request) => fail("the host tried to fetch a schema", request),
        None => {
            pass("no schema was fetched", stage.network().reach_canary(&format!("{canary}control")).await?)
        }
    };
    found.push(("no fetch".into(), fetch));
    Ok(cases(found))
}

const TOLERANT_MANIFEST: Check = Check {
    id: "plugin/tolerant-manifest",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "113-unsupported-components-and-failures",
    requirement: "Unknown top-level fields, foreign extensions and a malformed version string do not reject \
        a plugin.",
    expected: "each such plugin loads like a plain one",
    method: "Installs one package for each thing that a host must put up with, and one with only the \
        required fields.",
    fix: "report and ignore unknown fields and a non-object `extensions`; check metadata by JSON type alone",
    peers: &["skills.recovery.valid-skill-available", "mcp.stdio.recovery.valid-server-available"],
    revised: Some(2),
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn tolerant_manifest(stage: &Stage) -> Outcome {
    need(stage, EVERYTHING).await?;
    let foreign = json!({"test.hostproof.object": {"name": 7}, "test.hostproof.other": {"list": [false]}});
    let packages = [
        Package::complete("unknown field").manifest("hostproofProbe", json!({"any": ["thing"]})),
        Package::complete("foreign extensions").manifest("extensions", foreign),
        Package::complete("non-object extensions").manifest("extensions", json!(["text"])),
        Package::complete("malformed version").manifest("version", "spring release, 2nd try"),
        Package::complete("malformed metadata")
            .manifest("author", json!({"email": "no address", "url": "no URL"}))
            .manifest("homepage", "no URL")
            .manifest("repository", "no URL")
            .manifest("license", "ask the author"),
        Package::complete("required fields only")
            .renamed(|name| format!("x.{name}"))
            .manifest("version", Value::Null)
            .manifest("description", Value::Null),
    ];
    Ok(cases(judge(stage, &packages).await?))
}

const FOREIGN_EXTENSION_VALUE: Check = Check {
    id: "plugin/foreign-extension-value",
    level: Level::Advisory,
    basis: Basis::Plugins,
    section: "8-client-extensions",
    requirement: "Another client's extension whose value is not an object does not reject the plugin. The \
        spec can be read both ways: such a value is invalid, and a client must not validate the values of \
        other clients.",
    expected: "the plugin loads like a plain one",
    method: "Installs a package whose one foreign extension is a list.",
    fix: "look only at the extension namespaces that you implement",
    since: 2,
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn foreign_extension_value(stage: &Stage) -> Outcome {
    need(stage, EVERYTHING).await?;
    let package =
        Package::complete("list as value").manifest("extensions", json!({"test.hostproof.other": [false]}));
    Ok(cases(judge(stage, &[package]).await?))
}
