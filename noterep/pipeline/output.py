"""The folder that a command's `--out` names."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from noterep.errors import InputError


@contextmanager
def writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}.") from None


def make_writable(out: Path) -> None:
    """Fails before the work is done, if it is going to."""
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
