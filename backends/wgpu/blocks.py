"""The host's side of blocks.wgsl."""

from kernelgauge import wgsl

# In the order of their numbers.
FORMATS = ["q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "iq4_nl", "mxfp4", "nvfp4"]


def number(block_format: str | None) -> int:
    """The value of `params.format`."""
    return FORMATS.index(block_format) + 1 if block_format else 0


def constants(block_format: str | None) -> dict[str, int]:
    """A CPU gets one shader for all formats, since there compiling costs more than running."""
    return {"FORMAT": number(block_format) if wgsl.context().gpu else 0}
