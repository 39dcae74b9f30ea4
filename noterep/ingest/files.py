"""Finding and opening an extract's files."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath

import pyarrow as pa
from pyarrow import fs

from noterep.core.errors import InputError
from noterep.core.locations import filesystem, reaching

_FORMATS = {
    ".csv": "delimited",
    ".tsv": "delimited",
    ".tab": "delimited",
    ".psv": "delimited",
    ".txt": "delimited",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
}
ONLY_TABLE = "delta"  # the name of a table that is all of its source
PACKING = 5  # about how much smaller a compressed file is
_SKIPPED = ("_", ".", "~$")  # markers, checksums, unfinished writes and Excel's lock files


@dataclass(frozen=True)
class SourceFile:
    path: str
    name: str  # within the source, so that moving the whole extract changes nothing
    size: int
    modified: int
    is_table: bool = False  # a Delta table, or one in Spark's catalog

    @property
    def unpacked_bytes(self) -> int:
        """About how large the file is once it is unpacked."""
        return self.size * (PACKING if self.name.lower().endswith((".gz", ".parquet", ".pq")) else 1)


def table_source(location: str) -> SourceFile:
    return SourceFile(location, ONLY_TABLE, 0, 0, is_table=True)


def format_of(path: str) -> str:
    if suffix_of(path) not in _FORMATS:
        raise InputError(f"{path}: not a .csv, .tsv, .txt, .jsonl (each also .gz) or .parquet file.")
    return _FORMATS[suffix_of(path)]


def suffix_of(path: str) -> str:
    return PurePosixPath(path.lower().removesuffix(".gz")).suffix


def is_readable(path: str) -> bool:
    return suffix_of(path) in _FORMATS


def is_delta(location: str) -> bool:
    system, path = filesystem(location)
    with reaching(location):
        return system.get_file_info(f"{path}/_delta_log").type == fs.FileType.Directory


def list_files(location: str) -> list[SourceFile]:
    """Lists the files that a path, folder or glob names, in order of name."""
    system, path = filesystem(location)
    with reaching(location):
        info = system.get_file_info(path)
    if info.is_file:
        return [SourceFile(location, info.base_name, info.size, info.mtime_ns)]
    parts = path.split("/")
    fixed = len(parts)
    if info.type == fs.FileType.NotFound:
        fixed = next((depth for depth, part in enumerate(parts) if re.search(r"[*?[]", part)), fixed)
    root, pattern = "/".join(parts[:fixed]), parts[fixed:]
    selector = fs.FileSelector(root, recursive=len(pattern) != 1 or pattern == ["**"], allow_not_found=True)
    prefix = location.rstrip("/").rsplit("/", len(pattern))[0]
    files = []
    for info in system.get_file_info(selector):
        name = info.path.removeprefix(root).lstrip("/")
        steps = name.split("/")
        if info.is_file and not any(step.startswith(_SKIPPED) for step in steps) and _matches(steps, pattern):
            files.append(SourceFile(f"{prefix}/{name}", name, info.size, info.mtime_ns))
    if not files:
        raise InputError(f"{location}: no such file, or nothing in it.")
    return sorted(files, key=lambda file: file.name)


def _matches(steps: list[str], pattern: list[str]) -> bool:
    if not pattern or not steps:
        return not pattern
    if pattern[0] == "**":
        return _matches(steps, pattern[1:]) or _matches(steps[1:], pattern)
    return PurePosixPath(steps[0]).match(pattern[0]) and _matches(steps[1:], pattern[1:])


def open_input(path: str, until_byte: int | None = None) -> pa.NativeFile:
    """Opens a stream of the file's bytes, unzipped if its name ends in `.gz`."""
    return _open(path, "gzip" if path.lower().endswith(".gz") else None, until_byte)


def open_seekable(path: str) -> pa.NativeFile:
    system, inner = filesystem(path)
    return system.open_input_file(inner)


def _open(path: str, compression: str | None, until_byte: int | None) -> pa.NativeFile:
    system, inner = filesystem(path)
    if not system.get_file_info(inner).is_file:
        raise InputError(f"{path}: no such file.")
    if until_byte is not None:
        return open_seekable(path).get_stream(0, until_byte)
    return system.open_input_stream(inner, compression=compression)


def content_digest(path: str, until_byte: int | None = None) -> str:
    digest = hashlib.sha256()
    with reading(path), _open(path, None, until_byte) as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()[:16]


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Replaces the errors of libraries, which quote the data, with ones that name only the file."""
    try:
        with reaching(path):
            yield
    except UnicodeError:
        raise InputError(
            f"{path}: the bytes are not text in the expected encoding. "
            "Save it as UTF-8, or set `encoding` (such as windows-1252 or utf-16)."
        ) from None
    except PermissionError:
        raise InputError(f"{path}: no permission to read it.") from None
    except (OSError, pa.ArrowException):
        raise InputError(f"{path}: the file is damaged, cut short, or not what its name says.") from None
