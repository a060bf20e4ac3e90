"""Verifying benchmarks, timing them, and the regression gate. docs/benchmarks.md is the manual."""
