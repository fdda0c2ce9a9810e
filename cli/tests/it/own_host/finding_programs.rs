//! Browsers and drivers that are not simply on PATH.

use hostproof_harness::os::files::set_executable;

use crate::support::{Job, assert_has, exits};

const PLAYWRIGHT: &str = "home/.cache/ms-playwright";

fn program(job: &Job, path: &str, script: &str) {
    job.write(path, format!("#!/bin/sh\n{script}\n"));
    set_executable(&job.path(path), true).expect("a mode");
}

fn doctor(job: &Job) -> String {
    exits(3, job.command("doctor --out out").env("PATH", job.path("bin")))
}

#[test]
fn a_snap_is_passed_over_for_the_newest_download_and_the_driver_that_fits_it() {
    let job = Job::new();
    program(&job, "bin/chromium", r#"exec /snap/bin/chromium "$@""#);
    assert_has(&doctor(&job), "is a snap");

    program(&job, &format!("{PLAYWRIGHT}/chromium-999/chrome-linux/chrome"), "echo Chromium 98.0.0.1");
    program(&job, &format!("{PLAYWRIGHT}/chromium-1200/chrome-linux64/chrome"), "echo Chromium 99.0.0.1");
    assert_has(&doctor(&job), "`npx @puppeteer/browsers install chromedriver@99 --path ~/.cache/puppeteer`");

    program(&job, "bin/chromedriver", "echo ChromeDriver 100.0.0.1");
    let fitting = ".cache/puppeteer/chromedriver/linux-99.0.0.1/chromedriver-linux64/chromedriver";
    program(&job, &format!("home/{fitting}"), "echo ChromeDriver 99.0.0.1");
    let printed = doctor(&job);
    assert_has(printed.lines().nth(1).expect("the driver's row"), fitting);
}

#[test]
fn a_browser_without_a_sandbox_comes_with_its_fix_and_takes_an_argument() {
    let job = Job::new();
    let script =
        r#"case "$*" in *--mended*) exec chromium "$@";; esac; echo 'No usable sandbox!' >&2; exit 1"#;
    program(&job, "ubuntu-chromium", script);
    let run = "run resource/render --out out --browser-path ./ubuntu-chromium";
    assert_has(&job.exits(3, run), "apparmor_restrict_unprivileged_userns=0");
    assert_has(
        &job.exits(0, &format!("{run} --browser-arg --mended")),
        "the browser was also given --mended",
    );
}
