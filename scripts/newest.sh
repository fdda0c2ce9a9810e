#!/usr/bin/env bash
# Runs the newest version of a built-in host against the baseline of its pinned one.
# Usage: scripts/newest.sh NAME [ARGUMENT OF `hostproof run`...]
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/setup.sh
source "$root/scripts/setup.sh"
cd "$root"

name=${1:?give the name of a built-in host}
pinned=fixtures/profiles/$name
[[ -f $pinned/profile.lock ]] || give_up "$name is not a built-in host that is installed from npm."

need_system cc git chromium chromedriver
build dev
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -RL "$pinned/." "$copy"

for pin in $(grep -oE '"(@[a-z0-9-]+/)?[a-z0-9-]+@[0-9][0-9.]*"' "$pinned/profile.toml" | tr -d '"'); do
  package=${pin%@*}
  newest=$package@$(npm view "$package" version)
  [[ $newest == "$pin" ]] || say "$pin becomes $newest"
  sed -i "s|\"$pin\"|\"$newest\"|" "$copy/profile.toml"
done
"$hostproof" lock --host "$copy/profile.toml"
"$hostproof" run --host "$copy/profile.toml" --baseline "results/baselines/$name.toml" --out "results/runs/newest/$name" "${@:2}"
