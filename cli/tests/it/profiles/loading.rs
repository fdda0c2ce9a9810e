use hostproof_fixtures::profiles as built_in;
use rstest::rstest;
use serde_json::Value;

use super::{Desk, HEAD, exits, names_in, read};

#[test]
fn init_writes_a_valid_profile_and_never_replaces_one() {
    let desk = Desk::new();
    exits(0, &mut desk.hostproof(&["init", "host.toml"]));
    exits(0, &mut desk.prepare()).mentions("my-host is ready");
    desk.write("host.toml", "mine");
    exits(2, &mut desk.hostproof(&["init", "host.toml"])).mentions("exists already");
    assert_eq!(read(desk.path("host.toml")), "mine");
}

#[test]
fn a_mistake_stops_everything_before_it_starts() {
    let desk = Desk::new();
    desk.write(
        "hôte 1/profile.toml",
        format!("\u{feff}{HEAD}source.app = {{ npm = ['left-pad'] }}\n").replace('\n', "\r\n"),
    );
    insta::assert_snapshot!(exits(2, &mut desk.hostproof(&["prepare", "--host", "hôte 1"])).stderr, @r"
    error: `left-pad` is not pinned to an exact version
     --> hôte 1/profile.toml:4:23
      |
    4 | source.app = { npm = ['left-pad'] }
      |                       ^^^^^^^^^^
      |
      = help: write `left-pad@1.2.3`, with the version that `npm view left-pad version` prints
    ");
    assert!(names_in(&desk.path("home")).is_empty());
}

#[rstest]
#[case(vec![b'#'; 2 << 20], "limit of 1 MiB")]
#[case(b"format = 1\n# caf\xe9".to_vec(), "host.toml: line 2 is not UTF-8")]
fn a_file_that_is_no_profile_is_refused(#[case] bytes: Vec<u8>, #[case] message: &str) {
    let desk = Desk::new();
    desk.write("host.toml", bytes);
    exits(2, &mut desk.prepare()).mentions(message);
}

#[rstest]
#[case(&["--host", "inspectr"], "Did you mean `inspector`?\nThe built-in hosts are `ai-sdk`, `assistant-ui`")]
#[case(&["--host", "missing.toml"], "cannot read missing.toml")]
#[case(&["--host", "inspector", "--set", "transport=htp"], "did you mean `http`?")]
#[case(&["--host", "inspector", "--set", "transport"], "KEY=VALUE")]
fn bad_arguments_get_advice(#[case] arguments: &[&str], #[case] advice: &str) {
    exits(2, Desk::new().hostproof(&["prepare"]).args(arguments)).mentions(advice);
}

/// `patches refresh` loads the profile and then refuses a built-in one, so nothing is fetched.
#[test]
fn every_built_in_profile_is_valid_and_is_unpacked_whole() {
    let desk = Desk::new();
    for name in built_in::names() {
        let mut refresh = desk.hostproof(&["patches", "refresh", "--from", ".", "--host", &name]);
        exits(2, refresh.env("HOSTPROOF_CACHE", desk.path(&name))).mentions("cannot be changed");
        let shelf = desk.path(&name).join("profiles");
        let folder = shelf.join(names_in(&shelf).concat());
        for (path, bytes) in built_in::files(&name) {
            assert_eq!(std::fs::read(folder.join(path)).unwrap(), *bytes);
        }
    }
    assert!(names_in(&desk.path("home")).is_empty());
}

#[rstest]
#[case("node = '999'", "needs Node 999 or newer, and PATH has none: install it")]
#[case("made-up = '*'", "needs `made-up` (*), which is not on PATH")]
#[case("old = '2.10'", "needs `old` 2.10 or newer, and PATH has 2.9.1")]
fn a_missing_tool_is_named(#[case] tool: &str, #[case] message: &str) {
    let desk = Desk::new();
    desk.write("host.toml", format!("{HEAD}tools = {{ {tool} }}"));
    desk.write("bin/old", "#!/bin/sh\necho 'old x86 version 2.9.1.'");
    exits(0, &mut desk.command("chmod", &["+x", "bin/old"]));
    exits(3, desk.prepare().env("PATH", desk.path("bin"))).mentions(message);
}

#[test]
fn the_schema_allows_templates_and_both_forms_of_a_variable() {
    let schema: Value =
        serde_json::from_str(&exits(0, &mut Desk::new().hostproof(&["schema", "profile"])).stdout).unwrap();
    assert_eq!(schema["additionalProperties"], false);
    assert_eq!(schema["properties"]["servers"]["anyOf"][1]["type"], "string");
    assert_eq!(
        schema["properties"]["vars"]["additionalProperties"]["anyOf"][1]["$ref"],
        "#/definitions/Choice"
    );
    assert!(schema["definitions"]["Choice"]["properties"]["one_of"].is_object());
    assert!(schema["definitions"]["Step"]["properties"]["wait_gone"].is_object());
}
