"""Tells paths from URIs. It needs no heavy library, so the config can use it."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from noterep.core.errors import InputError

_FILE = re.compile(r"file:(?://(?:localhost)?(?=/)|(?=/(?!/)))", re.IGNORECASE)
_SCHEME = re.compile(r"\s*(?:(file|dbfs|s3[an]?|hdfs):|([a-z][a-z0-9+.-]*):[/\\])", re.IGNORECASE)


def local_path(location: str) -> str | None:
    """Gives the path that a location names on this machine, or None if it is a store's URI.

    It refuses what only looks like a URI, which would otherwise become a folder with a colon in its name.
    """
    if prefix := _FILE.match(location):
        return unquote(location[prefix.end() :])
    if not (found := _SCHEME.match(location)):
        return None if "://" in location else location
    scheme = (found[1] or found[2]).lower()
    if scheme == "file":
        raise InputError("Write a file: URI with a whole path and no host, such as file:///data/warehouse.")
    if scheme == "dbfs":
        raise InputError(
            "dbfs: locations cannot be opened. Give the path at which the place is mounted, such as /dbfs/mnt/data "
            "or /Volumes/data, or the URI of its bucket."
        )
    if not location.startswith(f"{found[1] or found[2]}://"):
        raise InputError(
            f"A location that begins with {scheme}: is neither a path nor a URI. "
            "Write a URI as s3://bucket/folder, or begin a path with / or ./."
        )
    return None


def absolute_location(location: str, folder: Path) -> str:
    """Gives a location that means the same from anywhere. A relative path starts at `folder`."""
    path = local_path(location)
    if path is None or location.startswith("file://"):
        return location
    return os.path.normpath(folder / Path(path).expanduser())
