#!/usr/bin/env bash
# Builds and runs hostproof from this checkout, after installing what is missing.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=scripts/setup.sh
source "$root/scripts/setup.sh"

usage() {
  cat <<'TEXT'
Usage:
  ./run.sh                  the whole suite on the reference host, then the negative control
  ./run.sh --host NAME ...  `hostproof run` with these arguments
  ./run.sh test             the tests, with a fifth of the quick selftest
  ./run.sh slow             the tests that `test` leaves out for their time, and all of the quick selftest
  ./run.sh webkit           the tests of WebKit
  ./run.sh hosts [NAME...]  the built-in hosts, to update the baselines and the matrix in results/
  ./run.sh docs             rewrite the generated parts of the README and docs/
  ./run.sh bench [PART...]  the figures of docs/performance.md, from a release build
  ./run.sh soak             twenty whole runs, and thirty signals at random moments
  ./run.sh dist             a release archive and the npm tarballs, in dist/; `--binary FILE` skips the build
  ./run.sh help             this text; `./run.sh --help` lists the options of a run
TEXT
}

prove_reference_host() {
  need_system cc chromium chromedriver
  build dev
  say "The suite on the reference host, gating at every level"
  "$hostproof" run --fail-on advisory --spec draft
  say "The negative control: with the callback blocked, exactly callback/click must fail"
  "$hostproof" run --negative
}

run_with() {
  need_system cc
  case " $* " in
    *" --help "* | *" -h "* | *" --webdriver"* | *" --browser-path"* | *" --driver-path"*) ;;
    *" --browser"[\ =]"firefox "*)
      need_system firefox
      need_geckodriver
      ;;
    *" --browser"[\ =]"webkit "*) need_system WebKitWebDriver Xvfb ;;
    *) need_system chromium chromedriver ;;
  esac
  build dev
  exec "$hostproof" run "$@"
}

prepare_tests() {
  cd "$root"
  need_system cc git pgrep chromium chromedriver Xvfb firefox
  need_geckodriver
  need_node_modules
  need_electron
  export HOSTPROOF_SDK=$root/node_modules/@modelcontextprotocol/ext-apps HOSTPROOF_AXE=$root/node_modules/axe-core
  # Tests spend part of their time waiting, so one more than the cores keeps those busy.
  export RUST_TEST_THREADS=${RUST_TEST_THREADS:-$(($(getconf _NPROCESSORS_ONLN) + 1))}
  build dev
}

# The same for each run on one commit, and all in turn over a few commits.
shard_of_this_commit() {
  local commit
  commit=$(git rev-parse --short=7 HEAD 2>/dev/null) || commit=0
  echo "$((16#$commit % $1 + 1))/$1"
}

run_tests() {
  prepare_tests
  say "Rust tests"
  cargo test --workspace --locked --no-fail-fast
  cargo test --workspace --locked --test it -- --ignored electron::
  if unshare --map-root-user --mount true 2>/dev/null; then
    cargo test --workspace --locked --test it -- --ignored a_full_output_folder
  else
    say "Not tried: the tests of a full disk need user namespaces, which this system forbids"
  fi
  say "JavaScript tests: the mock model with the official clients, partial input, and the counts in the docs"
  HOSTPROOF=$hostproof npm test
  say "Every check on the clean reference host"
  "$hostproof" run --fail-on advisory --spec draft --strict --out results/runs/test
  local shard
  shard=$(shard_of_this_commit 5)
  say "Selftest, shard $shard: the checks against faults of the reference host"
  "$hostproof" selftest --quick --shard "$shard"
}

run_slow_tests() {
  prepare_tests
  say "The slow Rust tests"
  cargo test --workspace --locked --test it -- --ignored \
    --skip webkit --skip soak:: --skip electron:: --skip a_full_output_folder --skip stand_in::
  say "Selftest: the checks against every fault of the reference host"
  "$hostproof" selftest --quick
  say "Selftest of guided runs: a fault for each of their providers, and the hosts that cache and echo"
  "$hostproof" selftest --quick --guided no-policy size-ignored denial-ignored app-only-refused mode-change-restarts \
    cached-resources own-calls-echoed
}

run_webkit_tests() {
  cd "$root"
  need_system cc git WebKitWebDriver Xvfb
  need_rust
  exec cargo test --workspace --locked --test it -- --ignored webkit
}

generate_docs() {
  cd "$root"
  need_system cc
  need_node_modules
  build dev
  "$hostproof" list checks --markdown >docs/checks.md
  "$hostproof" list coverage --markdown >docs/coverage.md
  "$hostproof" schema report >docs/report.schema.json
  HOSTPROOF=$hostproof node scripts/counts.js
}

build_first_release() {
  local commit=16d4fe2
  local folder=${CARGO_TARGET_DIR:-$root/target}/first-release
  export FIRST_RELEASE=${FIRST_RELEASE:-$folder/target/release/hostproof}
  [[ ! -x $FIRST_RELEASE ]] || return 0
  say "Building the first release, $commit"
  mkdir -p "$folder"
  git archive "$commit" | tar -x -C "$folder"
  cargo build --release --locked --manifest-path "$folder/Cargo.toml" --target-dir "$folder/target"
}

run_bench() {
  cd "$root"
  need_system cc chromium chromedriver
  need_rust
  need_node_modules
  (($#)) || set -- one-check playwright journal jobs idle first-release reference mcp-use
  [[ " $* " != *" first-release "* ]] || build_first_release
  exec cargo bench --workspace --locked --bench speed -- "$@"
}

run_soak() {
  cd "$root"
  need_system cc chromium chromedriver
  need_rust
  exec cargo test --release --workspace --locked --test it -- soak:: --ignored --nocapture --test-threads 1
}

case "${1-}" in
  "") prove_reference_host ;;
  test) run_tests ;;
  slow) run_slow_tests ;;
  webkit) run_webkit_tests ;;
  docs) generate_docs ;;
  bench) run_bench "${@:2}" ;;
  soak) run_soak ;;
  hosts) exec "$root/scripts/hosts.sh" "${@:2}" ;;
  dist) exec "$root/packaging/dist.sh" "${@:2}" ;;
  help) usage ;;
  *) run_with "$@" ;;
esac
