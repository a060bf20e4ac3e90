"""Runs CUDA kernels on the CPU, for debugging and testing without a GPU."""
