# The three jobs behind `/run-checks`. Under `issue_comment` a checkout without `ref` is the default
# branch, so `gate` and `report`, which can write, never run the pull request's code.
name: Pull request checks

on:
  workflow_call:
    inputs:
      kernelgauge:
        description: What pip installs to get kernelgauge for the gate and the reporter
        type: string
        required: true

permissions: {}

jobs:
  gate:
    if: github.event.issue.pull_request && startsWith(github.event.comment.body, '/run-checks')
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      actions: write # rerun failed jobs
      contents: read
      pull-requests: write # react and comment
      statuses: write # mark the commit as pending
    outputs:
      plan: ${{ steps.gate.outputs.plan }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install "$KERNELGAUGE"
        env:
          KERNELGAUGE: ${{ inputs.kernelgauge }}
      - id: gate
        run: python -m kernelgauge.reports.github gate
        env:
          GITHUB_TOKEN: ${{ github.token }}
          KERNELGAUGE_RUNNERS: ${{ vars.KERNELGAUGE_RUNNERS }}

  gpu:
    needs: gate
    if: needs.gate.outputs.plan != ''
    uses: ./.github/workflows/gpu.yml # zizmor: ignore[self-repository] actionlint rejects `$/`
    permissions:
      contents: read
    with:
      plan: ${{ needs.gate.outputs.plan }}

  report:
    needs: [gate, gpu]
    if: always() && needs.gate.outputs.plan != ''
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write # update the comment
      statuses: write # give the verdict
    env:
      PLAN: ${{ needs.gate.outputs.plan }}
      GPU_JOB: ${{ needs.gpu.result }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install "$KERNELGAUGE"
        env:
          KERNELGAUGE: ${{ inputs.kernelgauge }}
      # Outside the checkout, where no file of the GPU job's can stand in for code.
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: results-*
          merge-multiple: true
          path: ${{ runner.temp }}/results
      - run: python -m kernelgauge.reports.github render "$RUNNER_TEMP/results" "$RUNNER_TEMP/report.html"
      - id: page
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: report.html
          path: ${{ runner.temp }}/report.html
          archive: false
          overwrite: true
          if-no-files-found: ignore
      - if: always()
        run: python -m kernelgauge.reports.github report "$RUNNER_TEMP/results"
        env:
          GITHUB_TOKEN: ${{ github.token }}
          REPORT_URL: ${{ steps.page.outputs.artifact-url }}
