"""Makes the cases of the patients whom a night has touched, and keeps the others' as they are."""

from collections import defaultdict
from datetime import datetime
from functools import cache
from itertools import groupby
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.cases.exposures import exposures_of
from noterep.adr.cases.identity import Trace, former_ids, new_id
from noterep.adr.cases.kernel import CASES_WITH_NOTES, cases_of
from noterep.adr.cases.orders import IS_ORDER, ORDER_COLUMNS, ordered_drugs
from noterep.adr.changes import END_OF_TIME, Touched
from noterep.adr.decisions import read_decisions
from noterep.adr.knowledge import Knowledge
from noterep.adr.settings import AdrSettings
from noterep.adr.tables import CASE_IDS, CASE_NOTES, CASES, EXPOSURES, SIGHTINGS
from noterep.core.arrays import as_array, in_microseconds, with_columns
from noterep.engine.dataset import Dataset, Engine, Shared
from noterep.ingest.merges import Merges
from noterep.ingest.records import EVENTS, NOTES, Replacements, scan_versions
from noterep.job import Job
from noterep.timeline.changes import is_known_at
from noterep.warehouse.tables import RUN
from noterep.warehouse.writer import Writer

_BUILT = pa.unify_schemas([CASES_WITH_NOTES, EXPOSURES.schema])
_UNPACKING = 15  # about how many times larger the sightings are in memory than on disk


def update_cases(
    job: Job[AdrSettings], touched: Touched, pairs: pa.Table, knowledge: Knowledge, as_of: datetime | None
) -> None:
    """Makes the touched patients' cases and exposures from what was available at a time, or from all that is current.

    `pairs` has those patients' pairs, in every version of their notes.
    """
    warehouse, moment = job.warehouse, as_of or END_OF_TIME
    with job.engine_step("Gathering cases") as engine:
        shared = engine.share(knowledge)
        pairs = Replacements.read(warehouse, NOTES, touched.where).add_to(pairs).filter(is_known_at(moment))
        rows = _sightings(engine, warehouse, touched, shared, moment).union(engine.from_table(pairs))
        built = rows.map_by_key(
            "patient_id",
            lambda own: [*cases_of(own, shared.value), exposures_of(own, shared.value)],
            _BUILT,
            size=_UNPACKING * warehouse.stored_bytes(SIGHTINGS) + pairs.nbytes,
        ).keep()
        cases = built.select(CASES_WITH_NOTES.names).filter(pc.field("drug").is_valid()).collect()
        cases = _with_ids(warehouse, cases, knowledge)
        exposures = built.select(EXPOSURES.schema.names).filter(pc.field("kind").is_valid())
        touched.replace_rows(warehouse, EXPOSURES, exposures)
        touched.replace_rows(warehouse, CASES, engine.from_table(cases.drop_columns("notes")))
        touched.replace_rows(
            warehouse, CASE_NOTES, engine.from_table(_each_note(cases, "case_id", "patient_id"))
        )
        built.release()


def _sightings(
    engine: Engine, warehouse: Writer, touched: Touched, knowledge: Shared[Knowledge], moment: datetime
) -> Dataset:
    in_notes, orders = (
        scan_versions(engine, warehouse, table, columns, where, touched.where).filter(is_known_at(moment))
        for table, columns, where in (
            (SIGHTINGS, SIGHTINGS.schema.names, touched.where),
            (EVENTS, ORDER_COLUMNS, touched.where & IS_ORDER),
        )
    )
    return in_notes.union(
        orders.map(lambda rows: ordered_drugs(rows, knowledge.value.finder), SIGHTINGS.schema)
    )


def _with_ids(warehouse: Writer, cases: pa.Table, knowledge: Knowledge) -> pa.Table:
    """Gives the cases their ids, and records each note that is new to one."""
    cases = cases.sort_by([(name, "ascending") for name in ("patient_id", "first_time", "drug", "event")])
    record = warehouse.read(CASE_IDS, [*CASE_IDS.schema.names, RUN])
    former = _former_traces(record, Merges.stored(warehouse), pc.unique(cases["patient_id"]))
    taken = set(pc.unique(record["case_id"]).to_pylist())
    decided = cache(lambda: set(read_decisions(warehouse)["case_id"].to_pylist()))
    ids, news = [], []
    for patient, own in _traces(cases).items():
        before = former[patient]
        found = former_ids(own, before, knowledge, decided)
        for place, traces in enumerate(own):
            ids.append(case_id := found.get(place) or new_id(traces[0], taken))
            taken.add(case_id)
            known = set(before.get(case_id, ()))
            news += [each._asdict() | {"case_id": case_id} for each in traces if each not in known]
    if news:
        warehouse.write(CASE_IDS, pa.Table.from_pylist(news, CASE_IDS.schema))
    return with_columns(cases, case_id=pa.array(ids, pa.string()))


def _former_traces(record: pa.Table, merges: Merges, patients: pa.Array) -> dict[str, dict[str, list[Trace]]]:
    """Groups some patients' rows of `CASE_IDS` by patient and by case, oldest first.

    An id belongs to the patient who first had it, so it goes back to them if a merge is withdrawn.
    """
    record = record.sort_by([(name, "ascending") for name in (RUN, "note_time", "case_id", "note_id")])
    owners = record["patient_id"].take(pc.index_in(record["case_id"], as_array(record["case_id"])))
    record = with_columns(record, owner=merges.follow(owners)).filter(pc.field("owner").isin(patients))
    former: dict[str, dict[str, list[Trace]]] = defaultdict(lambda: defaultdict(list))
    for row in in_microseconds(record).to_pylist():
        former[row["owner"]][row["case_id"]].append(Trace(*(row[name] for name in Trace._fields)))
    return former


def _traces(cases: pa.Table) -> dict[str, list[list[Trace]]]:
    """Gives each patient's cases as their notes, apart from those that are only cited for an earlier reaction."""
    numbered = with_columns(cases, number=np.arange(len(cases)))
    notes = _each_note(numbered, "number", "patient_id", "drug", "event", "first_time")
    notes = notes.filter(
        (pc.field("note_time") >= pc.field("first_time")) | pc.field("event_start").is_null()
    )
    of_patient = defaultdict(list)
    for (patient, _), own in groupby(in_microseconds(notes).to_pylist(), itemgetter("patient_id", "number")):
        of_patient[patient].append(list(map(Trace.of, own)))
    return of_patient


def _each_note(cases: pa.Table, *columns: str) -> pa.Table:
    """Gives a row for each note of each case, with some of the case's columns."""
    lists = as_array(cases["notes"])
    owners = cases.select(columns).take(pc.list_parent_indices(lists))
    notes = pa.table(lists.flatten().flatten(), CASE_NOTES.schema)
    return with_columns(notes, **{name: owners[name] for name in columns})
