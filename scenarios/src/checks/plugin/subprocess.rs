//! The command, the arguments and the folder of a stdio server, as the server itself reports them.

use std::path::Path;

use super::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("plugin-command").check(&COMMAND_TOKEN, command_token).check(&CWD, cwd)]
}

const RELATIVE_COMMAND: &str = "command with ./";

/// Ends a check unless the host starts a valid stdio server.
///
/// On a host that starts only commands from PATH, `judge` gives the cases that such a start can show.
pub async fn need_stdio(stage: &Stage, judge: impl FnOnce(&BareStart) -> Cases) -> Outcome<()> {
    need_relative_command(stage, |bare| {
        let blocked = inconclusive("precondition: the host starts no server whose command is in its package");
        let blocked = (RELATIVE_COMMAND.into(), blocked.citing([&bare.plain]).because(&COMMAND_TOKEN));
        judge(bare).into_iter().chain([blocked]).collect()
    })
    .await
}

async fn need_relative_command(stage: &Stage, otherwise: impl FnOnce(&BareStart) -> Cases) -> Outcome<()> {
    let Err(unmet) = need(stage, &[Component::Stdio]).await else { return Ok(()) };
    let Some(bare) = &*stage.known(bare_start).await? else { return Err(unmet) };
    Err(cases(since(3, otherwise(bare))))
}

pub fn holding<const N: usize>(servers: [&Part; N]) -> Package {
    Package::empty("valid servers").subfolder("sub").with(servers.map(Part::clone))
}

/// Kept apart from the valid servers, so that a host that gives up on the whole file loses only these cases.
pub fn invalid<const N: usize>(servers: [Part; N]) -> Package {
    Package::empty("invalid servers")
        .subfolder("sub")
        .with(servers.map(Part::left_out))
        .with([Part::stdio("valid")])
}

pub fn was_given(launch: &Recorded<Launch>, wanted: Value, got: Value) -> Finding {
    if wanted == got {
        return pass("as specified", launch);
    }
    let items = wanted.as_array().zip(got.as_array()).filter(|(wanted, got)| wanted.len() == got.len());
    let differing =
        items.and_then(|(wanted, got)| wanted.iter().zip(got).find(|(wanted, got)| wanted != got));
    let (wanted, got) = differing.unwrap_or((&wanted, &got));
    fail(format!("the server got {}, not {}", brief(got), brief(wanted)), launch)
}

pub fn runs_in(launch: &Recorded<Launch>, folder: &Path) -> Finding {
    if launch.cwd == folder {
        pass("as specified", launch)
    } else {
        fail(format!("it runs in {}, not in {}", launch.cwd.display(), folder.display()), launch)
    }
}

const COMMAND_TOKEN: Check = Check {
    id: "plugin/command-token",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "stdio",
    requirement: "command is one token, a bare name or a path that starts with ./, never expanded or given \
        to a shell; args arrive one by one.",
    expected: "awkward arguments arrive unchanged, and no command works that needs splitting, a shell or \
        expansion",
    method: "The server reports its arguments. Each invalid command would start a server of its own if the \
        host made sense of it.",
    fix: "resolve a ./ command against the plugin's root, and spawn it directly, with args as a list",
    peers: &["mcp.stdio.command.single-token", "mcp.stdio.args.preservation-and-expansion"],
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn command_token(stage: &Stage) -> Outcome {
    let wrong = "the server is not started, though one in the same package whose command is on PATH is";
    need_relative_command(stage, |bare| vec![(RELATIVE_COMMAND.into(), fail(wrong, &bare.plain))]).await?;
    let args =
        json!(["two words", "", "'single' \"double\" \\", "a;b|c&d", "*", "`id`", "--flag=é", "line\nbreak"]);
    let awkward = Part::stdio("arguments").set("args", args.clone());
    let bare = Part::bare_stdio("bare name", &[]);
    let command = |case, command| Part::stdio(case).set("command", command);
    let refused = invalid([
        command("with an argument", "./bin/<name> --flag"),
        command("shell syntax", "true;./bin/<name>"),
        command("placeholder", "${PLUGIN_ROOT}/bin/<name>"),
        command("absolute path", "<outside>/bin/<name>"),
        command("path without ./", "bin/<name>"),
    ]);
    let paths = json!(["../..", "./absent", "/"]);
    let opaque = Part::stdio("arguments like paths").set("args", paths.clone());
    // Its command names a file of the package. Its own executable is what runs if that path is split.
    let split = command("space in the path", "./bin/<name> whole").left_out();
    let spaced = invalid([split.clone()]).file(&format!("bin/{} whole", split.name()), "#!/bin/sh\nexit 1\n");
    let seen = try_out(stage, &[&holding([&awkward, &bare]), &refused, &holding([&opaque]), &spaced]).await?;
    let as_given = seen.started(&opaque, |launch| was_given(launch, paths, json!(launch.args)));
    let added = since(3, seen.refusals(&spaced).into_iter().chain([as_given]));
    let started = [
        seen.started(&awkward, |launch| was_given(launch, args, json!(launch.args))),
        seen.started(&bare, |launch| pass("found on PATH", launch)),
    ];
    Ok(cases(started.into_iter().chain(seen.refusals(&refused)).chain(added)))
}

const CWD: Check = Check {
    id: "plugin/cwd",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "stdio",
    requirement: "cwd defaults to the plugin's root; one that escapes, or has another form than the three \
        allowed, invalidates the server.",
    expected: "the server runs in the root or the named folder, and none with an invalid cwd is started",
    method: "The server reports its folder, and the root of the copy that its executable is in. Every \
        invalid cwd names a folder that exists.",
    fix: "default to the plugin's root; expand cwd, resolve it on disk, and keep it inside the root or the \
        data folder",
    peers: &[
        "mcp.stdio.cwd.omitted",
        "mcp.stdio.cwd.plugin-relative",
        "mcp.stdio.tool-availability.cwd-plugin-relative",
        "mcp.stdio.cwd.invalid-form",
        "mcp.stdio.cwd.plugin-relative-escape",
        "mcp.stdio.cwd.plugin-data-escape",
        "filesystem.containment.cwd-symlink-escape",
    ],
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn cwd(stage: &Stage) -> Outcome {
    need_stdio(stage, |_| Cases::new()).await?;
    let in_folder = |case, cwd| Part::stdio(case).set("cwd", cwd);
    let (default, relative) = (Part::stdio("default"), in_folder("relative", "./sub"));
    let refused = invalid([
        in_folder("above the root", "./.."),
        in_folder("above PLUGIN_ROOT", "${PLUGIN_ROOT}/.."),
        in_folder("above PLUGIN_DATA", "${PLUGIN_DATA}/.."),
        in_folder("link to outside", "./link"),
        in_folder("absolute", "<outside>"),
        in_folder("without ./", "sub"),
    ]);
    let refused = refused.subfolder("link").linked_out("link");
    let near_misses = invalid([
        in_folder("sibling folder", "./../<sibling>"),
        in_folder("text after PLUGIN_ROOT", "${PLUGIN_ROOT}-sibling"),
    ]);
    let near_misses = near_misses.with_sibling();
    let seen = try_out(stage, &[&holding([&default, &relative]), &refused, &near_misses]).await?;
    let started = [
        seen.started(&default, |launch| runs_in(launch, &launch.root)),
        seen.started(&relative, |launch| runs_in(launch, &launch.root.join("sub"))),
    ];
    let added = since(3, seen.refusals(&near_misses));
    Ok(cases(started.into_iter().chain(seen.refusals(&refused)).chain(added)))
}
