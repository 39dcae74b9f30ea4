"""Has the finder read the versions of notes that it has not read, and stores its reactions and sightings."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.finding.finder import ReactionFinder
from noterep.adr.settings import AdrSettings
from noterep.adr.tables import REACTIONS, SIGHTING_FLAGS, SIGHTINGS
from noterep.adr.worklist.changes import last_build
from noterep.core.arrays import with_columns
from noterep.engine.dataset import Dataset
from noterep.ingest.records import NOTE_FIELDS, NOTES
from noterep.job import Job
from noterep.warehouse.state import BuiltFrom, State
from noterep.warehouse.tables import RUN
from noterep.warehouse.writer import Output

_FOUND = pa.unify_schemas([REACTIONS.schema, SIGHTINGS.schema])
_REACH = 150  # characters on each side of a sighting, since a list of drugs is one sentence


def notes_read(state: State, built: str, settings: str) -> tuple[int, BuiltFrom]:
    """Tells up to which run a table has taken in the notes, and what it would be built from now."""
    inputs = state.inputs(NOTES, settings=settings)
    before = last_build(state, built, inputs)
    return before.runs[NOTES] if before else 0, inputs


def notes_after(job: Job[AdrSettings], run: int) -> Dataset:
    """Reads the notes that were stored after a run. Replaced versions are among them, for an earlier `--as-of`."""
    is_new = (pc.field(RUN) > run) & pc.field("text").is_valid() & ~pc.field("deleted")
    return job.warehouse.scan(job.engine, NOTES, [*dict(NOTE_FIELDS), "version", "text"], is_new)


def update_reactions(job: Job[AdrSettings], finder: ReactionFinder) -> None:
    warehouse = job.warehouse
    done, inputs = notes_read(warehouse.state, REACTIONS, finder.fingerprint)
    if not warehouse.state.is_stale(REACTIONS, inputs):
        return
    with job.engine_step("Finding drugs and events") as engine:
        shared = engine.share(finder)
        warehouse.write_each(
            notes_after(job, done).map_partitions(
                lambda tables: (found for notes in tables for found in _found(notes, shared.value)), _FOUND
            ),
            Output(REACTIONS, lambda rows: rows.filter(rows["drug"].is_valid()), replace=not done),
            Output(SIGHTINGS, lambda rows: rows.filter(rows["name"].is_valid()), replace=not done),
        )
    warehouse.state.record(REACTIONS, inputs)


def _found(notes: pa.Table, finder: ReactionFinder) -> Iterator[pa.Table]:
    reactions, sightings = finder.find_batch(notes["text"])
    texts, notes = notes["text"].to_pylist(), notes.drop_columns("text")

    def quoted(found: pa.Table, starts: np.ndarray, ends: np.ndarray) -> pa.Table:
        places = zip(found["row"].to_numpy().tolist(), starts.tolist(), ends.tolist(), strict=True)
        sentences = pa.array([texts[row][start:end] for row, start, end in places], pa.string())
        own = notes.take(found["row"])
        about = dict(zip(own.column_names, own.columns, strict=True))
        return with_columns(found, **about, start=starts, end=ends, sentence=sentences)

    yield quoted(reactions, reactions["sentence_start"].to_numpy(), reactions["sentence_end"].to_numpy())
    sightings = _first_of_each(sightings)
    yield quoted(
        sightings,
        np.maximum(sightings["sentence_start"].to_numpy(), sightings["name_start"].to_numpy() - _REACH),
        np.minimum(sightings["sentence_end"].to_numpy(), sightings["name_end"].to_numpy() + _REACH),
    )


def _first_of_each(sightings: pa.Table) -> pa.Table:
    """Keeps a note's first sighting of each thing in each state."""
    sightings = with_columns(
        sightings,
        name_start=sightings["start"],
        name_end=sightings["end"],
        is_old=pc.or_(sightings["historical"], sightings["allergy"]),
        is_result=pc.is_finite(sightings["value"]).fill_null(False),
        place=np.arange(len(sightings)),
    )
    keys = ["row", "name", "is_drug", *SIGHTING_FLAGS]
    return sightings.take(
        sightings.group_by(keys, use_threads=False).aggregate([("place", "min")])["place_min"]
    )
