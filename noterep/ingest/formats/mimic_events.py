"""The events of MIMIC-III and MIMIC-IV."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import mask
from noterep.ingest.columns import Columns
from noterep.ingest.formats.event_rows import (
    DRUG_NAME,
    ICD_PROCEDURES,
    MIMIC_ITEM,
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
from noterep.ingest.formats.mimic import NO_DISCHARGE, stays
from noterep.ingest.formats.rows import Rows, like, matching
from noterep.ingest.settings import EventSource
from noterep.ingest.times import latest
from noterep.ingest.values import as_id, read_choice, read_numbers

_ICD_DIAGNOSES = {"9": "icd9cm", "10": "icd10cm"}
_STAY = ("subject_id", "hadm_id")
_RESULT = ("value", "valuenum", "ref_range_lower", "ref_range_upper")
# MIMIC-III makes a patient over 89 out to be 300 at their first stay, which lies between 2100 and 2210.
_HIDDEN_YEAR, _YEARS_TO_NINETY = r"\b(?P<year>18\d\d|190\d|1910)\b", 210


def events(source: EventSource, has: Has) -> Mapping:
    is_third = source.format == "mimic3"
    codes = Columns((*_STAY, *(["icd9_code"] if is_third else ["icd_code", "icd_version"])), ("seq_num",))
    admissions = Columns((*_STAY, "admittime"), ("dischtime", "admission_type", "edregtime", "deathtime"))
    patients = Columns(("subject_id", "dod"), ("expire_flag", "gender", "dob", "anchor_age", "anchor_year"))
    drugs = Columns(
        ("subject_id", "drug", "startdate" if is_third else "starttime"), ("hadm_id", "ndc", "row_id")
    )
    labs = Columns(
        ("subject_id", "itemid", "charttime"), ("hadm_id", "storetime", "row_id", "labevent_id", *_RESULT)
    )
    tables = [
        Table("ADMISSIONS", admissions, _admissions),
        Table("DIAGNOSES_ICD", codes, _diagnoses, "diagnoses"),
        Table("PATIENTS", patients, _patients, "deaths outside hospital"),
        Table("PROCEDURES_ICD", codes, _procedures, UNMISSED),
        Table("PRESCRIPTIONS", drugs, _prescriptions, UNMISSED),
        Table("LABEVENTS", labs, _labs, UNMISSED),
    ]
    return Mapping(tables, [stays(None)], unmatched=[NO_DISCHARGE])


def _admissions(rows: Rows) -> Iterator[Rows]:
    rows = _of_subject(rows).define(died=rows.time("deathtime"))
    first_death = _first_death(rows)
    yield _events(rows.where(mask(pc.equal(rows["died"], first_death))), "death", "deathtime")
    rows = keyed(rows, rows["encounter_id"])
    is_donor = mask(pc.greater(rows.time("admittime"), first_death))
    rows = rows.skip(is_donor, "a stay after death, such as an organ donor's")
    yield _events(rows.where(mask(rows.read("edregtime").is_valid())), "er_visit", "edregtime")
    if not rows.source.observation_stays:
        # Unlike the three other types with that word, OBSERVATION ADMIT is a stay of days.
        observed = mask(like(rows.read("admission_type"), "(?i)observation").is_valid())
        rows = rows.skip(
            observed & ~rows.is_one_of("admission_type", "OBSERVATION ADMIT"), "an observation stay"
        )
    yield _events(rows, "admission", "admittime")
    yield discharges(rows, rows.known_time("dischtime"))


def _diagnoses(rows: Rows) -> Iterator[Rows]:
    """Reads diagnoses, each dated at its stay's end: they are coded after the stay, and have no date of their own."""
    rows = _of_subject(_icd_coded(rows, _ICD_DIAGNOSES), "hadm_id", "seq_num")
    ends = rows.look_up("ADMISSIONS", rows["encounter_id"], "end")
    rows.reject(mask(ends.is_null()), NO_DISCHARGE)
    yield rows.define(event_time=ends, kind="diagnosis")


def _procedures(rows: Rows) -> Iterator[Rows]:
    rows = _icd_coded(rows, ICD_PROCEDURES)
    yield _of_subject(
        dated(rows, "procedure", rows.look_up("ADMISSIONS", rows.read("hadm_id"), "end")),
        "hadm_id",
        "seq_num",
    )


def _prescriptions(rows: Rows) -> Iterator[Rows]:
    names, products = rows.read("drug"), like(rows.read("ndc", as_id), "[1-9]")
    systems = pc.if_else(products.is_valid(), "NDC", DRUG_NAME)
    # An NDC that was saved as a number has lost its leading zeros.
    rows = coded(rows.define(value=names), systems, pc.coalesce(pc.utf8_lpad(products, 11, "0"), names))
    yield _of_subject(
        dated(rows, "drug", pc.coalesce(rows.time("starttime"), rows.time("startdate"))), "row_id"
    )


def _labs(rows: Rows) -> Iterator[Rows]:
    rows = coded(rows, MIMIC_ITEM, rows.read("itemid", as_id))
    rows = _of_subject(
        dated(rows, "lab", rows.time("charttime")),
        "row_id" if rows.source.format == "mimic3" else "labevent_id",
    )
    stored = rows.time("storetime")
    values = pc.coalesce(number_text(rows, "valuenum"), like(rows.read("value"), "[^_]"))  # ___ hides a value
    yield rows.define(
        value=values,
        flag=range_flags(rows, values, "ref_range_lower", "ref_range_upper"),
        available_time=pc.if_else(stored.is_valid(), latest(stored, rows["event_time"]), None),
    )


def _patients(rows: Rows) -> Iterator[Rows]:
    yield _of_subject(sexes(rows.copy(), rows.read("gender")))
    yield _of_subject(dated(rows.copy(), "birth", _births(rows)))
    rows = _of_subject(rows)
    rows = rows.skip(mask(_first_death(rows).is_valid()), "a death that ADMISSIONS has")
    rows = rows.skip(mask(pc.and_not(rows.read("dod").is_null(), rows.flag("expire_flag"))), "alive")
    yield rows.define(event_time=rows.time("dod"), kind="death")


def _births(rows: Rows) -> pa.Array:
    if rows.source.format == "mimic4":
        years = pc.subtract(*(read_numbers(rows.read(name)) for name in ("anchor_year", "anchor_age")))
        return birthdays(rows, years)
    hidden = pc.struct_field(pc.extract_regex(rows.read("dob"), _HIDDEN_YEAR), "year").cast(pa.int64())
    rows.remark(mask(hidden.is_valid()), "patients are over 89, and are taken to be 90 at their first stay")
    return pc.coalesce(birthdays(rows, pc.add(hidden, _YEARS_TO_NINETY)), rows.known_time("dob"))


def _icd_coded(rows: Rows, systems: dict[str, str]) -> Rows:
    if rows.source.format == "mimic3":
        rows = coded(rows, systems["9"], rows.read("icd9_code"))
    else:
        by_version = rows.read("icd_version", lambda versions: read_choice(as_id(versions), systems))
        rows = coded(rows, by_version, rows.read("icd_code"))
    return rows.define(seq_num=pc.coalesce(rows.read("seq_num"), rows["code"]))


def _events(rows: Rows, kind: str, time: str) -> Rows:
    return rows.define(event_time=rows.first_time(time), kind=kind)


def _of_subject(rows: Rows, *key: str) -> Rows:
    rows = rows.define(patient_id=rows.read("subject_id", required=True), encounter_id=rows.read("hadm_id"))
    return keyed(rows, *map(rows.read, key))


def _first_death(rows: Rows) -> pa.ChunkedArray:
    deaths = rows.lookups["ADMISSIONS"].filter(pc.field("death").is_valid()).sort_by("death")
    return matching(rows["patient_id"], deaths, "patient_id")["death"]
