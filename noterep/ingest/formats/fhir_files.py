"""A FHIR bulk export's NDJSON files, as blocks of flat rows."""

import calendar
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import pyarrow as pa

from noterep.core.errors import InputError
from noterep.core.threads import map_in_threads
from noterep.ingest.blocks import Block, Piece, json_object, open_text
from noterep.ingest.columns import Columns
from noterep.ingest.delimited import BLOCK_CHARACTERS
from noterep.ingest.files import SourceFile, reading, suffix_of
from noterep.ingest.settings import Dialect

Resource = dict[str, Any]
Flat = dict[str, str | None]

# What a resource raises that has not the shape that FHIR gives it, or holds half an emoji or broken HTML.
_MISSHAPEN = (AttributeError, LookupError, TypeError, UnicodeError, AssertionError)
_FIRST_LINES = 20
_REFERENCE = re.compile(
    r"urn:uuid:(?P<uuid>.+)|(?:.*/)?(?P<type>[A-Z][A-Za-z]+)/(?P<id>[^/?]+)(?:/_history/.*)?"
)
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(0[1-9]|1[0-2]))?")


@dataclass(frozen=True)
class Resources:
    """The resources of some types, each with the function that gives its rows."""

    flatten: dict[str, Callable[[Resource], Iterable[Flat]]]
    fields: tuple[str, ...]
    dialect: Dialect

    def files(self, files: list[SourceFile]) -> list[SourceFile]:
        """Picks the NDJSON files that may hold these resources.

        Servers may name files as they like, so one is passed over only if its name and its start agree on another type.
        """
        files = [file for file in files if suffix_of(file.name) in (".ndjson", ".jsonl")]
        wanted = map_in_threads(self._may_hold, files)
        return [file for file, is_wanted in zip(files, wanted, strict=True) if is_wanted]

    def blocks(self, piece: Piece, columns: Columns, dialect: Dialect) -> Iterator[Block]:
        with reading(piece.path), open_text(piece.path, dialect, piece.until_byte) as text:
            is_first = True
            while lines := text.readlines(BLOCK_CHARACTERS):
                rows: list[Flat] = []
                malformed = []
                for line in (lines := list(filter(str.strip, lines))):
                    try:
                        rows += self._rows(json_object(line))
                    except _MISSHAPEN:
                        malformed.append(line.strip())
                if is_first and len(malformed) == len(lines) > 1:
                    raise InputError(f"{piece.path}: not NDJSON, which has one whole resource on each line.")
                is_first = False
                yield pa.Table.from_pylist(rows, self._schema), malformed

    @property
    def _schema(self) -> pa.Schema:
        return pa.schema(
            (name, pa.string()) for name in ("type", "id", "updated", "skip", "fault", *self.fields)
        )

    def _rows(self, resource: Any) -> list[Flat]:
        kind = resource.get("resourceType")
        if kind not in self.flatten:
            return [{"skip": "another type of resource"}]
        own = {"type": kind, "id": resource.get("id"), "updated": at(resource, "meta", "lastUpdated")}
        rows = [own | row for row in self.flatten[kind](resource)]
        for row in rows:
            given = [value for value in row.values() if value is not None]
            "".join(given).encode()  # raises unless all is text
        return rows

    def _may_hold(self, file: SourceFile) -> bool:
        words = re.findall("[a-z]+", file.name.lower())
        if any(kind.lower() in words for kind in self.flatten):
            return True
        with reading(file.path), open_text(file.path, self.dialect) as text:
            kinds = {str(at(json_object(line), "resourceType")) for line in islice(text, _FIRST_LINES)}
        return len(kinds) != 1 or kinds.pop().lower() not in words


def at(resource: Any, *path: str | int) -> Any:
    """Follows a path of keys and positions into a resource. It gives None if a step of the path is missing."""
    for step in path:
        if not resource:
            return None
        resource = resource[step] if isinstance(step, int) else resource.get(step)
    return resource


def keyword(code: str | None) -> str:
    """Brings a status or a class to one spelling, however it was typed."""
    return unicodedata.normalize("NFKC", code or "").strip(" .").lower()


def referred_to(reference: str | None, assumed_type: str) -> tuple[str | None, str | None]:
    """Gives the type and the id of the resource that a reference points to."""
    if not (match := _REFERENCE.fullmatch(reference or "")):
        return None, None
    return match["type"] or assumed_type, match["id"] or match["uuid"]


def subject(resource: Resource) -> Flat:
    kind, name = referred_to(at(resource, "subject", "reference"), "Patient")
    return {"patient_id": name} if kind in ("Patient", None) else {"skip": "not about a patient"}


def deletions(bundle: Resource) -> Iterator[tuple[str, str]]:
    """Gives the type and id of each resource that a Bundle of the export's `deleted` files names."""
    for entry in bundle.get("entry") or ():
        kind, name = referred_to(at(entry, "request", "url"), "")
        if at(entry, "request", "method") == "DELETE" and kind and name:
            yield kind, name


def first_of(times: Iterable[str | None]) -> str | None:
    return min(filter(None, times), key=_instant, default=None)


def last_of(times: Iterable[str | None]) -> str | None:
    return max(filter(None, times), key=_instant, default=None)


def _instant(time: str) -> float:
    """Turns a time into a number that is only for putting times in order.

    A date ends as late as it does anywhere, and what is no time comes last, to be rejected.
    """
    text = re.sub(r":60\b", ":59", str(latest_reading(time)))
    try:
        moment = datetime.fromisoformat(text if "T" in text else f"{text}T23:59:59-12:00")
    except ValueError:
        return math.inf
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def is_partial(time: str | None) -> bool:
    return bool(_YEAR_OR_MONTH.fullmatch(time or ""))


def latest_reading(time: str | None) -> str | None:
    """Turns a bare year or month into its last day, and leaves any other time as it is."""
    if not (match := _YEAR_OR_MONTH.fullmatch(time or "")):
        return time
    year, month = int(match[1]), int(match[2] or 12)
    return f"{match[1]}-{month:02}-{calendar.monthrange(year or 1, month)[1]}"
