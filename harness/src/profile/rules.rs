//! What makes a profile valid beyond its shape. Parts whose `when` is false are checked too, and then dropped.

use std::collections::BTreeSet;
use std::path::Path;

use hostproof_evidence::text::suggest;

use super::files::without_dots;
use super::scope::EXAMPLE_WORKSPACE;
use super::{HostKind, Place, Profile, Review, Scope, Timing};

const OWN_PORTS: [&str; 3] = ["model", "server", "second_server"];
const CSP_KEYS: [&str; 4] = ["connectDomains", "resourceDomains", "frameDomains", "baseUriDomains"];

impl Review<'_> {
    pub(super) fn profile(&mut self, profile: &mut Profile) {
        let scope = Scope::of_session(profile);
        self.settings(profile);
        self.files(profile, &scope);
        self.processes(profile, &scope);
        self.stubs(profile, &scope);
        self.observe(profile, &scope);
        self.actions_and_checks(profile, &scope);
        let place = Place::of("code_mode");
        profile.code_mode.take_if(|mode| {
            let (applies, scope) = self.when(&place, mode.when.as_deref(), &scope);
            self.template(&place.key("code"), &mode.code, &scope.with_call());
            !applies
        });
    }

    fn settings(&mut self, profile: &Profile) {
        if profile.name.trim().is_empty() || profile.name.contains(|c: char| c == '/' || c.is_control()) {
            let help = "write a name such as \"my-host\": it becomes part of a folder's name";
            self.flag(&Place::of("name"), "the name is empty or has a slash or a control character", help);
        }
        if !(1..=2).contains(&profile.servers) {
            self.flag(&Place::of("servers"), "hostproof has only two demo servers", "write 1 or 2");
        }
        if !(1..=64).contains(&profile.jobs) {
            self.flag(&Place::of("jobs"), "`jobs` must be from 1 to 64", "write a number in that range");
        } else if profile.jobs > 1 && profile.runs_alone() {
            let problem = "a profile with fixed ports or no process can run only one job at a time";
            self.flag(&Place::of("jobs"), problem, "leave `jobs` out");
        }
        for (key, is_on) in [("https", profile.https), ("oauth", profile.oauth)] {
            if is_on && profile.transport != super::Transport::Http {
                self.flag(
                    &Place::of(key),
                    format!("`{key}` does not apply to stdio"),
                    "add transport = \"http\"",
                );
            }
        }
        for (tool, version) in &profile.tools {
            if super::parse_version(version).is_none() {
                let help = "write the lowest version that works, like \"24\" or \"2.40\", or \"*\" for any";
                self.flag(&Place::of("tools").key(tool), "this is not a version", help);
            }
        }
        let mut ports = BTreeSet::new();
        for (name, port) in &profile.ports {
            let uses = [format!("port.{name}"), "port[".into()];
            if !OWN_PORTS.contains(&name.as_str())
                && !uses.iter().any(|text| self.document.text().contains(text))
            {
                let title = format!("nothing uses `port.{name}`");
                self.flag_key(&Place::of("ports").key(name), title, suggest(name, OWN_PORTS));
            }
            if *port == 0 || !ports.insert(port) {
                let help = "give each name a port of its own, or remove the line to get a free one";
                self.flag(&Place::of("ports").key(name), format!("port {port} cannot be used here"), help);
            }
        }
        for (index, name) in profile.pass_env.iter().enumerate() {
            if name.is_empty() || name.contains(['=', '\0']) {
                let help = "list names only; give values in a process's `env`";
                self.flag(&Place::of("pass_env").item(index), "this is not the name of a variable", help);
            }
        }
        let Timing { start, step, view, reply, quiet } = profile.timing;
        for (key, time) in
            [("start", start), ("step", step), ("view", view), ("reply", reply), ("quiet", quiet)]
        {
            self.seconds(&Place::of("timing").key(key), time);
        }
    }

    fn files(&mut self, profile: &mut Profile, scope: &Scope) {
        let mut paths = BTreeSet::new();
        retain_each(&mut profile.files, "file", |place, file| {
            let (applies, ref scope) = self.when(place, file.when.as_deref(), scope);
            self.template(&place.key("text"), &file.text, scope);
            if let Some(path) = self.template(&place.key("path"), &file.path, scope) {
                if !without_dots(Path::new(&path)).starts_with(EXAMPLE_WORKSPACE) {
                    let help = "start it with {{ home }}, {{ project }} or {{ tmp }}, and stay inside";
                    self.flag(&place.key("path"), "this path is outside the disposable folders", help);
                } else if applies && !paths.insert(file.path.clone()) {
                    self.flag(&place.key("path"), "another [[file]] has this path", "merge the two");
                }
            }
            applies
        });
    }

    fn processes(&mut self, profile: &mut Profile, scope: &Scope) {
        let mut names = BTreeSet::new();
        retain_each(&mut profile.processes, "process", |place, process| {
            let (applies, ref scope) = self.when(place, process.when.as_deref(), scope);
            self.plain_name(&place.key("name"), &process.name);
            if applies && !names.insert(process.name.clone()) {
                self.flag(&place.key("name"), "another process has this name", "rename one of them");
            }
            self.command(&place.key("command"), &process.command);
            for key in ["command", "cwd", "env"] {
                self.templates(&place.key(key), scope);
            }
            self.url(&place.key("ready"), process.ready.as_deref(), scope);
            applies
        });
        match &profile.desktop {
            _ if profile.kind != HostKind::Desktop => {}
            Some(desktop) if names.contains(&desktop.process) => self.templates(&Place::of("desktop"), scope),
            Some(desktop) => {
                let place = Place::of("desktop").key("process");
                self.flag(&place, "no process has this name", suggest(&desktop.process, &names));
            }
            None => {
                let help = "add [desktop] with `process = \"NAME\"`";
                self.flag(
                    &Place::of("kind"),
                    "a desktop host must say which process is the application",
                    help,
                );
            }
        }
    }

    fn stubs(&mut self, profile: &Profile, scope: &Scope) {
        for (index, stub) in profile.stubs.iter().enumerate() {
            let place = Place::of("stub").item(index);
            self.url(&place.key("url"), Some(&stub.url), scope);
            self.status(&place.key("status"), stub.status);
            self.templates(&place.key("headers"), scope);
            self.templates(&place.key("body"), scope);
            self.templates(&place.key("folder"), scope);
            let is_fixed = stub.status.is_some() || !stub.body.is_empty();
            if usize::from(is_fixed) + stub.folder.iter().chain(&stub.forward).count() > 1 {
                let help = "keep one of `folder`, `forward`, or `body` with `status`";
                self.flag(&place.key("url"), "this stub has more than one answer", help);
            }
            let target =
                stub.forward.as_ref().and_then(|url| self.template(&place.key("forward"), url, scope));
            if target.is_some_and(|url| super::loopback_url(&url).is_none()) {
                let help = "write it like \"http://127.0.0.1:{{ port.sandbox }}/\"";
                self.flag(
                    &place.key("forward"),
                    "a stub forwards only to this machine, over plain HTTP",
                    help,
                );
            }
        }
    }

    fn observe(&mut self, profile: &Profile, scope: &Scope) {
        let (place, observe) = (Place::of("observe"), &profile.observe);
        for key in ["log", "downloads"] {
            self.templates(&place.key(key), scope);
        }
        self.locator(&place.key("external_warning"), scope);
        self.url(&place.key("callback_url"), observe.callback_url.as_deref(), scope);
        let processes: Vec<_> = profile.processes.iter().map(|process| process.name.as_str()).collect();
        match observe.log.as_deref().map(|log| log.split_once(':').unwrap_or((log, ""))) {
            None | Some(("console", "")) => {}
            Some(("file" | "page", rest)) if !rest.is_empty() => {}
            Some(("process", name)) if processes.contains(&name) => {}
            Some(("process", name)) => {
                self.flag(&place.key("log"), "no process has this name", suggest(name, &processes));
            }
            Some(_) => {
                let help = "write \"file:PATH\", \"process:NAME\", \"page:LOCATOR\" or \"console\"";
                self.flag(&place.key("log"), "this does not name a log", help);
            }
        }
        for (index, key) in observe.withholds.iter().enumerate() {
            if !CSP_KEYS.contains(&key.as_str()) {
                let title = format!("`{key}` is not a key of `_meta.ui.csp`");
                self.flag(&place.key("withholds").item(index), title, suggest(key, CSP_KEYS));
            }
        }
    }

    fn url(&mut self, place: &Place, template: Option<&str>, scope: &Scope) {
        let Some(url) = template.and_then(|template| self.template(place, template, scope)) else { return };
        if !url::Url::parse(&url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
            self.flag(
                place,
                "this is not an HTTP URL",
                "write it in full, like \"http://127.0.0.1:{{ port.web }}/\"",
            );
        }
    }

    pub(super) fn plain_name(&mut self, place: &Place, name: &str) {
        let is_plain = |character: char| character.is_alphanumeric() || "-_.".contains(character);
        if !name.starts_with(char::is_alphanumeric) || !name.chars().all(is_plain) {
            self.flag(place, format!("`{name}` cannot be a name"), "use letters, digits, `-` and `_`");
        }
    }
}

pub(super) fn retain_each<T>(items: &mut Vec<T>, key: &str, mut keep: impl FnMut(&Place, &mut T) -> bool) {
    let mut places = (0..).map(|index| Place::of(key).item(index));
    items.retain_mut(|item| keep(&places.next().unwrap_or_default(), item));
}
