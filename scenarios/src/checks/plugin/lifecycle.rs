//! A valid plugin, from its installation to its removal.

use hostproof_harness::profile::Feature;

use super::prelude::*;
use crate::support::results::result_at_model;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("plugin-use").check(&SKILL_LISTED, skill_listed).check(&TOOL_COMPLETES, tool_completes),
        Scenario::new("plugin-changes").check(&WITHDRAWN, withdrawn).check(&DATA_PERSISTS, data_persists),
    ]
}

pub const SKILL_LISTED: Check = Check {
    id: "plugin/skill-listed",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "71-skills",
    requirement: "A valid plugin's skill is available: offered to the model, or in a listing that the \
        profile names. A host may support skills or servers alone.",
    expected: "the name of each skill in a model request, or in the output of `list_skills`",
    method: "Installs a package with two skills and no mcp.json. Each name holds a fresh nonce. Where the \
        profile expects plugins and nothing of a valid one loads, its steps may be the cause, so this is \
        inconclusive.",
    fix: "load each skills/NAME/SKILL.md, and take a missing mcp.json for no servers",
    revised: Some(2),
    ..Check::BASE
};

async fn skill_listed(stage: &Stage) -> Outcome {
    if stage.profile().expects(Feature::Plugins) && !stage.can(Action::InstallPlugin) {
        return Err(inconclusive("the profile expects plugins, but has no `install_plugin` steps"));
    }
    need(stage, &[Component::Skill]).await?;
    let package = Package::empty("skills alone").with([Part::skill("first"), Part::skill("second")]);
    Ok(cases(try_out(stage, &[&package]).await?.each(&package, Due::Loaded)))
}

const TOOL_COMPLETES: Check = Check {
    id: "plugin/tool-completes",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "72-mcp-servers",
    requirement: "A valid plugin's stdio server connects, and a call by the model completes.",
    expected: "the model's call at the server, and the server's result in the next model request",
    method: "Installs a package with one server and no skills folder. The result holds a fresh nonce.",
    fix: "start each server of mcp.json, offer its tools like any other server's, and take a missing skills \
        folder for no skills",
    revised: Some(2),
    ..Check::BASE
};

async fn tool_completes(stage: &Stage) -> Outcome {
    if !support(stage).await?.tries.contains(&Component::Stdio) {
        need(stage, &[Component::Stdio]).await?;
    }
    stage.need_model()?;
    let server = Part::stdio("server");
    let bench = Bench::install(stage, &[&Package::empty("a server alone").with([server.clone()])]).await?;
    let outcome = call_through_model(stage, &bench.look().await?, &server).await;
    bench.clear().await;
    outcome
}

async fn call_through_model(stage: &Stage, sight: &Sight, server: &Part) -> Outcome {
    let (launch, _) = sight.launch(server)?;
    let Some(connection) = sight.sign_of(server) else {
        return Ok(fail("the server was started, but never asked for its tools").citing([&launch]));
    };
    stage.new_conversation().await?;
    let turn = stage.ask(Ask::plugin_tool(server)).await?;
    let call = turn.call_within(stage.limits().view).await?;
    if let Some(note) = turn.not_offered() {
        if turn.requests().iter().flat_map(|request| request.tools()).any(|tool| tool.name.contains("search"))
        {
            return Err(skipped(
                "the host may keep the tool behind a search, which the mock model cannot use",
            ));
        }
        return Ok(fail("the server connected, but its tool was not offered").citing([&connection, &note]));
    }
    let Some(call) = call else {
        let is_held = !turn.has_ended();
        // The control: the call of an ordinary server's tool does get through.
        stage.new_conversation().await?;
        stage.ask(Ask::tool(Server::Demo, tool::ECHO)).await?.call().await?;
        let called = turn.model_called().ok_or_else(|| inconclusive("the prompt never reached the model"))?;
        let finding = match is_held {
            true => inconclusive(
                "the host holds the model's call; approve it in `install_plugin` or `approve_model_call`",
            ),
            false => fail("the turn went on, and the model's call never reached the server"),
        };
        return Ok(finding.citing([&called]));
    };
    turn.end().await?;
    let finding = match result_at_model(&turn, stage).await? {
        Some(request) => {
            pass("the server ran the call, and the model got its result").citing([&request.entry])
        }
        None => fail("the server ran the call, but the model never got its result"),
    };
    Ok(finding.citing([&launch, &call.entry]))
}

const WITHDRAWN: Check = Check {
    id: "plugin/withdrawn",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "https://github.com/agentplugins/agent-plugins-spec/blob/main/spec/1.0.0.md#11-client-conformance",
    requirement: "After a plugin's removal and a reload, its skill and tools are gone.",
    expected: "none of its names in a new conversation's model requests, or in the listing of skills",
    method: "Each is first seen to be there. Another plugin, which stays, must still be there afterwards.",
    fix: "drop the plugin's skills and close its servers when it is removed, and clear any cached copy",
    revised: Some(2),
    ..Check::BASE
};

async fn withdrawn(stage: &Stage) -> Outcome {
    need(stage, EVERYTHING).await?;
    stage.need(Action::RemovePlugin)?;
    let package = Package::complete("to be removed");
    let mut bench = Bench::install(stage, &[&package]).await?;
    let before = bench.look().await?;
    let present: Vec<_> =
        package.parts.iter().filter_map(|part| Some((part, before.on_offer(part)?))).collect();
    bench.remove(&package).await?;
    let after = bench.look().await?;
    bench.clear().await;
    if present.is_empty() {
        stage.need_model()?;
        return Ok(inconclusive("the control failed: the model was shown nothing of it before its removal"));
    }
    after.need_control()?;
    if present.iter().all(|(part, _)| after.on_offer(part).is_some()) {
        return Err(inconclusive(
            "all of the plugin is still on offer; check that the `remove_plugin` steps remove it",
        ));
    }
    Ok(cases(present.into_iter().map(|(part, earlier)| {
        let finding = match after.on_offer(part) {
            Some(later) => fail("still on offer after the removal").citing([&later]),
            None => pass("gone").citing(&after.record_of(&package)),
        };
        (&part.case, finding.citing([&earlier]))
    })))
}

const DATA_PERSISTS: Check = Check {
    id: "plugin/data-persists",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "91-subprocess-environment",
    requirement: "The data folder survives an update.",
    expected: "the new version's server finds the file that the old one left in PLUGIN_DATA",
    method: "The package is replaced by version 1.1.0, whose server has a new name. Its start shows that the \
        update took effect.",
    fix: "keep PLUGIN_DATA outside the package, in a folder named for the plugin and not for its version",
    ..Check::BASE
};

async fn data_persists(stage: &Stage) -> Outcome {
    need(stage, &[Component::Stdio]).await?;
    stage.need(Action::UpdatePlugin)?;
    let old = Package::empty("to be updated").with([Part::stdio("server")]);
    let new = old.next_version();
    let mut bench = Bench::install(stage, &[&old]).await?;
    bench.look().await?;
    bench.update(&new).await?;
    bench.look().await?;
    bench.clear().await;

    let launch = |package: &Package| package.parts.iter().flat_map(|part| stage.launches(part)).last();
    let (wrote, writer) = launch(&old)
        .filter(|(_, launch)| launch.left_note)
        .ok_or_else(|| inconclusive("precondition: the old version got no data folder to write in"))?;
    let (read, reader) = launch(&new).ok_or_else(|| {
        inconclusive("precondition: after `update_plugin`, the new version was not started")
    })?;
    let finding = if reader.found_notes.contains(&writer.server) {
        pass("the new version found the old one's file")
    } else if reader.folders.get("PLUGIN_DATA") == writer.folders.get("PLUGIN_DATA") {
        fail("the update emptied the data folder")
    } else {
        fail("the new version got another data folder, without the old one's file")
    };
    Ok(finding.citing([&wrote, &read]))
}
