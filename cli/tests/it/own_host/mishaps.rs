//! An accident costs one check, never counts against the host, and leaves the rest a fresh one.

use rstest::rstest;

use super::paused::{PAUSE, Paused, Victim};
use super::{RUN, check, host};
use crate::support::assert_has;

const OPEN_PAGE: &str = "{ goto = 'http://127.0.0.1:{{ port.web }}/' }";

#[rstest]
#[case::host(Victim::Host, "the host's process `web`")]
#[case::driver(Victim::Driver, "the browser or its driver is gone")]
#[case::browser(Victim::Browser, "the browser or its driver is gone")]
fn a_killed_process_is_an_error_and_the_rest_go_on(#[case] victim: Victim, #[case] cause: &str) {
    let job = host(&[], &check("hit", &format!("{PAUSE}, {OPEN_PAGE}")));
    let mut run = Paused::start(&job, &mut job.command(&format!("{RUN} custom/hit resource/render")));
    run.kill(victim);
    assert_eq!(run.finish().code(), Some(3));
    assert_eq!(job.statuses("out"), ["error custom/hit", "pass resource/render"], "{}", job.read("printed"));
    assert_has(&job.read("printed"), cause);
    assert_eq!(job.report("out")["complete"], true);
}

#[test]
fn a_browser_that_dies_between_checks_is_an_error_too() {
    let checks = check("before", PAUSE) + &check("next", "{ sleep = 0 }");
    let job = host(&[], &checks);
    let mut run = Paused::start(&job, &mut job.command(&format!("{RUN} custom/* resource/render")));
    run.kill(Victim::Browser);
    assert_eq!(run.finish().code(), Some(3));
    assert_eq!(job.statuses("out"), ["pass custom/before", "error custom/next", "pass resource/render"]);
}

#[test]
fn a_killed_relay_that_the_host_does_not_replace_is_an_error() {
    let once = r#""--", "sh", "-c", 'mkdir "$HOME/started" && exec "$@"', "sh","#;
    let job = host(&[(r#""--","#, once)], &check("before", PAUSE));
    let checks = "custom/before resource/render callback/server-gone";
    let mut run = Paused::start(&job, &mut job.command(&format!("{RUN} {checks}")));
    run.kill(Victim::Relay);
    assert_eq!(run.finish().code(), Some(3), "{}", job.read("printed"));
    assert_eq!(
        job.statuses("out"),
        ["pass custom/before", "error resource/render", "pass callback/server-gone"]
    );
    assert_has(&job.read("printed"), "the stdio relay");
}

#[rstest]
#[case::endless_loop("{ script = 'for (;;);', timeout = 1 }", "endless loop")]
#[case::endless_loop_in_a_frame(
    "{ script = 'document.body.innerHTML = `<iframe sandbox=allow-scripts srcdoc=\"<script>for(;;);</script>\">`' }, \
     { wait_gone = 'body' }",
    "endless loop"
)]
#[case::dialog("{ script = 'setTimeout(() => alert(`Surprise`))' }, { wait_gone = 'body' }", "Surprise")]
fn a_page_that_stops_answering_is_an_error_and_the_rest_go_on(#[case] steps: &str, #[case] cause: &str) {
    let job = host(&[("step = 20", "step = 8\nreply = 4")], &check("hit", steps));
    assert_has(&job.exits(3, &format!("{RUN} custom/hit resource/render")), cause);
    assert_eq!(job.statuses("out"), ["error custom/hit", "pass resource/render"]);
}

#[test]
fn floods_are_cut_and_the_report_says_so() {
    let flood = r##"{ wait = "#welcome" }, { script = '''
        for (let n = 0; n < 2500; n++) console.log(n);
        addEventListener("message", ({ source, data }) => {
          if (data.method !== "ui/initialize") return;
          for (let n = 0; n < 6000; n++) source.postMessage({ jsonrpc: "2.0", method: "noise" }, "*");
        });''' }"##;
    let job = host(&[(r##"{ wait = "#welcome" }"##, flood)], "");
    job.exits(1, &format!("{RUN} callback/click"));
    assert_eq!(job.statuses("out"), ["inconclusive callback/click"]);
    let notes = job.report("out")["run"]["notes"].to_string();
    assert_has(&notes, "the console was cut at 1000 messages");
    assert_has(&notes, "a view's record was cut at 5000");
}
