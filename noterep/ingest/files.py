"""Finding and opening an extract's files."""

import hashlib
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import fs

from noterep.core.errors import InputError
from noterep.core.locations import filesystem, reaching
from noterep.ingest.limits import most_unpacked_bytes, refuse_if_overpacked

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
    ".xlsx": "workbook",
}
ONLY_TABLE = "delta"  # the name of a table that is all of its source
PACKING = 5  # about how much smaller a compressed file is
_SKIPPED = ("_", ".", "~$")  # markers, checksums, unfinished writes and Excel's lock files
_GZIP_SAMPLE_BYTES = 256 << 10
_MOST_GZIP_PACKING = 1032  # that deflate can reach
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"

Partition = tuple[
    tuple[str, str | None], ...
]  # the columns that folders such as deleted=true give their files


@dataclass(frozen=True)
class SourceFile:
    path: str
    name: str  # within the source, so that moving the whole extract changes nothing
    size: int
    modified: int
    is_table: bool = False  # a Delta table, or one in Spark's catalog
    partition: Partition = ()

    @cached_property
    def unpacked_bytes(self) -> int:
        """About how large the file is once it is unpacked. A gzip that is past the limit is refused."""
        if is_gzip(self.name):
            with reading(self.path):
                return _unzipped_bytes(self.path)
        return self.size * (PACKING if suffix_of(self.name) in (".parquet", ".pq", ".xlsx") else 1)


def table_source(location: str) -> SourceFile:
    return SourceFile(location, ONLY_TABLE, 0, 0, is_table=True)


def format_of(path: str) -> str:
    if suffix_of(path) not in _FORMATS:
        raise InputError(f"{path}: not a .csv, .tsv, .txt, .jsonl (each also .gz), .parquet or .xlsx file.")
    return _FORMATS[suffix_of(path)]


def suffix_of(path: str) -> str:
    return PurePosixPath(path.lower().removesuffix(".gz")).suffix


def is_readable(path: str) -> bool:
    return suffix_of(path) in _FORMATS


def is_workbook(path: str) -> bool:
    return _FORMATS.get(suffix_of(path)) == "workbook"


def is_partition(folder: str) -> bool:
    return folder.find("=") > 0


def shown(path: str) -> str:
    """Gives a path for a message: without its partitions' values, which may be ids, unless they are dates or flags."""
    return re.sub(r"=(?!(true|false|\d{4}-\d\d-\d\d)/)[^/]+/", "=*/", path)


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
            partition = _partition([root.rstrip("/").rpartition("/")[2], *steps[:-1]])
            files.append(SourceFile(f"{prefix}/{name}", name, info.size, info.mtime_ns, partition=partition))
    if not files:
        raise InputError(f"{location}: no such file, or nothing in it.")
    return sorted(files, key=lambda file: file.name)


def _partition(folders: list[str]) -> Partition:
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if is_partition(folder))
    return tuple({name: None if value in ("", _NULL_PARTITION) else value for name, value in pairs}.items())


def _matches(steps: list[str], pattern: list[str]) -> bool:
    if not pattern or not steps:
        return not pattern
    if pattern[0] == "**":
        return _matches(steps, pattern[1:]) or _matches(steps[1:], pattern)
    return PurePosixPath(steps[0]).match(pattern[0]) and _matches(steps[1:], pattern[1:])


def open_input(path: str, until_byte: int | None = None, from_byte: int = 0) -> Any:
    """Opens a stream of the file's bytes, or of a stretch of them, unzipped if its name ends in `.gz`."""
    if is_gzip(path):
        return io.BufferedReader(_Unzipping(path, until_byte, from_byte), 1 << 16)
    return _open(path, until_byte, from_byte)


def open_seekable(path: str) -> pa.NativeFile:
    system, inner = filesystem(path)
    return system.open_input_file(inner)


def _open(path: str, until_byte: int | None, from_byte: int = 0) -> pa.NativeFile:
    system, inner = filesystem(path)
    if not system.get_file_info(inner).is_file:
        raise InputError(f"{path}: no such file.")
    if until_byte is not None or from_byte:
        file = open_seekable(path)
        return file.get_stream(from_byte, (file.size() if until_byte is None else until_byte) - from_byte)
    return system.open_input_stream(inner, compression=None)


def is_gzip(path: str) -> bool:
    return path.lower().endswith(".gz")


class _Unzipping(io.RawIOBase):
    """A gzip's bytes, up to the limit. Nothing in the file says reliably how many there are."""

    def __init__(self, path: str, until_byte: int | None, from_byte: int) -> None:
        system, inner = filesystem(path)
        self._stream = pa.CompressedInputStream(_open(path, None), "gzip")
        self._path, self._size, self._unzipped = path, system.get_file_info(inner).size, 0
        self._until = until_byte
        while self._unzipped < from_byte and self.read(min(from_byte - self._unzipped, 1 << 20)):
            pass

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._until is not None:
            buffer = memoryview(buffer)[: self._until - self._unzipped]
        count = self._stream.readinto(buffer) if len(buffer) else 0
        self._unzipped += count
        refuse_if_overpacked(self._path, self._size, self._unzipped)
        return count


def _unzipped_bytes(path: str) -> int:
    """Estimates a gzip's size from how well its start packs, or by its last four bytes if they say more."""
    with open_seekable(path) as file:
        size, unzipped = file.size(), 0
        stated = _stated_size(file)
        file.seek(0)
        stream = pa.CompressedInputStream(file, "gzip")
        while file.tell() <= _GZIP_SAMPLE_BYTES and (block := stream.read(1 << 16)):
            unzipped += len(block)
        estimate = unzipped * size // max(file.tell(), 1)
    estimate = max(estimate, stated if stated <= _MOST_GZIP_PACKING * size else 0)
    if estimate <= most_unpacked_bytes(size):
        return estimate
    with open_input(path) as stream:  # counts them, and so refuses the file before any of it is held
        return sum(map(len, iter(lambda: stream.read(1 << 20), b"")))


def _stated_size(gzip: pa.NativeFile) -> int:
    """Reads how large a gzip's last member is when it is unzipped, modulo 4 GB."""
    return int.from_bytes(gzip.read_at(4, max(gzip.size() - 4, 0)), "little")


def unzipped_size(file: SourceFile) -> int:
    """Gives a file's size modulo 4 GB, or of a gzip what its end states that size to be when it is unzipped."""
    if not is_gzip(file.path):
        return file.size % (1 << 32)
    with reading(file.path), open_seekable(file.path) as stream:
        return _stated_size(stream)


def unzipped_crc(path: str) -> int:
    """Gives the CRC-32 of a file's bytes. A gzip states that of its unzipped ones, and so is not read."""
    with reading(path), open_seekable(path) as stream:
        if is_gzip(path):
            return int.from_bytes(stream.read_at(4, max(stream.size() - 8, 0)), "little")
        crc = 0
        while block := stream.read(1 << 20):
            crc = zlib.crc32(block, crc)
        return crc


def content_digest(path: str, until_byte: int | None = None, *, unzipped: bool = False) -> str:
    digest = hashlib.sha256()
    with reading(path), (open_input if unzipped else _open)(path, until_byte) as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()[:16]


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Replaces the errors of libraries, which quote the data, with ones that name only the file."""
    name = shown(path)
    try:
        with reaching(path):
            yield
    except InputError as error:
        error.args = (str(error).replace(path, name),)
        raise error from None
    except UnicodeError:
        raise InputError(
            f"{name}: the bytes are not text in the expected encoding. "
            "Save it as UTF-8, or set `encoding` (such as windows-1252 or utf-16)."
        ) from None
    except PermissionError:
        raise InputError(f"{name}: no permission to read it.") from None
    except (OSError, pa.ArrowException):
        raise InputError(f"{name}: the file is damaged, cut short, or not what its name says.") from None
