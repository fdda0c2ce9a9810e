# shellcheck shell=bash
# The names that dist.sh gives to a release's files, and that action.sh looks for. The script that sources this sets $root.

: "${root:?}"

workspace_version() {
  sed -n '/^\[workspace\.package\]/,/^\[/s/^version = "\(.*\)"/\1/p' "$root/Cargo.toml"
}

# Rust's name for this machine, found without Rust.
host_target() {
  local cpu
  cpu=$(uname -m)
  cpu=${cpu/arm64/aarch64}
  case $(uname -s) in
    Darwin) echo "$cpu-apple-darwin" ;;
    Linux)
      if getconf GNU_LIBC_VERSION >/dev/null 2>&1; then
        echo "$cpu-unknown-linux-gnu"
      else
        echo "$cpu-unknown-linux-musl"
      fi
      ;;
    *) echo "$cpu-unknown" ;;
  esac
}

# Older macOS has only shasum, and a small Linux may have only sha256sum.
if command -v sha256sum >/dev/null; then sha256=(sha256sum); else sha256=(shasum -a 256); fi

# sha256_of [FILE]: the digest alone, of the file or of standard input.
sha256_of() { "${sha256[@]}" "$@" | cut -d ' ' -f 1; }
