//! Made-up runs with a little of everything, and the three pages that the binary makes of them.

use serde_json::{Value, json};

use super::{HOSTILE, Job, repository};

pub const LONG_NAME: &str = "c/a-long-name-of-a-check-that-does-not-gate";
const FILLERS: [&str; 12] =
    ["d/1", "d/2", "d/3", "d/4", "d/5", "d/6", "d/7", "d/8", "d/9", "d/10", "d/11", "d/12"];

/// Writes `the run/report.html`, `diff.html` and `matrix/matrix.html`, and `alone.html`, a copy of the report.
pub fn site() -> Job {
    let job = Job::new();
    let own = [
        ("a/passes", "pass"),
        ("a/skipped", "skipped"),
        ("b/fails", "fail"),
        ("b/follows", "fail"),
        (LONG_NAME, "fail"),
    ];
    let checks = [&own[..], &FILLERS.map(|id| (id, "pass"))].concat();
    job.store("new", (1, 1), &checks, |report| furnish(&mut report["checks"]));
    let earlier = Vec::from_iter(
        checks[1..].iter().map(|(id, status)| (*id, if *status == "fail" { "pass" } else { status })),
    );
    job.store("old", (1, 1), &earlier, |report| {
        report["checks"][1]["evidence"] = json!([20]);
        report["checks"][1]["screenshot"] = json!("screenshots/b.png");
    });
    let picture = std::fs::read(repository("docs/report.png")).expect("a picture");
    for run in ["old", "new"] {
        job.write(&format!("{run}/journal.jsonl"), journal());
        job.write(&format!("{run}/screenshots/b.png"), &picture);
    }
    // Too large to be carried by the page for a check that passed.
    job.write("new/screenshots/large.png", [picture, vec![0; 1 << 20]].concat());

    job.exits(1, "merge new --out merged");
    std::fs::rename(job.path("merged"), job.path("the run")).expect("a name that needs escaping");
    job.write("alone.html", job.read("the run/report.html"));
    job.write("diff.html", job.exits(1, "diff old new --format html"));
    let mut matrix = job.command("matrix --out matrix");
    super::exits(0, matrix.arg("the run").args(["old"; 9]));
    job
}

fn furnish(checks: &mut Value) {
    for check in checks.as_array_mut().into_iter().flatten() {
        check["fix"] = json!("the usual fix");
    }
    let mut set = |index: usize, fields: Value| {
        for (key, value) in fields.as_object().into_iter().flatten() {
            checks[index][key] = value.clone();
        }
    };
    set(0, json!({ "level": "should", "subject": "é tool", "screenshot": "screenshots/large.png" }));
    let still = json!({ "caption": HOSTILE, "screenshot": "screenshots/b.png" });
    set(2, json!({ "observed": HOSTILE, "evidence": [10, 30], "screenshot": "screenshots/b.png" }));
    set(2, json!({ "tags": ["security"], "filmstrip": [still, still], "page_errors": [3] }));
    set(3, json!({ "because": "b/fails" }));
    set(4, json!({ "level": "advisory", "tags": ["security"] }));
}

fn journal() -> String {
    let routes =
        [("host", "server"), ("view", "host"), ("host", "network"), ("harness", "view"), ("model", "host")];
    let entry = |seq: usize| {
        let (from, to) = if seq == 9 { ("browser", "network") } else { routes[seq % routes.len()] };
        let data = json!({ "text": HOSTILE });
        json!({ "seq": seq, "at_ms": 0, "scenario": "s", "kind": "mcp", "from": from, "to": to, "summary": HOSTILE, "data": data })
    };
    (1..=40).fold("{\"format\":1}\n".to_owned(), |lines, seq| format!("{lines}{}\n", entry(seq)))
}
