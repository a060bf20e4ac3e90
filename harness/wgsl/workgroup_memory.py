"""Enforcing the limit on workgroup memory, which wgpu leaves to the driver.

WGSL has no sizeof, but a struct member's `@size` must be at least its type's. So the variables go
into a struct that is given the limit as its size, and the compiler does the arithmetic.
"""

import re

_VARIABLE = re.compile(r"var\s*<\s*workgroup\s*>\s*(\w+)\s*:\s*([^;]+);")
_MARKER = "all_workgroup_memory"


def size_check(code: str, entry: str, limit: int) -> str:
    """WGSL that does not compile if the variables that `entry` uses are past `limit`."""
    used = _names_reached(_VARIABLE.sub("", code), entry)
    members = [
        f"@align(16) {name}: {' '.join(kind.split())},"
        for name, kind in _VARIABLE.findall(code)
        if name in used
    ]
    # An array whose length is an override cannot be a member, and has no size yet.
    if not members or re.search(r"\boverride\b", code):
        return ""
    return (
        f"struct WorkgroupMemory {{ {' '.join(members)} }}\n"
        f"struct WorkgroupLimit {{ @size({limit}) {_MARKER}: WorkgroupMemory }}"
    )


def bytes_needed(message: str) -> int | None:
    """What the shader needs, if the compiler's message is about `size_check`'s text."""
    match = re.search(r"at least (\d+)", message)
    return int(match[1]) if match and _MARKER in message else None


def _names_reached(code: str, entry: str) -> set[str]:
    pieces = re.split(r"\bfn\s+(\w+)", code)
    bodies = dict(zip(pieces[1::2], pieces[2::2], strict=True))
    reached, waiting = set(), [entry]
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached.add(name)
            waiting += re.findall(r"\w+", bodies.get(name, ""))
    return reached
