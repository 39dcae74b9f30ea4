"""Has the trained models read the pairs that the first stage finds in new notes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.first_stage import notes_after, notes_read
from noterep.adr.knowledge import Knowledge
from noterep.adr.learning.models import AdrModel, load_causality, load_reader
from noterep.adr.marking import CASES_AT_ONCE, mark_notes
from noterep.adr.scale import IS_REACTION, YES
from noterep.adr.settings import AdrSettings
from noterep.adr.tables import REACTIONS, READINGS
from noterep.core.arrays import slices, with_columns
from noterep.core.hashing import KeyFilter, digest, fingerprint
from noterep.engine.dataset import Dataset, Tables
from noterep.ingest.rewriting import clear
from noterep.job import Job
from noterep.nn.extra import require_networks

if TYPE_CHECKING:
    from noterep.adr.learning.causality import Causality
    from noterep.adr.learning.relevance import Reader, Reading

_PAIRS = READINGS.schema.append(pa.field("text", pa.string()))
_PAIRS_PER_TASK = 2000


@dataclass(frozen=True)
class Assessor:
    knowledge: Knowledge
    reader: "Reader"
    takes_over: list[int]
    causality: "Causality | None"

    def with_readings(self, pairs: pa.Table) -> pa.Table:
        subjects = list(zip(*pairs.select(["text", "drug", "event"]).to_pydict().values(), strict=True))
        notes = mark_notes(subjects, self.knowledge)
        # The causality models need what is relevant to any question.
        reader = self.reader if self.causality else replace(self.reader, questions=tuple(self.takes_over))
        readings = reader.read(notes)
        answers = pa.array(map(self._answers, readings), READINGS.schema.field("answers").type)
        pairs = with_columns(pairs, answers=answers)
        if self.causality is None:
            return pairs
        texts = [reading.retrieved(note) for note, reading in zip(notes, readings, strict=True)]
        return with_columns(pairs, causality_category=self.causality.predict(texts)[self.causality.best])

    def _answers(self, reading: "Reading") -> list[tuple[object, ...]]:
        return [
            (number, YES, None, None, reading.suspicion)
            if number == IS_REACTION
            else (number, answer.value, *answer.first_span, answer.confidence)
            for number, answer in reading.answers.items()
            if number in self.takes_over
        ]


def update_readings(job: Job[AdrSettings], knowledge: Knowledge, model: AdrModel | None) -> None:
    warehouse, state = job.warehouse, job.warehouse.state
    if not model or not (model.won or model.causality):
        if state.built_from.pop(READINGS, None):
            clear(warehouse, READINGS)
        return
    done, inputs = notes_read(state, READINGS, fingerprint(knowledge.finder.fingerprint, model.run))
    if not state.is_stale(READINGS, inputs):
        return
    require_networks()
    with job.engine_step("Scoring") as engine:
        found = warehouse.read(REACTIONS, ["version", "drug", "event"])
        shared = engine.share((KeyFilter(found.select(["version"])), found))

        def with_pairs(notes: pa.Table) -> pa.Table:
            with_a_pair, pairs = shared.value
            notes = with_a_pair(notes)
            own = pairs.filter(pc.is_in(pairs["version"], notes["version"].combine_chunks()))
            return own.join(notes, "version", use_threads=False)

        pairs = notes_after(job, done).map(with_pairs, _PAIRS).keep()
        if count := pairs.count():
            reader = load_reader(warehouse, job.config.adr_settings.precision)
            pairs = _assessed(pairs, count, Assessor(knowledge, reader, model.won, load_causality(warehouse)))
        if count or not done:
            warehouse.write(READINGS, pairs, replace=not done)
    state.record(READINGS, inputs)


def _assessed(pairs: Dataset, count: int, assessor: Assessor) -> Dataset:
    """Adds the models' answers. Few notes have a pair and each takes long, so they are first dealt out evenly."""
    shared, cores = pairs.engine.share(assessor), pairs.engine.cores
    tasks = min(count, cores * math.ceil(count / (cores * _PAIRS_PER_TASK)))
    keys = ["note_id", "drug", "event"]

    def read(tables: Tables) -> Iterator[pa.Table]:
        return (shared.value.with_readings(some) for rows in tables for some in slices(rows, CASES_AT_ONCE))

    return pairs.shuffle(lambda rows: digest(rows, keys) % tasks, tasks, keys).map_partitions(
        read, READINGS.schema
    )
