"""The tuning constants of the bundled kernels, and the values that are worth timing."""

from typing import NamedTuple


class Sweep(NamedTuple):
    """cases: a pattern for the start of benchmarks' case ids."""

    backend: str
    module: str
    name: str
    values: list
    cases: str


def cuda(module, *rest):
    return Sweep("cupy", f"kernelgauge.backends.cupy.{module}", *rest)


def wgsl(module, *rest):
    return Sweep("wgpu", f"kernelgauge.{module}", *rest)


SWEEPS = [
    cuda(
        "attention_problem",
        "_EARLY_MERGE",
        [True, False],
        r"attention\[batch:1-.*lq:1-lk:(2048|32768)-dk:128-dv:128\]",
    ),
    cuda(
        "attention_decode",
        "_LONG_ROWS",
        [(8, 1, 16, 2), (8, 1, 16, 3), (12, 1, 16, 2), (8, 2, 16, 2), (8, 1, 16, 1), (4, 1, 16, 3)],
        r"(attention\[.*lq:1-|paged_attention\[).*dv:128(?!-kv)",
    ),
    cuda(
        "attention_decode",
        "_SHORT_ROWS",
        [
            (8, 1, 32, 2),
            (12, 1, 32, 2),
            (8, 1, 32, 3),
            (12, 1, 32, 1),
            (12, 1, 16, 2),
            (12, 2, 32, 2),
        ],
        r"(paged_)?attention\[.*kv:e4m3",
    ),
    cuda(
        "attention_merge",
        "_THREADS",
        [(128, 512), (128, 1024), (256, 512), (64, 256)],
        r"merge_states|attention\[.*(lq:1-lk:2048|ratio:7-lq:1-)",
    ),
    cuda(
        "matmul_stream",
        "_SHAPE",
        [
            (16, 16, 3, 4),
            (16, 16, 2, 4),
            (16, 16, 3, 3),
            (8, 16, 3, 4),
            (16, 32, 3, 4),
            (16, 16, 2, 2),
        ],
        r"matmul_quant\[.*-n:[18]-|matmul_moe\[.*tokens:1-",
    ),
    cuda("matmul_fp4", "_RESIDENT_WARPS", [16, 12, 8], r"matmul_fp4\[m:16?-.*swizzled:on-out"),
    cuda("matmul_wide", "_COPY_PARTS", [4, 2, 1], r"matmul\[.*-n:\d{4}"),
    cuda("matmul_wide", "_FP8_COPY_PARTS", [2, 1], r"matmul_fp8\[m:\d{4}"),
    cuda(
        "norm",
        "_STAGING",
        [(3, (2, 3)), (3, (3, 2)), (2, (2, 3)), (4, (2, 3))],
        r"(rms|layer)_norm_backward",
    ),
    cuda("norm", "_CENTRED_VECTORS", [6, 5], r"layer_norm\["),
    cuda(
        "row_ring",
        "_DIVISION",
        [(14, 1), (14, 2), (8, 1), (16, 1), (28, 1)],
        r"cross_entropy_backward|softmax\[rows:256-",
    ),
    wgsl(
        "wgsl.bindings",
        "_LOADS_WITHOUT_BRANCHES",
        [True, False],
        r"matmul\[.*-n:[18]-|softmax\[rows:8192|layer_norm\[|unary",
    ),
    wgsl(
        "backends.wgpu.attention_split",
        "_GPU_SIZES",
        [
            ((4, 8, 131072), (8, 4, 65536)),
            ((4, 4, 131072), (16, 4, 65536)),
            ((4, 8, 65536), (8, 4, 131072)),
            ((4, 4, 262144), (8, 8, 32768)),
        ],
        r"attention\[.*lq:1-lk:(8192|32768)",
    ),
    wgsl(
        "backends.wgpu.matmul",
        "_MANY_VECTORS",
        [
            (2, 128, 65536),
            (2, 128, 32768),
            (1, 128, 65536),
            (1, 128, 131072),
            (1, 256, 262144),
            (2, 256, 131072),
            (1, 256, 131072),
        ],
        r"matmul\[.*-n:[468]-",
    ),
    wgsl(
        "backends.wgpu.matmul_decoded",
        "_VECTORS",
        [(128, 131072, 65536), (128, 131072, 131072), (128, 65536, 32768), (256, 262144, 65536)],
        r"matmul_quant\[.*-n:[18]-",
    ),
]
