//! Templates that would hang, exhaust memory or overflow the stack.

use rstest::rstest;

use super::CLI_HOST;
use crate::support::{Job, assert_has};

const CYCLE: &str = "{% set n = namespace() %}{% set n.me = n %}";
const TOO_DEEP: &str = "a value contains itself, or exceeds the limit of 200 levels of nesting";
const TOO_MUCH_WORK: &str = "it exceeds the limit of 1000000 operations";
const TOO_LONG: &str = "an expression exceeds the limit of 500 operators";

fn in_a_loop(start: &str, next: &str) -> String {
    format!(
        "{{% set n = namespace(v={start}) %}}{{% for i in range(999) %}}{{% set n.v = {next} %}}{{% endfor %}}"
    )
}

#[rstest]
#[case::cycle(format!("{CYCLE}{{{{ n | tojson }}}}"), TOO_DEEP)]
#[case::cycle_as_text(format!("{CYCLE}{{{{ n ~ '' }}}}"), TOO_DEEP)]
#[case::nesting(in_a_loop("[]", "[n.v]"), TOO_DEEP)]
#[case::doubling_text(in_a_loop("'xxxxxxxx'", "n.v ~ n.v"), TOO_MUCH_WORK)]
#[case::doubling_list(in_a_loop("[]", "[n.v, n.v]"), TOO_MUCH_WORK)]
#[case::shared_parts("{{ ['x' * 1000000] * 1000 }}".into(), "a value exceeds the limit of 64 MB")]
#[case::loops("{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}".into(), TOO_MUCH_WORK)]
#[case::long_sum(format!("{{{{ 1{} }}}}", "+1".repeat(50_000)), TOO_LONG)]
#[case::many_branches(format!("{{% if 0 %}}{}{{% endif %}}", "{% elif 0 %}".repeat(9999)), "500 `elif` branches")]
#[case::endless_macro("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}".into(), "recursion limit exceeded")]
fn a_profile_past_a_limit_is_refused(#[case] template: String, #[case] cause: &str) {
    let job = Job::new();
    job.write(
        "host.toml",
        format!("{CLI_HOST}version = \"{template}\"\nsteps.send = [{{ exec = ['true'] }}]\n"),
    );
    let printed = job.exits(2, "run --host host.toml");
    assert_has(&printed, cause);
    assert_has(&printed, "host.toml:4:");
}

#[test]
fn a_template_just_within_the_limits_is_taken() {
    let job = Job::new();
    let (branches, sum) = ("{% elif 0 %}".repeat(500), "+1".repeat(500));
    let send =
        format!("{{ exec = ['echo', '{{% if 0 %}}{branches}{{% else %}}{{{{ 1{sum} }}}}{{% endif %}}'] }}");
    job.write("host.toml", format!("{CLI_HOST}steps.send = [{send}]\n"));
    assert_has(&job.exits(0, "prepare --host host.toml"), "tiny is ready");
}

#[rstest]
#[case::arguments(format!("arguments = {{ a = '{CYCLE}{{{{ saved }}}}' }}"), TOO_DEEP)]
#[case::expression(format!("save = {{ a = 'json{}' }}", ".a".repeat(50_000)), TOO_LONG)]
fn a_plan_past_a_limit_is_refused(#[case] option: String, #[case] cause: &str) {
    let job = Job::new();
    job.write(
        "plan.toml",
        format!("format = 1\n[[test]]\nname = 'a'\nsteps = [{{ call = 'a', {option} }}]\n"),
    );
    let printed = job.exits(2, "app --plan plan.toml -- true");
    assert_has(&printed, cause);
    assert_has(&printed, "plan.toml:4:");
}
