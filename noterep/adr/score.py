"""Brings the worklist up to date. Only notes that are new or changed are read."""

import math
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.answers import read_given
from noterep.adr.marking import PairFinder
from noterep.adr.models import AdrModel, load_causality, load_reader, model_of
from noterep.adr.relevance import CASES_AT_ONCE
from noterep.adr.settings import AdrSettings
from noterep.adr.tables import ANSWERS, READINGS, WORKLIST
from noterep.adr.worklist import Assessor, assemble, with_pairs
from noterep.core.arrays import slices
from noterep.core.errors import InputError
from noterep.core.hashing import digest, fingerprint
from noterep.engine.dataset import Dataset, Tables
from noterep.ingest.records import NOTES, REPLACEMENTS, of_current_versions, scan_current
from noterep.job import Job
from noterep.nn.extra import require_networks
from noterep.warehouse.state import BuiltFrom
from noterep.warehouse.tables import RUN

_PAIRS = READINGS.schema.append(pa.field("text", pa.string()))
_PAIRS_PER_TASK = 2000


def expect_scoring(job: Job[AdrSettings]) -> None:
    """Tells the job how much memory the notes that wait for the model would take in this process."""
    warehouse = job.warehouse
    if warehouse.state.adr:
        done = warehouse.state.has_read(READINGS, NOTES, _reading_by(job)[1].settings)
        job.engines.expect(warehouse.stored_bytes(NOTES, done))  # they unpack, and only some have a pair


def update_worklist(job: Job[AdrSettings]) -> None:
    warehouse, settings, state = job.warehouse, job.config.adr_settings, job.warehouse.state
    if not state.last_prose:
        raise InputError("The ADR worklist needs notes with their text. Name them under `sources.notes`.")
    model = model_of(state)
    read = _update_readings(job, model)
    best = model.causality["best"] if model and model.causality else None
    inputs = state.inputs(
        READINGS, REPLACEMENTS, ANSWERS, settings=fingerprint(settings.known_reactions, best)
    )
    if state.is_stale(WORKLIST, inputs):
        with job.progress.step("Writing the worklist"):
            readings = of_current_versions(READINGS).read(warehouse, READINGS.schema.names)
            warehouse.write(WORKLIST, assemble(readings, read_given(warehouse), settings, best), replace=True)
        state.record(WORKLIST, inputs)
    pairs = warehouse.count_rows(WORKLIST)
    job.counts["worklist"] = {"pairs": pairs, "newly_read": read}
    job.progress.say(
        f"The worklist has {pairs:,} pairs, {read:,} of them newly read"
        + ("" if model else ". There is no model yet, so only reviewers' answers are known.")
    )


def rebuild_worklist(job: Job[AdrSettings]) -> None:
    """Reads every note again after a repair, if there is a worklist."""
    if job.warehouse.has(WORKLIST):
        job.warehouse.state.built_from.pop(READINGS, None)
        update_worklist(job)


def _reading_by(job: Job[AdrSettings]) -> tuple[PairFinder, BuiltFrom]:
    """Gives what finds the pairs, and what the readings would be built from now."""
    state, model = job.warehouse.state, model_of(job.warehouse.state)
    finder = job.once("pair finder", lambda: PairFinder(job.config.adr_settings, job.config.context))
    settings = fingerprint(finder.fingerprint, model and model.run)
    return finder, BuiltFrom(runs={"notes": state.last_prose}, settings=settings)


def _update_readings(job: Job[AdrSettings], model: AdrModel | None) -> int:
    """Finds the pairs in the notes that these lists and this model have not read, scores them, and counts them."""
    warehouse, state = job.warehouse, job.warehouse.state
    finder, inputs = _reading_by(job)
    if not state.is_stale(READINGS, inputs):
        return 0
    if model:
        require_networks()
    done = state.has_read(READINGS, NOTES, inputs.settings)
    with job.engine_step("Finding drugs and events") as engine:
        is_new = (pc.field(RUN) > done) & pc.field("text").is_valid()
        notes = scan_current(
            engine, warehouse, NOTES, ["note_id", "patient_id", "note_time", "version", "text"], is_new
        )
        pairs = notes.map(lambda rows: with_pairs(rows, finder), _PAIRS if model else READINGS.schema).keep()
        count = pairs.count()
    with job.progress.step("Scoring"):
        if count and model:
            reader = load_reader(warehouse, finder.settings.precision)
            pairs = _assessed(pairs, count, Assessor(finder, reader, load_causality(warehouse)))
        if count or not done:
            warehouse.write(READINGS, pairs, replace=not done)
    state.record(READINGS, inputs)
    return count


def _assessed(pairs: Dataset, count: int, assessor: Assessor) -> Dataset:
    """Adds the models' answers. Few notes have a pair and each takes long, so they are first dealt out evenly."""
    shared, cores = pairs.engine.share(assessor), pairs.engine.cores
    tasks, keys = (
        min(count, cores * math.ceil(count / (cores * _PAIRS_PER_TASK))),
        ["note_id", "drug", "event"],
    )

    def read(tables: Tables) -> Iterator[pa.Table]:
        return (shared.value.with_readings(some) for rows in tables for some in slices(rows, CASES_AT_ONCE))

    return pairs.shuffle(lambda rows: digest(rows, keys) % tasks, tasks, keys).map_partitions(
        read, READINGS.schema
    )
