"""A failing case saved for a bug report: its arrays, and a short script that reruns them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kernelgauge import registry
from kernelgauge.call import Call, Tensor
from kernelgauge.case import CASE_ID
from kernelgauge.checker import Checker
from kernelgauge.references.formats import FLOATS, dtype_name
from kernelgauge.references.precision import Precision
from kernelgauge.reports.results import Check, Status
from kernelgauge.settings import Settings
from kernelgauge.trial import Trial

ARRAYS_FILE = "case.npz"
SCRIPT_FILE = "reproduce.py"

_SCRIPT = '''"""Reruns one failing case on its saved inputs. Exits 1 while it still fails.

{arrays} holds each input (narrow floats widened to f32, which is exact), and for each output
NAME the float64 `NAME.expected` and the `NAME.bound` of a kernel that declares nothing.
"""

import sys
from math import inf, nan
from pathlib import Path

import numpy as np

from kernelgauge import DTYPES, Call, Output, Tensor
from kernelgauge.reproducer import replay

saved = np.load(Path(__file__).with_name("{arrays}"))
{strides}
call = Call(
    {{
{arguments}
    }},
    outputs={outputs!r},
    updates={updates!r},
)
sys.exit(replay({case!r}, call, backend={backend!r}, **{settings!r}))
'''


class _Code(str):
    """Source text, which stands as it is inside a repr."""

    def __repr__(self) -> str:
        return str(self)


def save(folder: Path, trial: Trial, check: Check, settings: Settings) -> Path:
    """Returns the script's path."""
    call = trial.call
    arrays: dict[str, Any] = {
        name: t.values.astype(np.float32) if dtype_name(t.values.dtype) in FLOATS else t.values
        for name, t in call.tensors()
    }
    with np.errstate(all="ignore"):
        for name, expected in trial.expected.items():
            arrays[f"{name}.expected"] = expected.value
            arrays[f"{name}.bound"] = expected.bound(Precision())
    folder.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(folder / ARRAYS_FILE, **arrays)

    def loading(name: str, tensor: Tensor) -> _Code:
        values = f"saved[{name!r}].astype(DTYPES[{dtype_name(tensor.values.dtype)!r}])"
        rest = (tensor.layout, tensor.axis, tensor.format, tensor.repeat)
        return _Code(f"Tensor({values}, {', '.join(map(repr, rest))})")

    views = {name: tensor.view() for name, tensor in call.tensors()}
    script = _SCRIPT.format(
        arrays=ARRAYS_FILE,
        strides="\n".join(f"# {name}: {view}" for name, view in views.items()),
        arguments="\n".join(f"        {k!r}: {v!r}," for k, v in call.substituted(loading).items()),
        outputs=dict(call.results),
        updates=call.updates,
        case=check.case,
        backend=check.backend,
        settings={
            "plugins": [str(Path(plugin).resolve()) for plugin in settings.plugins],
            "guard_pages": settings.uses_guard_pages,
            "sanitize": settings.sanitize,
            "timeout": settings.timeout,
        },
    )
    (folder / SCRIPT_FILE).write_text(script, encoding="utf-8")
    return folder / SCRIPT_FILE


def replay(case: str, call: Call, *, backend: str, plugins: Sequence[str], **more: Any) -> int:
    """Check `call` on a backend, print the verdict, and return an exit status."""
    for plugin in plugins:
        registry.load_plugin(plugin)
    named = CASE_ID.fullmatch(case)
    if named is None:
        raise ValueError(f"{case!r} is not a case id")
    op = registry.op(named[1])
    with Checker(Settings(plugins=tuple(plugins), **more)) as checker:
        check = checker.judge(Trial(op, op.parse(named[2]), seed=0, saved=call), backend)
    print(f"{check.status}: {check.reason or f'the worst error is {check.ratio:.3g} of its bound'}")
    return {Status.PASS: 0, Status.UNSUPPORTED: 2}.get(check.status, 1)
