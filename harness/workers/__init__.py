"""Processes that run kernels, so that a crash or a hang costs one case."""
