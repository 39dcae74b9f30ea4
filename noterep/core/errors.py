"""Errors, which end up in logs and so must never hold patient data.

Only the two types here show their message. Any other may quote a value, so `without_data` replaces it.
"""

import errno
import os
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

_FULL = (
    "A disk is full, or its quota is used up. Free some space where the warehouse, --out and the scratch files "
    "(TMPDIR, spark.local.dir) are, and run the command again."
)
_READ_ONLY = "A disk is read-only. Check that the warehouse, --out and TMPDIR can be written to."
_DENIED = (
    "Permission was denied. Check that this user may read the warehouse and the sources, "
    "and may write to the warehouse, --out and TMPDIR."
)
# deltalake, SQLite and Java give no errno, only words.
_STORAGE_FAILURES = {
    "No space left on device|[Qq]uota exceeded|QuotaExceeded|File too large|disk is full": _FULL,
    "No usable temporary directory": _FULL,
    "Read-only file system|readonly database": _READ_ONLY,
    "Permission denied": _DENIED,
}
# What may be repeated of Spark's messages: error classes and types, and why a worker could not run.
_ABOUT_SPARK = (
    r"(?:^|Exception: |Error: )\[([A-Z]+_[A-Z_.]+)\]",
    r"\b(?:java|scala|org|io|com)\.[\w.]+(?:Exception|Error)\b",
    r"(?m)^([A-Z]\w+Error): ",
    r"ModuleNotFoundError: (No module named '[\w.]+')",
    r"ExecutorLostFailure|Python worker exited unexpectedly|Cannot run program|maxResultSize",
)
_FROM_A_TASK = re.compile(r"<noterep (InputError|InternalError)>(.*?)</noterep>", re.DOTALL)
_MOST_CAUSES = 8


class InputError(ValueError):
    """Bad config or input. The message names files, columns, settings and counts, never patient data."""


class InternalError(RuntimeError):
    """A fault of the program or of what it runs on, whose message is known to hold no patient data."""


@contextmanager
def without_data() -> Iterator[None]:
    """Keeps an unexpected error's type and traceback, and those of its causes, but none of their messages."""
    try:
        yield
    except Exception as error:
        safe = _safe(error)
        raise safe from safe.__cause__


def portable(error: Exception) -> InputError | InternalError:
    """Makes an error safe to send to another process. Its traceback would not travel, so it joins the message."""
    safe = _safe(error)
    if isinstance(safe, InputError):
        return InputError(str(safe))
    return InternalError("".join(traceback.format_exception(safe)))


@contextmanager
def reported_to_driver() -> Iterator[None]:
    """Raises a task's error in a form that `without_data` finds again inside Spark's own, which is only text."""
    try:
        yield
    except Exception as error:
        safe = portable(error)
        raise InternalError(f"<noterep {type(safe).__name__}>{safe}</noterep>") from None


def storage_failure(error: BaseException) -> InputError | None:
    """Gives the plain message for a full, read-only or forbidden disk, whichever library met it."""
    if isinstance(error, OSError) and error.errno:
        said = os.strerror(error.errno)
    elif isinstance(error, ValueError | LookupError | TypeError):  # the words would be a note's
        return None
    else:
        said = str(error)
    return next(
        (InputError(plain) for words, plain in _STORAGE_FAILURES.items() if re.search(words, said)), None
    )


def _safe(error: BaseException, causes: int = _MOST_CAUSES) -> BaseException:
    safe = error if isinstance(error, InputError | InternalError) else _replacement(error)
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    safe.__cause__ = _safe(cause, causes - 1) if cause and causes else None
    if isinstance(safe, InternalError) and cause and (failure := storage_failure(cause)):
        return failure  # it was cleaning up after that
    return safe.with_traceback(error.__traceback__)


def _replacement(error: BaseException) -> InputError | InternalError:
    is_sparks = type(error).__module__.startswith(("pyspark.", "py4j."))
    if is_sparks and (task := _FROM_A_TASK.search(str(error))):
        return InputError(task[2]) if task[1] == "InputError" else InternalError(f"A task failed:\n{task[2]}")
    if failure := storage_failure(error):
        return failure
    facts = ", ".join(dict.fromkeys(_about_spark(error) if is_sparks else _about(error)))
    kind = f"{type(error).__name__} ({facts})" if facts else type(error).__name__
    return InternalError(f"{kind}; its message is withheld, since it may quote patient data")


def _about(error: BaseException) -> list[str]:
    """Lists what an error tells that cannot come from data."""
    if isinstance(error, OSError):
        if error.errno and error.errno in errno.errorcode:
            return [os.strerror(error.errno)]
        return re.findall(r"AWS Error ([A-Z_]+) during", str(error))
    return [error.name] if isinstance(error, ImportError | NameError) and error.name else []


def _about_spark(error: BaseException) -> list[str]:
    said = str(error)
    return [fact for pattern in _ABOUT_SPARK for fact in re.findall(pattern, said)]
