"""The elements that resources of every type are made of: references, codes and times."""

import calendar
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

Resource = dict[str, Any]
Flat = dict[str, str | None]  # a row, in which `skip` and `fault` give a reason not to take it

DELETED, IN_ERROR = "deleted", "entered in error"

_REFERENCE = re.compile(
    r"urn:uuid:(?P<uuid>.+)|(?:.*/)?(?P<type>[A-Z][A-Za-z]+)/(?P<id>[^/?]+)(?:/_history/[^?]*)?(?:\?.*)?"
)
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(0[1-9]|1[0-2]))?")


def at(resource: Any, *path: str | int) -> Any:
    """Follows a path of keys and positions into a resource. It gives None if a step of the path is missing."""
    for step in path:
        if not resource:
            return None
        resource = resource[step] if isinstance(step, int) else resource.get(step)
    return resource


@lru_cache(1024)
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


def deletions(bundle: Resource) -> Iterator[Flat]:
    """Gives a row for each resource that a Bundle of the export's `deleted` files names."""
    made = bundle.get("timestamp") or at(bundle, "meta", "lastUpdated")
    for entry in bundle.get("entry") or ():
        kind, name = referred_to(at(entry, "request", "url"), "")
        if at(entry, "request", "method") == "DELETE" and kind and name:
            time = at(entry, "response", "lastModified") or made
            yield {"type": kind, "id": name, "updated": time, "version": None, "skip": DELETED}


def contained(resource: Resource, reference: str | None) -> Resource | None:
    """Finds the resource that a reference such as `#1` names within another."""
    inner = resource.get("contained") or ()
    return next((item for item in inner if reference == f"#{item.get('id')}"), None)


def codes_of(*concepts: Resource | None) -> set[str]:
    return {keyword(coding.get("code")) for concept in concepts for coding in at(concept, "coding") or ()}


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
