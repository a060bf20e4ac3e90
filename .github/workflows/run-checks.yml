# `/run-checks` in a pull request's comment. Another repository needs only a file like this one.
name: Run checks

on: # zizmor: ignore[dangerous-triggers] tests/github/test_workflows.py checks what each job may do
  issue_comment:
    types: [created]

permissions: {}

jobs:
  checks:
    uses: ./.github/workflows/pull-request.yml # zizmor: ignore[self-repository] actionlint rejects `$/`
    # The most that a job in there may ask for. The one that runs the pull request's code only reads.
    permissions:
      actions: write # rerun failed jobs
      contents: read
      pull-requests: write # react and comment
      statuses: write # mark the tested commit
    with:
      kernelgauge: .
