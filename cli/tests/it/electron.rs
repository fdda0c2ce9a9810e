//! The real Electron. `./run.sh test` gets one and runs these, and the selftest has the faults of the shell.

use crate::support::{Job, assert_has};

#[test]
#[ignore = "NOT TESTED here: it needs Electron on PATH"]
fn electron_gets_its_controls_its_resizing_and_its_links() {
    let job = Job::new();
    let checks = "csp/default-deny csp/no-eval navigation/top-blocked size/grows-back link/*";
    job.exits(0, &format!("run --host reference-electron --strict --time-scale 2 --out run {checks}"));
    let statuses = job.statuses("run");
    assert!(statuses.len() == 8 && statuses.iter().all(|status| status.starts_with("pass ")), "{statuses:?}");
    assert_has(&job.read("run/journal.jsonl"), "has the system open https://link.test/");
}

#[test]
fn without_electron_its_faults_are_not_counted_as_caught() {
    let job = Job::new();
    let mut selftest = job.command("selftest shell-opens-windows");
    let printed = crate::support::exits(1, selftest.env("PATH", job.path("nothing")));
    assert_has(&printed, "NOT TESTED  shell-opens-windows: electron is not on PATH");
}
