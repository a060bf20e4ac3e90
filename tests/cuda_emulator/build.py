"""Building the machine and the kernels with g++, into the same cache that NVRTC's output uses."""

import ctypes
import platform
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import kernelgauge as kg
from kernelgauge.cuda.source import cache_folder, fingerprint, publish

HERE = Path(__file__).parent
HOW_TO_ENABLE = "the CUDA emulator needs g++ 12 or later on x86-64 Linux: apt-get install g++"

_COMMON = ["-std=c++17", "-shared", "-fPIC", "-pipe", "-mavx2", "-mfma", "-mf16c"]
_KERNEL = [
    *("-O1", "-w", "-fmax-errors=4", "-fsanitize=alignment", "-fno-strict-aliasing", "-fwrapv"),
    # NVRTC fuses a multiply and an add, which g++ does only with the second flag.
    *("-ffp-contract=fast", "-fexpensive-optimizations", "-fno-math-errno"),
    # Leave nothing in .bss but the shared memory of the one kernel.
    *("-nostdlib", "-fvisibility=hidden", "-fno-gnu-unique", "-fno-threadsafe-statics"),
    *("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections", "-fno-exceptions"),
]


def is_available():
    return (platform.system(), platform.machine()) == ("Linux", "x86_64") and bool(
        shutil.which("g++")
    )


@cache
def _own_digest():
    sources = [*HERE.glob("*.cpp"), *(HERE / "include").rglob("*.*")]
    return fingerprint([path.read_bytes() for path in sorted(sources)])


def _build(arguments, text, *key):
    command = ["g++", *_COMMON, f"-I{HERE / 'include'}", *arguments]
    library = cache_folder() / f"{fingerprint(_own_digest(), command, text, key)}.so"
    if not library.exists():
        if not is_available():
            raise kg.Unavailable(HOW_TO_ENABLE)
        with tempfile.TemporaryDirectory() as folder:
            built = Path(folder, "built.so")
            done = subprocess.run(
                [*command, "-o", built], input=text, capture_output=True, text=True
            )
            if done.returncode:
                raise kg.CompileError(done.stderr)
            publish(library, built.read_bytes())
    return str(library)


@cache
def load_machine():
    sources = [str(path) for path in sorted(HERE.glob("*.cpp"))]
    return ctypes.CDLL(_build(["-O2", *sources], ""), mode=ctypes.RTLD_GLOBAL)


def load_kernel(source, name, capability):
    """A library that exports what include/entry.h does."""
    load_machine()
    text = (
        f'#include "builtins.h"\n#line 1 "{source.path}"\n{source.text}'
        f'#define KERNEL {name}\n#include "entry.h"\n'
    )
    arguments = [*_KERNEL, f"-D__CUDA_ARCH__={capability}0"]
    arguments += [option for option in source.options if option.startswith("-D")]
    arguments += [f"-I{folder}" for folder in source.search_path]
    libraries = ["-lm", "-lc", "-lgcc"]
    return ctypes.CDLL(_build([*arguments, "-x", "c++", "-", *libraries], text, source.digest))
