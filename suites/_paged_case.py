"""The axes of a paged attention case, and the cache that they stand for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge.references.formats import FLOATS, stored
from kernelgauge.references.paged_attention import paged_attention
from kernelgauge.suites import _attention, _masks
from kernelgauge.suites._attention_case import FP8, fp8_scale

# How long the sequences are. But for "none", one of them has all `lk` keys.
LENGTHS = (
    "ragged",
    "equal",
    "edges",  # a whole number of pages, and one key more or fewer
    "empty",  # every other sequence has no keys, from the first
    "gaps",  # the same from the second
    "none",  # no sequence has any
)
ORDERS = ("shuffled", "ascending", "descending", "shared")  # the last has a common first page
_SPARE_PAGES = 3
# Few distinct lengths keep a large batch cheap to draw and to check.
_DISTINCT_LENGTHS = 8


@dataclass(frozen=True, kw_only=True)
class PagedAttention(kg.Case):
    """A window or softcap of 0 is none. `kv` is the pages' format, if it is not q's.

    poison: what unused slots and pages hold. unused: what the table's unused entries are.
    """

    batch: int = 3
    kv_heads: int = 2
    ratio: int = 2
    lq: int = 1
    lk: int = 75
    dk: int = 64
    dv: int = 64
    page: int = 16
    dtype: str = "f16"
    kv: str = "same"
    data: str = "normal"
    gain: float = 1.3
    lengths: str = "ragged"
    order: str = "shuffled"
    poison: str = "nan"
    unused: str = "stale"
    window: int = 0
    softcap: float = 0.0
    alibi: bool = False
    lse: bool = False
    q: str = "contiguous"
    k: str = "contiguous"
    v: str = "contiguous"
    table: str = "contiguous"
    out: str = "contiguous"

    @property
    def heads(self) -> int:
        return self.kv_heads * self.ratio

    @property
    def kv_format(self) -> str:
        return self.dtype if self.kv == "same" else self.kv

    def valid(self) -> bool:
        sizes = (self.batch, self.kv_heads, self.ratio, self.lq, self.lk, self.dk, self.dv)
        return (
            min(*sizes, self.page) > 0
            and self.gain != 0
            and self.softcap >= 0
            # These kinds need the range of at least f16.
            and not (self.kv in FP8 and self.data in ("large", "tiny"))
        )

    def key_counts(self) -> kg.Array:
        """They follow from the axes alone, so that a benchmark's work is known."""
        spread = np.arange(self.batch) % _DISTINCT_LENGTHS
        counts = np.maximum(self.lk * (spread * 5 % 8 + 1) // 9, 1)
        if self.lengths == "edges":
            counts = np.clip(counts // self.page * self.page + spread % 3 - 1, 1, self.lk)
        counts[slice(None) if self.lengths == "equal" else self.batch // 2] = self.lk
        if self.lengths in ("empty", "gaps"):
            first = int(self.lengths == "gaps")
            counts[first::2] = 0
            counts[1 - first : 2 - first] = self.lk
        return np.asarray(counts * (self.lengths != "none"), np.int32)

    def work(self) -> kg.Work:
        counts = self.key_counts()
        keys = int(np.minimum(counts, self.window + self.lq - 1 if self.window else counts).sum())
        size = self.dk + self.dv
        rows = self.batch * self.heads * self.lq * kg.DTYPES[self.dtype].itemsize
        rows += self.kv_heads * keys * kg.DTYPES[self.kv_format].itemsize
        return kg.Work(rows * size, 2 * size * self.heads * self.lq * keys, self.dtype)

    def elements(self) -> int:
        slots = self.batch * (self.lk + self.page) + _SPARE_PAGES * self.page
        rows = self.batch * self.heads * self.lq
        return 2 * rows * self.lk + (rows + slots * self.kv_heads) * (self.dk + self.dv) // 2


def inputs(case: PagedAttention, rng: Generator) -> kg.Call:
    scale = _attention.scale_for(case.gain, case.dk, case.data)
    counts = case.key_counts()
    table, pages = _page_table(case, counts, rng)
    arguments: dict[str, Any] = {
        "page_table": kg.Tensor(table, case.table),
        "lengths": kg.Tensor(counts, case.table),
        "scale": scale,
        "window": case.window or None,
        "softcap": case.softcap or None,
        "alibi": kg.Tensor(_masks.slopes(rng, case.heads)) if case.alibi else None,
        "return_lse": case.lse,
    }

    stale = np.nan if case.poison == "nan" else FLOATS[case.kv_format].largest
    q = np.empty((case.batch, case.heads, case.lq, case.dk), kg.DTYPES[case.dtype])
    pools = {
        name: np.full((pages, case.kv_heads, case.page, size), stored(stale, case.kv_format))
        for name, size in (("k", case.dk), ("v", case.dv))
    }
    sizes = {
        name: getattr(case, name) for name in ("kv_heads", "ratio", "lq", "dk", "dv", "window")
    }
    for count in np.unique(counts)[::-1]:
        members = np.flatnonzero(counts == count)
        geometry = _attention.Geometry(batch=len(members), lk=max(count, 1), scale=scale, **sizes)
        q[members], *cached = _attention.operands(rng, geometry, case.data, case.dtype)
        entry, slot = np.divmod(np.arange(count), case.page)
        for (name, pool), values in zip(pools.items(), cached, strict=True):
            if case.kv in FP8:
                factor = arguments.setdefault(f"{name}_scale", fp8_scale(rng, values))
                limit = FLOATS[case.kv].largest
                values = stored(np.clip(stored(values, "f32") / factor, -limit, limit), case.kv)
            pool[table[members][:, entry], :, slot] = values[:, :, :count].swapaxes(1, 2)

    # A stride of 0 is along the heads: along the pages it would spread one page's unused slots.
    arguments["q"] = kg.Tensor(q, case.q, axis=1)
    for name, pool in pools.items():
        arguments[f"{name}_pages"] = kg.Tensor(pool, getattr(case, name), axis=1)
    outputs = {"out": kg.Output((*q.shape[:3], case.dv), case.dtype, case.out)}
    if case.lse:
        outputs["lse"] = kg.Output(q.shape[:3], "f32", case.out)
    return kg.Call(arguments, outputs)


def _page_table(case: PagedAttention, counts: kg.Array, rng: Generator) -> tuple[kg.Array, int]:
    """The table and the pool's size. Page 0 is unused, and the last one is used if any is."""
    entries = np.arange(-(-case.lk // case.page) + 1)
    used = entries * case.page < counts[:, None]
    needed = int(used.sum())
    numbers = _SPARE_PAGES + np.arange(needed)
    if case.order == "descending":
        numbers = numbers[::-1]
    elif case.order != "ascending":
        inner = 1 + rng.permutation(_SPARE_PAGES + needed - 2)
        numbers = rng.permutation(np.concatenate([numbers[-1:], inner])[:needed])
    fillers = [0] if case.unused == "stale" else [-1, 1 << 30]
    table = np.resize(np.array(fillers, np.int32), used.shape)
    table[used] = numbers
    if case.order == "shared":
        table[counts >= case.page, 0] = table[counts.argmax(), 0]
    return table, _SPARE_PAGES + needed


def sample(op: kg.Op[Any], call: kg.Call, rng: Generator) -> kg.Sample:
    """The last KV group of the first and last sequences."""
    arguments = call.values()
    members = kg.some_of(rng, len(arguments["lengths"]), 2)
    heads = slice(-arguments["q"].shape[1] // arguments["k_pages"].shape[1], None)
    picks = {"q": (members, heads), "page_table": members, "lengths": members, "alibi": heads}
    picks |= dict.fromkeys(("k_pages", "v_pages"), (slice(None), slice(-1, None)))
    arguments |= {n: arguments[n][pick] for n, pick in picks.items() if arguments[n] is not None}
    return kg.Sample(dict.fromkeys(call.results, picks["q"]), lambda: paged_attention(**arguments))
