"""Paths and URIs, as Arrow, deltalake and Hadoop each spell them.

All three reach S3 with the same settings: the environment variables that AWS's own tools read.
"""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from pyarrow import ArrowInvalid, fs

from noterep.core.errors import InputError
from noterep.core.paths import local_path as local_path
from noterep.core.scratch import scratch_folder

_S3 = re.compile(r"s3[an]?://")
_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


@dataclass(frozen=True)
class Bucket:
    name: str
    endpoint: str | None  # None for Amazon's own
    region: str


def is_within(location: str, folder: str) -> bool:
    """Tells whether a location is in a folder or is that folder, however each of them is spelled."""
    inner, outer = (
        PurePosixPath(os.path.realpath(path) if (path := local_path(each)) else _S3.sub("s3://", each, 1))
        for each in (location, folder)
    )
    return inner.is_relative_to(outer)


def bucket_of(location: str) -> Bucket | None:
    if not _S3.match(location):
        return None
    name = location.split("/")[2]
    if not re.fullmatch(r"[\w.-]+", name):  # not quoted, since it may be a key
        raise InputError(
            "Write a place on S3 as s3://bucket/folder. Its keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL") or None
    if endpoint and not endpoint.startswith(("http://", "https://")):
        raise InputError("AWS_ENDPOINT_URL must begin with https:// or http://.")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    return Bucket(
        name, endpoint and endpoint.rstrip("/"), region or ("us-east-1" if endpoint else _region_of(name))
    )


def s3_environment() -> dict[str, str]:
    """Gives the environment variables that another machine needs to see S3 as this one does.

    Variables that name a file here are left out.
    """
    names = (*_KEYS, "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_REGION", "AWS_DEFAULT_REGION")
    return {name: os.environ[name] for name in names if os.environ.get(name)}


def filesystem(location: str) -> tuple[fs.FileSystem, str]:
    if path := local_path(location):
        return fs.LocalFileSystem(), path
    if not (bucket := bucket_of(location)):
        try:
            return fs.FileSystem.from_uri(location)
        except ArrowInvalid:  # its message repeats the URI, which may hold a key
            raise InputError(
                f"A location that begins with {location.partition('://')[0]}:// cannot be opened. "
                "Give a path, or a URI such as s3://bucket/folder."
            ) from None
    return _s3(bucket, *map(os.environ.get, _KEYS)), _S3.sub("", location, 1).rstrip("/")


def for_deltalake(location: str) -> tuple[str, dict[str, str]]:
    """Gives a location as deltalake takes it: a URI and storage options."""
    if not (bucket := bucket_of(location)):
        return local_path(location) or location, {}
    options = {"AWS_REGION": bucket.region}
    if bucket.endpoint:
        options |= {"AWS_ENDPOINT_URL": bucket.endpoint, "AWS_ALLOW_HTTP": "true"}
    if "AWS_ACCESS_KEY_ID" not in os.environ:
        options["AWS_FORCE_CREDENTIAL_LOAD"] = "true"  # or else only Amazon's own S3 gets a profile's keys
    return f"s3://{quote(_S3.sub('', location, 1))}", options


def for_hadoop(location: str) -> str:
    """Gives a location as a URI, since a cluster would take a bare path to be on its default file system."""
    return f"file://{path}" if (path := local_path(location)) else location


@contextmanager
def reaching(location: str) -> Iterator[None]:
    """Turns an object store's refusal into one plain message. It goes around the first request for a location."""
    try:
        yield
    except OSError as error:
        if not (cause := re.search(r"AWS Error (\w+)|Bucket .* not found", str(error))):
            raise
        raise InputError(
            f"{location} cannot be reached ({cause[1] or 'NO_SUCH_BUCKET'}). Check that the bucket exists, "
            "and AWS_ENDPOINT_URL, AWS_REGION, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        ) from None


@contextmanager
def output_folder(location: str) -> Iterator[Path]:
    """Gives a local folder to write files in. If the location is a URI, they are moved there afterwards."""
    if path := local_path(location):
        yield Path(path)
        return
    system, root = filesystem(location)
    with reaching(location):
        system.create_dir(root)
    with scratch_folder() as scratch:
        yield scratch
        fs.copy_files(str(scratch), root, destination_filesystem=system)


@contextmanager
def writing(out: Path) -> Iterator[None]:
    """Turns a failure to write under a command's `--out` into one plain message."""
    try:
        yield
    except OSError as error:
        if not error.errno:  # its words may be anything
            raise
        raise InputError(f"Cannot write to {out}: {os.strerror(error.errno)}.") from None


def make_writable(out: Path) -> None:
    """Makes the folder, and fails now, before the work is done, if it cannot take files."""
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()


@cache
def _s3(bucket: Bucket, key: str | None, secret: str | None, token: str | None) -> fs.S3FileSystem:
    """Makes Arrow's file system for a bucket.

    Without keys it looks where AWS's tools do: in a profile, a web identity, or the machine's role.
    """
    return fs.S3FileSystem(
        access_key=key,
        secret_key=secret,
        session_token=token,
        region=bucket.region,
        endpoint_override=bucket.endpoint,
        request_timeout=60,  # the default of 3 s without a byte ends a job whenever the store is busy
        allow_delayed_open=True,  # a small file is then one request
    )


@cache
def _region_of(bucket: str) -> str:
    try:
        return fs.resolve_s3_region(bucket)
    except OSError:
        raise InputError(
            f"Amazon's S3 has no bucket {bucket}, or cannot be reached. For another store, set AWS_ENDPOINT_URL."
        ) from None
