use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rstest::rstest;

use super::{Desk, HEAD, ended, exits, names_in, read};

fn numbers() -> String {
    (1..=30).map(|number| format!("line {number}\n")).collect()
}

/// A repository `up` with two commits, and a profile whose source `app` pins the second and has `rest` too.
fn pinned(rest: &str) -> (Desk, String) {
    let desk = Desk::new();
    desk.commit("up", "old.txt", "history");
    let rev = desk.commit("up", "a.txt", &numbers());
    desk.write("patches/README.md", "Not a patch.");
    desk.write(
        "host.toml",
        format!("{HEAD}[source.app]\ngit = 'up'\nrev = '{rev}'\npatches = 'patches'\n{rest}"),
    );
    (desk, rev)
}

fn refresh(desk: &Desk, code: i32, more: &[&str]) -> super::Said {
    exits(code, desk.hostproof(&["patches", "refresh", "--host", "host.toml", "--from", "up"]).args(more))
}

#[test]
fn exactly_the_pinned_commit_is_fetched_and_the_checkout_is_only_read() {
    let (desk, rev) = pinned("build = [['cp', 'a.txt', '$HOME; b'], ['sh', '-c', 'touch ~/litter']]");
    desk.commit("up", "later.txt", "after the pin");
    desk.write("up/a.txt", "not committed");
    desk.write("home/.gitconfig", "[core]\nautocrlf = true");
    let checkout = || exits(0, &mut desk.command("ls", &["-lRA", "--full-time", "up"])).stdout;
    let before = checkout();

    let built = exits(0, desk.prepare().env("GIT_DIR", desk.path("up/.git"))).folder("app");
    assert_eq!(names_in(&built), ["$HOME; b", ".git", "a.txt", "old.txt"]);
    assert_eq!(read(built.join("$HOME; b")), numbers());
    assert_eq!(desk.git(built.to_str().unwrap(), &["rev-list", "--all"]), rev);
    assert_eq!(checkout(), before);
    assert_eq!(names_in(&desk.path("home")), [".cache", ".gitconfig"]);

    std::fs::remove_dir_all(desk.path("up")).unwrap();
    assert_eq!(exits(0, &mut desk.prepare()).folder("app"), built);
}

#[test]
fn whatever_goes_into_a_build_renews_it() {
    let (desk, rev) = pinned("build = [['cp', '-R', '{{ profile_dir }}/glue', 'one']]");
    let edit = |old: &str, new: &str| desk.write("host.toml", read(desk.path("host.toml")).replace(old, new));
    let mut seen = Vec::new();
    let mut is_new = || {
        let built = exits(0, &mut desk.prepare()).folder("app");
        let is_new = !seen.contains(&built);
        seen.push(built);
        is_new
    };
    exits(3, &mut desk.prepare()).mentions("glue, which does not exist");
    desk.write("glue/deep/x", "1");
    assert!(is_new());
    edit("name = 'h'", "name = 'renamed'");
    assert!(!is_new(), "the rest of the profile");
    desk.write("glue/deep/x", "2");
    assert!(is_new(), "a file that the build uses");
    edit("'one'", "'two'");
    assert!(is_new(), "a command");
    desk.write("patches/1.diff", "--- a/a.txt\n+++ b/a.txt\n@@ -2 +2 @@\n-line 2\n+two\n");
    assert!(is_new(), "a patch");
    edit(&rev, &desk.commit("up", "later.txt", ""));
    assert!(is_new(), "the pin");
}

#[rstest]
fn a_refreshed_series_rebuilds_the_branch(
    #[values("3", "0")] context: &str,
    #[values("\n", "\r\n")] line_end: &str,
) {
    let (desk, _) = pinned("");
    desk.git("up", &["switch", "--quiet", "--create", "work"]);
    let inserted = numbers().replace("line 9\n", "line 9\nnew\n");
    desk.commit("up", "a.txt", &inserted);
    let wanted = inserted.replace("new\n", "newer\n").replace("line 20\n", "");
    desk.commit("up", "a.txt", &wanted);
    desk.commit("up", "dos é.txt", "a\r\nb\r\n");
    desk.git("up", &["switch", "--quiet", "main"]);
    desk.write("patches/0009-stale.patch", "stale");

    let series = refresh(&desk, 0, &["--branch", "work", "--context", context]).stdout;
    assert_eq!(names_in(&desk.path("patches")).len(), 4, "three patches and the README");
    assert_eq!(series.lines().any(|patch| read(patch).contains("line 8")), context != "0");
    series.lines().for_each(|patch| desk.write(patch, read(patch).replace('\n', line_end)));

    let built = exits(0, &mut desk.prepare()).folder("app");
    assert_eq!(read(built.join("a.txt")), wanted);
    assert_eq!(read(built.join("dos é.txt")), "a\r\nb\r\n");
    assert_eq!(desk.git(built.to_str().unwrap(), &["rev-list", "--count", "HEAD"]), "4");
}

#[test]
fn the_first_refresh_creates_the_folder() {
    let (desk, _) = pinned("");
    std::fs::remove_dir_all(desk.path("patches")).unwrap();
    exits(2, &mut desk.prepare()).mentions("there is no folder `patches`");
    desk.commit("up", "a.txt", "changed\n");
    refresh(&desk, 0, &[]);
    assert_eq!(names_in(&desk.path("patches")), ["0001-Change-a.txt.patch"]);
}

#[test]
fn a_refresh_that_fails_keeps_the_series() {
    let (desk, rev) = pinned("");
    desk.write("patches/1.patch", "mine");
    refresh(&desk, 2, &[]).mentions("no changes");
    refresh(&desk, 2, &["--branch", "nope"]).mentions("no commit or branch `nope`");
    refresh(&desk, 2, &["--branch", "HEAD~"]).mentions(&format!("git rebase {rev}"));
    refresh(&desk, 2, &["--source", "ap"]).mentions("did you mean `app`?");
    assert_eq!(names_in(&desk.path("patches")), ["1.patch", "README.md"]);
}

#[rstest]
#[case("3", "a.txt: hunk 2 (@@ -22,7 +22,7 @@)")]
#[case("0", "a.txt: hunk 2 (@@ -25 +25 @@)")]
fn a_patch_that_does_not_apply_names_its_file_and_hunk(#[case] context: &str, #[case] hunk: &str) {
    let (desk, _) = pinned("");
    desk.commit("up", "a.txt", &numbers().replace("line 2\n", "two\n").replace("line 25", "late"));
    let patch = refresh(&desk, 0, &["--context", context]).stdout;
    desk.write(patch.trim(), read(patch.trim()).replace("-line 25", "-something else"));
    exits(3, &mut desk.prepare()).mentions("0001-Change-a.txt.patch does not apply").mentions(hunk);
    assert!(desk.cached().is_empty());
}

#[test]
fn one_patched_source_is_built_from_another() {
    let (desk, _) = pinned("build = [['sh', '-c', 'cat \"$0\" a.txt > both', '{{ source.sdk }}/sdk.txt']]\n");
    let rev = desk.commit("lib", "sdk.txt", "plain\n");
    let sdk = format!("[source.sdk]\ngit = 'lib'\nrev = '{rev}'\npatches = 'sdk'");
    desk.write("host.toml", read(desk.path("host.toml")) + &sdk);
    desk.write("patches/1.patch", "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-line 1\n+one\n");
    for word in ["patched", "again"] {
        desk.write("sdk/1.patch", format!("--- a/sdk.txt\n+++ b/sdk.txt\n@@ -1 +1 @@\n-plain\n+{word}\n"));
        let built = exits(0, &mut desk.prepare()).folder("app");
        assert!(read(built.join("both")).starts_with(&format!("{word}\none\nline 2\n")));
    }
}

#[test]
fn a_failed_fetch_or_build_says_why_and_leaves_nothing() {
    let (desk, rev) = pinned("build = [['sh', '-c', 'echo out of $((6 * 7)) >&2; exit 7']]");
    exits(3, &mut desk.prepare()).mentions("exited with code 7").mentions("| out of 42");
    desk.write("host.toml", read(desk.path("host.toml")).replace(&rev, &"1".repeat(40)));
    exits(3, &mut desk.prepare()).mentions("has this commit");
    assert!(desk.cached().is_empty());
}

/// A build that waits until the test closes the pipe `gate`, having opened it for reading.
fn gated() -> Desk {
    let (desk, _) =
        pinned("build = [['sh', '-c', 'echo >> \"$DESK/builds\"; cat \"$DESK/gate\"; touch done']]");
    exits(0, &mut desk.command("mkfifo", &["gate"]));
    desk
}

fn start(desk: &Desk) -> std::process::Child {
    let mut prepare = desk.prepare();
    prepare
        .env("DESK", desk.path(""))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("hostproof")
}

#[test]
fn two_at_once_build_once() {
    let desk = gated();
    let first = start(&desk);
    let gate = std::fs::File::create(desk.path("gate")).unwrap();
    let mut second = start(&desk);
    let mut progress = String::new();
    BufReader::new(second.stderr.as_mut().unwrap()).read_line(&mut progress).unwrap();
    assert!(progress.contains("waiting for another"), "{progress}");
    drop(gate);
    let [first, second] =
        [first, second].map(|child| ended(0, child.wait_with_output().unwrap()).folder("app"));
    assert_eq!(first, second);
    assert!(first.join("done").exists());
    assert_eq!(read(desk.path("builds")), "\n");
}

#[rstest]
fn an_interrupted_build_leaves_no_folder_and_no_process(
    #[values(Signal::SIGTERM, Signal::SIGKILL)] signal: Signal,
) {
    let desk = gated();
    let mut child = start(&desk);
    let mut gate = std::fs::File::create(desk.path("gate")).unwrap();
    assert_eq!(desk.cached().len(), 1);
    kill(Pid::from_raw(child.id().cast_signed()), signal).unwrap();
    child.wait().unwrap();
    // A write to the pipe fails once nobody reads it.
    let deadline = Instant::now() + Duration::from_secs(30);
    while !desk.cached().is_empty() || gate.write_all(b".").is_ok() {
        assert!(Instant::now() < deadline, "left behind: {:?}", desk.cached());
        std::thread::sleep(Duration::from_millis(10));
    }

    std::fs::remove_file(desk.path("gate")).unwrap();
    assert!(ended(0, start(&desk).wait_with_output().unwrap()).folder("app").join("done").exists());
}
