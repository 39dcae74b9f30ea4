"""Hospitals' formats. Each maps its tables onto the canonical columns, which are then checked as any others."""

from collections.abc import Callable
from typing import Any

from noterep.ingest.canonical import Input
from noterep.ingest.formats import epic, fhir, meds, mimic, mimic_events, omop, omop_events
from noterep.ingest.formats.mapping import Has, Mapping, Table
from noterep.ingest.settings import RecordSource

_MAPPINGS: dict[tuple[str, str], Callable[[Any, Has], Mapping]] = {
    ("omop", "notes"): omop.notes,
    ("omop", "mentions"): omop.mentions,
    ("omop", "events"): omop_events.events,
    ("mimic3", "notes"): mimic.notes,
    ("mimic3", "events"): mimic_events.events,
    ("mimic4", "notes"): mimic.notes,
    ("mimic4", "events"): mimic_events.events,
    ("fhir", "notes"): fhir.notes,
    ("fhir", "events"): fhir.events,
    ("meds", "notes"): meds.notes,
    ("meds", "events"): meds.events,
    ("epic", "notes"): epic.notes,
}


def mapping_of(kind: Input, source: RecordSource, has: Has) -> Mapping:
    if source.format:
        return _MAPPINGS[source.format, kind.name](source, has)
    return Mapping([Table(kind.name, kind.columns, read=lambda rows: [rows], finds=list)])
