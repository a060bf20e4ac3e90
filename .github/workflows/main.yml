# The full tier and the benchmarks on the main branch, kept in a history and published to Pages.
name: Main on GPUs

on:
  push:
    branches: [main]
  schedule:
    - cron: "17 2 * * *"

permissions: {}

jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    outputs:
      plan: ${{ steps.plan.outputs.plan }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install .
      - id: plan
        run: python -m kernelgauge.reports.github plan
        env:
          KERNELGAUGE_RUNNERS: ${{ vars.KERNELGAUGE_RUNNERS }}

  gpu:
    needs: plan
    uses: ./.github/workflows/gpu.yml # zizmor: ignore[self-repository] actionlint rejects `$/`
    permissions:
      contents: read
    with:
      plan: ${{ needs.plan.outputs.plan }}

  publish:
    needs: [plan, gpu]
    if: always() && needs.plan.result == 'success'
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write # push to the history branch
    outputs:
      # The artifact's name, if there is one. A rerun may not upload under a name already used.
      site: ${{ steps.site.outcome == 'success' && format('site-{0}', github.run_attempt) || '' }}
    env:
      PLAN: ${{ needs.plan.outputs.plan }}
      GPU_JOB: ${{ needs.gpu.result }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: true # for that push
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install .
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: results-*
          merge-multiple: true
          path: ${{ runner.temp }}/results
      - run: python -m kernelgauge.reports.github publish "$RUNNER_TEMP/results" "$RUNNER_TEMP/site"
      - id: site
        uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
        with:
          name: site-${{ github.run_attempt }}
          path: ${{ runner.temp }}/site
      # Last, because a report of failures is published too.
      - if: always()
        run: python -m kernelgauge.reports.github judge "$RUNNER_TEMP/results"

  deploy:
    needs: publish
    if: ${{ !cancelled() && needs.publish.outputs.site != '' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      id-token: write # prove to Pages where the site comes from
      pages: write # deploy it
    concurrency: pages
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@cd2ce8fcbc39b97be8ca5fce6e763baed58fa128 # v5.0.0
        with:
          artifact_name: ${{ needs.publish.outputs.site }}
