//! `hostproof lock`, against a registry whose packages change from one week to the next.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::get;
use hostproof_fixtures::profiles as built_in;
use rstest::rstest;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{Job, assert_has, edit_json, repository, sent, shell};

/// Its check passes while `widget` gets the first version of its dependency `gear`.
const PROFILE: &str = r#"format = 1
name = "h"
kind = "cli"
source.app.npm = ["widget@1.0.0"]
steps.send = [{ sleep = 0 }]

[[check]]
id = "gear"
requirement = "It has the first gear."
steps = [{ exec = ["cat", "{{ source.app }}/node_modules/gear/package.json"], text = '"version":"1.0.0"' }]
"#;

const RUN: &str = "run --host host.toml --out run custom/gear";

struct Registry {
    _runtime: Runtime,
    url: String,
    /// By the path that each is served at.
    files: Arc<Mutex<BTreeMap<String, Vec<u8>>>>,
    workshop: Job,
}

impl Registry {
    /// Has `widget`, which needs `gear` and would like `extra`.
    fn start() -> anyhow::Result<Self> {
        let runtime = Runtime::new()?;
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
        let url = format!("http://{}", listener.local_addr()?);
        let files = Arc::new(Mutex::new(BTreeMap::new()));
        let served = files.clone();
        let serve = async move |Path(name): Path<String>| {
            served.lock().expect("the files").get(&name).cloned().ok_or(StatusCode::NOT_FOUND)
        };
        runtime.spawn(axum::serve(listener, Router::new().route("/{name}", get(serve))).into_future());
        let registry = Self { _runtime: runtime, url, files, workshop: Job::new() };
        registry.publish(json!({ "name": "gear", "version": "1.0.0" }));
        registry.publish(json!({
            "name": "widget", "version": "1.0.0", "funding": "https://funding.test/",
            "dependencies": { "gear": "^1.0.0" }, "optionalDependencies": { "extra": "1.0.0" },
        }));
        Ok(registry)
    }

    fn publish(&self, mut manifest: Value) {
        let [name, version] =
            ["name", "version"].map(|key| manifest[key].as_str().expect("a text").to_owned());
        self.workshop.write("package/package.json", manifest.to_string());
        let hash = "console.log(crypto.createHash('sha512').update(fs.readFileSync(0)).digest('base64'))";
        let hash = shell(&self.workshop, &format!("tar czf it.tgz package; node -e \"{hash}\" < it.tgz"));
        let tarball = format!("{name}-{version}.tgz");
        let integrity = format!("sha512-{}", hash.trim());
        manifest["dist"] = json!({ "tarball": format!("{}/{tarball}", self.url), "integrity": integrity });

        let mut files = self.files.lock().expect("the files");
        let listed = files.get(&name).and_then(|json| serde_json::from_slice(json).ok());
        let mut listing: Value = listed.unwrap_or(json!({ "name": name }));
        listing["versions"][&version] = manifest;
        files.insert(name, listing.to_string().into());
        files.insert(tarball, std::fs::read(self.workshop.path("it.tgz")).expect("an archive"));
    }

    fn serve(&self, job: &Job) {
        job.write("home/.npmrc", format!("registry={}\n", self.url));
    }
}

fn locked() -> (Registry, Job) {
    let (registry, job) = (Registry::start().expect("a registry"), Job::new());
    registry.serve(&job);
    job.write("host.toml", PROFILE);
    assert_has(&job.exits(0, "lock --host host.toml"), "app: 2 packages locked");
    (registry, job)
}

#[test]
fn a_locked_profile_installs_the_same_code_next_week_from_any_registry() {
    let (registry, job) = locked();
    insta::with_settings!({ filters => vec![(r#"sha512-[^"]{88}"#, "HASH")] }, {
        insta::assert_snapshot!(job.read("host.lock"));
    });
    registry.publish(json!({ "name": "gear", "version": "1.1.0" }));
    registry.publish(json!({ "name": "extra", "version": "1.0.0" }));
    job.exits(0, RUN);

    let (mirror, stranger) = (Registry::start().unwrap(), sent(&job, "run"));
    let moved = |(name, bytes): (&String, &Vec<u8>)| match String::from_utf8(bytes.clone()) {
        Ok(listing) => (name.clone(), listing.replace(&registry.url, &mirror.url).into()),
        Err(_) => (name.clone(), bytes.clone()),
    };
    *mirror.files.lock().unwrap() = registry.files.lock().unwrap().iter().map(moved).collect();
    drop(registry);
    mirror.serve(&stranger);
    assert_has(&stranger.exits(0, "reproduce copy"), "source app: npm ci (widget@1.0.0; 2 packages locked)");

    mirror.serve(&job);
    shell(&job, "rm host.lock");
    job.exits(1, RUN);
    assert_has(&job.exits(0, "lock --host host.toml"), "app: 3 packages locked");
}

#[test]
fn a_package_that_changed_under_its_version_is_refused() {
    let (registry, job) = locked();
    registry.publish(json!({ "name": "gear", "version": "1.0.0", "main": "other.js" }));
    assert_has(&job.exits(3, "prepare --host host.toml"), "EINTEGRITY");
}

#[test]
fn a_lock_that_does_not_fit_is_refused_until_it_is_written_anew() {
    let (_registry, job) = locked();
    let lock = job.read("host.lock");
    let profiles = [
        (
            PROFILE.replace("widget@1.0.0", "widget@2.0.0"),
            "asks for widget@2.0.0, and it was locked with widget@1.0.0",
        ),
        (PROFILE.replace("source.app", "source.web"), "it lacks the source `web`"),
        ("format = 1\nname = 'h'\nsteps.send = [{ sleep = 0 }]".into(), "which the profile no longer has"),
    ];
    for (profile, message) in profiles {
        job.write("host.toml", profile);
        let printed = job.exits(2, "prepare --host host.toml");
        assert_has(&printed, message);
        assert_has(&printed, "Run `hostproof lock --host host.toml`");
    }
    job.exits(0, "lock --host host.toml");
    job.exits(0, "prepare --host host.toml");
    assert_ne!(job.read("host.lock"), lock);
}

#[rstest]
#[case("node_modules/widget", json!({ "version": "1.0.0" }), "no integrity hash")]
#[case("node_modules/widget", json!({ "resolved": "file:widget.tgz" }), "has the key `resolved`")]
#[case("node_modules/../../widget", json!({}), "is not in node_modules")]
#[case("node_modules/widget", json!(1), "it is damaged")]
fn a_damaged_lock_is_refused(#[case] folder: &str, #[case] package: Value, #[case] message: &str) {
    let job = Job::new();
    job.write("host.toml", PROFILE);
    let source = json!({ "npm": ["widget@1.0.0"], "packages": { folder: package } });
    job.write("host.lock", json!({ "format": 1, "sources": { "app": source } }).to_string());
    assert_has(&job.exits(2, RUN), message);
    edit_json(&job, "host.lock", |lock| lock["format"] = json!(2));
    assert_has(&job.exits(2, RUN), "it has format 2");
}

#[test]
fn a_dependency_outside_the_registry_cannot_be_locked() {
    let (registry, job) = locked();
    let (lock, elsewhere) = (job.read("host.lock"), Registry::start().unwrap());
    let dependencies = json!({ "gear": format!("{}/gear-1.0.0.tgz", elsewhere.url) });
    registry.publish(json!({ "name": "widget", "version": "1.0.0", "dependencies": dependencies }));
    assert_has(&job.exits(3, "lock --host host.toml"), "node_modules/gear comes from a URL");
    assert_eq!(job.read("host.lock"), lock);
}

#[test]
fn every_built_in_source_is_locked_without_an_address() {
    let mut locks = vec![std::fs::read_to_string(repository("patches/copilotkit-csp/profile.lock")).unwrap()];
    for name in built_in::names().iter().filter(|name| built_in::text(name).unwrap().contains("[source.")) {
        let lock = built_in::files(name).into_iter().find(|(path, _)| path == "profile.lock");
        locks.push(String::from_utf8(lock.unwrap_or_else(|| panic!("{name} has no lock")).1.into()).unwrap());
        // The lock is held against its profile before the globs are read.
        assert_has(&Job::new().exits(2, &format!("run --host {name} no/check")), "matches no check");
    }
    assert!(locks.len() > 1 && locks.iter().all(|lock| lock.contains("sha512-") && !lock.contains("://")));
    assert_has(&Job::new().exits(2, "lock --host copilotkit"), "built-in hosts are locked already");
}
