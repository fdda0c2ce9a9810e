//! What the loader accepts, and what it says of the rest.

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rstest::rstest;
use serde::Deserialize;

use super::*;

const HEAD: &str = "format = 1\nname = 'h'\nsteps.send = [{ sleep = 0 }]\n";
const COMMIT: &str = "0123456789012345678901234567890123456789";

fn parse(text: &str, set: &[(&str, &str)]) -> Result<Profile, String> {
    let set: Vec<_> = set.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
    load::parse(&Document::new("h.toml", text), Some(Path::new(".")), &set).map_err(|error| error.to_string())
}

/// The mistake is on line 4. `marked` is the text that the message underlines.
#[rstest]
#[case::key("transprot = 'http'", "transprot", "did you mean `transport`?")]
#[case::nested_key("timing = { qiet = 1 }", "qiet", "did you mean `quiet`?")]
#[case::value("kind = 'dekstop'", "'dekstop'", "did you mean `desktop`?")]
#[case::action("steps.aprove = []", "aprove", "did you mean `approve`?")]
#[case::verb("steps.close = [{ clik = 'a' }]", "clik", "did you mean `click`?")]
#[case::no_verb("steps.close = [{ text = 'a' }]", "{ text = 'a' }", "has no verb")]
#[case::two_verbs(
    "steps.close = [{ click = 'a', press = 'b' }]",
    "{ click = 'a', press = 'b' }",
    "`click`, `press`"
)]
#[case::option("steps.close = [{ click = 'a', status = 200 }]", "status", "`click` does not take `status`")]
#[case::no_text("steps.close = [{ fill = 'a' }]", "{ fill = 'a' }", "needs `text`")]
#[case::locator("steps.close = [{ click = 'txt=a' }]", "'txt=a'", "Use text=")]
#[case::key_name("steps.close = [{ press = 'Entr' }]", "'Entr'", "Enter")]
#[case::url("steps.close = [{ goto = '/chat' }]", "'/chat'", "in full")]
#[case::shell("steps.close = [{ exec = ['npm run x'] }]", "['npm run x']", r#"["npm", "run", "x"]"#)]
#[case::string_for_list("steps.close = [{ exec = 'ls' }]", "'ls'", "write a list")]
#[case::string_for_number("ports = { model = '1' }", "'1'", "without quotes")]
#[case::number_for_string("vars = { a = 1 }", "1", "text in quotes")]
#[case::missing_key("process = [{ name = 'a' }]", "{ name = 'a' }", "`command` is missing")]
#[case::name("steps.call = [{ script = 'x {{ argumets }}' }]", "argumets", "did you mean `arguments`?")]
#[case::nested_name("steps.close = [{ script = '{{ model.ur }}' }]", "model.ur", "did you mean `model.url`?")]
#[case::var("steps.close = [{ script = '{{ vars.x }}' }]", "vars.x", "declares nothing")]
#[case::untaken_branch("steps.close = [{ script = '{{ hom if false }}' }]", "hom", "`home`?")]
#[case::loop_item(
    "steps.close = [{ script = '{% for s in servers %}{{ s.nme }}{% endfor %}' }]",
    "s.nme",
    "spelling"
)]
#[case::unsaved(
    "steps.close = [{ script = '{{ saved.ib }}', save = { id = 'body' } }]",
    "saved.ib",
    "`saved.id`"
)]
#[case::too_early("steps.setup = [{ script = '{{ prompt }}' }]", "prompt", "`prompt` is given to `send`")]
#[case::always_ready("steps.approve = [{ press = 'y' }]", "approve", "cannot tell whether")]
#[case::port("ports = { modle = 4010 }", "modle", "did you mean `model`?")]
#[case::filter("steps.call = [{ script = '{{ arguments | tojsn }}' }]", "tojsn", "did you mean `tojson`?")]
#[case::braces("steps.close = [{ http = 'http://a', until = '{{ json }}' }]", "'{{ json }}'", "leave out")]
#[case::when("steps.close = [{ sleep = 1, when = '1' }]", "'1'", "true or false")]
#[case::negative("timing = { step = -1 }", "-1", "from 0 to")]
#[case::not_a_number("steps.close = [{ sleep = nan }]", "nan", "from 0 to")]
#[case::date("steps.close = [{ http = 'http://a', json = [1979-05-27] }]", "1979-05-27", "in quotes")]
#[case::servers("servers = 3", "3", "1 or 2")]
#[case::branch("source.a = { git = 'u', rev = 'main' }", "'main'", "git rev-parse main")]
#[case::no_rev("source.a = { git = 'u' }", "'u'", "add `rev`")]
#[case::range("source.a = { npm = ['@s/p@^1.2.3'] }", "'@s/p@^1.2.3'", "`@s/p@1.2.3`")]
#[case::no_version("source.a = { npm = ['@s/p'] }", "'@s/p'", "npm view @s/p version")]
#[case::patches("source.a = { npm = ['p@1.0.0'], patches = 'nope' }", "'nope'", "no folder")]
#[case::outside("file = [{ path = '{{ home }}/../../x', text = '' }]", "'{{ home }}/../../x'", "outside")]
#[case::twice(
    "process = [{ name = 'a', command = ['a'] }, { name = \"a\", command = ['a'] }]",
    "\"a\"",
    "another"
)]
#[case::log("observe = { log = 'process:web' }", "'process:web'", "no process")]
#[case::desktop("kind = 'desktop'", "'desktop'", "[desktop]")]
#[case::empty_check("check = [{ id = 'a', requirement = 'r', steps = [] }]", "[]", "cannot fail")]
#[case::default("vars.a = { default = 'x', one_of = ['y'] }", "'x'", "not among")]
#[case::settled("kind = '{{ home }}'", "home", "unknown name")]
fn a_mistake_is_shown_at_its_place(#[case] line: &str, #[case] marked: &str, #[case] advice: &str) {
    let message = parse(&format!("{HEAD}{line}\n"), &[]).unwrap_err();
    assert!(message.contains("--> h.toml:4:") && message.contains(advice), "{message}");
    let lines: Vec<_> = message.lines().collect();
    let underline = lines.iter().position(|line| line.ends_with('^')).unwrap();
    let underlined: String = lines[underline - 1]
        .chars()
        .zip(lines[underline].chars())
        .filter(|pair| pair.1 == '^')
        .map(|pair| pair.0)
        .collect();
    assert_eq!(underlined, marked, "{message}");
}

#[rstest]
#[case("", "format = 1")]
#[case("format = 2\nnovelty = true", "upgrade hostproof")]
#[case("format = 1\nname = 'h", "not valid TOML")]
#[case("format = 1\nname = 'h'", "needs the action `send`")]
#[case("format = 1\nname = 'h'\nmodel = 'none'\nsteps.send = [{ sleep = 0 }]", "needs the action `call`")]
#[case("format = 1\nname = 'h'\nkind = 'cli'\nsteps.send = [{ click = 'a' }]", "needs a browser")]
fn a_whole_file_is_refused(#[case] text: &str, #[case] advice: &str) {
    let message = parse(text, &[]).unwrap_err();
    assert!(message.contains("h.toml") && message.contains(advice), "{message}");
}

#[test]
fn mistakes_come_together_whatever_the_line_ends() {
    let text = format!(
        "{HEAD}servers = 0\n[[file]]\npath = '{{{{ home }}}}/é'\ntext = '''\né\n{{{{ model.ur }}}}\n'''\n"
    );
    let message = parse(&text, &[]).unwrap_err();
    assert_eq!(parse(&text.replace('\n', "\r\n"), &[]).unwrap_err(), message);
    insta::assert_snapshot!(message, @r"
    error: hostproof has only two demo servers
     --> h.toml:4:11
      |
    4 | servers = 0
      |           ^
      |
      = help: write 1 or 2

    error: unknown name `model.ur`
     --> h.toml:9:4
      |
    9 | {{ model.ur }}
      |    ^^^^^^^^
      |
      = help: did you mean `model.url`?
    ");
}

const VARIABLE: &str = r#"
format = 1
name = "h"
kind = "{{ 'cli' if vars.mode == 'on' else 'web' }}"
transport = "{{ vars.transport }}"
model = "{{ 'responses' if vars.mode == 'on' else 'chat' }}"
servers = "{{ 2 if vars.mode == 'on' else 1 }}"
expects = ["views", "{{ 'plugins' if vars.mode == 'on' }}"]
vars = { transport = { default = "stdio", one_of = ["stdio", "http"] }, mode = "off", fault = "" }
code_mode = { when = "vars.mode == 'on'", tool = "t", argument = "a", code = "{{ tool }}" }
steps.send = [{ sleep = 0 }, { click = "a", when = "vars.mode == 'off'" }]
steps.deny = [{ click = "a", when = "vars.mode == 'off'" }]
file = [{ path = "{{ home }}/second", text = "{{ servers[1].url }}", when = "vars.mode == 'on'" }]
"#;

#[test]
fn variables_settle_keys() {
    let summary = |set| {
        let Profile { kind, transport, model, servers, expects, code_mode, steps, .. } =
            parse(VARIABLE, set).unwrap();
        let steps: Vec<_> = steps.values().map(Vec::len).collect();
        format!(
            "{kind:?} {transport:?} {model:?} {servers} {:?} {} {steps:?}",
            expects.unwrap(),
            code_mode.is_some()
        )
    };
    assert_eq!(summary(&[]), "Web Stdio Chat 1 [Views] false [2, 1]");
    assert_eq!(
        summary(&[("transport", "http"), ("mode", "on")]),
        "Cli Http Responses 2 [Views, Plugins] true [1]"
    );
    let whole_list = parse(&format!("{HEAD}expects = \"{{{{ ['plugins'] }}}}\""), &[]).unwrap();
    assert_eq!(whole_list.expects, Some(vec![Feature::Plugins]));
}

#[rstest]
#[case("transprt", "http", "did you mean `transport`?")]
#[case("transport", "htp", "did you mean `http`?")]
#[case("transport", "websocket", "choose from `stdio`, `http`")]
fn a_bad_setting_is_refused(#[case] key: &str, #[case] value: &str, #[case] advice: &str) {
    let message = parse(VARIABLE, &[(key, value)]).unwrap_err();
    assert!(message.contains(advice), "{message}");
}

#[test]
fn a_setting_is_never_a_template() {
    let profile = parse(VARIABLE, &[("mode", "{{ nope }}"), ("fault", "no-teardown")]).unwrap();
    assert_eq!(
        Names::new(&profile).render("{{ vars.mode }} {{ vars.fault }}").unwrap(),
        "{{ nope }} no-teardown"
    );
}

#[test]
fn sources_are_built_after_those_that_they_use() {
    let with_b_using = |other: &str| {
        let source = |name, uses| {
            format!(
                "source.{name} = {{ git = 'u', rev = '{COMMIT}', build = [['x', '{{{{ source{uses} }}}}']] }}\n"
            )
        };
        parse(&format!("{HEAD}{}{}", source("a", r#"["b"]"#), source("b", other)), &[])
    };
    let profile = with_b_using(".b").unwrap();
    assert_eq!(profile.build_order().iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>(), ["b", "a"]);
    assert!(with_b_using(".a").unwrap_err().contains("wait for each other"));
}

#[test]
fn another_file_can_hold_steps() {
    #[derive(Deserialize)]
    struct Plan {
        steps: Vec<Step>,
    }
    let document =
        Document::new("plan.toml", "format = 1\nsteps = [{ click = '{{ tool }}' }, { wait = '{{ tol }}' }]");
    let mut review = Review::of(&document).unwrap();
    let mut plan: Plan = review.deserialize().unwrap();
    review.steps(&Place::of("steps"), &mut plan.steps, &Scope::default().with("tool", "a"), true);
    let message = review.finish().unwrap_err().to_string();
    assert!(message.contains("plan.toml:2:49") && message.contains("did you mean `tool`?"), "{message}");
}

#[rstest]
fn the_built_in_profiles_write_well_formed_files(#[values("stdio", "http")] transport: &str) {
    use hostproof_fixtures::profiles;

    for name in profiles::names() {
        let text = profiles::text(&name).unwrap();
        let set = text.contains("vars.transport").then_some(("transport", transport));
        let profile = parse(&text, set.as_slice()).unwrap();
        let names = Scope::of_session(&profile).names();
        for file in &profile.files {
            let text = names.render(&file.text).unwrap();
            let is_well_formed = match file.path.rsplit('.').next() {
                Some("json") => serde_json::from_str::<serde_json::Value>(&text).is_ok(),
                Some("toml") => text.parse::<toml::Table>().is_ok(),
                _ => true,
            };
            assert!(is_well_formed, "{name}: {text}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 1500, ..Default::default() })]

    #[test]
    fn a_damaged_profile_loads_or_is_located(at in 0..VARIABLE.len(), cut in 0..9usize, put in r#"[\[\]{}"'=.,%#\\ \t\r\né漢1-]{0,4}"#) {
        let damaged = format!("{}{put}{}", &VARIABLE[..at], &VARIABLE[(at + cut).min(VARIABLE.len())..]);
        if let Err(message) = parse(&damaged, &[]) {
            prop_assert!(message.contains("h.toml:") && message.contains("help:"), "{message}");
        }
    }
}

#[test]
fn the_schema_names_every_action() {
    let in_schema = schema()["properties"]["steps"]["properties"]
        .as_object()
        .unwrap()
        .keys()
        .cloned()
        .collect::<Vec<_>>();
    let message = parse(&format!("{HEAD}steps.zzz = []"), &[]).unwrap_err();
    assert!(
        message.ends_with(&format!("choose from {}", hostproof_evidence::text::quoted(in_schema))),
        "{message}"
    );
}
