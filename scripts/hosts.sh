#!/usr/bin/env bash
# Runs built-in hosts, brings their baselines up to date, and rebuilds the matrix from the latest run of each.
# Usage: scripts/hosts.sh [NAME...]
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/setup.sh
source "$root/scripts/setup.sh"
cd "$root"

runs=results/runs/hosts

# The reference host comes first, as the column that the others are read against.
built_in=(reference)
for folder in fixtures/profiles/*/; do
  name=$(basename "$folder")
  [[ $name == reference ]] || built_in+=("$name")
done

(($#)) || set -- "${built_in[@]}"
for name; do
  if [[ " ${built_in[*]} " != *" $name "* ]]; then
    printf 'error: no results are kept for the host "%s". Choose from: %s\n' "$name" "${built_in[*]}" >&2
    exit 2
  fi
done

need_system cc git chromium chromedriver Xvfb
build release

worst=0
for name; do
  say "$name"
  code=0
  "$hostproof" run --host "$name" --out "$runs/$name" --baseline "results/baselines/$name.toml" --update-baseline ||
    code=$?
  # A signal stops the whole job; a host that breaks does not stop the others.
  ((code < 128)) || exit "$code"
  ((code < worst)) || worst=$code
done

missing=()
for name in "${built_in[@]}"; do [[ -f $runs/$name/report.json ]] || missing+=("$name"); done
if ((worst > 1)); then
  say "A run broke, so results/matrix.md is left as it was"
elif ((${#missing[@]})); then
  say "results/matrix.md is left as it was, since it would lose columns. First run: ./run.sh hosts ${missing[*]}"
else
  "$hostproof" matrix "${built_in[@]/#/$runs/}" --out "$runs/matrix"
  cp "$runs/matrix/matrix.md" results/
  ./run.sh docs
fi
say "Review the changes with \`git diff\`, and give each new failure a reason"
exit "$worst"
