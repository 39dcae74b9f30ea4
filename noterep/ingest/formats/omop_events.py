"""The events of the OMOP Common Data Model, 5.3 and 5.4."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import mask
from noterep.ingest.columns import Columns
from noterep.ingest.formats.event_rows import (
    birthdays,
    coded,
    dated,
    discharges,
    keyed,
    number_text,
    range_flags,
    sexes,
)
from noterep.ingest.formats.mapping import UNMISSED, Has, Mapping, Table
from noterep.ingest.formats.omop_concepts import concept_ids, is_icd, visits_of_kind, vocabulary_tables
from noterep.ingest.formats.rows import Rows, like
from noterep.ingest.settings import EventSource
from noterep.ingest.values import read_choice

_SEXES = {"8507": "male", "8532": "female"}
_STILL_PATIENT = "32220"  # the concept of a stay whose end is only the date of the extract
_STATES_OF_STAY = ("visit_type_concept_id", "discharged_to_concept_id", "discharge_to_concept_id")
_BIRTH = ("year_of_birth", "month_of_birth", "day_of_birth")
_KEYS = {
    "condition": "condition_occurrence_id",
    "drug": "drug_exposure_id",
    "procedure": "procedure_occurrence_id",
    "measurement": "measurement_id",
}
_RESULT = ("value_as_number", "value_as_concept_id", "value_source_value", "range_low", "range_high")


def events(source: EventSource, has: Has) -> Mapping:
    conditions = _columns("condition", "condition_start", "condition_status_source_value")
    visits = Columns(
        ("person_id", "visit_start_date", "visit_concept_id"),
        (
            "visit_occurrence_id",
            "visit_start_datetime",
            "visit_end_date",
            "visit_end_datetime",
            *_STATES_OF_STAY,
        ),
    )
    people = Columns(("person_id",), ("gender_concept_id", "gender_source_value", "birth_datetime", *_BIRTH))
    tables = [
        Table("CONDITION_OCCURRENCE", conditions, _conditions, "diagnoses"),
        Table("VISIT_OCCURRENCE", visits, _visits, "admissions and ER visits"),
        Table("DEATH", Columns(("person_id", "death_date"), ("death_datetime",)), _deaths, "deaths"),
        Table("DRUG_EXPOSURE", _columns("drug", "drug_exposure_start"), _drugs, UNMISSED),
        Table("PROCEDURE_OCCURRENCE", _columns("procedure", "procedure"), _procedures, UNMISSED),
        Table("MEASUREMENT", _columns("measurement", "measurement", *_RESULT), _measurements, UNMISSED),
        Table("PERSON", people, _people, UNMISSED),
    ]
    return Mapping(tables, vocabulary_tables(has))


def _columns(domain: str, time: str, *others: str) -> Columns:
    sources = (f"{domain}_source_concept_id", f"{domain}_source_value")
    return Columns(
        ("person_id", f"{time}_date", f"{domain}_concept_id"),
        (f"{time}_datetime", "visit_occurrence_id", _KEYS[domain], *sources, *others),
    )


def _conditions(rows: Rows) -> Iterator[Rows]:
    status = rows.read("condition_status_source_value")
    rows = rows.skip(mask(like(status, r"(?i)rule[d\W_]*out|\br/o\b").is_valid()), "a rule-out diagnosis")
    rows = _of_person(rows, _KEYS["condition"]).define(
        kind="diagnosis", event_time=rows.first_time("condition_start_datetime", "condition_start_date")
    )
    # The source's concept has the ICD code. `condition_source_value` may be of any system, so it is only kept.
    source, standard = (
        concept_ids(rows, f"condition_{name}") for name in ("source_concept_id", "concept_id")
    )
    systems, codes = _codes(rows, [source, standard], rows.read("condition_source_value").fill_null("0"))
    for concepts in (standard, source):
        icd_systems, icd_codes = rows.looked_up("CONCEPT_RELATIONSHIP", concepts, "system", "code")
        is_mapped = ~is_icd(systems) & mask(icd_codes.is_valid())
        systems, codes = pc.if_else(is_mapped, icd_systems, systems), pc.if_else(is_mapped, icd_codes, codes)
        rows.remark(is_mapped, "diagnoses have no ICD code, and take one through CONCEPT_RELATIONSHIP")
    yield rows.define(code_system=systems, code=codes)


def _visits(rows: Rows) -> Iterator[Rows]:
    is_admission, is_er_visit = visits_of_kind(rows, "admission"), visits_of_kind(rows, "er_visit")
    rows.visits.add(like(rows.read("visit_concept_id"), r"^\d{1,10}$"), is_admission.any())
    rows.skip(~is_admission & ~is_er_visit, "another kind of visit")
    yield _begun(rows.where(is_er_visit), "er_visit")
    yield _ends_of_visits(rows.where(~is_admission))
    yield (stays := _begun(rows.where(is_admission), "admission"))
    is_open = mask(like(stays.read("visit_end_date"), "^2099-?12-?31").is_valid())  # OMOP's own "never"
    for name in _STATES_OF_STAY:
        is_open = is_open | stays.is_one_of(name, _STILL_PATIENT)
    stays = stays.where(~is_open)
    yield discharges(stays, stays.known_time("visit_end_datetime", "visit_end_date"))


def _ends_of_visits(visits: Rows) -> Rows:
    """Gives the end of each visit that is no stay and ends later than it began, since its codes wait for that."""
    starts, ends = (
        visits.known_time(f"visit_{side}_datetime", f"visit_{side}_date") for side in ("start", "end")
    )
    is_known = pc.and_(visits.read("visit_occurrence_id").is_valid(), visits.read("person_id").is_valid())
    has_end = mask(pc.and_(is_known, pc.greater(ends, starts)))
    return _of_person(visits.define(kind="visit_end", event_time=ends).where(has_end), "visit_occurrence_id")


def _begun(visits: Rows, kind: str) -> Rows:
    times = visits.first_time("visit_start_datetime", "visit_start_date")
    return _of_person(visits, "visit_occurrence_id").define(kind=kind, event_time=times)


def _deaths(rows: Rows) -> Iterator[Rows]:
    yield _of_person(rows).define(kind="death", event_time=rows.known_time("death_datetime", "death_date"))


def _drugs(rows: Rows) -> Iterator[Rows]:
    rows = _coded_events(rows, "drug", "drug", "drug_exposure_start")
    names = [
        rows.look_up("CONCEPT", concept_ids(rows, column), "name")
        for column in ("drug_concept_id", "drug_source_concept_id")
    ]
    yield rows.define(value=pc.coalesce(*names, like(rows.read("drug_source_value"), r"\pL{3}")))


def _procedures(rows: Rows) -> Iterator[Rows]:
    yield _coded_events(rows, "procedure", "procedure", "procedure")


def _measurements(rows: Rows) -> Iterator[Rows]:
    rows = _coded_events(rows, "lab", "measurement", "measurement")
    values = pc.coalesce(
        number_text(rows, "value_as_number"),
        rows.look_up("CONCEPT", concept_ids(rows, "value_as_concept_id"), "name"),
        rows.read("value_source_value"),
    )
    yield rows.define(value=values, flag=range_flags(rows, values, "range_low", "range_high"))


def _people(rows: Rows) -> Iterator[Rows]:
    births = pc.coalesce(rows.known_time("birth_datetime"), birthdays(rows, *map(rows.read, _BIRTH)))
    written = pc.coalesce(
        read_choice(rows.read("gender_concept_id"), _SEXES), rows.read("gender_source_value")
    )
    yield _of_person(sexes(rows.copy(), written))
    yield _of_person(dated(rows, "birth", births))


def _coded_events(rows: Rows, kind: str, domain: str, time: str) -> Rows:
    """Makes events under the code of their standard concept, or else of their source's."""
    concepts = [concept_ids(rows, f"{domain}_{name}") for name in ("concept_id", "source_concept_id")]
    rows = coded(rows, *_codes(rows, concepts, rows.read(f"{domain}_source_value")))
    return _of_person(
        dated(rows, kind, pc.coalesce(rows.time(f"{time}_datetime"), rows.time(f"{time}_date"))),
        _KEYS[domain],
    )


def _codes(rows: Rows, concepts: list[pa.Array], written: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Gives the system and code of the first concept that CONCEPT has, else a concept's id, else what was written."""
    systems, codes = zip(*(rows.looked_up("CONCEPT", ids, "system", "code") for ids in concepts), strict=True)
    ids = pc.coalesce(*concepts)
    return pc.coalesce(*systems, pc.if_else(ids.is_valid(), "OMOP", "unknown")), pc.coalesce(
        *codes, ids, written
    )


def _of_person(rows: Rows, *key: str) -> Rows:
    rows = rows.define(
        patient_id=rows.read("person_id", required=True), encounter_id=rows.read("visit_occurrence_id")
    )
    return keyed(rows, *map(rows.read, key))
