"""What the resources that hold events say, as flat rows.

A row that is skipped retracts its event, or if it has no `kind`, every event that its resource can give. A row with a
`weight` of 0 only retracts, and is not counted.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from noterep.ingest.formats.fhir.elements import (
    IN_ERROR,
    Flat,
    Resource,
    at,
    codes_of,
    contained,
    deletions,
    keyword,
    referred_to,
    subject,
)
from noterep.ingest.iso_times import first_of, is_partial, last_of, latest_reading

DRUG_TYPES = ("MedicationRequest", "MedicationAdministration", "MedicationStatement")
KINDS = {
    "Condition": ["diagnosis"],
    "Encounter": ["admission", "discharge", "er_visit"],
    "Patient": ["death", "birth", "sex"],
    **{kind: ["drug"] for kind in DRUG_TYPES},
    "Procedure": ["procedure"],
    "Observation": ["lab"],
}
FIELDS = "kind further start available began code_system code value flag encounter_id link class weight"
OBSERVATION_STAYS = ("obsenc", "ss")
NO_CODE, NO_TIME = "no code", "no time"

_UMLS, _OID = "http://www.nlm.nih.gov/research/umls", "urn:oid:2.16.840.1.113883.6"
# Our names of code systems, and the addresses of each. The order is that of preference.
_SYSTEMS = {
    "icd10cm": ("http://hl7.org/fhir/sid/icd-10-cm", f"{_OID}.90"),
    "icd9cm": ("http://hl7.org/fhir/sid/icd-9-cm", f"{_OID}.103"),
    "rxnorm": (f"{_UMLS}/rxnorm", f"{_OID}.88"),
    "ndc": ("http://hl7.org/fhir/sid/ndc", f"{_OID}.69"),
    "icd10pcs": ("http://www.cms.gov/Medicare/Coding/ICD10", f"{_OID}.4"),
    "cpt4": ("http://www.ama-assn.org/go/cpt", f"{_OID}.12"),
    "loinc": ("http://loinc.org", f"{_OID}.1"),
}
_NAMES = {address: name for name, addresses in _SYSTEMS.items() for address in addresses}
_RANKS = {name: rank for rank, name in enumerate([*_SYSTEMS, "http://snomed.info/sct"])}
_PLACEHOLDERS = ("NullFlavor", "data-absent-reason")
_NEVER_HAPPENED = (
    *("entered-in-error", "cancelled", "planned", "draft", "intended"),
    *("not-done", "not-taken", "preparation", "registered"),
)
_UNPROVEN = ("refuted", "differential", "provisional", "unconfirmed")
_UNDER_WAY = ("arrived", "triaged", "in-progress", "onleave")
_FLAGS = dict.fromkeys(("h", "hh", "hu", "h>", ">"), "high") | dict.fromkeys(
    ("l", "ll", "lu", "l<", "<"), "low"
)
_EARLIEST_BIRTH = "1900-01-03"  # databases use the days before it for an unknown date


def condition(resource: Resource) -> Iterator[Flat]:
    statuses = codes_of(resource.get("verificationStatus"))
    reason = next((status for status in _UNPROVEN if status in statuses), None)
    row = {"kind": "diagnosis", "start": latest_reading(resource.get("recordedDate"))}
    if not row["start"]:
        row["fault"] = "missing recordedDate"  # the onset is backdated, so it cannot stand in
    rows = [row | code for code in _codes(resource.get("code"))]
    return _events(resource, rows, IN_ERROR if "entered-in-error" in statuses else reason)


def procedure(resource: Resource) -> Iterator[Flat]:
    began, ended = _span(resource, "performed")
    row = {"kind": "procedure", "start": began, "available": ended}
    return _events(resource, [_if_whole(row | code) for code in _codes(resource.get("code"))])


def drug(resource: Resource) -> Iterator[Flat]:
    """Gives the drug of a request, an administration or a statement.

    A statement is dated when it was made, since the period that it tells of is backdated.
    """
    time = resource.get("authoredOn") or resource.get("dateAsserted")
    if resource["resourceType"] == "MedicationAdministration":
        time = _span(resource, "effective")[0]
    reference = resource.get("medicationReference") or {}
    row = _drug(resource.get("medicationCodeableConcept") or {"text": reference.get("display")})
    if inner := contained(resource, reference.get("reference")):
        row = next(medication(inner), row)
    elif name := referred_to(reference.get("reference"), "Medication")[1]:
        row["link"] = f"Medication/{name}"
    is_ordered = resource.get("doNotPerform") is not True and resource.get("intent") not in (
        "proposal",
        "option",
    )
    row |= {"kind": "drug", "start": latest_reading(time)}
    return _events(resource, [_if_whole(row)], None if is_ordered else "not ordered")


def medication(resource: Resource) -> Iterator[Flat]:
    row = _drug(resource.get("code") or at(resource, "ingredient", 0, "itemCodeableConcept"))
    if row["code"]:
        yield row


def observation(resource: Resource) -> Iterator[Flat]:
    """Gives a laboratory result, and one for each of its components."""
    if not codes_of(*resource.get("category") or ()) & {"laboratory", "lab"}:
        return _events(resource, [{}], "not a laboratory result")
    (began, ended), issued = _span(resource, "effective"), latest_reading(resource.get("issued"))
    is_corrected = keyword(resource.get("status")) in ("amended", "corrected")
    available = last_of([issued, ended, at(resource, "meta", "lastUpdated") if is_corrected else None])
    row = {"kind": "lab", "start": began or issued, "available": available}
    results = [resource, *(resource.get("component") or ())]
    return _events(
        resource, [_if_whole(row | _codes(item.get("code"))[0] | _result(item)) for item in results]
    )


def encounter(resource: Resource, classes: Mapping[str, Sequence[str]]) -> Iterator[Flat]:
    """Gives an Encounter's admission, discharge and ER visit.

    `classes` gives the class codes of admissions and of ER visits, as `keyword` spells them.
    """
    starts, own = _starts(resource, classes), at(resource, "class", "code")
    if not starts:
        reason = "an observation stay" if keyword(own) in OBSERVATION_STAYS else "another class"
        yield _status(resource) or {"skip": reason, "class": own or ""} | subject(resource)
        return
    times = dict(starts)
    if (
        "admission" in starts
        and (end := _end(resource))
        and keyword(resource.get("status")) not in _UNDER_WAY
    ):
        times["discharge"] = end
    parent = referred_to(at(resource, "partOf", "reference"), "Encounter")[1]
    link = f"Encounter/{parent}" if parent and parent != resource.get("id") else None
    for kind in KINDS["Encounter"]:
        row = {"kind": kind, "encounter_id": resource.get("id"), "start": times.get(kind)}
        row |= {"began": starts.get(kind, starts.get("admission")), "link": link}
        yield (
            row | subject(resource)
            if kind in times
            else {"kind": kind, "skip": "no such event", "weight": "0"}
        )


def stay(resource: Resource, classes: Mapping[str, Sequence[str]]) -> Iterator[Flat]:
    """Gives an Encounter as others may be part of it."""
    yield {**_starts(resource, classes), "end": _end(resource), **subject(resource)}


def patient(resource: Resource) -> Iterator[Flat]:
    """Gives a Patient's death, birth and sex.

    A death in some month could be before or after any time in it, so it has no date.
    """
    own, died = {"patient_id": resource.get("id")}, resource.get("deceasedDateTime")
    is_dead = died or resource.get("deceasedBoolean") in (True, "true")
    yield own | {
        "kind": "death",
        "start": None if is_partial(died) else died,
        "skip": None if is_dead else "alive",
    }
    born = latest_reading(resource.get("birthDate"))
    is_known = born and born >= _EARLIEST_BIRTH
    yield own | {"kind": "birth"} | ({"start": born} if is_known else {"skip": NO_TIME})
    sex = keyword(resource.get("gender"))
    yield own | {"kind": "sex"} | ({"code": sex} if sex not in ("", "unknown") else {"skip": NO_CODE})


def deleted_events(bundle: Resource) -> Iterator[Flat]:
    return (row for row in deletions(bundle) if row["type"] in KINDS)


def _events(resource: Resource, rows: Iterable[Flat], reason: str | None = None) -> Iterator[Flat]:
    """Completes the rows of a resource's codes. If the resource is not wanted, all are skipped and one is counted."""
    shared = {
        "encounter_id": referred_to(
            at(resource.get("encounter") or resource.get("context"), "reference"), "Encounter"
        )[1]
    }
    shared |= ({"skip": reason} if reason else _status(resource)) | subject(resource)
    for number, row in enumerate(rows, 1):
        further = {"further": f"#{number}", "weight": "0" if "skip" in shared else None} if number > 1 else {}
        yield row | shared | further


def _status(resource: Resource) -> Flat:
    status = keyword(resource.get("status"))
    return {"skip": status.replace("-", " ")} if status in _NEVER_HAPPENED else {}


def _if_whole(row: Flat) -> Flat:
    if not row["start"]:
        return row | {"skip": NO_TIME}
    return row if row["code"] or row.get("link") else row | {"skip": NO_CODE}


def _codes(concept: Resource | None) -> list[Flat]:
    """Gives a concept's codes in the best of its systems, whatever their order, or else its name as a code."""
    codes = dict.fromkeys(
        (_NAMES.get(system := coding.get("system") or "unknown", system), coding["code"])
        for coding in at(concept, "coding") or ()
        if coding.get("code") and not (coding.get("system") or "").endswith(_PLACEHOLDERS)
    )
    best = min(
        (system for system, _ in codes), key=lambda name: (_RANKS.get(name, math.inf), name), default=None
    )
    rows: list[Flat] = [{"code_system": system, "code": code} for system, code in codes if system == best]
    return rows or [{"code_system": "unknown", "code": _name(concept)}]


def _name(concept: Resource | None) -> str | None:
    displays = (coding.get("display") for coding in at(concept, "coding") or ())
    return next(filter(None, [at(concept, "text"), *displays]), None)


def _drug(concept: Resource | None) -> Flat:
    # Further codes of one system name the same drug, as its ingredient or its pack.
    return _codes(concept)[0] | {"value": _name(concept)}


def _span(resource: Resource, name: str) -> tuple[str | None, str | None]:
    """Gives the start and the end of an element that is either a time or a period."""
    time = resource.get(f"{name}DateTime") or resource.get(f"{name}Instant")
    start, end = (at(resource, f"{name}Period", edge) for edge in ("start", "end"))
    return latest_reading(time or start or end), latest_reading(end)


def _result(result: Resource) -> Flat:
    quantity, meanings = result.get("valueQuantity") or {}, codes_of(*result.get("interpretation") or ())
    number = quantity.get("value") or result.get("valueInteger")
    truth = {True: "true", False: "false", None: None}[result.get("valueBoolean")]
    worded = result.get("valueString") or _name(result.get("valueCodeableConcept")) or truth
    flag = next((flag for code, flag in _FLAGS.items() if code in meanings), None)
    if number and not flag and "n" not in meanings:
        flag = _outside(number, quantity, result.get("referenceRange") or ())
    return {"value": (quantity.get("comparator") or "") + number if number else worded, "flag": flag}


def _outside(number: str, quantity: Resource, ranges: Sequence[Resource]) -> str | None:
    """Tells whether a number is above or below all of its normal ranges. Ranges in another unit tell nothing."""

    def is_past(limit: Resource | None, sign: int) -> bool:
        if not limit or any(limit.get(name, unit) != unit for name, unit in units.items()):
            return False
        try:
            return sign * float(number) > sign * float(limit.get("value", "nan"))
        except ValueError:
            return False

    units = {name: quantity[name] for name in ("code", "unit") if name in quantity}
    normal = [item for item in ranges if codes_of(item.get("type")) <= {"normal"}]
    for flag, sign, doubt in (("high", 1, "<"), ("low", -1, ">")):
        is_sure = doubt not in (quantity.get("comparator") or "")
        if normal and is_sure and all(is_past(item.get(flag), sign) for item in normal):
            return flag
    return None


def _starts(resource: Resource, classes: Mapping[str, Sequence[str]]) -> Flat:
    """Gives the time at which an Encounter became an admission, and an ER visit, if it is one."""
    if _status(resource):
        return {}
    history = [
        (keyword(at(item, "class", "code")), item.get("period"))
        for item in resource.get("classHistory") or ()
    ]
    own, began = keyword(at(resource, "class", "code")), at(resource, "period", "start")
    starts = {}
    for kind, codes in classes.items():
        if periods := [period for code, period in history if code in codes]:
            starts[kind] = first_of(at(period, "start") for period in periods) or began
        elif own in codes:  # it has been of this class since its history ended
            starts[kind] = last_of([began, *(at(period, "end") for _, period in history)])
    return {kind: latest_reading(start) for kind, start in starts.items()}


def _end(resource: Resource) -> str | None:
    return latest_reading(at(resource, "period", "end"))
