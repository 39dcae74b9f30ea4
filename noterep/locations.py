"""Paths and URIs, as Arrow opens them."""

import re
from urllib.parse import unquote, urlsplit

from pyarrow import fs


def local_path(location: str) -> str | None:
    if location.startswith("file://"):
        return unquote(urlsplit(location).path)
    return None if "://" in location else location


def without_hadoop_scheme(location: str) -> str:
    return local_path(location) or re.sub(r"^s3[an]://", "s3://", location)


def filesystem(location: str) -> tuple[fs.FileSystem, str]:
    if path := local_path(location):
        return fs.LocalFileSystem(), path
    return fs.FileSystem.from_uri(without_hadoop_scheme(location))
