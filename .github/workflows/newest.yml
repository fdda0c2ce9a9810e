# A red job means that a host's newest version ends some check differently from its baseline, for better or worse.
name: Newest hosts

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  host:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        host: [ai-sdk, assistant-ui, cline, code-server, codex, copilotkit, inspector, mcp-ui, mcp-use, openclaw, opencode]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Allow the loopback-only network namespace
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: scripts/newest.sh "$HOST"
        env:
          HOST: ${{ matrix.host }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: newest-${{ matrix.host }}
          path: results/runs/newest/${{ matrix.host }}
