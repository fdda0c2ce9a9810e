#!/usr/bin/env bash
# Packs the binary, the manual and shell completions into dist/, and prints the archive's path.
# Usage: packaging/dist.sh [CARGO_PROFILE]
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/setup.sh
source "$root/scripts/setup.sh"

need_system cc
build "${1:-release}"

version=$("$hostproof" --version)
name=${version// /-}-$(rustc --print host-tuple)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir -p "$stage/$name/completions" "$root/dist"
cp -R "$hostproof" "$root"/{LICENSE,README.md,docs} "$stage/$name/"
"$hostproof" completions bash >"$stage/$name/completions/hostproof.bash"
"$hostproof" completions fish >"$stage/$name/completions/hostproof.fish"
"$hostproof" completions zsh >"$stage/$name/completions/_hostproof"

cd "$root/dist"
tar -czf "$name.tar.gz" -C "$stage" "$name"
sha256sum "$name.tar.gz" >"$name.tar.gz.sha256"
echo "$root/dist/$name.tar.gz"
