"""When a note was signed. R4 has no element for that, so each server has a way of its own."""

import re
from collections.abc import Iterator
from typing import Any

from noterep.ingest.formats.fhir.elements import Resource, at, codes_of
from noterep.ingest.iso_times import last_of

_SIGNS = re.compile(r"(?<!as)(?<!de)sign(?!ifican)|authenticat|attest|verif|finali[sz]|approv", re.IGNORECASE)
_LIES_AHEAD = re.compile(r"expir|due|deadline|validity", re.IGNORECASE)
# A Provenance's activities, and the types and roles of its agents.
_SIGNERS = {
    *("attester", "legal", "verifier", "authen", "la", "au", "legauthen", "vrf"),
    *("attest", "verify", "sign", "cosign", "signer", "cosigner", "authenticator"),
}
# The elements that such an extension may lie on.
_MAY_TELL = frozenset(
    (
        *(
            "extension",
            "modifierExtension",
            "meta",
            "authenticator",
            "attester",
            "author",
            "context",
            "content",
        ),
        *("attachment", "presentedForm", "performer", "resultsInterpreter", "party"),
        *("_status", "_docStatus", "_date", "_issued"),
    )
)
_TIMES = ("valueDateTime", "valueInstant", "valueDate")
_WRITTEN_TIME = re.compile(r"\s*(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([T ,]|$)|\d{4}-\d\d$)")


def signed(resource: Resource) -> str | None:
    """Gives the time of a note's last signature, so that a cosigned note waits for its cosigner."""
    attested = (attester.get("time") for attester in resource.get("attester") or ())
    witnessed = (
        signed_in_provenance(inner)
        for inner in resource.get("contained") or ()
        if inner.get("resourceType") == "Provenance"
    )
    return last_of([*attested, *witnessed, *_in_extensions(resource, is_of_signing=False)])


def signed_in_provenance(provenance: Resource) -> str | None:
    """Gives the time of signing that a Provenance states. Most only say who wrote or sent a resource, and have none."""
    if time := last_of(signature.get("when") for signature in provenance.get("signature") or ()):
        return time
    agents = provenance.get("agent") or ()
    roles = codes_of(
        provenance.get("activity"),
        *(concept for agent in agents for concept in (agent.get("type"), *(agent.get("role") or ()))),
    )
    occurred = provenance.get("occurredDateTime") or at(provenance, "occurredPeriod", "end")
    return occurred or provenance.get("recorded") if roles & _SIGNERS else None


def _in_extensions(element: Any, *, is_of_signing: bool) -> Iterator[str | None]:
    """Finds the times in each extension whose name speaks of signing, or that lies on the `authenticator`."""
    if isinstance(element, list):
        for item in element:
            yield from _in_extensions(item, is_of_signing=is_of_signing)
        return
    if not isinstance(element, dict):
        return
    if url := element.get("url"):
        name = url.rpartition("/")[2]
        is_of_signing = bool(is_of_signing or _SIGNS.search(name)) and not _LIES_AHEAD.search(name)
    if is_of_signing:
        yield from (*map(element.get, _TIMES), at(element, "valueSignature", "when"))
        yield at(element, "valuePeriod", "end")
        if _WRITTEN_TIME.match(text := element.get("valueString") or ""):  # most are names
            yield text.strip()
    for name, child in element.items():
        if name in _MAY_TELL:
            yield from _in_extensions(child, is_of_signing=is_of_signing or name == "authenticator")
