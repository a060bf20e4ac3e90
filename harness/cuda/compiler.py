"""NVRTC: from one kernel of a source file to machine code. It needs no GPU.

CuPy's compiler is not used, because it needs a device and flushes f32 subnormals to zero.
"""

import fcntl
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from kernelgauge.cuda.runtime import HOW_TO_ENABLE
from kernelgauge.cuda.source import Source, cache_folder, fingerprint, publish
from kernelgauge.errors import CompileError, Unavailable

# Without -default-device, NVRTC takes a generic lambda for a host function.
_OPTIONS = ("-std=c++17", "-lineinfo", "-default-device")


@dataclass(frozen=True)
class Binary:
    symbol: str
    signature: str  # a mangled name that spells out the parameters; see signature.cuh
    cubin: bytes


def compile_kernel(source: Source, name: str, capability: int) -> Binary:
    """The kernel `name`, which may be a template's instance, for a capability such as 90."""
    # Hopper's own instructions need the "a" target.
    target = "sm_90a" if capability == 90 else f"sm_{capability}"
    options = [f"--gpu-architecture={target}", *_OPTIONS, *source.options]
    options += [f"-I{folder}" for folder in (*source.search_path, *_toolkit_headers())]
    entry = cache_folder() / f"{fingerprint(source.digest, name, options, version())}.kernel"
    if binary := _cached(entry):
        return binary
    with _alone(entry.with_suffix(".lock")):
        if binary := _cached(entry):
            return binary
        binary = _compile(source, name, options)
        with suppress(OSError):  # without a cache it is only slower
            names = f"{binary.symbol}\n{binary.signature}\n"
            publish(entry, zlib.compress(names.encode() + binary.cubin, level=1))
    return binary


def _cached(entry: Path) -> Binary | None:
    try:
        symbol, signature, cubin = zlib.decompress(entry.read_bytes()).split(b"\n", 2)
    except (OSError, zlib.error):  # zlib's checksum makes a damaged entry a miss
        return None
    return Binary(symbol.decode(), signature.decode(), cubin)


@contextmanager
def _alone(lock: Path) -> Iterator[None]:
    """Wait for any other worker that is compiling the same kernel, where files can be locked."""
    with ExitStack() as stack:
        with suppress(OSError):
            lock.parent.mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context(lock.open("wb")), fcntl.LOCK_EX)
            stack.callback(lock.unlink, missing_ok=True)
        yield


@cache
def version() -> str:
    """NVRTC's version. Raises `Unavailable` without it."""
    try:
        from cuda.bindings import nvrtc

        _, major, minor = nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError, OSError) as error:
        raise Unavailable(f"NVRTC was not found: {HOW_TO_ENABLE}") from error
    return f"{major}.{minor}"


@cache
def _toolkit_headers() -> tuple[str, ...]:
    """The folders of cuda_fp16.h and the like, from wheels, conda or a system toolkit."""
    try:
        from cuda.pathfinder import find_nvidia_header_directory
    except ImportError:
        return ()
    found = (find_nvidia_header_directory(library) for library in ("cudart", "cccl"))
    return tuple(dict.fromkeys(folder for folder in found if folder))


def _compile(source: Source, name: str, options: list[str]) -> Binary:
    from cuda.bindings import nvrtc

    def result(returned: tuple[Any, ...]) -> Any:
        if returned[0]:
            raise CompileError(f"{source.path}: NVRTC failed on {name} with {returned[0].name}")
        return returned[-1]

    expressions = [name.encode(), f"kg::signature<kg::ParametersOf<decltype(&{name})>>".encode()]
    path = bytes(source.path)
    program = result(nvrtc.nvrtcCreateProgram(source.text.encode(), path, 0, [], []))
    try:
        for expression in expressions:
            result(nvrtc.nvrtcAddNameExpression(program, expression))
        encoded = [option.encode() for option in options]
        if nvrtc.nvrtcCompileProgram(program, len(encoded), encoded)[0]:
            log = bytes(result(nvrtc.nvrtcGetProgramLogSize(program)))
            result(nvrtc.nvrtcGetProgramLog(program, log))
            message = log.decode(errors="replace").rstrip("\0\n")
            raise CompileError(f"{name} in {source.path} did not compile:\n{message}")
        symbol, signature = (
            result(nvrtc.nvrtcGetLoweredName(program, expression)).decode()
            for expression in expressions
        )
        cubin = bytes(result(nvrtc.nvrtcGetCUBINSize(program)))
        result(nvrtc.nvrtcGetCUBIN(program, cubin))
        return Binary(symbol, signature, cubin)
    finally:
        nvrtc.nvrtcDestroyProgram(program)
