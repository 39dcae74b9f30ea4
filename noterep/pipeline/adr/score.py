"""`adr score`: brings the worklist up to date. Only notes that are new or changed are read."""

from typing import TYPE_CHECKING

from noterep.adr.cases import PairFinder
from noterep.adr.worklist import Assessor, assemble
from noterep.config.adr import Adr
from noterep.errors import InputError
from noterep.hashing import fingerprint
from noterep.pipeline.ingest import ingest
from noterep.pipeline.job import Job
from noterep.training.extra import require_networks
from noterep.warehouse.adr_models import load_causality, load_reader
from noterep.warehouse.answers import read_given, still_current
from noterep.warehouse.state import Worklist
from noterep.warehouse.tables import ADR_READINGS

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_BYTES_PER_READING = 500


def score(job: Job) -> None:
    ingest(job)
    update_worklist(job)


def update_worklist(job: Job) -> None:
    settings, state = job.config.adr_settings, job.warehouse.state
    if not state.last_prose:
        raise InputError("The ADR worklist needs notes with their text. Name them under `sources.notes`.")
    finder = PairFinder(settings, job.config.context)
    read_by = fingerprint(finder.fingerprint, state.adr and state.adr.run)
    if state.worklist is None or state.worklist.read_by != read_by:
        state.worklist = Worklist(read_by=read_by, run=0)
    worklist, read = state.worklist, 0
    if worklist.run < state.last_prose:
        read = _read_notes(job, finder, after_run=worklist.run)
        worklist.run = state.last_prose

    best = state.adr.causality["best"] if state.adr and state.adr.causality else None
    sources = [state.last_written(table) for table in (ADR_READINGS, "replacements", "answers")]
    if worklist.made_from != (made_from := fingerprint(sources, settings.known_reactions, best)):
        _write_worklist(job, settings, best)
        worklist.made_from = made_from
    pairs = job.warehouse.count_rows("adr_worklist")
    job.counts["worklist"] = {"pairs": pairs, "newly_read": read}
    job.progress.say(
        f"The worklist has {pairs:,} pairs, {read:,} of them newly read"
        + ("" if state.adr else ". There is no model yet, so only reviewers' answers are known.")
    )


def _read_notes(job: Job, finder: PairFinder, after_run: int) -> int:
    """Gives the number of pairs."""
    from noterep.stages import adr as stages
    from noterep.warehouse import frames

    warehouse = job.warehouse
    if warehouse.state.adr:
        require_networks()
    pairs = job.keep(stages.find_pairs(_current_notes(job, after_run), finder))
    with job.progress.step("Finding drugs and events"):
        count = pairs.count()
    with job.progress.step("Scoring"):
        if count and warehouse.state.adr:
            reader = load_reader(warehouse, finder.settings.precision)
            pairs = stages.assess(pairs, count, Assessor(finder, reader, load_causality(warehouse)))
        if count or not after_run:
            readings = frames.shaped(pairs, ADR_READINGS)
            job.write(ADR_READINGS, readings, count * _BYTES_PER_READING, replace=not after_run)
    return count


def _current_notes(job: Job, after_run: int) -> "DataFrame":
    from pyspark.sql import functions as F

    from noterep.warehouse import frames

    notes = frames.read_frame(job.warehouse, job.spark, "notes", after_run)
    if job.warehouse.has("replacements"):
        replaced = frames.read_frame(job.warehouse, job.spark, "replacements", after_run)
        notes = notes.join(replaced.select("version"), "version", "left_anti")
    notes = notes.where(F.col("text").isNotNull() & ~F.col("deleted"))
    return notes.select("note_id", "patient_id", "note_time", "version", "text")


def _write_worklist(job: Job, settings: Adr, causality_model: str | None) -> None:
    warehouse = job.warehouse
    with job.progress.step("Writing the worklist"):
        readings = still_current(warehouse, warehouse.read(ADR_READINGS))
        rows = assemble(readings, read_given(warehouse), settings, causality_model)
        warehouse.write("adr_worklist", rows, replace=True)
