name: hostproof
description: Proves that a host implements MCP Apps, and uploads the evidence
branding:
  icon: check-square
  color: green

inputs:
  host:
    description: The path of the host's profile, or a built-in host's name
    required: true
  baseline:
    description: The path of a baseline. Every check, at every level, must then end as it says
    default: ""
  fail-on:
    description: Without a baseline, the weakest level that gates (must, should, may or advisory)
    default: advisory
  strict:
    description: true to also fail on any failing security check, and on any must or security check left untried
    default: "false"
  shard:
    description: I/N, to run one part of the suite
    default: ""
  args:
    description: More arguments for `hostproof run`, one on each line
    default: ""
  out:
    description: The folder for the evidence
    default: hostproof-evidence
  artifact:
    description: The name to upload the evidence under, different for each job of a workflow. Empty uploads nothing
    default: hostproof-evidence
  binary:
    description: The path of a hostproof binary to use. By default the action downloads its own version, or builds and caches it
    default: ""

outputs:
  exit-code:
    description: 0 as expected, 1 findings, 2 bad input, 3 the run broke
    value: ${{ steps.run.outputs.exit-code }}
  binary:
    description: The path of the binary, for a later `diff`, `merge` or `matrix`
    value: ${{ steps.run.outputs.binary }}

runs:
  using: composite
  steps:
    - id: prebuilt
      if: inputs.binary == ''
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: '"$GITHUB_ACTION_PATH/packaging/action.sh" prebuilt'
    - id: version
      if: steps.prebuilt.outputs.found == 'false'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action.sh" key'
    - id: cache
      if: steps.prebuilt.outputs.found == 'false'
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/hostproof/bin
        key: ${{ steps.version.outputs.key }}
    - if: steps.prebuilt.outputs.found == 'false' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --force --path "$GITHUB_ACTION_PATH/cli" --root "$RUNNER_TEMP/hostproof"
    # Saved now, since a job that goes red saves no cache at its end.
    - if: steps.prebuilt.outputs.found == 'false' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/hostproof/bin
        key: ${{ steps.version.outputs.key }}
    - id: run
      shell: bash
      # Inputs go through the environment, so that no value is ever read as shell code.
      env:
        INPUT_HOST: ${{ inputs.host }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_OUT: ${{ inputs.out }}
        INPUT_BINARY: ${{ inputs.binary }}
      run: '"$GITHUB_ACTION_PATH/packaging/action.sh" run'
    # After exit code 2 the folder is not a run's, and may hold anything.
    - if: always() && inputs.artifact != '' && steps.run.outputs.started == 'true' && steps.run.outputs.exit-code != '2'
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.out }}
        overwrite: true
