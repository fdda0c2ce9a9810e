use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;
use tokio::runtime::Runtime;

use super::{Desk, HEAD, exits, names_in, read};

/// Serves `widget@1.2.3`, whose install script fails, and names this registry in the user's `.npmrc`.
fn registry(desk: &Desk) -> anyhow::Result<Runtime> {
    let mut manifest = json!({"name": "widget", "version": "1.2.3", "scripts": {"install": "exit 1"}});
    desk.write("package/package.json", manifest.to_string());
    desk.write("package/index.js", "one\ntwo\nthree\n");
    exits(0, &mut desk.command("tar", &["czf", "widget.tgz", "package"]));
    let tarball = std::fs::read(desk.path("widget.tgz"))?;

    let runtime = Runtime::new()?;
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
    let url = format!("http://{}", listener.local_addr()?);
    desk.write("home/.npmrc", format!("registry={url}\n"));
    manifest["dist"] = json!({"tarball": format!("{url}/widget.tgz")});
    let listing = json!({"name": "widget", "versions": {"1.2.3": manifest}});
    let routes = Router::new().route("/widget", get(Json(listing))).route("/widget.tgz", get(tarball));
    runtime.spawn(axum::serve(listener, routes).into_future());
    Ok(runtime)
}

#[test]
fn packages_come_from_the_users_registry_and_are_patched() {
    let desk = Desk::new();
    let _registry = registry(&desk).unwrap();
    // A cache inside a repository and a project must be taken for neither.
    desk.commit(".", "package.json", "{}");
    desk.write("host.toml", format!("{HEAD}source.app = {{ npm = ['widget@1.2.3'], patches = 'patches' }}"));
    let file = "node_modules/widget/index.js";
    let patch = format!(
        "diff --git a/{file} b/{file}\n--- a/{file}\n+++ b/{file}\n@@ -1,0 +2 @@\n+new\n@@ -2 +3 @@\n-two\n+2\n"
    );

    desk.write("patches/1.patch", patch.replace("-two", "-deux"));
    exits(3, &mut desk.prepare()).mentions(&format!("{file}: hunk 2 (@@ -2 +3 @@)"));
    assert!(desk.cached().is_empty());

    desk.write("patches/1.patch", patch);
    assert_eq!(read(exits(0, &mut desk.prepare()).folder("app").join(file)), "one\nnew\n2\nthree\n");
    assert_eq!(names_in(&desk.path("home")), [".cache", ".npmrc"]);
    assert_eq!(names_in(&desk.path("home/.cache")), ["hostproof"]);

    desk.write("host.toml", format!("{HEAD}source.app = {{ npm = ['widget@9.9.9'] }}"));
    exits(3, &mut desk.prepare()).mentions("widget@9.9.9").mentions("check their names and versions");
}
