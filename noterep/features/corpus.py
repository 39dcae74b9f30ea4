"""What the population's rows see. The feature sets of one job share it, so nothing in it is computed twice."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, with_columns
from noterep.core.errors import InputError
from noterep.core.hashing import hash_strings
from noterep.core.tokens import look_up, unjoin
from noterep.engine.dataset import Dataset
from noterep.features.base import NoteEncoder, Vocabulary
from noterep.features.cooccurrence import ORDERINGS
from noterep.features.counting import count_cooccurrences, count_tokens
from noterep.features.encodings.stored import save_source
from noterep.features.examples import count_categories, make_examples
from noterep.features.settings import FeatureSettings
from noterep.features.versions import COOCCURRENCE, VOCABULARY, read_stripes
from noterep.features.vocabulary import choose_vocabulary
from noterep.job import Job
from noterep.nn.learner import Learner, Schedule, Trained, Weights
from noterep.nn.train import train_network
from noterep.timeline.histories import Histories
from noterep.timeline.join import Join, token_bytes
from noterep.warehouse.tables import RUN

_BYTES_PER_PAIR = 2  # in the shuffle, after repeated pairs are summed
_ONE_IN = 7  # of a network's patients tells it when to stop
_SEEN_NOTES = pa.schema([("note_id", pa.string()), ("tokens", pa.string())])


@dataclass
class Fitting:
    """What one feature set has logged."""

    name: str
    curves: dict[str, list[float]] = field(default_factory=dict)
    networks: dict[str, Weights] = field(default_factory=dict)


class TrainingCorpus:
    def __init__(self, job: Job[FeatureSettings], annotator: str, rows: pa.Table) -> None:
        self.seed = job.config.seed
        self.step, self.say = job.progress.step, job.progress.say
        self.fitting = Fitting("")
        self.rows = rows
        self._job, self._join = job, Join(job.warehouse, annotator, job.config.lookback)
        self._counted_windows: set[int] = set()

    def log_curve(self, name: str, values: list[float]) -> None:
        self.fitting.curves[name] = values

    def log_network(self, trained: Trained) -> None:
        networks = self.fitting.networks
        name = f"gru{len(networks) + 1}" if networks else "gru"  # a concatenation may have several
        networks[name] = trained.weights
        self.fitting.curves |= {f"{name}_{key}": curve for key, curve in trained.curves.items()}

    def vocabulary(self) -> Vocabulary:
        return self._vocabulary

    def cooccurrence(self, window: int) -> Iterator[tuple[int, bytes]]:
        warehouse = self._job.warehouse
        if window not in self._counted_windows:
            self._count_cooccurrences(window)
            self._counted_windows.add(window)
        return read_stripes(warehouse, warehouse.run, window)

    def notes(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for batch in self._join.windows(self.rows):
            notes = batch.seen_notes().sort_by([("note_id", "ascending"), ("patient_id", "ascending")])
            yield look_up(unjoin(notes["tokens"]), self._vocabulary.tokens)

    def histories(self, tokens: pa.Array) -> Iterator[Histories]:
        return (
            histories
            for batch in self._join.windows(self.rows)
            for _, histories, _ in batch.histories(tokens)
        )

    def keep_encoder(self, encoder: NoteEncoder) -> str:
        save_source(self._job.warehouse, encoding := encoder.fingerprint, encoder.files())
        return encoding

    def learn_codes(
        self, learner: Callable[[np.ndarray], Learner], max_notes: int, schedule: Schedule
    ) -> Trained:
        job, tokens = self._job, self._vocabulary.tokens
        with job.engine_step("Finding the rows' diagnoses") as engine:
            examples = make_examples(engine, self._join, self._network_rows, tokens, max_notes).keep()
            total, counts = count_categories(examples)
        if not counts.any():
            raise InputError(
                f"{self.fitting.name} learns from diagnoses, and no training row has an ICD-9-CM or ICD-10-CM code "
                "in its lookback. Check `sources.events`."
            )
        self.say(
            f"{self.fitting.name}: the training rows have {(counts > 0).sum()} CCS categories to learn from"
        )
        return train_network(
            job, self.fitting.name, learner((counts + 0.5) / (total + 1)), examples, schedule
        )

    @cached_property
    def _network_rows(self) -> pa.Table:
        """The rows with `validation`. Those come from the population, since no held-out patient may shape a fit."""
        hashes = hash_strings(as_array(self.rows["patient_id"]), 1)  # another seed than the splits'
        patients = np.unique(hashes)
        chosen = patients[: min(-(-len(patients) // _ONE_IN), len(patients) - 1)]
        return with_columns(self.rows, validation=np.isin(hashes, chosen))

    def release(self) -> None:
        """Lets go of the training notes."""
        if "_notes" in vars(self):
            self._notes.release()

    @cached_property
    def _notes(self) -> Dataset:
        seen = self._join.map_windows(
            *self._join.sides(self._job.engine, self.rows), lambda each: [each.seen_notes()], _SEEN_NOTES
        )
        return seen.keep()

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        job, limits = self._job, self._job.config.vocabulary
        with job.engine_step("Choosing the vocabulary"):
            counts, total = count_tokens(self._notes, limits.min_notes, token_bytes(job.warehouse))
            vocabulary = choose_vocabulary(counts, total, limits, self.seed)
            stored = pa.table({"token": vocabulary.tokens, "n_notes": vocabulary.n_notes})
            job.warehouse.write_in_order(VOCABULARY, stored)
        job.counts["vocabulary"] = {
            "training_rows": len(self.rows),
            "training_notes": total,
            "tokens": len(vocabulary.tokens),
        }
        job.progress.say(f"vocabulary: {len(vocabulary.tokens):,} tokens from {total:,} training notes")
        return vocabulary

    def _count_cooccurrences(self, window: int) -> None:
        job, vocabulary = self._job, self._vocabulary
        size = vocabulary.n_notes.sum() * ORDERINGS * window * _BYTES_PER_PAIR
        with job.engine_step("Counting co-occurrences"):
            stripes = count_cooccurrences(self._notes, vocabulary.tokens, window, self.seed, size)
            job.warehouse.write(COOCCURRENCE, stripes, about_no_patient=True)
        if job.warehouse.dataset(COOCCURRENCE).count_rows(filter=pc.field(RUN) == job.warehouse.run) == 0:
            raise InputError(
                "No training note has two tokens of the vocabulary. Lower `vocabulary.min_notes`, or check the lexicon."
            )
