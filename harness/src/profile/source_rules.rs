//! What makes a profile's sources valid: each is pinned, and they can be built in some order.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::template::ENGINE;
use super::{Place, Profile, Review, Scope, Source};

static PINNED_PACKAGE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^(@[\w.~-]+/)?\w[\w.~-]*@\d+\.\d+\.\d+([-+][\w.+-]+)?$").ok());

impl Source {
    /// Whether the build commands name the source `other`.
    fn uses(&self, other: &str) -> bool {
        self.build.iter().flatten().any(|word| {
            // Past the limits, even parsing is unsafe. Such a template is refused where it is checked.
            if super::limits::with_checks(word).is_err() {
                return false;
            }
            let names = ENGINE.template_from_str(word).map(|template| template.undeclared_variables(true));
            // With `source["name"]`, the engine reports `source` alone.
            names.is_ok_and(|names| {
                names.contains(&format!("source.{other}"))
                    || (names.contains("source") && word.split(['"', '\'']).any(|quoted| quoted == other))
            })
        })
    }
}

impl Profile {
    /// The sources, each after those that its build uses. Any that wait for each other are left out.
    pub fn build_order(&self) -> Vec<(&String, &Source)> {
        let mut waiting: Vec<_> = self.source.iter().collect();
        let mut order = Vec::new();
        while let Some(next) = waiting
            .iter()
            .position(|(name, source)| waiting.iter().all(|(other, _)| other == name || !source.uses(other)))
        {
            order.push(waiting.remove(next));
        }
        order
    }
}

impl Review<'_> {
    /// With `dir`, the profile's folder, each folder of patches must exist.
    pub(super) fn sources(&mut self, profile: &Profile, dir: Option<&Path>) {
        let (scope, order) = (Scope::of_build(profile), profile.build_order());
        for (name, source) in &profile.source {
            let place = Place::of("source").key(name);
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
                self.flag_key(
                    &place,
                    format!("`{name}` cannot name a source"),
                    "use letters, digits and `_`",
                );
            }
            self.pin(&place, source);
            let is_missing = |patches: &&String| dir.is_some_and(|dir| !dir.join(patches).is_dir());
            if let Some(patches) = source.patches.as_ref().filter(is_missing) {
                let help = "create it, or correct the path, which starts at the profile's folder";
                self.flag(&place.key("patches"), format!("there is no folder `{patches}`"), help);
            }
            for (index, command) in source.build.iter().enumerate() {
                self.command(&place.key("build").item(index), command);
            }
            self.templates(&place.key("build"), &scope);
            if order.iter().all(|(ordered, _)| *ordered != name) {
                let help = "remove a `source.NAME` from the build of one of them";
                self.flag(
                    &place.key("build"),
                    "this build cannot start, because some sources wait for each other",
                    help,
                );
            }
        }
    }

    fn pin(&mut self, place: &Place, source: &Source) {
        match (source.npm.is_empty(), &source.git, &source.rev) {
            (true, None, _) => {
                let help = "add `npm = [\"name@1.2.3\"]`, or `git` and `rev`";
                self.flag(place, "this source does not say what to fetch", help);
            }
            (false, Some(_), _) => {
                self.flag_key(
                    &place.key("git"),
                    "a source is either `npm` or `git`",
                    "split it into two sources",
                );
            }
            (false, None, Some(_)) => {
                self.flag_key(
                    &place.key("rev"),
                    "`rev` goes with `git`",
                    "remove it: each package has its version",
                );
            }
            (true, Some(_), None) => {
                let help = "add `rev` with the 40 digits that `git rev-parse HEAD` prints";
                self.flag(&place.key("git"), "this repository is not pinned to a commit", help);
            }
            (true, Some(_), Some(rev)) if rev.len() != 40 || !rev.chars().all(|c| c.is_ascii_hexdigit()) => {
                let title = format!("`{rev}` is not a full commit id, and a branch or tag can move");
                let help = format!("write the 40 digits that `git rev-parse {rev}^{{commit}}` prints");
                self.flag(&place.key("rev"), title, help);
            }
            _ => {}
        }
        for (index, package) in source.npm.iter().enumerate() {
            if !PINNED_PACKAGE.as_ref().is_some_and(|pinned| pinned.is_match(package)) {
                let name = package.rsplit_once('@').map(|(name, _)| name).filter(|name| !name.is_empty());
                let name = name.unwrap_or(package);
                let help =
                    format!("write `{name}@1.2.3`, with the version that `npm view {name} version` prints");
                let title = format!("`{package}` is not pinned to an exact version");
                self.flag(&place.key("npm").item(index), title, help);
            }
        }
    }
}
