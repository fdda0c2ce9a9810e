//! Packages that each have one thing to report, and what the host then says of them.

use hostproof_fixtures::plugin::{Component, Conduct, Due, Package, Part, schema};
use hostproof_harness::stage::Within;

use super::installation::{Installation, need, support};
use super::support::EVERYTHING;
use crate::prelude::*;

pub struct Reports {
    /// What the `list_plugin_problems` steps printed.
    pub text: Recorded<String>,
    /// The package with unknown fields, which must each be named.
    pub unknown_fields: [String; 2],
    pub odd_extensions: Package,
    /// Each of these is rejected, or has one component that is.
    pub failures: Vec<Package>,
}

impl Reports {
    pub fn mention(&self, package: &Package) -> bool {
        mentions(&self.text, package)
    }
}

fn mentions(text: &str, package: &Package) -> bool {
    text.contains(&package.name) || package.parts.iter().any(|part| text.contains(&part.id))
}

pub async fn reports(stage: &Stage) -> Outcome<Reports> {
    need(stage, EVERYTHING).await?;
    stage.need(Need::ListPluginProblems)?;
    let loads = &support(stage).await?.loads;
    let unknown_fields = [(); 2].map(|()| format!("probe{}", nonce()));
    let with_fields = unknown_fields
        .iter()
        .fold(supported("unknown fields", loads), |package, field| package.manifest(field, true));
    let odd_extensions = supported("non-object extensions", loads).manifest("extensions", "text");
    let (mut failures, valid) = (failures(loads), supported("valid, with nothing to report", loads));

    let packages = Vec::from_iter(failures.iter().chain([&with_fields, &odd_extensions, &valid]));
    let installation = Installation::of(stage, &packages).await?;
    let seen = installation.observe().await?;
    // A host has nothing to say of a failing server that it never tried.
    failures.retain(|package| {
        package.parts.iter().all(|part| part.due != Due::Tried || seen.attempt_at(part).is_some())
    });
    let due = || failures.iter().chain([&odd_extensions]);
    let mut text = String::new();
    let complete = async || {
        text = stage.user().act(Action::ListPluginProblems).await?;
        let has_fields = unknown_fields.iter().all(|field| text.contains(field));
        Ok((has_fields && due().all(|package| mentions(&text, package))).then_some(()))
    };
    let listed = stage.until(Within::Reply, complete).await;
    installation.clear().await;
    listed?;
    seen.need_control()?;

    let text = stage.note("the host lists the problems of its plugins", text);
    if mentions(&text, &valid) {
        let too_much =
            "the `list_plugin_problems` steps also name a valid plugin; let them print only problems";
        return Err(inconclusive(too_much).citing([text]));
    }
    let has_field = unknown_fields.iter().any(|field| text.contains(field));
    if !has_field && !due().chain([&with_fields]).any(|package| mentions(&text, package)) {
        let nothing = "the `list_plugin_problems` steps name none of the problems; check that they print the host's reports";
        return Err(inconclusive(nothing).citing([text]));
    }
    Ok(Reports { text, unknown_fields, odd_extensions, failures })
}

/// A valid package with only what the host loads, since a host may also report what it does not support.
fn supported(case: &str, loads: &[Component]) -> Package {
    let mut package = Package::complete(case);
    package.parts.retain(|part| loads.contains(&part.component));
    package
}

fn failures(loads: &[Component]) -> Vec<Package> {
    let valid = |case| supported(case, loads);
    let rejected = |case| valid(case).due(Due::Either, EVERYTHING);
    let mut packages = vec![
        rejected("unsupported version").manifest("$schema", schema("99.0.0", "plugin")),
        rejected("no name").manifest("name", Value::Null),
    ];
    if loads.contains(&Component::Skill) {
        packages.push(
            valid("invalid skill").with([Part::skill("invalid").text("No front matter.\n").left_out()]),
        );
    }
    let server = || {
        let both = [Part::stdio("server"), Part::http("server")];
        both.into_iter().find(|server| loads.contains(&server.component))
    };
    if server().is_some() {
        packages.extend([
            rejected("invalid mcp.json").rewritten("mcp.json", |text| format!("{text},")),
            valid("invalid entry").with(server().map(|server| server.set("type", Value::Null).left_out())),
            valid("failing server").with(server().map(|server| server.that(Conduct::Crashes))),
        ]);
    }
    packages
}
