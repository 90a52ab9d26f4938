"""The error that users are meant to read."""


class InputError(ValueError):
    """Bad input. The message is one line that names the cause; `xfly` prints it and exits 2."""


def require(condition: object, message: str) -> None:
    """Raise `InputError(message)` unless the condition holds."""
    if not condition:
        raise InputError(message)
