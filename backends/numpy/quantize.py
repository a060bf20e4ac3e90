"""Encoding blocks as ggml's reference quantizers do. iq4_nl gets no search for a better scale."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, blocks, f32


def _stored_scale(runs: kg.Array, block_format: str) -> kg.Array:
    """What goes into the scale field, before any rounding to f16."""
    levels = blocks.LEVELS[block_format]
    size = np.abs(runs).max(-1, keepdims=True)
    if block_format == "mxfp4":
        return f32(np.maximum(size.view(np.int32) >> 23, 2) - 2).astype(np.uint8)
    if block_format == "nvfp4":
        return f32(np.minimum(size / 6, 448)).astype(kg.DTYPES["e4m3"]).view(np.uint8)
    if block_format == "q8_0":
        return f32(size / 127)
    if levels[0] == 0:
        return f32(np.ptp(runs, -1, keepdims=True) / levels[-1])
    return f32(np.take_along_axis(runs, np.abs(runs).argmax(-1, keepdims=True), -1) / levels[0])


def _codes(steps: kg.Array, block_format: str) -> kg.Array:
    """The codes of values in steps of their scale."""
    levels = blocks.LEVELS[block_format]
    if block_format == "q8_0":
        whole = np.trunc(steps)
        return f32(whole + np.trunc(2 * (steps - whole))).astype(np.int8).view(np.uint8)
    if block_format in blocks.FP4_RUNS:
        sizes = np.digitize(np.abs(steps), (levels[:7] + levels[1:8]) / 2, right=True)
        return np.where((steps < 0) & (sizes > 0), sizes + 8, sizes).astype(np.uint8)
    if block_format == "iq4_nl":
        return np.digitize(steps, (levels[:-1] + levels[1:]) / 2).astype(np.uint8)
    return f32(np.minimum(steps + (0.5 - levels[0]), len(levels) - 1)).astype(np.uint8)


@backend.kernel("quantize", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def quantize(x: kg.Array, *, format: str, global_scale: float | None, out: kg.Array) -> None:
    target, fields = out.view(blocks.STRUCTS[format]), blocks.fields_of(format)
    run = blocks.FP4_RUNS.get(format, 32)
    runs = (f32(x) * (global_scale or 1.0)).reshape(*target["scale"].shape[:-1], run)
    target["scale"] = stored = _stored_scale(runs, format)
    if "minimum" in fields:
        target["minimum"] = minimum = runs.min(-1, keepdims=True)
        runs = runs - minimum
    scale = blocks.scale_values(stored, format)
    codes = _codes(runs * np.where(scale == 0, 0, 1 / scale), format)
    if "fifth_bits" in fields:
        target["fifth_bits"] = np.packbits(codes >> 4, -1, bitorder="little")
    if "codes" in fields:
        target["codes"] = codes
    else:
        target["nibbles"] = codes[..., : run // 2] & 15 | codes[..., run // 2 :] << 4
