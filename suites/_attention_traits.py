"""What the cases of attention and of its gradients imply, for known defects to select on."""

from collections.abc import Iterator

import kernelgauge as kg
from kernelgauge.layout import lay_out

_VECTOR_BYTES = 16
_LARGEST_FUSED_HEAD = 256
# A mask that hides a third of the keys at random can hide this many in a row.
_LONGEST_HIDDEN_RUN = 12


class Traits:
    batch: int
    kv_heads: int
    ratio: int
    lq: int
    lk: int
    dk: int
    dv: int
    dtype: str
    causal: bool
    window: int
    mask: str
    mask_form: str
    hiding: str
    q: str
    k: str
    v: str
    m: str

    @property
    def heads(self) -> int:
        return self.kv_heads * self.ratio

    @property
    def has_dense_rows(self) -> bool:
        """Whether q, k and v have a last stride of 1, as libraries' fused kernels ask."""
        return all(view.strides[-1] == 1 for view in self._views())

    @property
    def has_misaligned_rows(self) -> bool:
        """Whether some row of q, k or v starts off a 16-byte boundary."""
        return any(map(starts_misaligned, self._views()))

    @property
    def has_misaligned_strides(self) -> bool:
        """The same for their strides along heads and positions, even on an axis of size 1."""
        return any(_is_odd(step, view) for view in self._views() for step in view.strides[1:3])

    @property
    def has_empty_rows(self) -> bool:
        """Whether a query can be left with no key to see."""
        if (self.causal or self.hiding == "causal") and self.lq > self.lk:
            return True
        fewest = min(self.window or self.lk, self.lk - self.lq + 1 if self.causal else self.lk)
        by_hiding = {
            "rows": True,
            "head": self.causal and self.lq > 1,
            "tail": 0 < self.window < self.lk,
            "some": fewest < self.lk and fewest <= _LONGEST_HIDDEN_RUN,
        }
        return self.mask != "none" and by_hiding.get(self.hiding, False)

    @property
    def suits_cudnn(self) -> bool:
        """Whether PyTorch's SDPA lets cuDNN take it, which on Hopper is its first choice."""
        mask_suits = self.m not in ("transposed", "step2") and (
            len(self.mask_form) != 3 or getattr(self, "alibi", False)
        )
        return self._suits_16_bit_kernels and self.lk > 1 and mask_suits

    @property
    def suits_flash(self) -> bool:
        masked = self.mask != "none" or self.window > 0 or (self.causal and self.lq > self.lk)
        return self._suits_16_bit_kernels and self.dk == self.dv and not (masked or self.has_bias)

    @property
    def _suits_16_bit_kernels(self) -> bool:
        fits = max(self.dk, self.dv) <= _LARGEST_FUSED_HEAD
        return self.dtype in ("f16", "bf16") and self.has_dense_rows and fits

    @property
    def has_bias(self) -> bool:
        """Whether anything but -inf is added to the scores."""
        return self.mask not in ("none", "bool") or getattr(self, "alibi", False)

    @property
    def has_f32_bias(self) -> bool:
        return self.mask == "f32" or getattr(self, "alibi", False)

    def _views(self) -> Iterator[kg.View]:
        yield lay_out((self.batch, self.heads, self.lq, self.dk), self.dtype, self.q, 1)
        for size, layout in ((self.dk, self.k), (self.dv, self.v)):
            yield lay_out((self.batch, self.kv_heads, self.lk, size), self.dtype, layout, 1)


def starts_misaligned(view: kg.View) -> bool:
    steps = (step for size, step in zip(view.shape[:-1], view.strides, strict=False) if size > 1)
    return any(_is_odd(elements, view) for elements in (view.offset, *steps))


def _is_odd(elements: int, view: kg.View) -> bool:
    return elements * kg.DTYPES[view.dtype].itemsize % _VECTOR_BYTES != 0
