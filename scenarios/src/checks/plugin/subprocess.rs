//! How a stdio server is started, as the server itself reports it.

use std::path::{Path, PathBuf};

use super::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("plugin-command").check(&COMMAND_TOKEN, command_token).check(&CWD, cwd),
        Scenario::new("plugin-variables").check(&ENVIRONMENT, environment).check(&PLACEHOLDERS, placeholders),
    ]
}

const ROOT: &str = "PLUGIN_ROOT";
const DATA: &str = "PLUGIN_DATA";

fn holding<const N: usize>(servers: [&Part; N]) -> Package {
    Package::empty("valid servers").subfolder("sub").with(servers.map(Part::clone))
}

/// Kept apart from the valid servers, so that a host that gives up on the whole file loses only these cases.
fn invalid<const N: usize>(servers: [Part; N]) -> Package {
    Package::empty("invalid servers")
        .subfolder("sub")
        .with(servers.map(Part::left_out))
        .with([Part::stdio("valid")])
}

fn was_given(launch: &Recorded<Launch>, wanted: Value, got: Value) -> Finding {
    if wanted == got {
        return pass("as specified", launch);
    }
    let items = wanted.as_array().zip(got.as_array()).filter(|(wanted, got)| wanted.len() == got.len());
    let differing =
        items.and_then(|(wanted, got)| wanted.iter().zip(got).find(|(wanted, got)| wanted != got));
    let (wanted, got) = differing.unwrap_or((&wanted, &got));
    fail(format!("the server got {}, not {}", brief(got), brief(wanted)), launch)
}

fn runs_in(launch: &Recorded<Launch>, folder: &Path) -> Finding {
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
    fix: "spawn the resolved executable directly, with args as a list",
    peers: &["mcp.stdio.command.single-token", "mcp.stdio.args.preservation-and-expansion"],
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn command_token(stage: &Stage) -> Outcome {
    need(stage, &[Component::Stdio]).await?;
    let args =
        json!(["two words", "", "'single' \"double\" \\", "a;b|c&d", "*", "`id`", "--flag=é", "line\nbreak"]);
    let awkward = Part::stdio("arguments").set("args", args.clone());
    let bare = Part::stdio("bare name").set("command", "env").set("args", json!(["<outside>/bin/<name>"]));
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
    need(stage, &[Component::Stdio]).await?;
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

const ENVIRONMENT: Check = Check {
    id: "plugin/environment",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "91-subprocess-environment",
    requirement: "PLUGIN_ROOT and PLUGIN_DATA are absolute, the data folder exists, is writable and is the \
        plugin's own, and env overlays the environment but may not set either.",
    expected: "both variables as specified, env in effect, and no start of a server whose env names either",
    method: "The server reports the variables, and writes a file in the data folder. A second server of the \
        plugin must get the same folder, and a second plugin another.",
    fix: "create a data folder for each plugin before the start; apply env, and then set both variables",
    peers: &[
        "mcp.stdio.env.plugin-root",
        "mcp.stdio.env.plugin-data-absolute",
        "mcp.stdio.env.configured-value",
        "mcp.stdio.env.reserved-plugin-root",
        "mcp.stdio.env.reserved-plugin-data",
        "filesystem.data.writable",
        "filesystem.data.distinct-across-plugins",
        "filesystem.data.consistent-within-plugin",
    ],
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

/// The resolved folder that a variable names.
fn folder<'a>(launch: &'a Recorded<Launch>, variable: &str) -> Outcome<&'a PathBuf> {
    launch.folders.get(variable).ok_or_else(|| match launch.env.get(variable) {
        None => fail(format!("{variable} is not set"), launch),
        Some(value) if Path::new(value).is_absolute() => {
            fail(format!("the folder {value} does not exist"), launch)
        }
        Some(value) => fail(format!("{variable} is {value:?}, which is not absolute"), launch),
    })
}

async fn environment(stage: &Stage) -> Outcome {
    need(stage, &[Component::Stdio]).await?;
    let env = json!({"PROBE_VALUE": "two words, é", "LANG": "POSIX"});
    let (server, neighbour) = (Part::stdio("env").set("env", env.clone()), Part::stdio("own data folder"));
    let refused = invalid([
        Part::stdio("env sets PLUGIN_ROOT").set("env", json!({ROOT: "<outside>"})),
        Part::stdio("env sets PLUGIN_DATA").set("env", json!({DATA: "<outside>"})),
    ]);
    let second = Part::stdio("one data folder for a plugin");
    let seen = try_out(stage, &[&holding([&server, &second]), &holding([&neighbour]), &refused]).await?;
    let launch = &seen.launch(&server)?;
    let root = folder(launch, ROOT).map(|root| was_given(launch, json!(launch.root), json!(root)));
    let data = folder(launch, DATA).map(|_| {
        pass_if(launch.left_note, "it exists and is writable", "the server cannot write in it", launch)
    });
    let overlay = was_given(
        launch,
        env,
        json!({"PROBE_VALUE": launch.env.get("PROBE_VALUE"), "LANG": launch.env.get("LANG")}),
    );
    let own = [(ROOT, root), (DATA, data), ("env", Ok(overlay))]
        .map(|(case, Ok(found) | Err(found))| (case.into(), found));
    let apart = launch.folders.get(DATA).map(|data| {
        seen.started(&neighbour, |other| {
            let is_apart = other.folders.get(DATA) != Some(data);
            pass_if(is_apart, "each plugin has its own", "two plugins share one data folder", (launch, other))
        })
    });
    let shared = launch.folders.get(DATA).map(|data| {
        seen.started(&second, |other| {
            let is_same = other.folders.get(DATA) == Some(data);
            pass_if(
                is_same,
                "its servers share one",
                "its two servers got different folders",
                (launch, other),
            )
        })
    });
    Ok(cases(own.into_iter().chain(apart).chain(seen.refusals(&refused)).chain(since(3, shared))))
}

const PLACEHOLDERS: Check = Check {
    id: "plugin/placeholders",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "92-placeholder-expansion",
    requirement: "The two placeholders are expanded once in args, env values and cwd, and nothing else is.",
    expected: "each becomes the value of its variable, and all other text stays as it is",
    method: "Compares what the server got with its own PLUGIN_ROOT and PLUGIN_DATA. One package is in a \
        folder with ${PLUGIN_DATA} in its name, which shows a second pass unless the host runs a copy.",
    fix: "replace exactly ${PLUGIN_ROOT} and ${PLUGIN_DATA}, in a single pass over the text",
    peers: &[
        "mcp.stdio.args.preservation-and-expansion",
        "mcp.stdio.env.expansion",
        "mcp.stdio.cwd.plugin-root",
        "mcp.stdio.cwd.plugin-data",
        "mcp.stdio.tool-availability.cwd-plugin-root",
        "mcp.stdio.tool-availability.cwd-plugin-data",
    ],
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

const EXPANDED: &str = "${PLUGIN_ROOT}/a:${PLUGIN_DATA}:${PLUGIN_ROOT}${PLUGIN_DATA}";
const LITERAL: [&str; 8] = [
    "${HOME}",
    "$HOME",
    "${env:HOME}",
    "~/file",
    "$PLUGIN_ROOT",
    "${plugin_root}",
    "${PLUGIN_OTHER}",
    "${PLUGIN_ROOT:-default}",
];

/// Judges with the values that the placeholders stand for.
fn expanding(launch: &Recorded<Launch>, judge: impl FnOnce(&str, &str) -> Finding) -> Finding {
    match (launch.env.get(ROOT), launch.env.get(DATA)) {
        (Some(root), Some(data)) => judge(root, data),
        _ => inconclusive("precondition: PLUGIN_ROOT and PLUGIN_DATA are not both set").citing([launch]),
    }
}

async fn placeholders(stage: &Stage) -> Outcome {
    need(stage, &[Component::Stdio]).await?;
    let (key, literal) = ("PROBE_${PLUGIN_ROOT}", LITERAL.join(" "));
    let args = Part::stdio("args").set("args", json!([EXPANDED]));
    let env = Part::stdio("env values").set("env", json!({"PROBE_VALUE": EXPANDED}));
    let in_root = Part::stdio("cwd in root").set("cwd", "${PLUGIN_ROOT}/sub");
    let in_data = Part::stdio("cwd in data").set("cwd", "${PLUGIN_DATA}");
    let others =
        Part::stdio("other text").set("args", json!(LITERAL)).set("env", json!({"PROBE_VALUE": literal}));
    let keys = Part::stdio("env keys").set("env", json!({key: "set"}));
    let once = Part::stdio("only once").set("args", json!(["${PLUGIN_ROOT}"])).due(Due::Either);
    let mut oddly_placed = holding([&once]);
    oddly_placed.folder.push_str("-${PLUGIN_DATA}");
    let package = holding([&args, &env, &in_root, &in_data, &others, &keys]);
    let seen = try_out(stage, &[&oddly_placed, &package]).await?;

    let expanded = |launch: &Recorded<Launch>, got: Option<&String>| {
        expanding(launch, |root, data| {
            was_given(launch, json!(format!("{root}/a:{data}:{root}{data}")), json!(got))
        })
    };
    let mut found = vec![
        seen.started(&args, |launch| expanded(launch, launch.args.first())),
        seen.started(&env, |launch| expanded(launch, launch.env.get("PROBE_VALUE"))),
        seen.started(&in_root, |launch| runs_in(launch, &launch.root.join("sub"))),
        seen.started(&in_data, |launch| {
            expanding(launch, |_, data| {
                runs_in(launch, launch.folders.get(DATA).map_or(Path::new(data), |path| path))
            })
        }),
        seen.started(&others, |launch| {
            let got: Vec<_> = launch.args.iter().chain(launch.env.get("PROBE_VALUE")).collect();
            was_given(launch, json!([LITERAL.as_slice(), &[&literal]].concat()), json!(got))
        }),
        seen.started(&keys, |launch| {
            was_given(
                launch,
                json!([key]),
                json!(Vec::from_iter(launch.env.keys().filter(|key| key.starts_with("PROBE_")))),
            )
        }),
    ];
    if seen.launch(&once).is_ok_and(|launch| launch.root.ends_with(&oddly_placed.folder)) {
        found.push(seen.started(&once, |launch| {
            expanding(launch, |root, _| was_given(launch, json!([root]), json!(launch.args)))
        }));
    }
    Ok(cases(found))
}
