//! The environment of a stdio server and the placeholders in its entry, as the server itself reports them.

use std::path::{Path, PathBuf};

use super::prelude::*;
use super::subprocess::{holding, invalid, need_stdio, runs_in, was_given};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("plugin-variables").check(&ENVIRONMENT, environment).check(&PLACEHOLDERS, placeholders),
    ]
}

const ROOT: &str = "PLUGIN_ROOT";
const DATA: &str = "PLUGIN_DATA";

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
    let is_set = |launch: &Recorded<Launch>, variable| {
        let found = folder(launch, variable).map_or_else(|wrong| wrong, |_| pass("it is a folder", launch));
        (format!("{variable}, with a bare command"), found)
    };
    need_stdio(stage, |bare| vec![is_set(&bare.plain, ROOT), is_set(&bare.plain, DATA)]).await?;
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
    revised: Some(3),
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

fn expands_argument(BareStart { plain, with_placeholder }: &BareStart) -> Finding {
    let Some(launch) = with_placeholder else {
        return fail("the server is not started, though one without the placeholder is", plain);
    };
    let is_expanded = launch.args.first().is_some_and(|argument| Path::new(argument).is_absolute());
    pass_if(is_expanded, "expanded", format!("the server got {}", brief(&json!(launch.args))), launch)
}

async fn placeholders(stage: &Stage) -> Outcome {
    need_stdio(stage, |bare| vec![("args, with a bare command".into(), expands_argument(bare))]).await?;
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
    ];
    let names =
        |launch: &Launch| json!(Vec::from_iter(launch.env.keys().filter(|key| key.starts_with("PROBE_"))));
    // A shell on the way drops a variable with such a name, expanded or not, and then nothing is known.
    if !seen.launch(&keys).is_ok_and(|launch| names(&launch) == json!([])) {
        found.push(seen.started(&keys, |launch| was_given(launch, json!([key]), names(launch))));
    }
    if seen.launch(&once).is_ok_and(|launch| launch.root.ends_with(&oddly_placed.folder)) {
        found.push(seen.started(&once, |launch| {
            expanding(launch, |root, _| was_given(launch, json!([root]), json!(launch.args)))
        }));
    }
    Ok(cases(found))
}
