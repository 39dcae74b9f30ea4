"""Events, each known by its resource's type and id, so that a later copy edits or retracts it."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, greatest_by, joined, mask, microseconds, spans, with_columns
from noterep.core.hashing import quick_digest
from noterep.ingest.formats.fhir import clinical, copies, earlier, patients
from noterep.ingest.formats.fhir.elements import DELETED, IN_ERROR, keyword
from noterep.ingest.formats.fhir.files import Resources
from noterep.ingest.formats.mapping import Has, Join, Mapping
from noterep.ingest.formats.rows import Rows, matching
from noterep.ingest.settings import EventSource

NO_MEDICATION = "drugs name a Medication that is not in the export"
NO_PARENT = "events are of an encounter whose `partOf` is not in the export"

_ADMISSIONS, _ER_VISITS = ("IMP", "ACUTE", "NONAC"), ("EMER",)
_FINAL = pa.array([DELETED, IN_ERROR, "refuted", "cancelled"])  # these hold over a copy that may be as new
_CLASS_CODE, _MOST_CLASSES = re.compile(r"[\w.-]{1,20}", re.ASCII), 10
_USUAL_CODES, _MOST_CODES = 4, 32  # of one resource
_TEXTS = "copy kind code_system code value flag encounter_id link"
_CONTENTS = ["event_id", "kind", "patient_id", "event_time", "code_system", "code", "value", "flag"]
_ENDINGS = ("discharge", "death")  # an earlier copy lacks these because they had not happened
_FIELDS = copies.fields(
    f"type id event_id skip remark {_TEXTS}", "event_time available_time began admission er_visit end"
)


def events(source: EventSource, has: Has) -> Mapping:
    observed = clinical.OBSERVATION_STAYS if source.observation_stays else ()
    classes = {
        "admission": [*map(keyword, source.admissions or _ADMISSIONS), *observed],
        "er_visit": [*map(keyword, source.er_visits or _ER_VISITS)],
    }
    flatten: dict[str, Any] = {
        "Condition": clinical.condition,
        "Encounter": partial(clinical.encounter, classes=classes),
        "Patient": clinical.patient,
        **dict.fromkeys(clinical.DRUG_TYPES, clinical.drug),
        "Procedure": clinical.procedure,
        "Observation": clinical.observation,
        "Bundle": clinical.deleted_events,
    }
    stays = {"Encounter": partial(clinical.stay, classes=classes)}
    tables = [
        Resources(flatten, clinical.FIELDS, source, are_records=True).table(_read_events),
        Resources({"Medication": clinical.medication}, "code_system code value", source).table(_read_drugs),
        Resources(stays, "admission er_visit end", source).table(_read_stays),
    ]
    join = Join(
        _FIELDS, _newest_events, _with_references, partial(earlier.for_events, source, flatten["Encounter"])
    )
    return Mapping(tables, [patients.links(source)], join, unmatched=[NO_MEDICATION, NO_PARENT])


def _read_events(rows: Rows) -> Iterator[Rows]:
    rows = patients.with_patients(rows, *_TEXTS.split())
    is_merged = pc.and_(pc.equal(rows["type"], "Patient"), pc.not_equal(rows["id"], rows["patient_id"]))
    is_twin = mask(is_merged) & rows.is_one_of("kind", "birth", "sex")  # the other record has its own
    names = _names(rows)
    _remark_on_classes(rows)
    rows.define(
        id=names,
        event_id=pc.binary_join_element_wise(names, rows.as_given("further").fill_null(""), ""),
        skip=pc.if_else(is_twin, "of a merged record", rows["skip"]),
        event_time=rows.time("start"),
        available_time=rows.time("available"),
        began=rows.time("began"),
        rows=rows.as_given("weight").fill_null("1").cast(pa.int64()),
    )
    yield rows.define(key=pc.coalesce(rows["link"], names))


def _read_drugs(rows: Rows) -> Iterator[Rows]:
    rows = copies.ordered(rows).define(
        **{name: rows.as_given(name) for name in ("code_system", "code", "value")}
    )
    rows.reject(mask(rows.read("id").is_null()), "missing id")
    yield rows.define(link=_names(rows), key=_names(rows))


def _read_stays(rows: Rows) -> Iterator[Rows]:
    rows = patients.with_patients(rows)
    rows.define(link=_names(rows), **{name: rows.time(name) for name in ("admission", "er_visit", "end")})
    rows = rows.where(~rows.faulty())  # they are rejected as events
    yield rows.define(key=rows["link"])


def _names(rows: Rows) -> pa.Array:
    return pc.binary_join_element_wise(rows.read("type"), rows.read("id"), "/")


def _with_references(rows: pa.Table) -> pa.Table:
    """Gives drugs their Medication's code, marks the encounters that lie in another, and keys all by their resource."""
    drugs, stays = (copies.newest_of(rows, name) for name in ("Medication", "Encounter"))
    rows = rows.filter(pc.field("event_id").is_valid())
    drug = matching(rows["link"], drugs.select(["link", "code_system", "code", "value"]), "link")
    stay = matching(
        rows["link"], stays.select(["link", "patient_id", "admission", "er_visit", "end"]), "link"
    )
    named = {name: pc.coalesce(drug[name], rows[name]) for name in ("code_system", "code", "value")}

    began, is_drug = microseconds(rows["began"]), mask(pc.equal(rows["kind"], "drug"))
    start = pc.if_else(pc.equal(rows["kind"], "er_visit"), stay["er_visit"], stay["admission"])
    is_within = mask(pc.and_(start.is_valid(), pc.equal(stay["patient_id"], rows["patient_id"])))
    is_within &= (microseconds(start) <= began) & (began <= microseconds(stay["end"]))
    skip = pc.if_else(is_drug & mask(named["code"].is_null()), clinical.NO_CODE, pa.scalar(None, pa.string()))
    skip = pc.coalesce(rows["skip"], pc.if_else(is_within, "part of another encounter", skip))

    is_lacking = mask(pc.and_(rows["link"].is_valid(), pc.coalesce(drug["link"], stay["link"]).is_null()))
    is_lacking &= mask(rows["skip"].is_null())
    remark = pc.if_else(is_lacking, pc.if_else(is_drug, NO_MEDICATION, NO_PARENT), None)
    return with_columns(rows, key=rows["id"], skip=skip, remark=remark, **named)


def _newest_events(rows: Rows) -> Iterator[Rows]:
    """Gives the events of each resource's newest copy, and retracts those that it does not give."""
    is_newest, is_final = copies.is_newest(rows.table, rows["id"]), mask(pc.is_in(rows["skip"], _FINAL))
    is_newest &= is_final | (greatest_by(rows["id"], (is_newest & is_final).astype(np.int64)) == 0)
    table = _with_changes_waiting(rows, is_newest)
    rows = rows.over(with_columns(table, delivered=greatest_by(rows["id"], rows["delivered"].to_numpy())))
    further = rows.table.filter(~is_newest & mask(pc.not_equal(rows["event_id"], rows["id"])))
    rows = rows.skip(~is_newest, copies.OLDER)
    for remark in copies.reasons_in(rows, "remark"):
        rows.remark(rows.is_one_of("remark", remark), remark)

    # A copy that only lacks something does not say that the event never was.
    lacks = (clinical.NO_CODE, clinical.NO_TIME)
    is_unwanted = mask(rows["skip"].is_valid()) & ~rows.is_one_of("skip", *lacks)
    gone = pa.concat_tables([rows.table.filter(is_unwanted), further, _further_codes(rows)])
    _retract(rows, gone, kept=rows.table.filter(~is_unwanted))
    for reason in copies.reasons_in(rows, "skip"):
        rows = rows.skip(rows.is_one_of("skip", reason), reason)
    yield rows


def _with_changes_waiting(rows: Rows, is_newest: np.ndarray) -> pa.Table:
    """Makes an event wait if an earlier copy in its delivery gave it otherwise, or did not give it.

    It waits for the time of the copy that first had it, or for its arrival if nothing tells that time.
    """
    if pc.count_distinct(joined(rows.table, ["id", "copy"])) == pc.count_distinct(rows["id"]):
        return rows.table
    table = with_columns(rows.table, content=quick_digest(rows.table, _CONTENTS))
    is_given = mask(table["skip"].is_null())
    given = table.filter(is_given)

    def distinct(some: pa.Table, *names: str) -> pa.Table:
        return some.group_by(list(names), use_threads=False).aggregate([])

    events = distinct(table.filter(is_given & is_newest), "id", "kind", "content")
    pairs = events.join(distinct(table, "id", "copy", "delivered", *dict(copies.ORDER)), "id")

    def copy_gives(name: str) -> np.ndarray:
        return mask(pc.is_in(joined(pairs, ["copy", name]), as_array(joined(given, ["copy", name]))))

    is_to_come = mask(pc.is_in(pairs["kind"], pa.array(_ENDINGS))) & ~copy_gives("kind")
    pairs = with_columns(pairs, agrees=copy_gives("content") | is_to_come)
    changes = copies.changes(pairs, ["content"], ["agrees"])
    changes = with_columns(
        changes, since=copies.time_of(changes, rows.times), pair=joined(pairs, ["copy", "content"])
    )
    own = matching(joined(table, ["copy", "content"]), changes, "pair")
    awaits_arrival = mask(pc.and_(own["is_changed"], own["since"].is_null()))
    return with_columns(rows.table, earliest=own["since"], awaits_arrival=awaits_arrival)


def _further_codes(rows: Rows) -> pa.Table:
    """Names the further codes that a resource may have had in a copy that is not at hand."""
    is_final = mask(pc.is_in(rows["skip"], _FINAL)) & rows.is_one_of(
        "type", "Condition", "Procedure", "Observation"
    )
    most = np.where(
        is_final, _MOST_CODES, np.where(rows.is_one_of("type", "Condition", "Procedure"), _USUAL_CODES, 1)
    )
    most = np.where(mask(pc.equal(rows["event_id"], rows["id"])), most, 1)
    further = rows.table.take(np.repeat(np.arange(len(most)), most - 1))
    numbers = pa.array(spans(np.full(len(most), 2), most + 1)[1]).cast(pa.string())
    return with_columns(further, event_id=pc.binary_join_element_wise(further["id"], numbers, "#"))


def _retract(rows: Rows, gone: pa.Table, kept: pa.Table) -> None:
    """Retracts some events, uncounted. A row without a kind stands for each kind that its resource can give."""
    types = pc.index_in(as_array(gone["type"]), pa.array(list(clinical.KINDS)))
    kinds = pa.array(list(clinical.KINDS.values())).take(types)
    gone = gone.select(["event_id", "kind", "delivered"]).take(pc.list_parent_indices(kinds))
    gone = with_columns(gone, kind=pc.coalesce(gone["kind"], kinds.flatten()))
    gone = gone.group_by(gone.column_names, use_threads=False).aggregate([])
    names = ["event_id", "kind"]
    is_gone = ~mask(pc.is_in(joined(gone, names), as_array(joined(kept, names))))
    rows.over(with_columns(gone, rows=0)).skip(
        is_gone, "retracted", retracts={name: gone[name] for name in names}
    )


def _remark_on_classes(rows: Rows) -> None:
    """Lists the commonest classes of encounters that gave no event, since a server may have codes of its own."""
    classes = rows.as_given("class")
    met = Counter(classes.drop_null().to_pylist())
    listed = [code for code, _ in met.most_common() if _CLASS_CODE.fullmatch(code)][:_MOST_CLASSES]
    advice = (
        "which is not read. If it stands for a stay or an ER visit, list it in `admissions` or `er_visits`"
    )
    for code in listed:
        rows.remark(mask(pc.equal(classes, code)), f"encounters have the class {code}, {advice}")
    is_other = mask(classes.is_valid()) & ~mask(pc.is_in(classes, pa.array(listed, pa.string())))
    rows.remark(is_other, "encounters have no class, or another that is not in `admissions` or `er_visits`")
