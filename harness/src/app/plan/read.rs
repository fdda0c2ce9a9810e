//! Reads a plan, and shows every mistake in it at its line before anything starts.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use anyhow::Context;
use serde_json::{Value, json};

use super::format::{Conditions, HostAction, PlanFile, PlanStep, TestTable};
use super::model::{Plan, Speech, Test, Verb};
use crate::app::{golden, golden_picture};
use crate::profile::{Document, Place, ProfileError, Review, Scope, Seconds, Step, suggest};

/// The verbs that plans add, with their options.
const VERBS: [(&str, &[&str]); 13] = [
    ("call", &["arguments", "save"]),
    ("show", &["arguments"]),
    ("deliver", &["arguments"]),
    ("answer", &["result"]),
    ("expect_absent", &["text", "timeout"]),
    ("expect_calls", &["ignore", "timeout"]),
    ("golden", &["tool", "normalise"]),
    ("screenshot", &["tolerance"]),
    ("expect_message", &["timeout"]),
    ("expect_link", &["timeout"]),
    ("expect_context", &["timeout"]),
    ("host", &[]),
    ("minting", &[]),
];
/// The verbs of profiles that act in the view, and those that need none.
const IN_VIEW: [&str; 7] = ["click", "fill", "press", "wait", "wait_gone", "expect", "script"];
const ANYWHERE: [&str; 3] = ["http", "exec", "sleep"];
const USUAL_TOLERANCE: f64 = 0.001;

impl Plan {
    pub fn read(path: &Path) -> Result<Self, ProfileError> {
        let document = Document::read(path)?;
        let mut review = Review::of(&document)?;
        let PlanFile { conditions, tests, .. } = review.deserialize()?;
        let whole = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let dir = whole.parent().map(Path::to_owned).unwrap_or_default();
        let mut reader = Reader { review, dir: &dir, names: BTreeSet::new(), golden_files: BTreeSet::new() };
        reader.conditions(&Place::of("conditions"), &conditions);
        let test = |(index, table)| reader.test(&Place::of("test").item(index), table, &conditions);
        let tests = tests.into_iter().enumerate().map(test).collect();
        reader.review.finish()?;
        Ok(Self { dir, conditions, tests })
    }
}

struct Reader<'a> {
    review: Review<'a>,
    dir: &'a Path,
    names: BTreeSet<String>,
    golden_files: BTreeSet<String>,
}

/// What the steps so far have brought about.
struct Progress {
    has_view: bool,
    has_gate: bool,
    saved: serde_json::Map<String, Value>,
}

impl Reader<'_> {
    fn conditions(&mut self, place: &Place, conditions: &Conditions) {
        if let Some(latency) = conditions.latency {
            self.review.seconds(&place.key("latency"), latency);
        }
        if let Some(gate) = &conditions.gate {
            self.pointer(&place.key("gate").key("handle_at"), &gate.handle_at);
            self.result(&place.key("gate").key("refusal"), gate.refusal.clone().into());
        }
    }

    fn pointer(&mut self, place: &Place, pointer: &str) {
        if !pointer.starts_with('/') {
            let help = format!("write it with slashes, like \"/{}\"", pointer.replace('.', "/"));
            self.review.flag(place, "this is not a JSON pointer", help);
        }
    }

    fn test(&mut self, place: &Place, table: TestTable, base: &Conditions) -> Test {
        let TestTable { name, conditions, never_blank, steps } = table;
        if name.trim().is_empty() || !self.names.insert(name.clone()) {
            let help = "reports and baselines tell tests apart by it";
            self.review.flag(&place.key("name"), "each test needs a name of its own", help);
        }
        if steps.is_empty() {
            self.review.flag(&place.key("steps"), "this test has no steps", "start with { call = \"TOOL\" }");
        }
        self.conditions(&place.key("conditions"), &conditions);
        let conditions = conditions.over(base);
        let mut so_far =
            Progress { has_view: false, has_gate: conditions.gate.is_some(), saved: Default::default() };
        let step = |index| self.step(&place.key("steps").item(index), &mut so_far);
        Test { name, conditions, never_blank, steps: (0..steps.len()).filter_map(step).collect() }
    }

    fn step(&mut self, place: &Place, so_far: &mut Progress) -> Option<(Verb, Option<Seconds>)> {
        let keys = self.review.keys(place);
        let all_verbs = || VERBS.iter().map(|(verb, _)| *verb).chain(IN_VIEW).chain(ANYWHERE);
        let Some(verb) = all_verbs().find(|verb| keys.iter().any(|key| key == verb)) else {
            let first = keys.first().cloned().unwrap_or_default();
            self.review.flag_key(
                &place.key(&first),
                "this step has no verb of a plan",
                suggest(&first, all_verbs()),
            );
            return None;
        };
        so_far.has_view |= matches!(verb, "call" | "show");
        if !so_far.has_view
            && (IN_VIEW.contains(&verb)
                || matches!(verb, "deliver" | "golden" | "screenshot")
                || verb.starts_with("expect_") && verb != "expect_calls")
        {
            let help = "put { call = \"TOOL\" } or { show = \"TOOL\" } before it";
            self.review.flag_key(
                &place.key(verb),
                format!("there is nothing yet for `{verb}` to act on"),
                help,
            );
        }
        let scope = Scope::default().with("plan_dir", "/plan").with("saved", &so_far.saved);
        so_far
            .saved
            .extend(self.review.keys(&place.key("save")).into_iter().map(|name| (name, json!("saved"))));
        let Some((_, options)) = VERBS.iter().find(|(own, _)| *own == verb) else {
            let step: Step = self.review.value_at(place)?;
            return self
                .review
                .step(place, &step, &scope, true)
                .then(|| (Verb::InView(Box::new(step)), None));
        };
        let strays: Vec<_> =
            keys.iter().filter(|key| *key != verb && !options.contains(&key.as_str())).collect();
        for key in &strays {
            let is_verb = all_verbs().any(|verb| verb == *key);
            let help = if is_verb { "make a step of each".into() } else { suggest(key, *options) };
            self.review.flag_key(&place.key(key), format!("`{verb}` does not take `{key}`"), help);
        }
        let step: PlanStep = self.review.value_at(place).filter(|_| strays.is_empty())?;
        self.templates(place, &step, &scope);
        if !so_far.has_gate && (step.minting.is_some() || step.host == Some(HostAction::ExpireHandle)) {
            self.review.flag(&place.key(verb), "this test has no session gate", "add [conditions.gate]");
        }
        let timeout = step.timeout;
        Some((self.verb(place, step)?, timeout))
    }

    fn templates(&mut self, place: &Place, step: &PlanStep, scope: &Scope) {
        for key in ["arguments", "text", "expect_calls", "expect_message", "expect_link", "expect_context"] {
            self.review.templates(&place.key(key), scope);
        }
        self.review.locator(&place.key("expect_absent"), scope);
        for (name, expression) in &step.save {
            self.review.expression(
                &place.key("save").key(name),
                expression,
                &scope.clone().with_open("json"),
            );
        }
        if let Some(timeout) = step.timeout {
            self.review.seconds(&place.key("timeout"), timeout);
        }
    }

    fn verb(&mut self, place: &Place, step: PlanStep) -> Option<Verb> {
        let arguments = step.arguments.map(Value::Object);
        let call = step.call.is_some();
        Some(if let Some(tool) = step.call.or(step.show) {
            let arguments = arguments.unwrap_or_else(|| json!({}));
            Verb::Start { tool, arguments, call, save: step.save.into_iter().collect() }
        } else if let Some(result) = step.deliver {
            Verb::Deliver { result: self.result(&place.key("deliver"), result)?, arguments }
        } else if let Some(tool) = step.answer {
            let result = self.needed(place, "answer", "result", step.result)?;
            Verb::Answer { tool, result: self.result(&place.key("result"), result)? }
        } else if let Some(locator) = step.expect_absent {
            let text = step.text.filter(|text| !text.trim().is_empty());
            Verb::ExpectAbsent { locator, text: self.needed(place, "expect_absent", "text", text)? }
        } else if let Some(calls) = step.expect_calls {
            Verb::ExpectCalls { calls, ignore: step.ignore }
        } else if let Some(file) = step.golden {
            self.golden_file(&place.key("golden"), &file, |path| golden::read(path).map(drop));
            for (index, pointer) in step.normalise.iter().enumerate() {
                self.pointer(&place.key("normalise").item(index), pointer);
            }
            Verb::Golden { file, tool: step.tool, normalise: step.normalise }
        } else if let Some(file) = step.screenshot {
            self.screenshot(place, file, step.tolerance.unwrap_or(USUAL_TOLERANCE))
        } else if let Some(text) = step.expect_message {
            self.speech(place, Speech::Message, text.into())
        } else if let Some(url) = step.expect_link {
            self.speech(place, Speech::Link, url.into())
        } else if let Some(wanted) = step.expect_context {
            self.speech(place, Speech::Context, wanted)
        } else {
            step.host.map(Verb::Host).or(step.minting.map(Verb::Minting))?
        })
    }

    fn screenshot(&mut self, place: &Place, file: String, tolerance: f64) -> Verb {
        if !(0.0..1.0).contains(&tolerance) {
            self.review.flag(
                &place.key("tolerance"),
                "this is not a share below 1",
                "write 0.02 for 2% of the pixels",
            );
        }
        if !file.ends_with(".png") {
            self.review.flag(
                &place.key("screenshot"),
                "a picture is stored as PNG",
                "end the name with .png",
            );
        }
        self.golden_file(&place.key("screenshot"), &file, |path| golden_picture::read(path).map(drop));
        Verb::Screenshot { file, tolerance }
    }

    fn speech(&mut self, place: &Place, speech: Speech, wanted: Value) -> Verb {
        let is_text = wanted.as_str().is_some_and(|text| !text.trim().is_empty());
        if !is_text && wanted.as_object().is_none_or(|fields| fields.is_empty()) {
            let help = "give a text or, for `expect_context`, a table of fields";
            self.review.flag(&place.key(&speech.to_string()), "this expects nothing", help);
        }
        Verb::Expect(speech, wanted)
    }

    fn needed<T>(&mut self, place: &Place, verb: &str, option: &str, value: Option<T>) -> Option<T> {
        if value.is_none() {
            self.review.flag(place, format!("`{verb}` needs `{option}`"), format!("add `{option} = …`"));
        }
        value
    }

    /// `--update-golden` writes there, so it must be the plan's own, and no other kind of file.
    fn golden_file(&mut self, place: &Place, file: &str, read: fn(&Path) -> anyhow::Result<()>) {
        let is_inside =
            Path::new(file).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if !is_inside {
            self.review.flag(place, "this is outside the plan's folder", "give a relative path without `..`");
        } else if !self.golden_files.insert(file.into()) {
            self.review.flag(place, "another step has this golden file", "give each step its own");
        } else if let Err(error) = read(&self.dir.join(file)) {
            self.review.flag(place, format!("cannot use this file: {error:#}"), "remove it, or name another");
        }
    }

    /// A canned result, written in place or kept in a file. The golden file of an earlier step stays a name, since
    /// that step may be about to record it.
    fn result(&mut self, place: &Place, written: Value) -> Option<Value> {
        if written.as_str().is_some_and(|file| self.golden_files.contains(file)) {
            return Some(written);
        }
        let from_file = |file: &str| {
            let json =
                golden::read_json(&self.dir.join(file))?.context("there is no such file beside the plan")?;
            if json.get("format").is_some() { golden::unwrap(json) } else { Ok(json) }
        };
        let mut result = match written.as_str().map(from_file) {
            Some(Err(error)) => {
                self.review.flag(
                    place,
                    format!("cannot use this file: {error:#}"),
                    "name a JSON file that holds a result",
                );
                return None;
            }
            Some(Ok(result)) => result,
            None => written,
        };
        const KEYS: [&str; 4] = ["content", "structuredContent", "isError", "_meta"];
        let is_result =
            result.as_object().is_some_and(|fields| KEYS.iter().any(|key| fields.contains_key(*key)));
        if !is_result || result.get("content").is_some_and(|content| !content.is_array()) {
            let help =
                "write one like { content = [{ type = \"text\", text = \"…\" }], structuredContent = { … } }";
            self.review.flag(place, "this is not a tool's result", help);
        } else if hostproof_evidence::json::mentions(&result, "$__toml_private_datetime") {
            self.review.flag(place, "a date has no form in JSON", "put it in quotes");
        }
        result.as_object_mut()?.entry("content").or_insert(json!([]));
        Some(result)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn mistakes(steps: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("package.json"), "{}").unwrap();
        std::fs::write(folder.path().join("newer.json"), r#"{"format": 2}"#).unwrap();
        let path = folder.path().join("plan.toml");
        std::fs::write(&path, format!("format = 1\n[[test]]\nname = 'a'\nsteps = [{steps}]\n")).unwrap();
        Plan::read(&path).err().map(|error| error.to_string()).unwrap_or_default()
    }

    #[rstest]
    #[case("{ cal = 'a' }", "did you mean `call`?")]
    #[case("{ goto = 'http://a.test/' }", "no verb of a plan")]
    #[case("{ click = 'a' }", "nothing yet for `click`")]
    #[case("{ call = 'a', click = 'b' }", "make a step of each")]
    #[case("{ call = 'a', args = {} }", "`call` does not take `args`")]
    #[case("{ call = 'a', arguments = { id = '{{ saved.id }}' } }", "unknown name `saved.id`")]
    #[case("{ call = 'a' }, { expect_absent = 'body' }", "needs `text`")]
    #[case("{ call = 'a' }, { deliver = { rows = [] } }", "not a tool's result")]
    #[case("{ call = 'a' }, { deliver = { structuredContent = { on = 2026-01-26 } } }", "a date")]
    #[case("{ call = 'a' }, { deliver = 'absent.json' }", "no such file")]
    #[case("{ call = 'a' }, { golden = '../a.json' }", "outside the plan's folder")]
    #[case("{ call = 'a' }, { golden = 'package.json' }", "not a golden file")]
    #[case("{ call = 'a' }, { golden = 'newer.json' }", "format 2 is newer")]
    #[case("{ call = 'a' }, { golden = 'a.json', normalise = ['a.b'] }", "like \"/a/b\"")]
    #[case("{ host = 'expire_handle' }", "no session gate")]
    #[case("{ host = 'expire-handle' }", "did you mean `expire_handle`?")]
    #[case("{ call = 'a' }, { screenshot = 'package.json' }", "end the name with .png")]
    #[case("{ call = 'a' }, { screenshot = 'a.png', tolerance = 2 }", "write 0.02 for 2%")]
    #[case("{ call = 'a' }, { expect_context = {} }", "expects nothing")]
    #[case("{ expect_link = 'https://a.test' }", "nothing yet for `expect_link`")]
    #[case("", "no steps")]
    fn a_mistake_is_shown_at_its_line(#[case] steps: &str, #[case] said: &str) {
        let shown = mistakes(steps);
        assert!(shown.contains(said) && shown.contains("plan.toml:4"), "{shown}");
    }

    #[test]
    fn what_is_saved_can_be_used_later() {
        assert_eq!(mistakes("{ call = 'a', save = { id = 'json.x' } }, { click = '#{{ saved.id }}' }"), "");
    }
}
