import numpy as np
import pytest

from kernelgauge import wgsl
from kernelgauge.backends.wgpu.clip_grad_norm import clip_grad_norm


@pytest.mark.parametrize("device", ["portable gpu"], indirect=True)
def test_a_long_list_is_clipped_in_few_dispatches(device):
    rng = np.random.default_rng(0)
    sizes = [8200, 0, 13, 20000, *(8 * rng.integers(1, 9, 36))]
    values = [rng.normal(size=size).astype(np.float32) for size in sizes]
    bucket = rng.normal(size=64).astype(np.float32)
    shared = wgsl.from_numpy(bucket)
    grads = [*map(wgsl.from_numpy, values), shared.sliced(0, 0, 24), shared.sliced(0, 24)]
    whole = np.concatenate([*values, bucket]).astype(np.float64)
    norm = wgsl.empty(())
    with wgsl.record() as dispatches:
        clip_grad_norm(grads, max_norm=2.0, out=norm)
    assert len(dispatches) < len(grads) / 2
    assert wgsl.to_numpy(norm) == pytest.approx(np.linalg.norm(whole), rel=1e-6)
    clipped = np.concatenate([wgsl.to_numpy(grad) for grad in grads])
    np.testing.assert_allclose(clipped, whole * 2 / np.linalg.norm(whole), rtol=2e-6)
