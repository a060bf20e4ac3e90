"""The logic behind the GitHub workflows. Each step runs `python -m kernelgauge.reports.github`."""
