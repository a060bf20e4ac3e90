"""What the cases of attention and of its gradients imply, for known defects to select on."""

from collections.abc import Iterator

import kernelgauge as kg
from kernelgauge.layout import lay_out

_VECTOR_BYTES = 16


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
    hiding: str
    q: str
    k: str
    v: str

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
        """The same for any of their outer strides, that of an axis of size 1 included."""
        return any(_is_odd(step, view) for view in self._views() for step in view.strides[:-1])

    @property
    def has_empty_rows(self) -> bool:
        """Whether a query can be left with no key to see."""
        narrowed = self.causal or self.window > 0
        by_mask = self.hiding == "rows" or (narrowed and self.hiding not in ("nothing", "causal"))
        triangle = self.causal or self.hiding == "causal"
        return (triangle and self.lq > self.lk) or (self.mask != "none" and by_mask)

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
