# Builds the archives and the npm tarballs. For a tag, it attaches them to a draft release. It publishes nothing to npm.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.platform }}
    strategy:
      fail-fast: false
      matrix:
        # Linux builds in Debian 12, because a binary may need a glibc as new as the one that it was linked with.
        include:
          - { platform: linux-x64, runner: ubuntu-24.04, container: "rust:1.95-bookworm" }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, container: "rust:1.95-bookworm" }
          - { platform: darwin-x64, runner: macos-15-intel, container: "" }
          - { platform: darwin-arm64, runner: macos-15, container: "" }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Read the version, and compare it with the tag
        run: |
          version=$(root=$PWD && source packaging/names.sh && workspace_version)
          if [[ $GITHUB_REF_TYPE == tag && $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but Cargo.toml has version $version"
            exit 1
          fi
          echo "VERSION=$version" >>"$GITHUB_ENV"
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - if: runner.os == 'macOS'
        run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: ./run.sh dist
      - name: Start the binary through npx
        env:
          PLATFORM: ${{ matrix.platform }}
        run: |
          cd "$(mktemp -d)"
          npm install --offline "$GITHUB_WORKSPACE"/dist/hostproof{,"-$PLATFORM"}-"$VERSION.tgz"
          test "$(npx --offline hostproof --version)" = "hostproof $VERSION"
      - name: Keep one copy of the launcher, which every platform packs
        if: matrix.platform != 'linux-x64'
        run: rm "dist/hostproof-$VERSION.tgz"{,.sha256}
      - name: Record the sources, for the action to compare with its own
        if: matrix.platform == 'linux-x64'
        run: packaging/action.sh sources >"dist/hostproof-$VERSION.sources"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist/
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum --check --strict ./*.sha256
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./hostproof-*
