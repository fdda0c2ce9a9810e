#!/usr/bin/env bash
# The steps of the GitHub Action in action.yml, kept here so that they can be linted and tested.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

output() { printf '%s=%s\n' "$1" "$2" >>"$GITHUB_OUTPUT"; }

# Names the binary by all that it is built from.
cache_key() {
  local sources
  sources=$(cd "$root" && find Cargo.toml Cargo.lock cli evidence fixtures harness mock-llm reference-host scenarios \
    -type f -print0 | LC_ALL=C sort -z | xargs -0 shasum -a 256 | shasum -a 256)
  output key "hostproof-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-${sources%% *}"
}

run() {
  local binary=${INPUT_BINARY:-$RUNNER_TEMP/hostproof/bin/hostproof} code=0 argument
  local arguments=(--host "${INPUT_HOST:?the input host is required}" --out "$INPUT_OUT")
  if [[ ${INPUT_BASELINE-} ]]; then
    arguments+=(--baseline "$INPUT_BASELINE")
  else
    arguments+=(--fail-on "$INPUT_FAIL_ON")
  fi
  # A misspelt value must not quietly weaken the gate.
  case ${INPUT_STRICT:-false} in
    true) arguments+=(--strict) ;;
    false) ;;
    *)
      echo "error: the input strict must be true or false" >&2
      output exit-code 2
      return 2
      ;;
  esac
  if [[ ${INPUT_SHARD-} ]]; then arguments+=(--shard "$INPUT_SHARD"); fi
  while read -r argument; do
    if [[ $argument ]]; then arguments+=("$argument"); fi
  done <<<"${INPUT_ARGS-}"

  output binary "$binary"
  output started true
  "$binary" run "${arguments[@]}" || code=$?
  output exit-code "$code"
  return "$code"
}

case ${1-} in
  key) cache_key ;;
  run) run ;;
  *)
    echo "usage: action.sh key|run" >&2
    exit 2
    ;;
esac
