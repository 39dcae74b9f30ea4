"""`adr score`: brings the worklist and the cases up to date, for the patients whose records have changed."""

from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.answers.stored import current_answers, given_in
from noterep.adr.cases.update import update_cases
from noterep.adr.knowledge import Knowledge, knowledge_of
from noterep.adr.learning.models import model_of
from noterep.adr.learning.scoring import update_readings
from noterep.adr.settings import AdrSettings
from noterep.adr.tables import ANSWERS, CASES, REACTIONS, READINGS, WORKLIST
from noterep.adr.worklist.changes import Touched, last_build
from noterep.adr.worklist.first_stage import update_reactions
from noterep.adr.worklist.pairs import answered_pairs, worklist_of
from noterep.core.errors import InputError
from noterep.core.hashing import fingerprint
from noterep.ingest.records import EVENT_REPLACEMENTS, EVENTS, NOTES, REPLACEMENTS, of_current_versions
from noterep.job import Job
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import BuiltFrom
from noterep.warehouse.tables import RUN

_RULES = 2  # raise it when the rules of cases change, so that every patient's are made again
_UNPACKING = 4  # about how many bytes of memory the sightings take for each byte of notes on disk


def expect_scoring(job: Job[AdrSettings]) -> None:
    """Tells the job how much memory the findings in the notes that wait would take in this process."""
    before = last_build(job.warehouse.state, CASES, _inputs(job))
    job.engines.expect(_UNPACKING * job.warehouse.stored_bytes(NOTES, before.runs[NOTES] if before else 0))


def update_worklist(job: Job[AdrSettings], as_of: datetime | None = None) -> None:
    """Updates the worklist, which is of the notes' current versions, and the cases, which are as of a time if given."""
    warehouse, state = job.warehouse, job.warehouse.state
    if not state.last_prose:
        raise InputError("The ADR worklist needs notes with their text. Name them under `sources.notes`.")
    knowledge, model, inputs = knowledge_of(job), model_of(state), _inputs(job, as_of)
    update_reactions(job, knowledge.finder)
    update_readings(job, knowledge, model)
    if state.is_stale(CASES, inputs) and (touched := Touched.since_built(warehouse, CASES, inputs)):
        with job.engine_step("Writing the worklist") as engine:
            pairs = _pairs(warehouse, touched, knowledge)
            current = of_current_versions(WORKLIST).among(warehouse, pairs)
            rows = worklist_of(current, model.best_causality if model else None)
            touched.replace_rows(warehouse, WORKLIST, engine.from_table(rows))
        update_cases(job, touched, pairs, knowledge, as_of)
    state.record(CASES, inputs)
    _tell(job)


def rebuild_worklist(job: Job[AdrSettings]) -> None:
    """Brings the worklist and the cases in line with a repair, if there are any."""
    state = job.warehouse.state
    if job.warehouse.has(WORKLIST):
        before = state.built_from.get(CASES)
        update_worklist(job, before.as_of if before else None)


def _inputs(job: Job[AdrSettings], as_of: datetime | None = None) -> BuiltFrom:
    """Tells what the worklist and the cases would be built from now."""
    state, model = job.warehouse.state, model_of(job.warehouse.state)
    settings = fingerprint(
        _RULES, knowledge_of(job).finder.fingerprint, model and (model.run, model.best_causality)
    )
    return state.inputs(
        NOTES, REPLACEMENTS, EVENTS, EVENT_REPLACEMENTS, ANSWERS, settings=settings, as_of=as_of
    )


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
        f"cases: {len(cases):,} in all, {len(cases) - past - linked:,} that a note states, "
        f"{linked:,} linked across notes, {past:,} old"
    )
