//! What makes a list of steps valid, in a profile or in any other file.

use std::collections::BTreeMap;

use anyhow::Context;
use hostproof_evidence::text::quoted;

use super::{Locator, Place, Review, Scope, Seconds, Step, parse_chord};

struct Verb {
    name: &'static str,
    options: &'static [&'static str],
    needs_browser: bool,
}

const fn in_browser(name: &'static str, options: &'static [&'static str]) -> Verb {
    Verb { name, options, needs_browser: true }
}

const fn anywhere(name: &'static str, options: &'static [&'static str]) -> Verb {
    Verb { name, options, needs_browser: false }
}

const VERBS: [Verb; 12] = [
    in_browser("goto", &[]),
    in_browser("click", &[]),
    in_browser("fill", &["text"]),
    in_browser("press", &[]),
    in_browser("wait", &[]),
    in_browser("wait_gone", &[]),
    in_browser("expect", &["text"]),
    in_browser("dialog", &[]),
    in_browser("script", &["text", "save"]),
    anywhere("http", &["text", "method", "headers", "basic_auth", "json", "status", "until", "save"]),
    anywhere("exec", &["text", "cwd", "env", "save"]),
    anywhere("sleep", &[]),
];
const OPTIONS_OF_ALL: [&str; 3] = ["timeout", "optional", "when"];

/// The `saved.*` names that these steps bring into being, as an example for [`Scope::with`].
pub fn saved_names<'a>(steps: impl IntoIterator<Item = &'a Step>) -> BTreeMap<&'a String, &'static str> {
    steps.into_iter().flat_map(|step| step.save.keys()).map(|name| (name, "saved")).collect()
}

impl Review<'_> {
    /// Checks the list at `place`, of which `steps` is the deserialized form, and drops those whose `when` is false.
    pub fn steps(&mut self, place: &Place, steps: &mut Vec<Step>, scope: &Scope, has_browser: bool) {
        let mut places = (0..).map(|index| place.item(index));
        steps.retain(|step| self.step(&places.next().unwrap_or_default(), step, scope, has_browser));
    }

    /// Checks one step, and says whether its `when` keeps it.
    pub fn step(&mut self, place: &Place, step: &Step, scope: &Scope, has_browser: bool) -> bool {
        let (applies, ref scope) = self.when(place, step.when.as_deref(), scope);
        self.verb_and_options(place, step, has_browser || !applies);
        self.step_values(place, step);
        self.step_templates(place, step, scope);
        applies
    }

    /// Whether the table at `place` is in use, and the scope in which to check it.
    pub(super) fn when(&mut self, place: &Place, when: Option<&str>, scope: &Scope) -> (bool, Scope) {
        let applies = self.applies(place, when, scope);
        (applies, if applies { scope.clone() } else { scope.clone().left_out() })
    }

    fn applies(&mut self, place: &Place, when: Option<&str>, scope: &Scope) -> bool {
        let place = place.key("when");
        match when.and_then(|when| self.expression(&place, when, &scope.only("vars"))) {
            Some(serde_json::Value::Bool(applies)) => applies,
            Some(other) => {
                let help = "compare it with something, like vars.mode == 'on'";
                self.flag(&place, format!("`when` must be true or false, and this gives {other}"), help);
                true
            }
            None => true,
        }
    }

    fn verb_and_options(&mut self, place: &Place, step: &Step, has_browser: bool) {
        let keys = self.keys(place);
        let verbs: Vec<_> = VERBS.iter().filter(|verb| keys.iter().any(|key| key == verb.name)).collect();
        let [verb] = verbs.as_slice() else {
            return if verbs.is_empty() {
                let help = format!("add one of {}", quoted(VERBS.iter().map(|verb| verb.name)));
                self.flag(place, "this step has no verb", help)
            } else {
                let names = quoted(verbs.iter().map(|verb| verb.name));
                self.flag(
                    place,
                    format!("this step has several verbs: {names}"),
                    "write one step for each verb",
                )
            };
        };
        let name = verb.name;
        let options = [verb.options, &OPTIONS_OF_ALL].concat();
        for key in keys.iter().filter(|key| *key != name && !options.contains(&key.as_str())) {
            let help = format!("remove it: `{name}` takes {}", quoted(&options));
            self.flag_key(&place.key(key), format!("`{name}` does not take `{key}`"), help);
        }
        if matches!(name, "fill" | "expect") && step.text.is_none() {
            self.flag(place, format!("`{name}` needs `text`"), "add `text = \"…\"`");
        }
        if verb.needs_browser && !has_browser {
            let help = "use `exec` or `http`, or change `kind`";
            self.flag_key(
                &place.key(name),
                format!("`{name}` needs a browser, and this host has none"),
                help,
            );
        }
    }

    fn step_values(&mut self, place: &Place, step: &Step) {
        for (key, time) in [("timeout", step.timeout), ("sleep", step.sleep)] {
            if let Some(time) = time {
                self.seconds(&place.key(key), time);
            }
        }
        if let Some(command) = &step.exec {
            self.command(&place.key("exec"), command);
        }
        self.status(&place.key("status"), step.status);
        if step
            .method
            .as_ref()
            .is_some_and(|method| !method.contains('{') && method.parse::<http::Method>().is_err())
        {
            self.flag(
                &place.key("method"),
                "this is not an HTTP method",
                "write a method such as \"GET\" or \"POST\"",
            );
        }
    }

    fn step_templates(&mut self, place: &Place, step: &Step, scope: &Scope) {
        for key in self.keys(place) {
            let place = place.key(&key);
            match key.as_str() {
                "until" | "save" | "when" => {}
                "click" | "fill" | "wait" | "wait_gone" | "expect" => self.locator(&place, scope),
                "press" => self.readable(&place, scope, "this is not a key that `press` knows", parse_chord),
                "goto" | "http" => self.readable(&place, scope, "this is not a URL", |text| {
                    url::Url::parse(text)
                        .ok()
                        .context("write it in full, like http://127.0.0.1:{{ port.web }}/")
                }),
                _ => self.templates(&place, scope),
            }
        }
        let answer = scope.clone().with("status", 200).with_open("body").with_open("json");
        let saves = step.save.iter().map(|(name, expression)| (place.key("save").key(name), expression));
        for (place, expression) in saves.chain(step.until.iter().map(|until| (place.key("until"), until))) {
            self.expression(&place, expression, &answer);
        }
    }

    pub(crate) fn locator(&mut self, place: &Place, scope: &Scope) {
        self.readable(place, scope, "this is not a locator", str::parse::<Locator>);
    }

    /// Checks a template, and that `read` accepts what it gives. What is saved during a run could be anything.
    fn readable<T>(
        &mut self,
        place: &Place,
        scope: &Scope,
        title: &str,
        read: fn(&str) -> anyhow::Result<T>,
    ) {
        let Some(template) = self.value_at::<String>(place) else { return };
        let example = self.template(place, &template, scope).filter(|_| !template.contains("saved"));
        if let Some(Err(error)) = example.as_deref().map(read) {
            self.flag(place, title, error.to_string());
        }
    }

    pub(crate) fn seconds(&mut self, place: &Place, time: Seconds) {
        if !(0.0..=Seconds::LONGEST).contains(&time.0) {
            let help = format!("write a number of seconds from 0 to {}", Seconds::LONGEST);
            self.flag(place, format!("{} is not a valid length of time", time.0), help);
        }
    }

    pub(super) fn status(&mut self, place: &Place, status: Option<u16>) {
        if status.is_some_and(|status| !(100..600).contains(&status)) {
            self.flag(place, "this is not an HTTP status", "write a number from 100 to 599");
        }
    }

    pub(super) fn command(&mut self, place: &Place, command: &[String]) {
        match command {
            [] => self.flag(place, "this command is empty", "list the program, then its arguments"),
            [line]
                if line.contains(' ')
                    && !line.contains('{')
                    && line.split(' ').next().is_some_and(|word| !word.contains('/')) =>
            {
                let words: Vec<_> = line.split_whitespace().collect();
                self.flag(
                    place,
                    "this command must be a list of words, because no shell runs it",
                    format!("write {words:?}"),
                );
            }
            _ => {}
        }
    }
}
