//! Things that are still there, but already on their way out.

use serde_json::json;

use super::{RUN, host};

#[test]
fn a_prompt_that_closes_as_it_is_seen_is_no_error() {
    let closing = r##"{ wait = "#welcome" }, { script = '''
        const prompt = Object.assign(document.createElement("button"), { id: "closing", textContent: "Allow" });
        prompt.style = "position: fixed; top: 0; z-index: 9";
        document.body.append(prompt);
        const look = document.elementFromPoint.bind(document);
        document.elementFromPoint = (x, y) => {
          const hit = look(x, y);
          if (hit === prompt) setTimeout(() => (prompt.remove(), console.log("the prompt has closed")));
          return hit;
        };''' }"##;
    let job = host(
        &[(r##"{ wait = "#welcome" }"##, closing), ("step = 20", "step = 20\nreply = 1")],
        "approve_model_call = [{ click = '#closing' }]\n",
    );
    job.exits(0, &format!("{RUN} --set variant=slow resource/render"));
    assert!(job.read("out/journal.jsonl").contains("the prompt has closed"));
}

#[test]
fn a_view_that_is_leaving_does_not_hide_the_next_way_out() {
    let job = host(&[], "");
    job.exits(0, &format!("{RUN} --set fault=self-navigation-allowed navigation/self-blocked"));
    let cases = job.report("out")["checks"][0]["cases"].as_array().cloned().unwrap_or_default();
    let statuses = Vec::from_iter(cases.iter().map(|case| &case["status"]));
    assert_eq!(statuses, [&json!("fail"); 3], "{cases:?}");
}
