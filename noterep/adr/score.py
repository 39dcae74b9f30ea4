"""`adr score`: brings the worklist and the cases up to date, for the patients whose records have changed."""

from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.answers import current_answers, given_in
from noterep.adr.cases.update import update_cases
from noterep.adr.changes import Touched
from noterep.adr.first_stage import notes_read, update_reactions
from noterep.adr.knowledge import Knowledge, knowledge_of
from noterep.adr.learning.models import model_of
from noterep.adr.learning.scoring import update_readings
from noterep.adr.settings import AdrSettings
from noterep.adr.tables import ANSWERS, CASES, REACTIONS, READINGS, WORKLIST
from noterep.adr.worklist import answered_pairs, worklist_rows
from noterep.core.errors import InputError
from noterep.core.hashing import fingerprint
from noterep.ingest.records import EVENT_REPLACEMENTS, EVENTS, NOTES, REPLACEMENTS, of_current_versions
from noterep.job import Job
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import RUN

_RULES = 1  # raise it when the rules of cases change, so that every patient's are made again
_UNPACKING = (
    4  # about how much memory the sightings of some notes take, for each byte that the notes have on disk
)


def expect_scoring(job: Job[AdrSettings]) -> None:
    """Tells the job how much memory the findings in the notes that wait would take in this process."""
    warehouse = job.warehouse
    if job.config.adr or warehouse.has(WORKLIST):
        done, _ = notes_read(warehouse.state, REACTIONS, knowledge_of(job).finder.fingerprint)
        job.engines.expect(_UNPACKING * warehouse.stored_bytes(NOTES, done))


def update_worklist(job: Job[AdrSettings], as_of: datetime | None = None) -> None:
    """Updates the worklist, which is of the notes' current versions, and the cases, which are as of a time if given."""
    warehouse, state = job.warehouse, job.warehouse.state
    if not state.last_prose:
        raise InputError("The ADR worklist needs notes with their text. Name them under `sources.notes`.")
    knowledge, model = knowledge_of(job), model_of(state)
    update_reactions(job, knowledge.finder)
    update_readings(job, knowledge, model)
    best = model.causality["best"] if model and model.causality else None
    inputs = state.inputs(
        *(NOTES, REPLACEMENTS, EVENTS, EVENT_REPLACEMENTS, ANSWERS),
        settings=fingerprint(_RULES, knowledge.finder.fingerprint, model and model.run, best),
        as_of=as_of,
    )
    if state.is_stale(CASES, inputs) and (touched := Touched.since_built(warehouse, CASES, inputs)):
        with job.engine_step("Writing the worklist") as engine:
            pairs = _pairs(warehouse, touched, knowledge)
            current = of_current_versions(WORKLIST).among(warehouse, pairs)
            rows = engine.from_table(current).map_partitions(
                lambda tables: (rows for some in tables for rows in worklist_rows(some, best)),
                WORKLIST.schema,
            )
            touched.replace_rows(warehouse, WORKLIST, rows)
        update_cases(job, touched, pairs, knowledge, as_of)
    state.record(CASES, inputs)
    _tell(job)


def rebuild_worklist(job: Job[AdrSettings]) -> None:
    """Brings the worklist and the cases in line with a repair, if there are any."""
    state = job.warehouse.state
    if job.warehouse.has(WORKLIST):
        before = state.built_from.get(CASES)
        update_worklist(job, before and before.as_of)


def _pairs(warehouse: Warehouse, touched: Touched, knowledge: Knowledge) -> pa.Table:
    reactions, readings = (
        warehouse.read(table, table.schema.names, touched.where) for table in (REACTIONS, READINGS)
    )
    given = given_in(current_answers(warehouse), warehouse, knowledge)
    return answered_pairs(reactions, readings, touched.among(given), knowledge)


def _tell(job: Job[AdrSettings]) -> None:
    warehouse = job.warehouse
    pairs, read = (
        warehouse.dataset(table, where).count_rows()
        for table, where in ((WORKLIST, None), (REACTIONS, pc.field(RUN) == warehouse.run))
    )
    cases = warehouse.read(CASES, ["past", "linked"])
    past, linked = (pc.sum(cases[name]).as_py() or 0 for name in cases.column_names)
    job.counts["worklist"] = {"pairs": pairs, "newly_read": read, "cases": len(cases)}
    job.progress.say(f"The worklist has {pairs:,} pairs, {min(read, pairs):,} of them newly read.")
    job.progress.say(
        f"There are {len(cases):,} cases: {len(cases) - past - linked:,} that a note states, "
        f"{linked:,} linked across notes, and {past:,} old reactions."
    )
