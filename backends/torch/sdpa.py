"""`scaled_dot_product_attention`, with the op's options put in its terms."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

import kernelgauge as kg
from kernelgauge.backends.torch.softmax import distances

# How the efficient kernel declines operands that the dispatcher has let through.
_REFUSALS = ("no kernel found to launch", "is not correctly aligned", "invalid dtype for bias")


def precision(q: torch.Tensor) -> kg.Precision:
    """The fused CUDA kernels use approximate exponentials, and do f32 as three tf32 products."""
    if not q.is_cuda:
        return kg.Precision()
    return kg.Precision(math="fast", operands="tf32x3" if q.dtype == torch.float32 else "stored")


def sdpa(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    *,
    scale: float,
    causal: bool = False,
    window: int | None = None,
    mask: torch.Tensor | None = None,
    alibi: torch.Tensor | None = None,
) -> torch.Tensor:
    lq, lk = q.shape[2], k.shape[2]
    # Its own `is_causal` counts from the first key, so it fits a square only.
    square = causal and lq == lk and window is None and mask is None and alibi is None
    causal = causal and not square and lq > 1
    if causal and lq < lk and window is None and mask is None and alibi is None:
        # This imports all of TorchDynamo, which would cost seconds after every crash.
        from torch.nn.attention.bias import causal_lower_right

        bias = causal_lower_right(lq, lk)
    else:
        bias = _bias(q, lk, causal, window, mask, alibi)
    return scaled_dot_product_attention(
        q, k, v, bias, is_causal=square, scale=scale, enable_gqa=q.shape[1] != k.shape[1]
    )


def _bias(
    q: torch.Tensor,
    lk: int,
    causal: bool,
    window: int | None,
    mask: torch.Tensor | None,
    alibi: torch.Tensor | None,
) -> torch.Tensor | None:
    """One mask for everything. The case's own is passed on as it is if nothing joins it."""
    if mask is not None and mask.dtype not in (torch.bool, q.dtype, torch.float32):
        raise kg.Unsupported("SDPA takes a mask that is boolean, f32 or of the query's dtype")
    if not causal and window is None and alibi is None:
        return mask
    ahead = distances(q.shape[2], lk, q.device)
    visible = (ahead <= (0 if causal else lk + q.shape[2])) & (-ahead < (window or lk))
    additive = None if alibi is None else (alibi[:, None, None] * ahead)[None]
    if mask is not None and mask.dtype == torch.bool:
        visible = visible & mask
    elif mask is not None:
        additive = mask if additive is None else additive + mask
    return visible if additive is None else torch.where(visible, additive, -torch.inf)


@contextmanager
def refusals(pinned: SDPBackend | None = None) -> Iterator[None]:
    """Pin one kernel, if given, and turn PyTorch's refusal to dispatch into `Unsupported`."""
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        try:
            if pinned is None:
                yield
            else:
                with sdpa_kernel(pinned):
                    yield
        except RuntimeError as error:
            if pinned is not None and any(words in str(error) for words in _REFUSALS):
                raise kg.Unsupported(f"PyTorch: {str(error).splitlines()[0]}") from None
            if not str(error).startswith(("No available kernel", "No viable backend")):
                raise
            lines = [str(warning.message).partition(" (Triggered")[0] for warning in said]
            causes = [s for s in lines if "not used because" not in s and "disabled" not in s]
            raise kg.Unsupported(f"PyTorch: {causes[0] if causes else error}") from None
