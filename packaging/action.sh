#!/usr/bin/env bash
# The steps of the GitHub Action in action.yml, kept here so that they can be linted and tested.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=packaging/names.sh
source "$root/packaging/names.sh"

output() { printf '%s=%s\n' "$1" "$2" >>"$GITHUB_OUTPUT"; }

# A digest of all that the binary is built from.
sources() {
  cd "$root"
  find Cargo.toml Cargo.lock cli evidence fixtures harness inline-js mock-llm reference-host scenarios -type f -print0 |
    LC_ALL=C sort -z | xargs -0 "${sha256[@]}" | sha256_of
}

cache_key() {
  local digest
  digest=$(sources)
  output key "hostproof-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-$digest"
}

# Ends the step, and leaves the binary to the steps that build it.
build_instead() {
  echo "$1, so the action builds hostproof."
  output found false
  exit 0
}

# download URL: into the current folder.
download() { curl --fail --silent --show-error --location --retry 2 --connect-timeout 10 --max-time 120 -O "$1"; }

# Installs the released binary, if it was built from exactly the sources that this action came with.
fetch_prebuilt() {
  local version name release digest
  [[ ${ACTION_REPOSITORY-} ]] || build_instead "A local action has no releases"
  version=$(workspace_version)
  name=hostproof-$version-$(host_target)
  release=$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/v$version
  digest=$(sources)
  downloads=$(mktemp -d "$RUNNER_TEMP/hostproof-download.XXXXXX")
  trap 'rm -rf "$downloads"' EXIT
  cd "$downloads"

  # The commits after a release keep its version number, and must not get its binary.
  download "$release/hostproof-$version.sources" || build_instead "Release v$version is not available"
  [[ $(<"hostproof-$version.sources") == "$digest" ]] || build_instead "The sources differ from release v$version"

  download "$release/$name.tar.gz" || build_instead "$name.tar.gz is not available"
  download "$release/$name.tar.gz.sha256" || build_instead "::warning::$name.tar.gz has no checksum"
  [[ $(<"$name.tar.gz.sha256") == "$(sha256_of "$name.tar.gz")  $name.tar.gz" ]] ||
    build_instead "::warning::$name.tar.gz does not match its checksum"
  tar -xzf "$name.tar.gz" "$name/hostproof" || build_instead "::warning::$name.tar.gz holds no binary"
  [[ $("$name/hostproof" --version) == "hostproof $version" ]] ||
    build_instead "::warning::The binary in $name.tar.gz does not run here as version $version"

  mkdir -p "$RUNNER_TEMP/hostproof/bin"
  mv -f "$name/hostproof" "$RUNNER_TEMP/hostproof/bin/"
  echo "Using $name.tar.gz from release v$version."
  output found true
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
  sources) sources ;;
  prebuilt) fetch_prebuilt ;;
  key) cache_key ;;
  run) run ;;
  *)
    echo "usage: action.sh sources|prebuilt|key|run" >&2
    exit 2
    ;;
esac
