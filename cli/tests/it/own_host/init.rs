//! `init` fits the profile to the project.

use rstest::rstest;

use crate::support::{Job, assert_has};

#[rstest]
#[case::next(
    r#"{"name": "@acme/chat", "scripts": {"start": "next start"}, "dependencies": {"@ai-sdk/openai": "4"}}"#,
    &[r#"name = "chat""#, r#"model = "responses""#, r#"["npm", "run", "start"]"#, "OPENAI_BASE_URL"],
)]
#[case::vite(
    "\u{feff}{\"scripts\": {\"dev\": \"vite\"},\r\n\"devDependencies\": {\"@anthropic-ai/sdk\": \"1\"}}",
    &[r#""dev", "--", "--host", "127.0.0.1", "--port", "{{ port.web }}"]"#, r#"ANTHROPIC_BASE_URL = "{{ model.origin }}""#],
)]
#[case::electron(r#"{"name": "a\"{{b", "devDependencies": {"electron": "41"}}"#, &[r#"name = "ab""#, r#"kind = "desktop""#])]
fn the_profile_fits_the_project_and_loads(#[case] manifest: &str, #[case] expected: &[&str]) {
    let job = Job::new();
    job.write("package.json", manifest);
    job.exits(0, "init tests/host.toml");
    let profile = job.read("tests/host.toml");
    expected.iter().chain(&[r#"cwd = "{{ profile_dir }}/..""#]).for_each(|part| assert_has(&profile, part));
    assert!(profile.starts_with("#:schema ./hostproof.schema.json\n"));
    assert_eq!(job.read("tests/hostproof.schema.json"), job.exits(0, "schema profile"));
    job.exits(0, "prepare --host tests/host.toml");
}

#[test]
fn a_broken_manifest_is_named_and_nothing_is_written() {
    let job = Job::new();
    job.write("package.json", "{");
    assert_has(&job.exits(2, "init"), "cannot read package.json");
    assert!(!job.path("hostproof.toml").exists());
}
