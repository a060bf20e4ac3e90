# The only job that runs the code under test, once for each runner of the plan.
# It must never get a write permission, a secret or a cache.
name: GPU

on:
  workflow_call:
    inputs:
      plan:
        description: The commit, base, selectors and runners, as the first job wrote them
        type: string
        required: true

permissions: {}

jobs:
  test:
    name: ${{ matrix.runner.name }}
    strategy:
      fail-fast: false
      matrix:
        runner: ${{ fromJSON(inputs.plan).runners }}
    runs-on: ${{ matrix.runner.labels }}
    timeout-minutes: 180
    permissions:
      contents: read
    # A new request replaces a like one on the same pull request. The group is here, past the
    # gate, so that a stranger's comment cancels nothing. A run of a branch has a group to itself.
    concurrency:
      group: gpu ${{ matrix.runner.name }} ${{ fromJSON(inputs.plan).pull || github.run_id }} ${{ fromJSON(inputs.plan).selectors }}
      cancel-in-progress: true
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ fromJSON(inputs.plan).commit }}
          fetch-depth: 0 # the paired benchmark builds the merge base too
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: bash .github/gpu-checks.sh
        env:
          BASE: ${{ fromJSON(inputs.plan).base }}
          SELECTORS: ${{ fromJSON(inputs.plan).selectors }}
          OUT: ${{ runner.temp }}/results/${{ matrix.runner.name }}
      - if: always()
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: results-${{ matrix.runner.name }}
          # Data only: the page that people open is made by code that they can trust.
          path: |
            ${{ runner.temp }}/results/**/*.jsonl
            ${{ runner.temp }}/results/**/*.json
          overwrite: true
          if-no-files-found: error
