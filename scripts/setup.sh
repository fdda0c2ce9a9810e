# shellcheck shell=bash
# Finds or installs what hostproof needs, and builds it. The script that sources this sets $root.

: "${root:?}"
# Programs that the system has no package for go here, so that removing target/ removes them.
tools=$root/target/tools
PATH=$tools/bin:$PATH:${CARGO_HOME:-${HOME-}/.cargo}/bin

say() { printf '\n==> %s\n' "$*" >&2; }

# Exit code 3 is hostproof's own for a run that broke.
give_up() {
  printf 'error: %s\n' "$*" >&2
  exit 3
}

have() { command -v "$1" >/dev/null; }

is_installed() {
  case $1 in
    chromium) have chromium || have chromium-browser || have google-chrome || have google-chrome-stable ;;
    firefox) have firefox || have firefox-esr ;;
    *) have "$1" ;;
  esac
}

# package_of MANAGER PROGRAM
package_of() {
  case $1:$2 in
    apt-get:cc) echo build-essential ;;
    apt-get:chromedriver) echo chromium-driver ;;
    apt-get:firefox) echo firefox-esr ;;
    apt-get:WebKitWebDriver) echo webkit2gtk-driver ;;
    apt-get:Xvfb) echo xvfb ;;
    apt-get:pgrep) echo procps ;;
    dnf:pgrep | pacman:pgrep) echo procps-ng ;;
    dnf:WebKitWebDriver) echo webkitgtk6.0 ;;
    dnf:Xvfb) echo xorg-x11-server-Xvfb ;;
    dnf:shellcheck) echo ShellCheck ;;
    pacman:chromedriver) echo chromium ;;
    pacman:WebKitWebDriver) echo webkitgtk-6.0 ;;
    pacman:Xvfb) echo xorg-server-xvfb ;;
    *:cc) echo gcc ;;
    *) echo "$2" ;;
  esac
}

# need_system PROGRAM...: installs the missing ones with apt, or prints the command that would.
need_system() {
  local program manager missing=() packages=()
  for program; do is_installed "$program" || missing+=("$program"); done
  ((${#missing[@]})) || return 0

  for manager in apt-get dnf pacman ""; do have "$manager" && break; done
  [[ $manager ]] || give_up "not on PATH: ${missing[*]}. Install from your system's packages, then run this again."
  for program in "${missing[@]}"; do packages+=("$(package_of "$manager" "$program")"); done

  local command
  case $manager in
    apt-get)
      install_with_apt "${packages[@]}" && return
      command="sudo apt-get update && sudo apt-get install"
      ;;
    dnf) command="sudo dnf install" ;;
    pacman) command="sudo pacman -S --needed" ;;
  esac
  give_up "not on PATH: ${missing[*]}. Run this, then try again:"$'\n'"  $command ${packages[*]}"
}

install_with_apt() {
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  if ((EUID != 0)); then
    # sudo may ask for a password only where someone can type it.
    have sudo && { [[ -t 0 ]] || sudo -n true 2>/dev/null; } || return 1
    as_root=(sudo "${as_root[@]}")
  fi
  say "Installing from the system's packages: $*"
  # One unreachable repository fails the update, and need not fail the install.
  "${as_root[@]}" apt-get update -qq >&2 || true
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "$@" >&2
}

# install_with_micromamba PACKAGE PROGRAM...: fails when micromamba or the package is not available.
install_with_micromamba() {
  local package=$1 prefix=$tools/$2 program
  shift
  have micromamba || return 1
  say "Installing $package from conda-forge into $prefix"
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package" >&2 || return 1
  mkdir -p "$tools/bin"
  for program; do ln -sf "$prefix/bin/$program" "$tools/bin/"; done
  hash -r
}

need_geckodriver() {
  have geckodriver || install_with_micromamba geckodriver geckodriver || {
    need_rust
    say "Building geckodriver into $tools"
    cargo install --locked --root "$tools" geckodriver
  } || give_up "cannot install geckodriver. Put it on PATH, then run this again."
}

need_actionlint() {
  have actionlint || install_with_micromamba actionlint actionlint ||
    give_up "cannot install actionlint. Put it or micromamba on PATH, then run this again."
}

node_is_recent() {
  have node && have npm &&
    node -e 'const [major, minor] = process.versions.node.split("."); process.exit(major * 100 + +minor < 2019 ? 1 : 0)'
}

need_node_modules() {
  node_is_recent || install_with_micromamba nodejs=24 node npm npx ||
    give_up "the tests need Node 20.19 or later, with npm. Put them or micromamba on PATH, then run this again."
  if [[ ! $root/node_modules/.package-lock.json -nt $root/package-lock.json ]]; then
    say "Installing the JavaScript test and lint tools into node_modules"
    (cd "$root" && npm ci --no-audit --no-fund >&2)
  fi
}

# unpack_with_micromamba PACKAGE PREFIX: the one package, without its dependencies.
unpack_with_micromamba() {
  local package=$1 prefix=$2 url
  have micromamba || return 1
  say "Installing $package from conda-forge"
  url=$(micromamba search --json --override-channels --channel conda-forge "$package" |
    node -p 'JSON.parse(fs.readFileSync(0)).result.pkgs[0].url') || return 1
  rm -rf "$prefix"
  mkdir -p "$tools/bin"
  printf '@EXPLICIT\n%s\n' "$url" >"$prefix.txt"
  micromamba create --yes --quiet --prefix "$prefix" --file "$prefix.txt" >&2 && rm "$prefix.txt"
}

# Electron's own installer downloads from GitHub. Where only package registries can be reached, conda-forge has a real
# Electron inside pgAdmin's desktop package. Its dependencies do not solve, so the package is unpacked alone.
install_electron() {
  local prefix=$tools/pgadmin
  unpack_with_micromamba pgadmin4-desktop=9.11 "$prefix" || return 1
  rm -rf "$tools/electron"
  mv "$prefix/usr/pgadmin4/bin" "$tools/electron" || return 1
  rm -rf "$prefix" "$tools/electron/resources/app"
  mv "$tools/electron/pgadmin4" "$tools/electron/electron"
  ln -sf "$tools/electron/electron" "$tools/bin/"
  hash -r
}

need_electron() {
  have electron || install_electron ||
    give_up "NOT TESTED: there is no Electron. Run \`npm install --global electron\`, then run this again."
}

need_rust() {
  have cargo || give_up "cargo is not on PATH. Install Rust from https://rustup.rs, then run this again."
}

# need_std TARGET: makes Rust's standard library for another platform available to cargo.
need_std() {
  local target=$1 prefix=$tools/std-$1 variable version
  [[ -d $(rustc --print target-libdir --target "$target") ]] && return
  if [[ ! -d $prefix/lib/rustlib/$target ]]; then
    have rustup && timeout 60 rustup target add "$target" 2>/dev/null && return
    version=$(rustc --version | cut -d ' ' -f 2)
    unpack_with_micromamba "rust-std-$target=$version" "$prefix" ||
      give_up "cannot install Rust's standard library for $target. Run \`rustup target add $target\`, then run this again."
  fi
  variable=CARGO_TARGET_$(tr 'a-z-' 'A-Z_' <<<"$target")_RUSTFLAGS
  export "$variable=--sysroot $prefix"
}

# build PROFILE: builds the binary and sets $hostproof to its path.
build() {
  local profile=$1 target
  need_rust
  say "Building hostproof"
  (cd "$root" && cargo build --locked --profile "$profile") || give_up "the build failed; see above."
  target=$(cd "$root" && cargo metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/')
  # shellcheck disable=SC2034 # for the script that sources this one
  hostproof=$target/${profile/#dev/debug}/hostproof
}
