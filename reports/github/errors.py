"""What can stop a workflow step."""


class StepError(Exception):
    """The step cannot go on. It prints the message and exits with status 2."""


class ApiError(StepError):
    """GitHub refused a request. `status` is None if it gave no usable answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Refusal(StepError):
    """A request that will not be run. The message is plain text for the person who asked."""
