"""The host's side of blocks.cuh."""

# The values and the bytes in one block.
SIZES = {
    "q4_0": (32, 18),
    "q4_1": (32, 20),
    "q5_0": (32, 22),
    "q5_1": (32, 24),
    "q8_0": (32, 34),
    "iq4_nl": (32, 18),
    "mxfp4": (32, 17),
    "nvfp4": (64, 36),
}


def spelled(block_format: str) -> str:
    return f"kg::Format::{block_format}"
