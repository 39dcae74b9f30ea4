"""The elements that resources of every type are made of: references and codes."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

Resource = dict[str, Any]
Flat = dict[str, str | None]  # a row, in which `skip` and `fault` give a reason not to take it

DELETED, IN_ERROR = "deleted", "entered in error"

_REFERENCE = re.compile(
    r"urn:uuid:(?P<uuid>.+)|(?:.*/)?(?P<type>[A-Z][A-Za-z]+)/(?P<id>[^/?]+)(?:/_history/[^?]*)?(?:\?.*)?"
)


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
