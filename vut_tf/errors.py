"""The errors that users see without a traceback."""


class InputError(Exception):
    """A file, flag or request is wrong. The message names it and the cause."""


class Rejected(InputError):
    """One screen or row is wrong. The same fault has the same `reason`, so it can be counted."""

    def __init__(self, reason: str, detail: object = "") -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, str(detail)

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}" if self.detail else self.reason
