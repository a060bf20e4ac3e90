"""Suite cases in the variants that a CPU adapter does not choose by itself."""

import pytest

from kernelgauge import registry
from kernelgauge.checker import Checker
from kernelgauge.reports.results import Status
from kernelgauge.settings import Settings

GPU, PORTABLE = "gpu", "portable gpu"


@pytest.mark.parametrize(
    ("device", "name", "axes"),
    [
        (GPU, "quantize", "format:q5_1-blocks:7-data:ties"),
        (PORTABLE, "quantize", "format:nvfp4-dtype:bf16-data:binade"),
        (PORTABLE, "dequantize", "format:mxfp4-dtype:f16-packed:offset2"),
        (GPU, "matmul_quant", "m:35-n:3-k:2080-dtype:f16"),
        (PORTABLE, "matmul_quant", "m:40-n:70-k:544-format:q5_0"),
        (GPU, "matmul_quant", "m:9-n:11-k:96-format:q8_0"),
        (GPU, "layer_norm", "rows:5-cols:1280-dtype:bf16-data:shifted"),
        (PORTABLE, "rms_norm", "rows:5-cols:24-dtype:f16"),
        (GPU, "paged_attention", "batch:4-kv_heads:1-lk:300-page:5-lengths:edges"),
        (GPU, "matmul_moe", "k:70-dtype:f16"),
        (GPU, "matmul_fp8", "m:260-n:272-k:272-out_dtype:bf16-scaling:block"),
        (PORTABLE, "matmul_fp4", "m:2-n:131-k:272-swizzled:on-out_dtype:bf16"),
    ],
    indirect=["device"],
)
def test_a_case_passes(device, name, axes):
    op = registry.op(name)
    with Checker(Settings(isolate=False)) as checker:
        check = checker.check(op, op.parse(axes), "wgpu")
    assert check.status == Status.PASS, check.reason
