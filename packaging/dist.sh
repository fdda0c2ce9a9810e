#!/usr/bin/env bash
# Packs the binary into dist/: an archive with the manual and shell completions, and the npm tarballs. Each file gets a
# checksum beside it. Standard output is the archive's path and nothing else.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/setup.sh
source "$root/scripts/setup.sh"
# shellcheck source=packaging/names.sh
source "$root/packaging/names.sh"

usage() {
  echo "usage: dist.sh [--out DIR] [CARGO_PROFILE | --binary FILE]" >&2
  exit 2
}

write_checksum() { (cd "$out" && "${sha256[@]}" "$1" >"$1.sha256"); }

pack_archive() {
  local folder=$stage/$name
  mkdir -p "$folder/completions"
  cp -R "$root"/{LICENSE,README.md,docs} "$folder/"
  install -m 755 "$hostproof" "$folder/hostproof"
  "$folder/hostproof" completions bash >"$folder/completions/hostproof.bash"
  "$folder/hostproof" completions fish >"$folder/completions/hostproof.fish"
  "$folder/hostproof" completions zsh >"$folder/completions/_hostproof"
  # Without the variable, tar on macOS adds a `._` file for each file's metadata.
  COPYFILE_DISABLE=1 tar -czf "$out/$name.tar.gz" -C "$stage" "$name"
  write_checksum "$name.tar.gz"
}

# npm_pack FOLDER
npm_pack() {
  local file
  file=$(cd "$1" && npm pack --offline --loglevel error --cache "$stage/cache" --pack-destination "$out")
  write_checksum "$file"
  echo "Packed $out/$file" >&2
}

pack_launcher() {
  local folder=$stage/launcher platform fields=("version=$version")
  cp -R "$root/packaging/npm" "$folder"
  cp -R "$root"/{LICENSE,docs} "$folder/"
  for platform in {linux,darwin}-{x64,arm64}; do fields+=("optionalDependencies.hostproof-$platform=$version"); done
  (cd "$folder" && npm pkg set --offline --cache "$stage/cache" "${fields[@]}" >&2)
  npm_pack "$folder"
}

# pack_platform OS CPU
pack_platform() {
  local folder=$stage/platform libc=
  # npm refuses a package that names a libc on any system but Linux.
  if [[ $1 == linux ]]; then libc='"libc": ["glibc"], '; fi
  mkdir "$folder"
  cp "$stage/$name/hostproof" "$root/LICENSE" "$folder/"
  cat >"$folder/package.json" <<JSON
{
  "name": "hostproof-$1-$2",
  "version": "$version",
  "description": "The hostproof binary for $1 on $2. Install the package hostproof, which chooses the binary",
  "license": "MIT",
  "os": ["$1"],
  "cpu": ["$2"],
  $libc"preferUnplugged": true
}
JSON
  npm_pack "$folder"
}

pack_npm() {
  if ! node_is_recent; then
    say "No npm tarballs: packing them needs Node 20.19 or later, with npm"
    return
  fi
  case $target in
    x86_64-unknown-linux-gnu) pack_platform linux x64 ;;
    aarch64-unknown-linux-gnu) pack_platform linux arm64 ;;
    x86_64-apple-darwin) pack_platform darwin x64 ;;
    aarch64-apple-darwin) pack_platform darwin arm64 ;;
    *)
      say "No npm tarballs: there is no npm package for $target"
      return
      ;;
  esac
  pack_launcher
}

out=$root/dist profile='' hostproof=''
while (($#)); do
  case $1 in
    --out | --binary)
      [[ ${2-} ]] || usage
      if [[ $1 == --out ]]; then out=$2; else hostproof=$2; fi
      shift
      ;;
    -*) usage ;;
    *)
      [[ ! $profile ]] || usage
      profile=$1
      ;;
  esac
  shift
done

if [[ $hostproof ]]; then
  [[ ! $profile ]] || usage
  [[ $hostproof == /* ]] || hostproof=$PWD/$hostproof
  target=$(host_target)
else
  need_system cc
  build "${profile:-release}"
  target=$(rustc --print host-tuple)
fi

version=$(workspace_version)
found=$("$hostproof" --version) || give_up "$hostproof does not run on this machine."
[[ $found == "hostproof $version" ]] || give_up "$hostproof is not hostproof $version, the version of this checkout."

name=hostproof-$version-$target
mkdir -p "$out"
out=$(cd "$out" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

pack_archive
pack_npm
echo "$out/$name.tar.gz"
