//! What a run's folder carries of the profile's folder, and what it only names.

use rstest::rstest;

use super::{Job, RUN, assert_has, exits, sent, shell, tiny};

const TOKEN: &str = "token-of-the-user";

fn carried(job: &Job) -> String {
    shell(job, "cd run/reproduce; find . -type f | LC_ALL=C sort")
}

fn not_carried(job: &Job) -> String {
    let reasons = job.report("run")["run"]["bundle"]["not_carried"].as_array().cloned().expect("a list");
    Vec::from_iter(reasons.iter().filter_map(|reason| reason.as_str())).join("\n")
}

/// A job whose profile has one more check, which passes if this step prints "fine".
fn with_step(step: &str) -> Job {
    let job = tiny();
    let check =
        format!("[[check]]\nid = 'c'\nrequirement = 'c holds'\nsteps = [{{ {step}, text = 'fine' }}]\n");
    job.write("host/tiny.toml", job.read("host/tiny.toml") + &check);
    job
}

#[test]
fn glue_is_carried_without_secrets_or_packages() {
    let job = tiny();
    for file in
        [".env", "prod.env", "server.key", "credentials.json", "lib/node_modules/a.js", "../unnamed.txt"]
    {
        job.write(&format!("host/glue/{file}"), TOKEN);
    }
    job.write("host/glue/identity", "-----BEGIN PRIVATE KEY-----\nAAAA\n");
    job.write("host/glue/binary", [b"\xff", TOKEN.as_bytes()].concat());
    job.write("host/glue/settings.ini", format!("token = {TOKEN}\nurl = https://me:hunter2@git.test/\n"));
    job.write("home/.config/login", "private");
    shell(&job, "cd host/glue; ln -s ../../home/.config/login harmless; ln -s . loop; mkfifo pipe");

    exits(0, job.command(&format!("{RUN} --out run")).env("API_TOKEN", TOKEN));
    insta::assert_snapshot!(format!("{}\n{}", carried(&job), not_carried(&job)));
    assert_eq!(shell(&job, &format!("grep -rl -e {TOKEN} -e hunter2 run || true")), "");
}

#[test]
fn a_hidden_value_comes_from_the_readers_environment() {
    let job = with_step(&format!("exec = ['sh', '-c', 'test $API_TOKEN = {TOKEN} && echo fine']"));
    exits(0, job.command(&format!("{RUN} --set word=fine-{TOKEN} --out run")).env("API_TOKEN", TOKEN));
    assert_eq!(shell(&job, &format!("grep -rl {TOKEN} run || true")), "");

    let stranger = sent(&job, "run");
    assert_has(&stranger.exits(2, "reproduce copy"), "API_TOKEN: set that in your environment");
    let printed = exits(0, stranger.command("reproduce copy").env("API_TOKEN", "token-of-the-reader"));
    assert_has(&printed, "Reproduced: 3 checks");
    assert!(!printed.contains("token-of-the-reader"), "{printed}");
}

#[rstest]
#[case::in_a_script("exec = ['sh', '-c', 'sh \"{{ profile_dir }}/one.sh\" && true']", "host/one.sh")]
#[case::by_a_variable("exec = ['sh', '{{ profile_dir }}/{{ vars.word }}.sh']", "host/fine.sh")]
#[case::from_the_working_folder("exec = ['sh', 'one.sh'], cwd = '{{ profile_dir }}'", "host/one.sh")]
#[case::above_the_profile("exec = ['sh', '{{ profile_dir }}/../tools/one.sh']", "tools/one.sh")]
fn a_script_is_carried_with_the_scripts_that_it_names(#[case] step: &str, #[case] script: &str) {
    let job = with_step(step);
    job.write(script, "cd \"$(dirname \"$0\")\"; . './lib/two.sh'");
    job.write(&format!("{}/lib/two.sh", script.split_once('/').unwrap().0), "echo fine");
    job.exits(0, &format!("{RUN} --out run"));
    assert_has(&sent(&job, "run").exits(0, "reproduce copy"), "Reproduced: 3 checks");
}

#[test]
fn the_users_checkout_and_what_is_too_large_are_named_with_their_commit() {
    let job = with_step("exec = ['sh', '-c', 'cat private/*'], cwd = '.'");
    job.write("host/private/code.txt", "fine");
    let commit = shell(
        &job,
        "cd host; git init -q; git add .; git -c user.name=A -c user.email=a@b.test commit -qm One; git rev-parse HEAD",
    );
    job.write("host/private/code.txt", "fine, and changed");
    job.write("host/glue/large.bin", vec![0; 9 << 20]);
    job.exits(0, &format!("{RUN} --out run"));
    insta::assert_snapshot!(format!(
        "{}\n{}",
        carried(&job),
        not_carried(&job).replace(commit.trim(), "COMMIT")
    ));

    let printed = sent(&job, "run").exits(0, "reproduce copy --dry-run");
    assert_has(&printed, commit.trim());
    assert_has(&printed, "get them and use: hostproof run --host host/tiny.toml");
}

#[test]
fn a_local_source_is_named_and_can_be_given_anew_and_its_patches_are_carried() {
    let job = with_step("exec = ['cat', '{{ source.app }}/word']");
    job.write("app/word", "wrong\n");
    job.write("host/patches/1.patch", "--- a/word\n+++ b/word\n@@ -1 +1 @@\n-wrong\n+fine\n");
    let commit = shell(
        &job,
        "cd app; git init -q; git add .; git -c user.name=A -c user.email=a@b.test commit -qm One; git rev-parse HEAD",
    );
    let source = format!("{{ git = '{{{{ vars.repo }}}}', rev = '{}', patches = 'patches' }}", commit.trim());
    job.write(
        "host/tiny.toml",
        format!("vars.repo = '../app'\nsource.app = {source}\n{}", job.read("host/tiny.toml")),
    );
    job.exits(0, &format!("{RUN} --out run"));
    assert_eq!(
        not_carried(&job),
        format!("the source app: the local checkout ../app, at commit {}", commit.trim())
    );

    let stranger = sent(&job, "run");
    assert_has(&stranger.exits(3, "reproduce copy"), "there is no repository at");
    let mut again = stranger.command("reproduce copy --set");
    assert_has(&exits(0, again.arg(format!("repo={}", job.path("app").display()))), "Reproduced: 3 checks");
}
