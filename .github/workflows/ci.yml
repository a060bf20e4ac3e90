name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

concurrency:
  group: ci ${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    # .ci/run installs Debian's packages, as root. Ubuntu has Chromium only as a snap.
    container:
      image: python:3.11-bookworm
      # The runner's own conda, with which .ci/lint-workflows installs actionlint.
      volumes:
        - /usr/share/miniconda:/usr/share/miniconda
      env:
        CONDA_EXE: /usr/share/miniconda/bin/conda
      options: --init --shm-size 4g
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      # The checkout belongs to the runner's user, and git distrusts it as root.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: bash .ci/run
