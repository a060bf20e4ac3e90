"""The exceptions that cross kernelgauge's public boundary."""


class Unsupported(Exception):
    """Raised by a kernel to decline a case. The message says why."""


class Unavailable(Exception):
    """A backend cannot start on this machine. The message says how to enable it."""


class UsageError(Exception):
    """Bad usage or input. The command line prints the message and exits with status 2."""


class CompileError(Exception):
    """A kernel's source did not compile. The message is the compiler's, with file and line."""


class DeviceLost(Exception):
    """The device cannot be used again in this process."""
