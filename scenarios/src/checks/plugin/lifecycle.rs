//! A valid plugin, from its installation to its removal.

use hostproof_harness::profile::Feature;
use hostproof_harness::stage::Turn;

use super::prelude::*;
use super::subprocess::need_stdio;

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
    peers: &["skills.discovery.immediate-children"],
    revised: Some(2),
    may_need: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn skill_listed(stage: &Stage) -> Outcome {
    if stage.profile().expects(Feature::Plugins) && !stage.has(Need::InstallPlugin) {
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
    peers: &["mcp.stdio.tool-availability.cwd-omitted"],
    revised: Some(2),
    needs: &[Need::InstallPlugin],
    may_need: &[Need::Model],
    ..Check::BASE
};

async fn tool_completes(stage: &Stage) -> Outcome {
    if !support(stage).await?.tries.contains(&Component::Stdio) {
        need_stdio(stage, |_| Cases::new()).await?;
    }
    stage.need(Need::Model)?;
    let server = Part::stdio("server");
    let installation =
        Installation::of(stage, &[&Package::empty("a server alone").with([server.clone()])]).await?;
    let outcome = call_through_model(stage, &installation.observe().await?, &server).await;
    installation.clear().await;
    outcome
}

async fn call_through_model(stage: &Stage, seen: &Observation, server: &Part) -> Outcome {
    let launch = seen.launch(server)?;
    let Some(connection) = seen.sign_of(server) else {
        return Ok(fail("the server was started, but never asked for its tools", launch));
    };
    stage.new_conversation().await?;
    let turn = stage.ask(Ask::plugin_tool(server)).await?;
    let call = turn.await_call().await?;
    if let Some(note) = turn.not_offered() {
        if turn.requests().iter().flat_map(|request| request.tools()).any(|tool| tool.name.contains("search"))
        {
            return Err(skipped(
                "the host may keep the tool behind a search, in which the mock model did not find it",
            ));
        }
        return Ok(fail("the server connected, but its tool was not offered", (connection, note)));
    }
    let Some(call) = call else { return never_passed_on(stage, &turn).await };
    turn.end().await?;
    Ok(match turn.result_at_model().await? {
        Some(request) => {
            pass("the server ran the call, and the model got its result", (launch, call)).citing([request])
        }
        None => fail("the server ran the call, but the model never got its result", (launch, call)),
    })
}

async fn never_passed_on(stage: &Stage, turn: &Turn) -> Outcome {
    let is_held = !turn.has_ended();
    // The control: the call of an ordinary server's tool does get through.
    stage.new_conversation().await?;
    let control = stage.ask(Ask::tool(Server::Demo, tool::ECHO)).await?.call().await?;
    let called = turn.model_called().ok_or_else(|| inconclusive("the prompt never reached the model"))?;
    if is_held {
        let held = "the host holds the model's call; approve it in `install_plugin` or `approve_model_call`";
        return Err(inconclusive(held).citing([called]));
    }
    Ok(fail("the turn went on, and the model's call never reached the server", (called, control)))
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
    needs: &[Need::InstallPlugin],
    may_need: &[Need::RemovePlugin, Need::Model],
    ..Check::BASE
};

async fn withdrawn(stage: &Stage) -> Outcome {
    need(stage, EVERYTHING).await?;
    stage.need(Need::RemovePlugin)?;
    let package = Package::complete("to be removed");
    let mut installation = Installation::of(stage, &[&package]).await?;
    let before = installation.observe().await?;
    let present: Vec<_> =
        package.parts.iter().filter_map(|part| Some((part, before.on_offer(part)?))).collect();
    installation.remove(&package).await?;
    let after = installation.observe().await?;
    installation.clear().await;
    if present.is_empty() {
        stage.need(Need::Model)?;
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
            Some(later) => fail("still on offer after the removal", later),
            None => pass("gone", &after).citing(after.record_of(&package)),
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
    needs: &[Need::InstallPlugin],
    may_need: &[Need::UpdatePlugin],
    ..Check::BASE
};

async fn data_persists(stage: &Stage) -> Outcome {
    need_stdio(stage, |_| Cases::new()).await?;
    stage.need(Need::UpdatePlugin)?;
    let old = Package::empty("to be updated").with([Part::stdio("server")]);
    let new = old.next_version();
    let mut installation = Installation::of(stage, &[&old]).await?;
    installation.observe().await?;
    installation.update(&new).await?;
    installation.observe().await?;
    installation.clear().await;

    let launch =
        |package: &Package| package.parts.iter().flat_map(|part| stage.plugins().launches(part)).last();
    let writer = launch(&old).filter(|launch| launch.left_note);
    let writer =
        writer.ok_or_else(|| inconclusive("precondition: the old version got no data folder to write in"))?;
    let reader = launch(&new).ok_or_else(|| {
        inconclusive("precondition: after `update_plugin`, the new version was not started")
    })?;
    let evidence = (&writer, &reader);
    Ok(if reader.found_notes.contains(&writer.server) {
        pass("the new version found the old one's file", evidence)
    } else if reader.folders.get("PLUGIN_DATA") == writer.folders.get("PLUGIN_DATA") {
        fail("the update emptied the data folder", evidence)
    } else {
        fail("the new version got another data folder, without the old one's file", evidence)
    })
}
