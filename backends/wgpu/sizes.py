"""Arithmetic for dividing work among threads."""

# About what a large GPU needs in flight to reach its bandwidth. WebGPU does not tell its size.
BUSY_THREADS = 2**17


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


def power_of_two(at_least: int, *, at_most: int) -> int:
    """The smallest power of two that reaches `at_least`, or else `at_most`."""
    return min(1 << max(at_least - 1, 0).bit_length(), at_most)


def first_fit(usual: tuple[int, ...], size: int) -> int:
    """The smallest of the `usual` sizes that reaches `size`, or else `size` itself."""
    return min((each for each in usual if each >= size), default=size)
