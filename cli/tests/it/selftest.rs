//! Dividing the selftest among machines.

use crate::support::{Job, assert_has};

const TWO_TRIALS: &str = "selftest --quick no-ping plugin-no-spaces";

#[test]
fn each_trial_is_in_one_shard() {
    let job = Job::new();
    assert_has(&job.exits(0, &format!("{TWO_TRIALS} --shard 1/2")), "As declared: 1 of 1 variants, in");
    assert_has(&job.exits(0, &format!("{TWO_TRIALS} --shard 2/2")), "As declared: 1 of 1 faults, in");
}

#[test]
fn an_empty_shard_is_refused() {
    assert_has(&Job::new().exits(2, &format!("{TWO_TRIALS} --shard 3/3")), "the shard 3/3 has no trial");
}
