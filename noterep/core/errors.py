"""Errors, which end up in logs and so must never hold patient data."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad config or input. The message names files, columns, settings and counts, never patient data."""


@contextmanager
def without_data() -> Iterator[None]:
    """Keeps an unexpected error's type and traceback, but not its message if it is of a kind that quotes values."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, AssertionError) as error:
        withheld = RuntimeError(
            f"{type(error).__name__}; its message is withheld, since it may quote patient data"
        )
        raise withheld.with_traceback(error.__traceback__) from None
