//! No file of a run, no file's name and nothing that is printed holds a secret, a piece of one, or an encoding of one.

use std::fs;

use rstest::rstest;

use super::{serve, verdict, with_server};
use crate::support::{Job, assert_has, exits};

/// Each encoding changes its signs, and none but Base64 changes the letters between them.
const TOKEN: &str = "Zq7Kx9Wm2Rt5+/Yb8Nc3Hd6Jf1=&<\"Lg4Vp0Ts8Aw3?>";
const PIECE: usize = 10;

/// Longer than any quotation, and with no part repeated.
fn long_token() -> String {
    (1..250_u32).map(|number| format!("{:08x}", number.wrapping_mul(0x9e37_79b9))).collect()
}

/// The secret, and its Base64 at each alignment. Node encodes it, so that the test does not share the product's code.
fn forms_of(job: &Job, secret: &str) -> Vec<String> {
    let script = "for (const before of ['', 'a', 'ab']) console.log(btoa(before + process.argv[1]))";
    let encoded = exits(0, job.program("node").args(["-e", script, secret]));
    encoded.lines().chain([secret]).map(String::from).collect()
}

/// Searches the contents and names of all that is in `places`, and `printed`, for any short piece of a secret.
#[track_caller]
fn assert_hidden(job: &Job, places: &[&str], printed: &str, secrets: &[&str]) {
    let forms = Vec::from_iter(secrets.iter().flat_map(|secret| forms_of(job, secret)));
    let pieces = forms.iter().flat_map(|form| form.as_bytes().windows(PIECE));
    job.write("pieces", Vec::from_iter(pieces).join(&b'\n'));
    job.write("printed", format!("{printed}{}", exits(0, job.program("find").args(places))));
    let found =
        job.program("grep").args(["-raoFf", "pieces", "printed"]).args(places).output().expect("grep");
    assert_eq!(found.status.code(), Some(1), "{}", String::from_utf8_lossy(&found.stdout));
}

#[test]
fn a_passed_variable_is_hidden_however_it_is_encoded_or_cut() {
    let (job, long) = (Job::new(), long_token());
    job.write("host.toml", include_str!("secrets.toml"));
    let mut command = job.command("run --host host.toml --out run custom/*");
    let printed = exits(1, command.env("TOKEN", TOKEN).env("LONG_TOKEN", &long));

    assert_eq!(job.statuses("run"), ["fail custom/console", "fail custom/element", "fail custom/output"]);
    for quoted in ["bad token [$TOKEN]", "it says \"[$LONG_TOKEN]\"", "[$LONG_TOKEN]"] {
        assert_has(&printed, quoted);
    }
    assert_has(&job.read("run/journal.jsonl"), "---[$LONG_TOKEN]");
    assert_has(&job.read("run/logs/logger.log"), "[$LONG_TOKEN]");
    assert_hidden(&job, &["run"], &printed, &[TOKEN, &long]);
}

#[test]
fn the_credentials_of_a_url_are_hidden_wherever_the_server_quotes_them() {
    let job = with_server();
    let (_server, url) = serve(&job, "none", "sse");
    let (user, password) = ("Uk3Pz8Qw1Mn6", "Hy5Tb2Xc9Dv4");
    let token = TOKEN.replace('+', "%2B").replace('&', "%26");
    let url = url.replace("://", &format!("://{user}:{password}@"));
    let printed = job.exits(
        0,
        &format!(
            "app app/{{paints,text-fallback}} --out run --url {url}?token={token}&app=weather&tools=forecast"
        ),
    );

    assert_has(&verdict(&job, "app/text-fallback")["observed"].to_string(), "--- [hidden]…");
    assert_hidden(&job, &["run"], &printed, &[TOKEN, user, password]);
    assert_eq!(job.report("run")["host"]["name"], "weather", "baselines refer to it");
    assert_eq!(verdict(&job, "app/paints")["subject"], "forecast", "baselines refer to it");
}

#[rstest]
#[case::no_listener("http://me:pw@127.0.0.1:PORT/mcp?a=1&token=", "at http://[hidden]@127.0.0.1:")]
#[case::no_scheme("127.0.0.1:PORT/mcp?token=", "write it in full")]
fn a_url_that_does_not_work_is_not_quoted_whole(#[case] start: &str, #[case] said: &str) {
    let (job, token) = (Job::new(), "Zq7Kx9Wm2Rt5Yb8N==");
    let url = start.replace("PORT", &hostproof_harness::rig::free_port().expect("a port").to_string());
    fs::create_dir(job.path("run")).expect("a folder");
    let printed = job.exits(2, &format!("app --out run --start-timeout 1 --url {url}{token}"));
    assert_has(&printed, said);
    assert!(!printed.contains("me:pw"), "{printed}");
    assert_hidden(&job, &["run"], &printed, &[token]);
}

#[test]
fn a_golden_file_is_replaced_whole_and_holds_no_secret_even_in_a_key_or_a_tools_name() {
    let (job, key) = (with_server(), "Zq7Kx9Wm2Rt5Yb8Nc3Hd6Jf1");
    let steps = format!("{{ call = 'for_{key}' }}, {{ golden = 'a.json' }}");
    job.write("plan.toml", format!("format = 1\n[[test]]\nname = 'a'\nsteps = [{steps}]\n"));
    job.write("a.json", r#"{"format": 1, "result": {}}"#);
    // Writing into the old file would change it under this name too.
    fs::hard_link(job.path("a.json"), job.path("old.json")).expect("a link");
    let mut command =
        job.command("app app/{plan,golden,paints,text-fallback} --plan plan.toml --update-golden --env API_KEY --out run -- node server.mjs");
    let printed = exits(0, command.env("API_KEY", key));

    assert_eq!(job.read("old.json"), r#"{"format": 1, "result": {}}"#);
    assert_has(&job.read("a.json"), r#""[$API_KEY]": 1"#);
    assert_eq!(verdict(&job, "app/paints")["subject"], "for_[$API_KEY]");
    assert_hidden(&job, &["run", "a.json"], &printed, &[key]);
}
